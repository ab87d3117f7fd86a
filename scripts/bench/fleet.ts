/** `topo fleet --check` beside the last release, on the same snapshots. */
import { hgxH100 } from "../../fixtures/machines/servers.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { range } from "../../lib/base/lists.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { run } from "../build/tools.ts";
import { peakMegabytesWithChildren, race, show } from "./measure.ts";
import type { Setup } from "./setup.ts";

/** Other UUIDs, serials, GUIDs, replay counts and memory size, as real nodes of one kind have. */
function withOwnValues(snapshot: string, n: number): string {
  const digits = String(n).padStart(4, "0");
  return snapshot.replace(/(?<=GPU-|GetSerial",\[\d\],0,\["|node_guid":")\w{4}/g, digits)
    .replace(/(?<=MemTotal: +\d+)\d{4}(?= kB)/g, digits)
    .replace(/(?<=ReplayCounter",\[\d\],0,\[)\d+/g, String(n % 50));
}

export async function benchFleet({ work, topo, release }: Setup): Promise<void> {
  const [good, narrow] = [hgxH100(), hgxH100()];
  for (const { trained } of narrow.gpus.slice(3, 4)) trained.width = 8;
  const [usual, odd] = [
    formatSnapshot(await snapshotOf(good)),
    formatSnapshot(await snapshotOf(narrow)),
  ];
  const folder = `${work}/fleet`;
  const write = (nodes: number, textOf: (n: number) => string) => {
    Deno.mkdirSync(folder);
    for (const n of range(nodes)) {
      Deno.writeTextFileSync(`${folder}/n${n}.json`, textOf(n).replace(good.hostname, `n${n}`));
    }
    // Or the kernel would be writing them out on one of the cores.
    run("sync", []);
  };
  const fleet = { argv: [topo, "fleet", "--check", folder] };

  const released = { argv: [`${release}/dist/topo`, "fleet", "--check", folder] };

  for (const [nodes, rounds] of [[1000, 11], [10_000, 3]] as const) {
    write(nodes, (n) => withOwnValues(n % 300 === 7 ? odd : usual, n));
    console.log(
      `topo fleet --check on ${nodes} servers with their own serials; median of ${rounds}`,
    );
    const times = race({ fleet, released }, rounds);
    show("time", times.fleet / 1000, "s");
    show("against release 0.2.0", times.fleet / times.released, "", 1.2);
    show("peak memory", peakMegabytesWithChildren(fleet), "MB", 400);
    Deno.removeSync(folder, { recursive: true });
  }
  console.log("topo fleet --check on nodes that all differ; medians of 3");
  for (const nodes of [100, 400, 1600]) {
    write(nodes, (n) => usual.replaceAll(good.kernel, `6.8.${n}`));
    show(`${nodes} nodes`, race({ fleet }, 3).fleet / 1000, "s");
    Deno.removeSync(folder, { recursive: true });
  }
}
