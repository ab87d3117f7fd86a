/** The list of text formats, and advice for the inputs that people send by mistake. */
import type { Topic } from "../base/evidence.ts";
import { unique } from "../base/lists.ts";
import type { Format, FormatInfo } from "./format.ts";
import { LLDPCTL } from "./lldp/lldpctl.ts";
import { AMD_SMI, ROCM_SMI } from "./tools/amd_topology.ts";
import { COLLECT_ENV } from "./tools/collect_env.ts";
import { KERNEL_LOG } from "./tools/dmesg.ts";
import { DMIDECODE } from "./tools/dmidecode.ts";
import { CPUINFO, LSCPU, NUMACTL, UNAME } from "./tools/host.ts";
import { HWLOC } from "./tools/hwloc.ts";
import { IBSTATUS } from "./tools/ibstatus.ts";
import { IBDEV2NETDEV, IBSTAT, IBV_DEVINFO } from "./tools/infiniband.ts";
import { LSPCI } from "./tools/lspci.ts";
import { LSPCI_ACS } from "./tools/lspci_acs.ts";
import { LSPCI_TREE } from "./tools/lspci_tree.ts";
import { NCCL_XML } from "./tools/nccl_xml.ts";
import { NVBANDWIDTH } from "./tools/nvbandwidth.ts";
import { NVIDIA_PROC } from "./tools/nvidia_proc.ts";
import { P2P_BANDWIDTH } from "./tools/p2p_bandwidth.ts";
import { RDMA_LINK } from "./tools/rdma_link.ts";
import { SMI_CSV } from "./tools/smi_csv.ts";
import { SMI_ERRORS } from "./tools/smi_errors.ts";
import { SMI_NVLINK } from "./tools/smi_nvlink.ts";
import { SMI_P2P } from "./tools/smi_p2p.ts";
import { SMI_QUERY_SECTIONS, SMI_QUERY_TEXT } from "./tools/smi_query_text.ts";
import { SMI_QUERY_XML } from "./tools/smi_query_xml.ts";
import { SMI_TABLE } from "./tools/smi_table.ts";
import { SMI_TOPO, SMI_TOPO_PCIE } from "./tools/smi_topo.ts";
import { TOPO_JSON } from "./topo_json.ts";

/** In order of trust: when two formats disagree, the earlier one wins. */
export const FORMATS: readonly Format[] = [
  TOPO_JSON,
  SMI_QUERY_XML,
  SMI_QUERY_TEXT,
  LSPCI,
  HWLOC,
  LSPCI_TREE,
  LSPCI_ACS,
  NCCL_XML,
  SMI_CSV,
  SMI_QUERY_SECTIONS,
  SMI_TABLE,
  SMI_ERRORS,
  NVIDIA_PROC,
  SMI_NVLINK,
  SMI_P2P,
  SMI_TOPO_PCIE,
  SMI_TOPO,
  AMD_SMI,
  ROCM_SMI,
  NVBANDWIDTH,
  P2P_BANDWIDTH,
  COLLECT_ENV,
  IBSTAT,
  IBV_DEVINFO,
  IBSTATUS,
  RDMA_LINK,
  IBDEV2NETDEV,
  NUMACTL,
  LSCPU,
  CPUINFO,
  DMIDECODE,
  UNAME,
];

/** The kernel log is no `Format`: its lines can appear anywhere, so it has no first line. */
export const ALL_FORMATS: readonly FormatInfo[] = [...FORMATS, KERNEL_LOG];

export function formatAt(line: string, next: string, command: string): Format | undefined {
  return FORMATS.find((format) => format.starts(line, next, command));
}

/** Looks a format up by its source name, which is all that a saved report records of it. */
export const topicsOfFormat = (name: string): Topic[] =>
  unique(ALL_FORMATS.filter((it) => it.name === name).flatMap(({ topics }) => topics));

/** Whether topo can decode the output of this command, or the file at this path. */
export const isKnownCommand = (command: string): boolean =>
  [...ALL_FORMATS, LLDPCTL].some((format) => format.command?.test(command));

interface MistakenInput {
  readonly pattern: RegExp;
  readonly advice: string;
  /** For a text that another command reads: how its lines begin, so that a prefix can be found. */
  readonly starts?: RegExp;
}

/** What people send by mistake, and what to ask them for. */
export const LOOK_ALIKES: readonly MistakenInput[] = [
  { pattern: /^\s*Machine \(/, advice: "this is lstopo's text; run `lstopo --of xml` instead" },
  {
    pattern: /# nThread \d|# Using devices/,
    advice: "this is an nccl-tests log; run `topo sol --log` on it",
    starts: /^#\s*(?:nThread \d|Using devices|Rank\s+\d|size\s+count\s)/,
  },
  { pattern: / NCCL (?:INFO|WARN) /, advice: "this is NCCL's log; run `topo explain` on it" },
  {
    pattern: /^\s*<graphs[\s>]/,
    advice: "this is NCCL's graph; set NCCL_TOPO_DUMP_FILE to get its topology",
  },
  {
    pattern: /\b(?:switch|ca)guid=0x/,
    advice: "this is ibnetdiscover's output; run `topo network` on it",
    starts: /^(?:(?:switch|ca)guid=0x|(?:Switch|Ca)\s+\d+\s+"[SH]-)/,
  },
  {
    pattern: /topo -p2p/,
    advice: "only the tables of `nvidia-smi topo -p2p r` and `w` show peer access",
  },
  {
    pattern: /^\s*\d+, (?:NVIDIA|Tesla) /,
    advice: "this CSV has no header; run `nvidia-smi` without `noheader`",
  },
  {
    pattern: /P2P Connectivity Matrix|P2P=(?:En|Dis)abled|nvbandwidth|PU\(row\) [<-]/,
    advice: "this is a benchmark's output, which shows no wiring; run `topo sol --log` on it",
    starts: /^(?:Running \w+_memcpy_|(?:Uni|Bi)directional P2P=)/,
  },
  { pattern: /^sos_commands\//, advice: "this only lists a sosreport; give the report itself" },
  {
    pattern: /^\s*(?:\{\s*(?:["}]|$)|\[\s*[[{])/,
    advice: "this JSON is neither a `topo capture` nor a `topo --json`",
  },
];
