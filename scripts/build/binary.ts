/** Builds the one-file binary, by the stock route or else by one that needs only conda-forge. */
import { dirname } from "node:path";
import { messageOf } from "../../lib/base/errors.ts";
import { VERSION } from "../../lib/base/version.ts";
import { bundle } from "./bundle.ts";
import { OFFLINE_DENO, writeOfflineRuntime } from "./offline_runtime.ts";
import { type Architecture, run } from "./tools.ts";

/**
 * A report is over in 100 ms, and most of the code that it loads runs. So V8 compiles each module in
 * one plain pass, specialises from the first call, and starts with room not to collect garbage.
 */
const OFFLINE_V8_FLAGS = [
  "--no-lazy",
  "--no-ignition-reo",
  "--no-lazy-feedback-allocation",
  "--sparkplug",
  "--min-semi-space-size=8",
];

/** Returns the route that it took. `output` is replaced only by a binary that has passed its trial. */
export async function buildBinary(architecture: Architecture, output: string): Promise<string> {
  Deno.mkdirSync(dirname(output), { recursive: true });
  const work = Deno.makeTempDirSync({ dir: dirname(output), prefix: ".build-" });
  try {
    await bundle(work);
    const route = compileMain(architecture, work);
    if (architecture === Deno.build.arch) tryOut(`${work}/topo`);
    Deno.chmodSync(`${work}/topo`, 0o755);
    Deno.renameSync(`${work}/topo`, output);
    return route;
  } finally {
    Deno.removeSync(work, { recursive: true });
  }
}

/** Turns `main.js` in `work` into `topo` beside it. */
export function compileMain(architecture: Architecture, work: string): string {
  const common = ["compile", "--no-config", "--no-check", "-A", "-o", "topo"];
  try {
    // With its code cache, the binary would write a file in /tmp and trust it on the next run.
    const flags = ["--no-code-cache", "--target", `${architecture}-unknown-linux-gnu`];
    run(Deno.execPath(), [...common, ...flags, "main.js"], { cwd: work });
    return `stock Deno ${Deno.version.deno}`;
  } catch (error) {
    console.error(`Stock \`deno compile\` failed for ${architecture}: ${messageOf(error)}`);
  }
  const env = { DENORT_BIN: `${work}/runtime` };
  const deno = writeOfflineRuntime(architecture, env.DENORT_BIN);
  const flags = ["--unstable-ffi", "--unstable-fs", `--v8-flags=${OFFLINE_V8_FLAGS}`];
  run(deno, [...common, ...flags, "main.js"], { cwd: work, env });
  return `the offline route, Deno ${OFFLINE_DENO} from conda-forge`;
}

/** A wrong runtime yields plain Deno without complaint, so the result has to prove itself. */
function tryOut(binary: string): void {
  const ask = (...args: string[]) => run(binary, args, { cwd: "/" });
  if (ask("--version") !== `topo ${VERSION}\n`) throw new Error("the result is not topo");
  if (ask("arch", "--demo", "hgx-h100") !== "sm_90a\n") {
    throw new Error("the result cannot run a demo");
  }
  // libc loads, but has none of NVML's functions: only a working probe process can find that out.
  if (!ask("--json", "--nvml-lib", "libc.so.6").includes("lacks the function")) {
    throw new Error("the result cannot start its probe process");
  }
}
