/** `deno task bundle`: writes dist/bundle, whose `topo` runs the release's code on this Deno. */
import { writeLauncherFolder } from "./build/archive.ts";
import { exists, ROOT } from "./build/tools.ts";

const folder = `${ROOT}/dist/bundle`;
if (exists(folder)) Deno.removeSync(folder, { recursive: true });
await writeLauncherFolder(folder);
Deno.symlinkSync(Deno.execPath(), `${folder}/deno`);
console.log(`Built dist/bundle/topo, which runs on stock Deno ${Deno.version.deno}.`);
