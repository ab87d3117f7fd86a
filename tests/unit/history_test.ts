/** Parts and incidents through a node's captures. Each capture is taken a day after the last. */
import { historyOf } from "../../lib/analysis/history/history.ts";
import { judgeHistory } from "../../lib/analysis/history/judge.ts";
import { changeFingerprintOf, stateOf } from "../../lib/analysis/history/state.ts";
import { historyJson } from "../../lib/report/history.ts";
import { deepEqual, equal, match, notEqual } from "../support/assert.ts";
import { demo, hgx, topology, unplug } from "../support/machines.ts";

const day = (n) => `2027-01-${String(n).padStart(2, "0")}T00:00:00.000Z`;

/** Node `host`, whose GPU3 has this serial. */
const node = (host, serial, change = (_machine) => {}) =>
  hgx((it) => {
    it.hostname = host;
    it.gpus[3].gpu.serial = serial;
    change(it);
  });

const lost = (it) => it.gpus[3].lost = true;
const badMemory = (it) => it.gpus[3].gpu.ecc = { uncorrected: 1 };
const xid = (code, seconds = 100) => (it) => {
  it.kernelLog = [[seconds, `NVRM: Xid (PCI:0000:5d:00): ${code}, pid=1`]];
  for (const { gpu } of it.gpus) gpu.recoveryAction = null;
};

async function history(machines, options = {}) {
  const captures = await Promise.all(machines.map(async (machine, at) => ({
    name: machine.hostname,
    path: `${at + 1}.json`,
    time: Date.parse(day(at + 1)),
    state: stateOf(await topology(machine), options),
  })));
  const found = historyOf(captures.toReversed());
  const json = historyJson({ ...found, ...judgeHistory(found, []), unreadable: [] });
  return {
    ...json,
    part: (serial) => json.parts.find((it) => it.serial === serial),
    said: json.findings.map(({ status, check }) => `${status} ${check}`),
  };
}

const spans = ({ incidents }) =>
  incidents.map((it) => [it.check, it.host, it.first_seen, it.last_seen, it.ended_by]);

Deno.test("failures with no healthy capture between them are one incident", async () => {
  const found = await history(
    [undefined, xid(79), lost, undefined].map((it) => node("n1", "A", it)),
  );
  deepEqual(spans(found.part("A")), [["xid", "n1", day(2), day(3), day(4)]]);
  deepEqual(found.part("A").incidents[0].checks, ["xid", "gpu-lost"]);
  deepEqual([found.verdict, found.said, found.changes], ["pass", [], []]);
});

Deno.test("a GPU that is lost twice keeps its serial, and fails the history", async () => {
  const found = await history([undefined, lost, undefined, lost].map((it) => node("n1", "A", it)));
  deepEqual(spans(found.part("A")), [
    ["gpu-lost", "n1", day(2), day(2), day(3)],
    ["gpu-lost", "n1", day(4), day(4), null],
  ]);
  deepEqual([found.verdict, found.said], ["fail", ["fail repeated-failure"]]);
  deepEqual([found.findings[0].action, found.findings[0].parts[0].serial], ["replace", "A"]);
});

Deno.test("a part that was replaced fails the history no longer", async () => {
  const found = await history([
    ...[badMemory, undefined, lost].map((it) => node("n1", "A", it)),
    node("n1", "B"),
  ]);
  deepEqual(found.said, ["info repeated-failure", "info part-changed"]);
  deepEqual([found.part("A").in_service, found.part("A").incidents.length], [false, 2]);
  deepEqual([found.part("B").in_service, found.part("B").incidents], [true, []]);
  deepEqual(found.changes, [
    { host: "n1", name: "GPU3", seen_at: day(4), change: "replaced", before: "A", after: "B" },
  ]);
});

