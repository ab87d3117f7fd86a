/** Bundles the source in pieces, so that a run compiles only the code of its command. */
import { fileURLToPath } from "node:url";
import { build, type InputOptions } from "rolldown";

const WEB_STREAMS = "\0web-streams";

/** Writes `main.js` and its pieces to `folder`. */
export async function bundle(
  entry: string,
  folder: string,
  transform?: InputOptions["transform"],
): Promise<void> {
  await build({
    input: { main: entry },
    // zip.js loads its own reader lazily, which is of no use here and does no harm.
    checks: { ineffectiveDynamicImport: false },
    external: /^node:/,
    transform,
    plugins: [{
      // xz-decompress calls `require("stream/web")`, and a bundle has no `require`.
      name: "web-streams",
      resolveId: (id) => id === "stream/web" ? WEB_STREAMS : null,
      load: (id) => id === WEB_STREAMS ? "module.exports = { ReadableStream };" : null,
    }, {
      // Deno knows where its npm packages are.
      name: "deno",
      resolveId: (id) => /^[./\0]/.test(id) ? null : fileURLToPath(import.meta.resolve(id)),
    }],
    output: {
      dir: folder,
      minify: true,
      charset: "ascii",
    },
  });
}
