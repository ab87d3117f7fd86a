import type { Format } from "./format.ts";
import { HWLOC } from "./tools/hwloc.ts";
import { LSPCI } from "./tools/lspci.ts";
import { NCCL_XML } from "./tools/nccl_xml.ts";
import { SMI_NVLINK } from "./tools/smi_nvlink.ts";
import { SMI_TOPO } from "./tools/smi_topo.ts";
import { TOPO_JSON } from "./topo_json.ts";

/** In the order in which they are believed, when they disagree. */
export const FORMATS: readonly Format[] = [
  TOPO_JSON,
  LSPCI,
  HWLOC,
  NCCL_XML,
  SMI_NVLINK,
  SMI_TOPO,
];

/** What people send by mistake, and what to ask them for. */
export const LOOK_ALIKES: readonly (readonly [RegExp, string])[] = [
  [
    /^\s*-(?:\+-)?\[[\da-f]{4,8}:[\da-f]{2}\]-/,
    "this is `lspci -t`; run `sudo lspci -vvv` instead",
  ],
  [/^\s*\| NVIDIA-SMI |NVSMI LOG/, "this is plain `nvidia-smi`; run `nvidia-smi topo -m` instead"],
  [/^\s*Machine \(/, "this is lstopo's text; run `lstopo --of xml` instead"],
  [/# nThread \d|# Using devices/, "this is an nccl-tests log; run `topo sol --log` on it"],
  [/^\s*<graphs[\s>]/, "this is NCCL's graph; set NCCL_TOPO_DUMP_FILE to get its topology"],
  [
    /^\s*(?:\{\s*(?:["}]|$)|\[\s*[[{])/,
    "this JSON is neither a `topo capture` nor a `topo --json`",
  ],
];
