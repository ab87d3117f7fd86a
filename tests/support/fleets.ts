/** Folders of nodes, as `topo fleet` takes them. */
import { tempDir } from "./harness.ts";
import { demo, snapshotText } from "./machines.ts";

export const node = (name, change = (_machine) => {}, product = "hgx-h100") =>
  demo(product, (it) => [it.hostname = name, change(it)]);

/** Each file is a machine or a text. */
export async function folderOf(files) {
  const folder = tempDir();
  for (const [name, it] of Object.entries(files)) {
    Deno.writeTextFileSync(
      `${folder}/${name}`,
      typeof it === "string" ? it : await snapshotText(it),
    );
  }
  return folder;
}

export const exitCodes = (topo, folder, ...options) =>
  Promise.all(options.map(async (it) => (await topo(`fleet ${folder} ${it}`)).code));

/** Each changes a healthy HGX so that it gets this verdict, and stays like the others. */
export const TO_GET = {
  fail: (it) => it.gpus[2].gpu.ecc = { uncorrected: 1 },
  unknown: (it) => it.kernelLog = null,
  warn: (it) => it.gpus[1].aer = { correctable: 10_000_000 },
};
