/**
 * NVIDIA's kernel modules. Xids are in `../xids.ts` instead. The rows' sources are files of
 * NVIDIA/open-gpu-kernel-modules 595.45.04.
 */
import { VENDOR } from "../../base/pci_ids.ts";
import type { Speaker } from "./message.ts";
import { LOAD_MESSAGES } from "./nvidia_load.ts";
import { RUNNING_MESSAGES } from "./nvidia_running.ts";
import { START_MESSAGES } from "./nvidia_start.ts";

export const NVIDIA: Speaker = {
  prefix: /NVRM: |nvidia(?:[-_][a-z]+\d*)?[: ]/,
  drives: { kind: "gpu", vendorId: VENDOR.nvidia },
  isAboutNvidia: true,
  messages: [...LOAD_MESSAGES, ...START_MESSAGES, ...RUNNING_MESSAGES],
};
