/** An unpacked sosreport, which has one file for each command. */
import { InputError } from "../../base/errors.ts";
import { MAX_INPUT_BYTES } from "../../base/limits.ts";
import { captureDump } from "../../capture/capture.ts";
import { isFailure, type Tree } from "../../capture/tree.ts";
import { decodeFile } from "../decode_text.ts";
import { type Part, snapshotPart } from "../part.ts";

export const SOS_COMMANDS = "sos_commands";

/** Below `sos_commands`: a plugin's folder, and its files that are worth reading. */
const WANTED: Readonly<Record<string, RegExp>> = {
  pci: /^lspci_/,
  kernel: /^(?:dmesg(?:_-T)?|uname_-a)$/,
  processor: /^lscpu$/,
  numa: /^numactl_--hardware$/,
  nvidia: /^nvidia-smi/,
  infiniband: /^(?:ibstat|ibv_devinfo(?:_-v)?|ibdev2netdev(?:_-v)?)$/,
  logs: /^journalctl_.*--boot(?:_-1)?$/,
};

export function openSosreport(name: string, tree: Tree): Part[] {
  const parts = Object.entries(WANTED).flatMap(([plugin, wanted]) => {
    const files = tree.list(`${SOS_COMMANDS}/${plugin}`);
    return (isFailure(files) ? [] : files).filter((file) => wanted.test(file)).sort().flatMap(
      (file) => {
        const text = tree.stream(`${SOS_COMMANDS}/${plugin}/${file}`, MAX_INPUT_BYTES);
        return isFailure(text)
          ? []
          : decodeIfKnown(`${name} (${plugin}/${file})`, text, file.replaceAll("_", " "));
      },
    );
  });
  return [systemFiles(name, tree), ...parts];
}

/** A command that failed leaves its complaint, or nothing. */
function decodeIfKnown(origin: string, text: string, command: string): Part[] {
  try {
    return decodeFile(origin, new TextEncoder().encode(text), command);
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Its `sys` and `proc` describe the host, but seldom hold the PCI devices. */
function systemFiles(name: string, tree: Tree): Part {
  const { facts, ...part } = snapshotPart(name, captureDump(tree));
  const hasDevices = Boolean(facts[0]?.functions.length);
  const source = { name: "sosreport", status: "ok" } as const;
  const trimmed = facts.map((it, at) => ({
    ...it,
    sources: at === 0 ? [source] : [],
    coverage: undefined,
    gaps: [],
    allNumaNodes: Boolean(it.numaNodes?.length),
  }));
  return { ...part, snapshot: undefined, facts: hasDevices ? facts : trimmed };
}
