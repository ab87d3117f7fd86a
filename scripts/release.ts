/** `deno task release`: for each architecture, a binary or an archive, two packages and checksums. */
import { basename } from "node:path";
import { messageOf } from "../lib/base/errors.ts";
import { VERSION } from "../lib/base/version.ts";
import { buildArchive } from "./build/archive.ts";
import { buildBinary } from "./build/binary.ts";
import { buildPackages } from "./build/packages.ts";
import { exists, ROOT, sha256 } from "./build/tools.ts";

const folder = `${ROOT}/dist/release`;
if (exists(folder)) Deno.removeSync(folder, { recursive: true });

const files: string[] = [];
try {
  for (const architecture of ["x86_64", "aarch64"] as const) {
    const program = `${folder}/topo-${VERSION}-linux-${architecture}`;
    try {
      const route = await buildBinary(architecture, program);
      const trial = architecture === Deno.build.arch ? "and ran it" : "but cannot run it here";
      console.log(`Built the binary for ${architecture} by ${route}, ${trial}.`);
      files.push(program);
    } catch (error) {
      console.log(
        `There is an archive for ${architecture}, and no single file: ${messageOf(error)}`,
      );
      files.push(await buildArchive(architecture, program));
    }
    files.push(...buildPackages(architecture, program, folder));
    if (!files.includes(program)) Deno.removeSync(program, { recursive: true });
  }
} catch (error) {
  console.error(`The release is not whole: ${messageOf(error)}`);
  Deno.exit(1);
}
const checksums = files.map((path) => `${sha256(Deno.readFileSync(path))}  ${basename(path)}\n`);
Deno.writeTextFileSync(`${folder}/SHA256SUMS`, checksums.join(""));
for (const path of files) console.log(`dist/release/${basename(path)}`);