Deno.test("a failed part that turns up in another node warns, and fails if it fails again", async () => {
  const moved = [node("n2", "C"), node("n1", "A", badMemory), node("n1", "B"), node("n2", "A")];
  const found = await history(moved);
  deepEqual([found.verdict, found.part("A").hosts], ["warn", ["n1", "n2"]]);
  deepEqual([found.findings[0].check, found.findings[0].host], ["failed-part-moved", "n2"]);
  const again = await history([...moved, node("n2", "A", lost)]);
  deepEqual(again.part("A").incidents.map(({ host }) => host), ["n1", "n2"]);
  equal(again.verdict, "fail");
});

Deno.test("a capture that lacks the evidence does not end an incident", async () => {
  const withoutLog = (it) => it.kernelLog = null;
  const withoutDriver = (it) => it.nvmlStatus = 18;
  for (const [fault, blind] of [[xid(79), withoutLog], [badMemory, withoutDriver]]) {
    const found = await history([fault, blind, fault].map((it) => node("n1", "A", it)));
    equal(found.part("A").incidents.length, 1);
  }
});

Deno.test("a driver, a setting, a shared link or all GPUs at once are the node's fault", async () => {
  const faults = [
    (it) => it.nvmlStatus = 18,
    (it) => it.gpus[0].parent.parent.trained.width = 8,
    (it) => it.gpus.forEach((part) => part.lost = true),
    (it) => it.gpus[3].gpu.vbios = "1",
  ];
  const vbios = [hgx().gpus[0].gpu.vbios];
  for (const fault of faults) {
    const machines = [undefined, fault, undefined, fault].map((it) => node("n1", "A", it));
    const found = await history(machines, { vbios });
    deepEqual(found.parts.flatMap(({ incidents }) => incidents), []);
    deepEqual([found.nodes[0].incidents.length, found.said], [2, ["warn failing-node"]]);
  }
});

Deno.test("a GPU that vanishes from the bus has the incident, although the names shift", async () => {
  const gone = (it) => unplug(it, it.gpus[3]);
  const found = await history([undefined, gone, undefined, gone].map((it) => node("n1", "A", it)));
  deepEqual(found.part("A").incidents.map(({ check }) => check), ["missing-part", "missing-part"]);
  deepEqual([found.said, found.changes], [["fail repeated-failure"], []]);
});

Deno.test("a part that fails as the one before it did points at the slot", async () => {
  const found = await history([node("n1", "A", xid(79)), node("n1", "B", xid(79))]);
  deepEqual(found.said, ["warn failing-slot", "info part-changed"]);
});

Deno.test("a GPU that was never seen working gets no serial, and is not called replaced", async () => {
  const found = await history([node("n1", "A", (it) => unplug(it, it.gpus[3])), node("n1", "A")]);
  deepEqual([found.part("A").incidents, found.nodes[0].incidents.length], [[], 1]);
  deepEqual(found.changes.map(({ change }) => change), ["added"]);
});

Deno.test("the two GPUs of one board are one part", async () => {
  const tray = (change = (_machine) => {}) =>
    demo("gb200", (it) => {
      it.gpus[0].gpu.serial = it.gpus[1].gpu.serial = "board";
      change(it);
    });
  const lose = (index) => (it) => it.gpus[index].lost = true;
  const found = await history([tray(), tray(lose(0)), tray(), tray(lose(1))]);
  deepEqual([found.part("board").name, found.part("board").incidents.length], ["GPU[0-1]", 2]);
});

Deno.test("a serial that two nodes have at once is not one part", async () => {
  const found = await history([
    node("n1", "A", badMemory),
    node("n2", "A", badMemory),
    node("n1", "A"),
    node("n2", "A"),
  ]);
  deepEqual([found.verdict, found.said], ["pass", ["info captures"]]);
});

Deno.test("a short name is its one long form, and two long forms are two nodes", async () => {
  const hostsOf = async (...names) =>
    (await history(names.map((name) => node(name, name)))).nodes.map(({ host }) => host);
  deepEqual(await hostsOf("n1", "n1.rack1"), ["n1.rack1"]);
  deepEqual(await hostsOf("n1.rack1", "n1.rack2"), ["n1.rack1", "n1.rack2"]);
});

