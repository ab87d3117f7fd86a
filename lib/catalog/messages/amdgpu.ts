/** AMD's GPU driver, and its compute part, KFD. The rows' sources are in Linux's drivers/gpu/drm/amd. */
import { VENDOR } from "../../base/pci_ids.ts";
import { AMD_HANG_MESSAGES } from "./amdgpu_hang.ts";
import { AMD_HEAT_MESSAGES } from "./amdgpu_heat.ts";
import { AMD_MEMORY_MESSAGES } from "./amdgpu_memory.ts";
import { AMD_START_MESSAGES } from "./amdgpu_start.ts";
import { AMD_XGMI_MESSAGES } from "./amdgpu_xgmi.ts";
import type { Speaker } from "./message.ts";

const MESSAGES = [
  ...AMD_MEMORY_MESSAGES,
  ...AMD_HANG_MESSAGES,
  ...AMD_START_MESSAGES,
  ...AMD_XGMI_MESSAGES,
  ...AMD_HEAT_MESSAGES,
];

export const AMDGPU: Speaker = {
  prefix: /amdgpu[: ]|kfd kfd: |\[drm:amdgpu/,
  drives: { kind: "gpu", vendorId: VENDOR.amd },
  // amdgpu also drives the integrated graphics of many CPUs, whose faults do not affect jobs.
  messages: MESSAGES.map((row) =>
    row.status === "harmless" ? row : { ...row, isOnlyForJobDevices: true }
  ),
};
