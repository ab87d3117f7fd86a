/** What customers send, of one machine with two A100s, written in the layouts of those tools. */
import { range } from "../../lib/base/lists.ts";
import { ROOT } from "./harness.ts";
import { LSPCI } from "./samples.ts";

const MODEL = "NVIDIA A100-SXM4-80GB";
const GPUS = range(2).map((index) => ({
  index,
  bus: ["01", "81"][index],
  uuid: `GPU-0000000${index}-1111-2222-3333-444444444444`,
}));
const eachGpu = (write) => GPUS.map(write).join("");

/** GPU1 has had two uncorrectable errors. */
export const QUERY = `==============NVSMI LOG==============

Timestamp                                 : Mon Mar  2 10:00:00 2026
Driver Version                            : 570.124.06
CUDA Version                              : 12.8

Attached GPUs                             : 2
${
  eachGpu(({ index, bus, uuid }) =>
    `GPU 00000000:${bus}:00.0
    Product Name                          : ${MODEL}
    Serial Number                         : 165000000000${index}
    GPU UUID                              : ${uuid}
    PCI
        Bus Id                            : 00000000:${bus}:00.0
    ECC Errors
        Volatile
            DRAM Uncorrectable            : ${index * 2}
        Aggregate
            DRAM Uncorrectable            : 9
    Processes                             : None

`
  )
}`;

export const QUERY_XML = `<?xml version="1.0" ?>
<nvidia_smi_log>
  <driver_version>570.124.06</driver_version>
  <attached_gpus>2</attached_gpus>
${
  eachGpu(({ index, bus, uuid }) =>
    `  <gpu id="00000000:${bus}:00.0">
    <product_name>${MODEL}</product_name>
    <serial>165000000000${index}</serial>
    <uuid>${uuid}</uuid>
    <pci><pci_bus_id>00000000:${bus}:00.0</pci_bus_id></pci>
    <ecc_errors>
      <volatile><dram_uncorrectable>${index * 2}</dram_uncorrectable></volatile>
      <aggregate><dram_uncorrectable>9</dram_uncorrectable></aggregate>
    </ecc_errors>
  </gpu>
`
  )
}</nvidia_smi_log>
`;

export const LIST = eachGpu(({ index, uuid }) => `GPU ${index}: ${MODEL} (UUID: ${uuid})\n`);

export const CSV = "index, name, pci.bus_id, compute_cap\n" +
  eachGpu(({ index, bus }) => `${index}, ${MODEL}, 00000000:${bus}:00.0, 8.0\n`);

export const P2P = " \tGPU0\tGPU1\t\n GPU0\tX\tOK\t\n GPU1\tOK\tX\t\n";

export const NVLINK_ERRORS = eachGpu(({ index, uuid }) =>
  `GPU ${index}: ${MODEL} (UUID: ${uuid})\n\t Link 0: Replay Errors: 0\n` +
  `\t Link 0: Recovery Errors: ${index}\n\t Link 0: CRC Errors: 0\n`
);

const XID = "NVRM: Xid (PCI:0000:81:00): 79, pid=0, GPU has fallen off the bus.";
export const DMESG =
  `[    9.100000] nvidia-nvlink: Nvlink Core is being initialized, major device number 511
[ 5000.250000] ${XID}
`;
export const JOURNAL = `Mar 01 09:00:00 n1 kernel: ${XID}
-- Boot 0123456789abcdef --
Mar 02 09:00:00 n1 kernel: NVRM: Xid (PCI:0000:01:00): 13, pid=7, Graphics Exception
`;

export const IBSTAT = `CA 'mlx5_0'
\tCA type: MT4129
\tNumber of ports: 1
\tFirmware version: 28.39.1002
\tNode GUID: 0xa088c20300123456
\tPort 1:
\t\tState: Active
\t\tPhysical state: LinkUp
\t\tRate: 400
\t\tLink layer: InfiniBand
`;

export const IBSTATUS = `Infiniband device 'mlx5_0' port 1 status:
\tdefault gid:\t fe80:0000:0000:0000:a088:c203:0012:3456
\tbase lid:\t 0x5
\tsm lid:\t\t 0x1
\tstate:\t\t 4: ACTIVE
\tphys state:\t 5: LinkUp
\trate:\t\t 400 Gb/sec (4X NDR)
\tlink_layer:\t InfiniBand

`;