Deno.test("a silenced failure is still an incident, and its repeats are a note", async () => {
  const silence = { check: "gpu-memory", part: "A", reason: "on order", until: "2027-02-01" };
  const policy = { path: "p", today: "2027-01-31", nodes: [], silences: [silence] };
  const machines = [badMemory, undefined, badMemory].map((it) => node("n1", "A", it));
  const found = await history(machines, { policy });
  deepEqual([found.part("A").incidents.length, found.said], [2, ["info repeated-failure"]]);
  match(found.findings[0].silenced.reason, /on order/);
});

Deno.test("counts, times and load are no change, but a finding or a part is", async () => {
  const print = async (change, serial = "A") =>
    changeFingerprintOf(await topology(node("n1", serial, change)), {});
  const alike = [
    [xid(79, 100), xid(79, 5000)],
    [xid(13, 100), xid(13, 5000)],
    [badMemory, (it) => it.gpus[3].gpu.ecc = { uncorrected: 9 }],
    [(it) => it.gpus[3].aer = { correctable: 200 }, (it) => it.gpus[3].aer = { correctable: 900 }],
    [(it) => it.gpus[3].gpu.pcieReplays = 5000, (it) => it.gpus[3].gpu.pcieReplays = 9000],
    [undefined, ({ gpus: [it] }) => [it.trained.generation, it.gpu.performanceState] = [1, 8]],
  ];
  for (const [a, b] of alike) equal(await print(a), await print(b));
  for (const [change] of alike.slice(0, -1)) notEqual(await print(change), await print());
  notEqual(await print(undefined, "B"), await print());
});

Deno.test("in a guest, a GPU that takes the name of a vanished one does not replace it", async () => {
  const guest = (isShort) =>
    node("n1", "A", (it) => {
      it.guest = true;
      if (isShort) unplug(it, it.gpus[3]);
    });
  const found = await history([false, true, false, true].map(guest), { gpus: 8 });
  deepEqual(found.part("A").incidents.map(({ check }) => check), ["expect", "expect"]);
  deepEqual([found.said, found.changes], [["fail repeated-failure"], []]);
});

Deno.test("a slot is judged by where the parts were when they failed", async () => {
  /** `serials` are those of GPU3 and GPU5. */
  const withParts = (serials, failing) =>
    node("n1", serials[0], (it) => {
      it.gpus[5].gpu.serial = serials[1];
      if (failing) it.gpus[failing].gpu.ecc = { uncorrected: 1 };
    });
  const staysInSlot = await history([withParts("AB", 3), withParts("BA"), withParts("BA", 3)]);
  deepEqual(staysInSlot.said, ["warn failing-slot"]);
  equal(staysInSlot.findings[0].parts[0].serial, "B");
  const otherSlots = await history([withParts("AB", 3), withParts("AB", 5), withParts("CA")]);
  deepEqual(otherSlots.said.filter((it) => !it.startsWith("info")), []);
});

Deno.test("a silence covers an incident only if it covers all its failures", async () => {
  const silence = (check) => ({ check, reason: "known", until: "2027-02-01" });
  const said = async (check, changes) => {
    const policy = { path: "p", today: "2027-01-31", nodes: [], silences: [silence(check)] };
    return (await history(changes.map((it) => node("n1", "A", it)), { policy })).said;
  };
  deepEqual(await said("gpu-memory", [undefined, lost, undefined, badMemory, lost]), [
    "fail repeated-failure",
  ]);
  const narrowUplink = (it) => it.gpus[0].parent.parent.trained.width = 8;
  deepEqual(await said("pcie-width", [narrowUplink, undefined, narrowUplink]), [
    "info failing-node",
  ]);
});
