/** Where no single file can be built: stock Deno, the bundle and a launcher in one folder. */
import { basename, dirname } from "node:path";
import { bundle } from "./bundle.ts";
import { type Architecture, ROOT, run } from "./tools.ts";

const STOCK_DENO = "2.9.6";
const NPM_NAMES = { x86_64: "x64", aarch64: "arm64" };

/** Writes the bundle, and a launcher that needs a `deno` beside it. */
export async function writeLauncherFolder(folder: string): Promise<void> {
  await bundle(`${ROOT}/main.ts`, `${folder}/app`);
  Deno.copyFileSync(`${ROOT}/deploy/launcher.sh`, `${folder}/topo`);
  Deno.chmodSync(`${folder}/topo`, 0o755);
}

/** Fills `folder`, and returns the path of the archive that it writes beside it. */
export async function buildArchive(architecture: Architecture, folder: string): Promise<string> {
  await writeLauncherFolder(folder);
  const source = `@deno/linux-${NPM_NAMES[architecture]}-glibc@${STOCK_DENO}`;
  const packed = run("npm", ["pack", "--silent", source], { cwd: folder }).trim();
  run("tar", ["-xzf", packed, "--strip-components=1", "package/deno"], { cwd: folder });
  Deno.removeSync(`${folder}/${packed}`);
  Deno.chmodSync(`${folder}/deno`, 0o755);
  const archive = `${folder}.tar.gz`;
  run("tar", ["-czf", archive, "--owner=0", "--group=0", "-C", dirname(folder), basename(folder)]);
  return archive;
}
