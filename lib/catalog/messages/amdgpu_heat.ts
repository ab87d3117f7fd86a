/** amdgpu's messages about a GPU's temperature. */
import { amdgpuLine } from "./amdgpu_line.ts";
import type { Message } from "./message.ts";

const COOLING = "check the fans or the coolant, then the GPU's heat sink";

export const AMD_HEAT_MESSAGES: readonly Message[] = [
  {
    id: "amd-overheated",
    pattern: amdgpuLine(/ERROR: GPU (?:over temperature range|HW Critical Temperature Fault)/),
    check: "gpu-throttle",
    status: "fail",
    action: "reseat",
    meaning: "it reached its critical temperature, at which the driver shuts the node down",
    fix: COOLING,
    source: "amdgpu_smu.c, smu_v11_0.c",
  },
  // The driver prints this at most once a minute. PPT is the power cap, which busy GPUs reach.
  {
    id: "amd-throttled",
    pattern: amdgpuLine(
      /WARN: GPU (?:thermal throttling temperature reached|is throttled), expect performance decrease\.(?! PPT\.)/,
    ),
    check: "gpu-throttle",
    status: "warn",
    action: "reseat",
    meaning: "heat has slowed it down",
    fix: COOLING,
    minCount: 3,
    source: "arcturus_ppt.c, smu_v13_0_6_ppt.c",
  },
];
