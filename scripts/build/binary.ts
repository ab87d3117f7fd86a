/** Builds the one-file binary, by the stock route or else by one that needs only conda-forge. */
import { dirname } from "node:path";
import { messageOf } from "../../lib/base/errors.ts";
import { VERSION } from "../../lib/base/version.ts";
import { bundle } from "./bundle.ts";
import { compileOffline, OFFLINE_TRANSFORM } from "./deno1/compile.ts";
import { type Architecture, ROOT, run } from "./tools.ts";

/** Returns the route that it took. `output` is replaced only by a binary that has passed its trial. */
export async function buildBinary(architecture: Architecture, output: string): Promise<string> {
  Deno.mkdirSync(dirname(output), { recursive: true });
  const work = Deno.makeTempDirSync({ dir: dirname(output), prefix: ".build-" });
  try {
    const route = await compile(architecture, `${ROOT}/main.ts`, work);
    if (architecture === Deno.build.arch) tryOut(`${work}/topo`);
    Deno.chmodSync(`${work}/topo`, 0o755);
    Deno.renameSync(`${work}/topo`, output);
    return route;
  } finally {
    Deno.removeSync(work, { recursive: true });
  }
}

/** Turns the program that starts at `entry` into `topo` in the empty folder `work`. */
export async function compile(
  architecture: Architecture,
  entry: string,
  work: string,
): Promise<string> {
  const common = ["compile", "--no-config", "--no-check", "-A", "-o", "topo"];
  await bundle(entry, work);
  try {
    // With its code cache, the binary would write a file in /tmp and trust it on the next run.
    const flags = ["--no-code-cache", "--target", `${architecture}-unknown-linux-gnu`];
    run(Deno.execPath(), [...common, ...flags, "main.js"], { cwd: work });
    return `stock Deno ${Deno.version.deno}`;
  } catch (error) {
    console.error(`Stock \`deno compile\` failed for ${architecture}: ${messageOf(error)}`);
  }
  await bundle(entry, work, OFFLINE_TRANSFORM);
  return compileOffline(architecture, work, common);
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
