/**
 * The offline route: builds the binary with Deno 1.41 where Deno 2's runtime cannot be downloaded.
 * All that serves that version is in this folder. To drop it, delete the folder and its one import.
 */
import { fileURLToPath } from "node:url";
import type { InputOptions } from "rolldown";
import { type Architecture, run } from "../tools.ts";
import { OFFLINE_DENO, writeOfflineRuntime } from "./runtime.ts";

/** What the bundle needs in order to behave as it does on Deno 2. */
export const OFFLINE_TRANSFORM: InputOptions["transform"] = {
  target: "chrome121",
  define: { "Deno.build.standalone": "true" },
  inject: {
    // csv-parse uses Node's global `Buffer`.
    Buffer: ["node:buffer", "Buffer"],
    "Deno.readDirSync": [fileURLToPath(import.meta.resolve("./read_dir.ts")), "readDirSync"],
  },
};

/**
 * A report is over in 100 ms, and most of the code that it loads runs. So V8 compiles each module in
 * one plain pass, specialises from the first call, and starts with room not to collect garbage.
 */
const V8_FLAGS = [
  "--no-lazy",
  "--no-ignition-reo",
  "--no-lazy-feedback-allocation",
  "--sparkplug",
  "--min-semi-space-size=8",
];

/** Runs `deno` with `args` on `main.js` in `work`, and returns the name of the route. */
export function compileOffline(architecture: Architecture, work: string, args: string[]): string {
  const env = { DENORT_BIN: `${work}/runtime` };
  const deno = writeOfflineRuntime(architecture, env.DENORT_BIN);
  const flags = ["--unstable-ffi", "--unstable-fs", `--v8-flags=${V8_FLAGS}`];
  run(deno, [...args, ...flags, "main.js"], { cwd: work, env });
  return `the offline route, Deno ${OFFLINE_DENO} from conda-forge`;
}
