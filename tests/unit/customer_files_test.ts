import { nextCommand } from "../../lib/analysis/next_command.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { range } from "../../lib/base/lists.ts";
import { oneOf, randomFrom } from "../fuzz/mutate.ts";
import { deepEqual, equal, match, throws } from "../support/assert.ts";
import { CUSTOMER_FILES as FILES } from "../support/customer_files.ts";
import { device, fromText, ofKind, path, toJson } from "../support/machines.ts";
import { MANGLINGS } from "../support/manglings.ts";

const read = (...texts) => toJson(fromText(...texts));
const alarms = (...texts) =>
  runChecks(fromText(...texts)).findings.filter(({ status }) => /fail|warn/.test(status))
    .map(({ status, check, affects }) => `${status} ${check} ${affects}`);

for (const [name, text] of Object.entries(FILES)) {
  Deno.test(`${name} reads the same however it was saved`, () => {
    for (const [how, mangle] of Object.entries(MANGLINGS)) {
      deepEqual(read(mangle(text)), read(text), how);
    }
  });
}

Deno.test("both forms of nvidia-smi -q give the same GPUs, and judge only volatile errors", () => {
  deepEqual(read(FILES.QUERY).devices, read(FILES.QUERY_XML).devices);
  equal(device(read(FILES.QUERY), "GPU1").gpu.serial, "1650000000001");
  deepEqual(alarms(FILES.QUERY), ["fail gpu-memory GPU1"]);
});

Deno.test("each smaller format gives what it shows", () => {
  deepEqual(read(FILES.CSV).devices.map((it) => [it.bus_id, it.gpu.compute_capability]), [
    ["0000:01:00.0", "8.0"],
    ["0000:81:00.0", "8.0"],
  ]);
  equal(fromText(FILES.P2P).machine.devices[0].gpu.peerAccess.join(), "GPU1");
  deepEqual(alarms(FILES.NVLINK_ERRORS), ["warn nvlink GPU1"]);
  const { nic } = device(read(FILES.IBSTAT, FILES.IBDEV2NETDEV), "mlx5_0");
  deepEqual([nic.guid, nic.interfaces[0].name], ["a088c20300123456", "ib0"]);
  equal(device(read(FILES.LSPCI_TREE), "GPU1").pci.parent, "0000:80:01.0");
  deepEqual(read(FILES.NUMACTL).numa_nodes.map(({ cpus }) => cpus), ["0-1", "2-3"]);
  equal(path(read(FILES.ROCM_SMI), "GPU0", "GPU1").class, "XGMI");
});

Deno.test("a CSV that a spreadsheet has saved reads the same, and a damaged row is named", () => {
  const resaved = [
    FILES.CSV.replaceAll(", ", ";"),
    FILES.CSV.replaceAll(", ", "\t"),
    FILES.CSV.replace(/^\d+/gm, "$&.0"),
    FILES.CSV.replaceAll(", 8.0", ", 8"),
    FILES.CSV.replace(/[^,\n]+/g, '"$&"'),
    FILES.CSV.replace(/.*/, (header) => header.toUpperCase()).replaceAll("\n", ",\n,,,,\n"),
  ];
  for (const text of resaved) deepEqual(read(text), read(FILES.CSV), text);
  throws(() => read(FILES.CSV.replace(", 8.0", "")), /line 2: .* 3 of 4 cells/);
  throws(
    () => read(FILES.CSV.replace("8.0", "8,0")),
    /line 2: the row has 5 cells, but the header 4/,
  );
});

Deno.test("the last boot counts, and an earlier fault is noted", () => {
  deepEqual(alarms(FILES.LIST, FILES.CSV, FILES.DMESG), ["fail xid GPU1"]);
  deepEqual(alarms(FILES.CSV, FILES.JOURNAL), []);
  const { findings } = runChecks(fromText(FILES.CSV, FILES.JOURNAL));
  match(findings.map(({ message }) => message).join(), /GPU1.* had Xid 79 before the last boot/);
});

Deno.test("a bug report that logs one event twice counts it once", () => {
  const { events } = fromText(FILES.BUG_REPORT).machine.kernelLog;
  deepEqual(events.map(({ code, count }) => [code, count]), [[79, 1]]);
});

Deno.test("outputs of one machine give the same, in any order, apart or in one file", () => {
  const { QUERY, LIST, CSV, P2P, DMESG, IBSTAT, IBDEV2NETDEV, LSPCI_TREE, NUMACTL } = FILES;
  const pool = [LIST, CSV, P2P, DMESG, IBSTAT, IBDEV2NETDEV, LSPCI_TREE, NUMACTL];
  for (const random of range(60).map(randomFrom)) {
    const texts = [...new Set([QUERY, ...range(4).map(() => oneOf(random, pool))])];
    const together = read(texts.toReversed().join(oneOf(random, ["", "\n", "$ next\n"])));
    deepEqual(together.devices, read(...texts).devices);
    deepEqual([ofKind(together, "gpu").length, together.gaps.filter((it) => it.conflict)], [2, []]);
  }
});

Deno.test("a flood of Xids gives one finding for each GPU and code", () => {
  const line = (n) => `[ ${9000 + n}.000000] NVRM: Xid (PCI:0000:${n % 2}1:00): 119, Timeout\n`;
  const { findings } = runChecks(fromText(range(100_000).map(line).join("")), { only: ["xid"] });
  deepEqual(findings.map(({ message }) => /50,000 times/.test(message)), [true, true]);
});

Deno.test("the command that is asked for next is one whose output is missing", () => {
  const next = (...texts) => nextCommand(fromText(...texts).machine);
  deepEqual([next(FILES.LIST), next(FILES.QUERY), next(FILES.QUERY, FILES.DMESG)], [
    "nvidia-smi -q",
    "sudo dmesg",
    "nvidia-smi topo -m",
  ]);
});

Deno.test("one card without P2P is enough for a pair to have none", () => {
  const { machine, route } = fromText(FILES.CSV.replace("A100-SXM4-80GB", "GeForce RTX 4090"));
  equal(route(...machine.devices).peerAccess, false);
});
