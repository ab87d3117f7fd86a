/** `deno task release`: a binary for each architecture whose runtime can be had, with checksums. */
import { messageOf } from "../lib/base/errors.ts";
import { VERSION } from "../lib/base/version.ts";
import { buildBinary } from "./build/binary.ts";
import { exists, ROOT, sha256 } from "./build/tools.ts";

const folder = `${ROOT}/dist/release`;
if (exists(folder)) Deno.removeSync(folder, { recursive: true });

const checksums: string[] = [];
for (const architecture of ["x86_64", "aarch64"] as const) {
  const name = `topo-${VERSION}-linux-${architecture}`;
  try {
    const route = await buildBinary(architecture, `${folder}/${name}`);
    const trial = architecture === Deno.build.arch ? "and ran it" : "but cannot run it here";
    console.log(`Built dist/release/${name} by ${route}, ${trial}.`);
    checksums.push(`${sha256(Deno.readFileSync(`${folder}/${name}`))}  ${name}\n`);
  } catch (error) {
    console.log(`Could not build ${name}: ${messageOf(error)}`);
  }
}
if (checksums.length === 0) Deno.exit(1);
Deno.writeTextFileSync(`${folder}/SHA256SUMS`, checksums.join(""));
