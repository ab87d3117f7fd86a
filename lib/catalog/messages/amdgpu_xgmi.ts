/** amdgpu's messages about xGMI, the links between GPUs. */
import { amdgpuLine } from "./amdgpu_line.ts";
import type { Message } from "./message.ts";

export const AMD_XGMI_MESSAGES: readonly Message[] = [
  {
    id: "amd-xgmi-uncorrectable",
    pattern: amdgpuLine(
      /(?:socket: \d+, die: \d+,? )?[1-9]\d* (?:new )?uncorrectable hardware errors detected in (?:total in )?xgmi_wafl/,
    ),
    check: "xgmi",
    status: "fail",
    action: "reboot",
    meaning: "an uncorrectable error on an xGMI link",
    fix: "power-cycle the node; if it comes back, have the vendor check the GPU and its links",
    source: "amdgpu_ras.c",
  },
  {
    id: "amd-xgmi-not-joined",
    pattern: amdgpuLine(
      /XGMI: Failed to (?:add node|get (?:hive|node) id|initialize (?:xgmi|XGMI) session)/,
      /XGMI: [GS]et topology (?:for extended data )?failure/,
    ),
    check: "xgmi",
    status: "fail",
    action: "reboot",
    meaning: "it could not join the other GPUs over xGMI",
    fix: "drain the node, and power-cycle it",
    source: "amdgpu_xgmi.c",
  },
];
