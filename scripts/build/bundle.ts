/** Bundles the source in pieces, so that a run compiles only the code of its command. */
import { fileURLToPath } from "node:url";
import { build } from "rolldown";
import { ROOT } from "./tools.ts";

/**
 * Each stage of a live report is one piece, with all that it imports and no earlier one has.
 * Left alone, a bundler cuts these into 35, whose imports and exports take 4 ms to compile and link.
 */
const STAGES = {
  // What the probe process has in common with its parent, so that neither loads the other's code.
  common: [
    "ffi/libc.ts",
    "lib/capture/probe/protocol.ts",
    "lib/base/errors.ts",
    "lib/base/lists.ts",
    "lib/snapshot/nvml_codes.ts",
  ],
  probe: ["lib/capture/probe/child.ts"],
  report: ["lib/cli/run.ts", "lib/cli/commands/overview.ts"],
  interpret: ["lib/cli/interpret.ts"],
};

/** Writes `main.js` and its pieces to `folder`. */
export async function bundle(folder: string): Promise<void> {
  const groups = Object.entries(STAGES).map(([name, files]) => (
    { name, test: (id: string) => files.some((file) => id === `${ROOT}/${file}`) }
  ));
  await build({
    input: `${ROOT}/main.ts`,
    external: /^node:/,
    transform: { target: "chrome121" },
    // Deno knows where its npm packages are.
    plugins: [{
      name: "deno",
      resolveId: (id) => /^[./\0]/.test(id) ? null : fileURLToPath(import.meta.resolve(id)),
    }],
    output: {
      dir: folder,
      minify: true,
      charset: "ascii",
      topLevelVar: true,
      codeSplitting: { groups },
    },
  });
}
