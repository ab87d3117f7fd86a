/** `topo history` beside `topo fleet` on the same snapshots. */
import { hgxH100 } from "../../fixtures/machines/servers.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { range } from "../../lib/base/lists.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { run } from "../build/tools.ts";
import { peakMegabytesWithChildren, race, show } from "./measure.ts";
import type { Setup } from "./setup.ts";

const [NODES, CAPTURES] = [1000, 30];
const DAY_MS = 86_400_000;

/** On every twentieth node, a GPU is lost in every tenth capture. */
async function writeCaptures(folder: string, node: number): Promise<void> {
  const [good, faulty] = [hgxH100(), hgxH100()];
  good.hostname = faulty.hostname = `n${node}`;
  for (const gpu of faulty.gpus.slice(3, 4)) gpu.lost = true;
  const usual = await snapshotOf(good);
  const odd = node % 20 === 0 ? await snapshotOf(faulty) : usual;
  Deno.mkdirSync(folder, { recursive: true });
  for (const day of range(CAPTURES)) {
    const taken_at = new Date(Date.UTC(2026, 0, 1) + day * DAY_MS).toISOString();
    const snapshot = { ...day % 10 === 5 ? odd : usual, taken_at };
    Deno.writeTextFileSync(`${folder}/${day}.json`, formatSnapshot(snapshot));
  }
}

export async function benchHistory({ work, topo }: Setup): Promise<void> {
  const folder = `${work}/history`;
  for (const node of range(NODES)) await writeCaptures(`${folder}/n${node}`, node);
  run("sync", []);
  console.log(`topo history on ${CAPTURES} captures of each of ${NODES} nodes; one run`);
  const history = { argv: [topo, "history", folder] };
  const times = race({ history, fleet: { argv: [topo, "fleet", folder] } }, 1);
  show("time", times.history / 1000, "s");
  show("against topo fleet", times.history / times.fleet, "", 1);
  show("peak memory", peakMegabytesWithChildren(history), "MB", 400);
  Deno.removeSync(folder, { recursive: true });
}
