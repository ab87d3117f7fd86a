/** Reading by line must give what reading the whole JSON gives, whatever was read before. */
import { memoize } from "../../lib/base/lists.ts";
import { ownJsonContents } from "../../lib/input/contents.ts";
import { topologyOf } from "../../lib/input/part.ts";
import { UNKNOWN_SENDER } from "../../lib/input/section.ts";
import { SnapshotCache } from "../../lib/snapshot/cache.ts";
import { readByLine } from "../../lib/snapshot/read_by_line.ts";
import { readSnapshot } from "../../lib/snapshot/validate_snapshot.ts";
import { mutateText, oneOf, randomFrom } from "../fuzz/mutate.ts";
import { deepEqual, equal, notEqual, ok } from "../support/assert.ts";
import { FAULTS, LOOK_ALIKES } from "../support/faults.ts";
import { demo, DEMO_NAMES, fromText, hgx, snapshotText } from "../support/machines.ts";

const cache = new SnapshotCache();

/** Freezes the facts, so that any later change to what nodes share throws. */
function readCached(text) {
  const { parts } = ownJsonContents({ ...UNKNOWN_SENDER, origin: "n", command: "" }, text, cache);
  freeze(parts[0].facts);
  return topologyOf(parts);
}

function freeze(value) {
  if (!Object.isFrozen(value)) Object.values(Object.freeze(value)).forEach(freeze);
}

Deno.test("every demo, and the snapshot of the first release, can be read by line", async () => {
  const released = Deno.readTextFileSync(
    new URL("../../fixtures/saved/snapshot-v1.json", import.meta.url),
  );
  const demos = await Promise.all(DEMO_NAMES.map((name) => snapshotText(demo(name))));
  for (const text of [released, ...demos]) deepEqual(readByLine(text, cache), JSON.parse(text));
});

Deno.test("a damaged snapshot is read by line only where that gives the same result", async () => {
  const random = randomFrom(16);
  const texts = await Promise.all(["workstation", "mi300x"].map((it) => snapshotText(demo(it))));
  const outcomes = { read: 0, refused: 0 };
  for (let round = 0; round < 1000; round++) {
    const text = mutateText(random, oneOf(random, texts));
    const snapshot = readByLine(text, cache);
    if (snapshot) deepEqual(snapshot, readSnapshot(JSON.parse(text)));
    outcomes[snapshot ? "read" : "refused"]++;
  }
  ok(outcomes.read > 50 && outcomes.refused > 50, JSON.stringify(outcomes));
});

Deno.test("two nodes share the folders that are alike, and no other", async () => {
  const first = readByLine(await snapshotText(hgx()), cache);
  const second = readByLine(await snapshotText(hgx((it) => it.gpus[3].trained.width = 8)), cache);
  const [gpu0, gpu3] = ["0000:19:00.0", "0000:5d:00.0"].map((id) => `sys/bus/pci/devices/${id}`);
  equal(first.files[gpu0].class, "0x030200\n");
  equal(first.files[gpu0], second.files[gpu0]);
  notEqual(first.files[gpu3], second.files[gpu3]);
});

Deno.test("only snapshots that are read with one cache share decoded facts", async () => {
  const text = await snapshotText(hgx());
  const socketsWith = (cache) =>
    ownJsonContents({ ...UNKNOWN_SENDER, origin: "n" }, text, cache).parts[0].facts[0].sockets;
  ok(socketsWith(cache) === socketsWith(cache));
  ok(socketsWith(cache) !== socketsWith(new SnapshotCache()));
  ok(socketsWith(undefined) !== socketsWith(undefined));
});

Deno.test("no fault passes from one node to the next, or is hidden by the one before", async () => {
  const devicesIn = ({ machine }) => JSON.stringify(machine.devices);
  const sample = async (machine) => {
    const text = await snapshotText(machine);
    return { text, alone: devicesIn(fromText(text)) };
  };
  const usualOf = memoize((name) => sample(demo(name)));
  for (const [what, name, change] of [...FAULTS, ...LOOK_ALIKES]) {
    const [usual, changed] = [await usualOf(name), await sample(demo(name, change))];
    for (const { text, alone } of [usual, changed, usual]) {
      ok(devicesIn(readCached(text)) === alone, what);
    }
  }
});

Deno.test("a shared folder is read in the light of its own node", async () => {
  const text = await snapshotText(hgx((it) => it.gpus[0].slot = "7"));
  const withoutGroups = text.replaceAll('"iommu_group', '"other');
  const variants = [
    text,
    text.replace('"7/address"', '"8/address"'),
    withoutGroups,
    withoutGroups.replace('"sys/kernel/iommu_groups"', '"other"'),
  ];
  const seen = variants.map((it) => readCached(it).machine.devices[0])
    .map(({ slot, iommu }) => [slot, iommu]);
  deepEqual(seen, [["7", "passthrough"], [null, "passthrough"], ["7", "off"], ["7", null]]);
});
