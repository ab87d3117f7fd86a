/**
 * Finds the name of the host that is mounted at `--root`. Its `proc/sys/kernel/hostname` gives the
 * name of the reader's own UTS namespace, which in a container is the container's.
 */
import type { Files } from "../../ffi/libc.ts";
import { hostNameIn, ownHostName } from "../../ffi/uts.ts";
import { HOST_NAME } from "../snapshot/snapshot.ts";
import { type Failure, isFailure } from "./tree.ts";

/** The namespace that the kernel starts with. Source: PROC_UTS_INIT_INO in linux/proc_ns.h. */
const FIRST_NAMESPACE = "uts:[4026531838]";

/** The second path reaches the host's `etc` when only its `proc` and `sys` are mounted. */
const CONFIGURED_NAMES = ["etc/hostname", "proc/1/root/etc/hostname"];

const MAX_BYTES = 4096;

export function hostNameAt(files: Files, root: string): string | Failure {
  const nameInProc = files.readText(`${root}/${HOST_NAME}`, MAX_BYTES);
  const initNamespacePath = `${root}/proc/1/ns/uts`;
  const namespace = files.readLink(`${root}/proc/self/ns/uts`);
  if (namespace === FIRST_NAMESPACE || namespace === files.readLink(initNamespacePath)) {
    return nameInProc;
  }

  const nameOfInit = hostNameIn(files, initNamespacePath);
  if (!isFailure(nameOfInit)) return nameOfInit;
  for (const path of CONFIGURED_NAMES) {
    const name = configuredName(files.readText(`${root}/${path}`, MAX_BYTES));
    if (name) return `${name}\n`;
  }
  // If the file gives this container's own name, the host's is hidden. Any other name means that
  // the file is a plain copy from the host.
  return nameInProc === ownHostName(files) ? { error: "hidden by the container" } : nameInProc;
}

/** Parses hostname(5). The file says `localhost` on a host that gets its name from the network. */
function configuredName(text: string | Failure): string | null {
  const name = isFailure(text) ? null : /^[ \t]*([\w.-]+)[ \t\r]*$/m.exec(text)?.[1];
  return name && !/^localhost(?:\.|$)/.test(name) ? name : null;
}