export const RDMA_LINK =
  "link mlx5_0/1 subnet_prefix fe80:0000:0000:0000 lid 5 sm_lid 1 lmc 0 state ACTIVE physical_state LINK_UP \n" +
  "link mlx5_1/1 state DOWN physical_state DISABLED netdev eth1 \n";

export const IBDEV2NETDEV = "mlx5_0 port 1 ==> ib0 (Up)\n";

export const LSPCI_TREE =
  `-+-[0000:80]---01.0-[81]----00.0  NVIDIA Corporation GA100 [A100 SXM4 80GB]
 \\-[0000:00]---01.0-[01]----00.0  NVIDIA Corporation GA100 [A100 SXM4 80GB]
`;

export const NUMACTL = `available: 2 nodes (0-1)
node 0 cpus: 0 1
node 0 size: 1024 MB
node 1 cpus: 2 3
node 1 size: 1024 MB
node distances:
node   0   1
  0:  10  21
  1:  21  10
`;

export const ROCM_SMI = `========== Link Type between two GPUs ==========
       GPU0         GPU1
GPU0   0            XGMI
GPU1   XGMI         0
`;

export const NVBANDWIDTH = `nvbandwidth Version: v0.7
Built from Git version: v0.7

CUDA Runtime Version: 12080
CUDA Driver Version: 12080
Driver Version: 570.124.06

${eachGpu(({ index, bus }) => `Device ${index}: ${MODEL} (00000000:${bus}:00)\n`)}
Running device_to_device_memcpy_read_ce.
memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)
           0         1
 0       N/A    270.00
 1    240.00       N/A
`;

export const P2P_BANDWIDTH = `[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]
${
  eachGpu(({ index, bus }) =>
    `Device: ${index}, ${MODEL}, pciBusID: ${bus}, pciDeviceID: 0, pciDomainID:0\n`
  )
}Device=0 CAN Access Peer Device=1
Device=1 CAN Access Peer Device=0

Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)
   D\\D     0      1
     0 1540.00 270.00
     1 270.00 1540.00
`;

/** `filler` stands for the megabytes that are of no interest. */
export function bugReport({ dmesg = DMESG, filler = "" } = {}) {
  const parts = [
    `dmesg:\n${dmesg}`,
    `/usr/bin/nvidia-smi --query\n\n${QUERY}`,
    `*** /proc/modules\n${filler}`,
    `journalctl -b -0:\n`.padStart(20) + `Mar 02 10:00:00 n1 kernel: ${XID}\n`,
  ];
  return ["Start of NVIDIA bug report log file.\n", ...parts].join(`\n${"_".repeat(44)}\n\n`);
}

const DMIDECODE = `# dmidecode 3.3
SMBIOS 3.3.0 present.

Handle 0x0000, DMI type 0, 26 bytes
BIOS Information
\tVendor: American Megatrends Inc.
\tVersion: 2.4a

Handle 0x0001, DMI type 1, 27 bytes
System Information
\tManufacturer: Supermicro
\tProduct Name: SYS-420GP-TNAR
\tVersion: 0123456789
\tSerial Number: S411795X2A00042

Handle 0x0002, DMI type 2, 15 bytes
Base Board Information
\tManufacturer: Supermicro
\tProduct Name: X12DGO-6
\tSerial Number: Default string

Handle 0x0003, DMI type 3, 22 bytes
Chassis Information
\tManufacturer: Supermicro
\tSerial Number: C4380AK12B30007
\tAsset Tag: Default string

Handle 0x0004, DMI type 127, 4 bytes
End Of Table
`;

/** What lldpd 1.0.16 printed. It describes no machine, so it is not among the files below. */
export const lldpFile = (name) => Deno.readTextFileSync(`${ROOT}/tests/cases/lldp/${name}`);

export const CUSTOMER_FILES = {
  DMIDECODE,
  QUERY,
  QUERY_XML,
  LIST,
  CSV,
  P2P,
  NVLINK_ERRORS,
  DMESG,
  JOURNAL,
  IBSTAT,
  IBSTATUS,
  RDMA_LINK,
  IBDEV2NETDEV,
  LSPCI_TREE,
  NUMACTL,
  ROCM_SMI,
  NVBANDWIDTH,
  P2P_BANDWIDTH,
  BUG_REPORT: bugReport(),
  PLAIN_LSPCI: LSPCI.replace(/^\t.*\n/gm, ""),
};
