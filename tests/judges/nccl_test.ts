/** NCCL's own library reads the exported XML, and finds the same paths in it as topo. */
import { deepEqual, match, ok } from "../support/assert.ts";
import { output, ROOT, run, tempFile, testWith } from "../support/harness.ts";
import { path } from "../support/machines.ts";

const NEEDS = [".tools/nccl", "nm"];
const ENV = {
  NCCL_DEBUG: "INFO",
  NCCL_DEBUG_SUBSYS: "GRAPH",
  NCCL_IGNORE_DISABLED_P2P: "2",
  NCCL_P2P_LEVEL: "SYS",
  NCCL_NET_GDR_LEVEL: "SYS",
  NCCL_PXN_DISABLE: "1",
};

/** Adds what NCCL learns from CUDA and from its network plugin, and names each as NCCL's log does. */
function withDevices(xml, report) {
  const names = new Map();
  const busIds = [];
  const filled = xml.replace(/(<pci busid="(\S+)".*)\/>/g, (_, open, busId) => {
    const { kind, name } = report.devices.find((it) => it.bus_id === busId);
    const n = busIds.push(busId) - 1;
    const id = kind === "gpu" ? parseInt(busId.replace(/\W/g, ""), 16) : n;
    names.set(`${kind === "gpu" ? "GPU" : "NET"}/0-${id.toString(16)}`, name);
    const inside = kind === "gpu"
      ? `<gpu dev="${n}" rank="${n}" sm="80" gdr="1"/>`
      : `<nic><net name="n${n}" dev="${n}" speed="400000" port="1" rail="-1" plane="-1" ` +
        `guid="0x${n + 1}" gdr="1"/></nic>`;
    return `${open}>${inside}</pci>`;
  });
  return { filled, names, busIds };
}

const ncclPaths = (...args) => [
  Deno.execPath(),
  ..."run -A --no-config".split(" "),
  `${ROOT}/tests/support/nccl_paths.ts`,
  `${ROOT}/.tools/nccl/lib/libnccl.so.2`,
  ...args,
];

for (const name of ["hgx-h100", "hgx-h100-faults", "dgx-1", "pcie-server", "gb200", "kvm-guest"]) {
  testWith(NEEDS, `${name}: NCCL finds topo's classes in the exported XML`, async (topo) => {
    const xml = await topo.text(`export nccl-xml --demo ${name}`);
    const report = await topo.json(`--demo ${name}`);
    const { filled, names, busIds } = withDevices(xml, report);
    const log = await output(ncclPaths(tempFile(xml), tempFile(filled), ...busIds), { env: ENV });

    const pairs = [...log.matchAll(/INFO (GPU\/0-\w+) ?:(.*)/g)].flatMap(([, from, rest]) =>
      [...rest.matchAll(/((?:GPU|NET)\/0-\w+) \(\d+\/[\d.]+\/(\w+)\)/g)]
        .filter(([, to]) => to !== from)
        .map(([, to, theirs]) => [names.get(from), names.get(to), theirs])
    );
    ok(pairs.length >= 4 * 7, log.slice(-2000));
    // NCCL has no class NODE.
    deepEqual(
      pairs.map(([a, b]) => [a, b, path(report, a, b).pcie_class.replace("NODE", "PHB")]),
      pairs,
    );
  });
}

testWith(NEEDS, "NCCL refuses a spoiled copy of the XML", async (topo) => {
  const xml = await topo.text("export nccl-xml --demo dgx-1");
  const spoiled = tempFile(xml.replace('version="1"', 'version="9"'));
  match((await run(ncclPaths(spoiled, spoiled), { env: ENV })).stdout, /NCCL refuses the file/);
});
