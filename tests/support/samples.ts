/** Other programs' output, written for these tests in those programs' layouts. */
import { range } from "../../lib/base/lists.ts";

const MODEL = "NVIDIA H100 80GB HBM3";
const ROWS = [[2 ** 20, 50], [2 ** 30, 5000], [2 ** 31, 11000]];

/** Eight H100s. Each row is a size and a time in microseconds. */
export function ncclLog({ rows = ROWS, factor = 1.75, redop = "sum", parts = 1, wrong = 0 } = {}) {
  const row = ([size, time]) => {
    const group = `  ${time.toFixed(1)}  ${(size / time / 1e3).toFixed(2)}  ${
      (size / time / 1e3 * factor).toFixed(2)
    }  ${wrong}`;
    return `  ${size}  ${size / 4 / parts}  float  ${redop}  -1${group}${group}`;
  };
  return [
    "# nThread 1 nGpus 8 minBytes 1048576 maxBytes 2147483648",
    "# Using devices",
    ...range(8).map((rank) =>
      `#  Rank  ${rank} Group  0 Pid  77 on n1 device  ${rank} [0x0a] ${MODEL}`
    ),
    "#  size  count  type  redop  root  time  algbw  busbw #wrong  time  algbw  busbw #wrong",
    ...rows.map(row),
    "# Out of bounds values : 0 OK\n",
  ].join("\n");
}

export function ncclJson() {
  const devices = [{ rank: 0, hostname: "n1", device: 0, device_hex: "0x19", device_info: MODEL }];
  const results = ROWS.map(([size, time]) => {
    const in_place = {
      time,
      alg_bw: size / time / 1e3,
      bus_bw: size / time / 1e3 * 1.75,
      nwrong: 0,
    };
    return {
      size,
      count: size / 4,
      type: "float",
      redop: "sum",
      root: "-1",
      out_of_place: null,
      in_place,
    };
  });
  return JSON.stringify(
    { args: ["./build/all_reduce_perf"], config: { nthreads: 1, ngpus: 8, devices }, results },
    null,
    1,
  );
}

export const SMI_TOPO = `\tGPU0\tGPU1\tNIC0\tCPU Affinity\tNUMA Affinity\tGPU NUMA ID
GPU0\t X \tNV4\tPIX\t0-15,32-47\t0\t\tN/A
GPU1\tNV4\t X \tSYS\t16-31,48-63\t1\t\tN/A
NIC0\tPIX\tSYS\t X \t\t\t\t

NIC Legend:

  NIC0: mlx5_3
`;

export const SMI_NVLINK = range(2).map((gpu) =>
  `GPU ${gpu}: NVIDIA RTX A6000 (UUID: GPU-0000000${gpu}-1111-2222-3333-444444444444)\n` +
  range(4).map((link) => `\t Link ${link}: 14.062 GB/s\n`).join("")
).join("");

const block = (heading, node, type, extra, status = "Speed 16GT/s, Width x16") =>
  `${heading}
\tControl: I/O- Mem+ BusMaster+
\tStatus: Cap+ 66MHz- <PERR- INTx-
\tNUMA node: ${node}
\t${extra}
\tCapabilities: [40] Express (v2) ${type}, MSI 00
\t\tLnkCap:\tPort #0, Speed 16GT/s, Width x16, ASPM not supported
\t\tLnkSta:\t${status}
\tKernel driver in use: ${type === "Endpoint" ? "nvidia" : "pcieport"}

`;

/** Two RTX A6000s, the second at x8. */
export const LSPCI = [["00", "01", undefined], ["80", "81", "Speed 16GT/s, Width x8 (downgraded)"]]
  .map(([root, bus, status], node) =>
    block(
      `${root}:01.0 PCI bridge: Intel Corporation Device 347a`,
      node,
      "Root Port (Slot+)",
      `Bus: primary=${root}, secondary=${bus}, subordinate=${bus}, sec-latency=0`,
      status,
    ) +
    block(
      `${bus}:00.0 VGA compatible controller: NVIDIA Corporation GA102GL [RTX A6000] (rev a1)`,
      node,
      "Endpoint",
      "Region 0: Memory at f0000000 (32-bit, non-prefetchable) [size=16M]",
      status,
    )
  ).join("");

export const HWLOC = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x0000000f" nodeset="0x00000001" gp_index="1">
    <object type="NUMANode" os_index="0" cpuset="0x0000000f" nodeset="0x00000001" gp_index="2" local_memory="1073741824"/>
    <object type="Bridge" gp_index="3" bridge_type="0-1" bridge_pci="0000:[00-02]">
      <object type="PCIDev" gp_index="4" pci_busid="0000:00:01.0" pci_type="0302 [10de:20b5] [10de:1533] a1" pci_link_speed="31.507692"/>
      <object type="PCIDev" gp_index="5" pci_busid="0000:00:02.0" pci_type="0302 [10de:20b5] [10de:1533] a1" pci_link_speed="31.507692"/>
    </object>
  </object>
  <distances2 type="PCIDev" nbobjs="2" kind="9" name="NVLinkBandwidth" indexing="gp">
    <indexes length="4">4 5 </indexes>
    <u64values length="30">1000000 300000 300000 1000000 </u64values>
  </distances2>
</topology>
`;

export const NCCL_XML = `<system version="1">
  <!-- a vendor's comment -- with two dashes -->
  <cpu numaid="0" affinity="0000ffff">
    <pci busid="ffff:ff:01.0" class="0x060400" link_speed="16 GT/s" link_width="16">
      <pci busid="0001:00:00.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>
      <pci busid="0101:00:00.0" class="0x020700" link_speed="16 GT/s" link_width="16"/>
    </pci>
  </cpu>
</system>
`;

export const PASTES = { SMI_TOPO, SMI_NVLINK, LSPCI, HWLOC, NCCL_XML };
