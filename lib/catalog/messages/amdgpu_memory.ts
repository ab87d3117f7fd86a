/**
 * amdgpu's memory errors and bad pages. RAS is the driver's name for its handling of hardware
 * errors, and `umc` is the memory controller.
 */
import { amdgpuLine } from "./amdgpu_line.ts";
import type { Message } from "./message.ts";

const REBOOT_OR_RETURN =
  "drain the node and reboot it; if it comes back, have the vendor test the GPU";

export const AMD_MEMORY_MESSAGES: readonly Message[] = [
  {
    id: "amd-fatal-error",
    pattern: amdgpuLine(/uncorrectable hardware error ?\(ERREVENT_ATHUB_INTERRUPT\) detected/),
    check: "gpu-memory",
    status: "fail",
    action: "reboot",
    meaning: "an uncorrectable hardware error stopped it",
    fix: REBOOT_OR_RETURN,
    source: "amdgpu_ras.c",
  },
  {
    id: "amd-uncorrectable",
    pattern: amdgpuLine(
      /(?:socket: \d+, die: \d+,? )?[1-9]\d* (?:new )?uncorrectable hardware errors detected in (?:total in )?(?!xgmi|total|umc|UMC)(?<part>[\w.]+)/,
    ),
    check: "gpu-memory",
    status: "fail",
    action: "reboot",
    meaning: "an uncorrectable error in its {part} block",
    fix: REBOOT_OR_RETURN,
    source: "amdgpu_ras.c",
  },
  {
    id: "amd-uncorrectable-memory",
    pattern: amdgpuLine(
      /(?:socket: \d+, die: \d+,? )?[1-9]\d* (?:new )?uncorrectable hardware errors detected in (?:total in )?(?:umc|UMC)/,
      /Uncorrectable error detected in UMC/,
    ),
    check: "gpu-memory",
    status: "fail",
    action: "reboot",
    meaning: "an uncorrectable memory error",
    fix: REBOOT_OR_RETURN,
    source: "amdgpu_ras.c",
  },
  {
    id: "amd-deferred",
    pattern: amdgpuLine(
      /(?:socket: \d+, die: \d+,? )?[1-9]\d* (?:new )?deferred hardware errors detected/,
      /Poison is created/,
    ),
    check: "gpu-memory",
    status: "warn",
    action: "none",
    meaning: "it found data that it could not correct, and marked it so that no program uses it",
    fix: "if it comes back, have the vendor test the GPU",
    source: "amdgpu_ras.c",
  },
  {
    id: "amd-poison-consumed",
    pattern: amdgpuLine(
      /[Pp]oison is consumed by client \d+/,
      /GPU reset for \w+ RAS poison consumption is issued/,
    ),
    check: "gpu-memory",
    status: "warn",
    action: "rerun-job",
    meaning: "a program read data that had an uncorrectable error, and was stopped",
    fix: "run the job again; if it comes back, have the vendor test the GPU",
    source: "amdgpu_ras.c, kfd_int_process_v9.c",
  },
  {
    id: "amd-bad-page-limit",
    pattern: amdgpuLine(
      /Saved bad pages \d+ reaches threshold value \d+/,
      /RAS records:\d+ exceed threshold:\d+/,
    ),
    check: "gpu-memory",
    status: "fail",
    action: "replace",
    meaning: "it has more bad pages of memory than its driver allows",
    fix: "return the GPU",
    source: "amdgpu_ras_eeprom.c",
  },
  {
    id: "amd-bad-page-limit-near",
    pattern: amdgpuLine(/RAS records:\d+ exceeds 90% of threshold/),
    check: "gpu-memory",
    status: "warn",
    action: "replace",
    meaning: "its bad pages of memory have passed 90% of what its driver allows",
    fix: "plan to replace the GPU",
    source: "amdgpu_ras_eeprom.c",
  },
  {
    id: "amd-corrected",
    pattern: amdgpuLine(
      /(?:socket: \d+, die: \d+,? )?(?:\d+ (?:new )?correctable|0 (?:new )?(?:uncorrectable|deferred)) hardware errors detected/,
    ),
    status: "harmless",
    source: "amdgpu_ras.c",
  },
  // The driver dumps these registers for corrected errors too, and for the other GPUs of the xGMI hive.
  {
    id: "amd-error-registers",
    pattern: amdgpuLine(/\[Hardware Error\]: (?:Accelerator Check Architecture|ACA\[|aca entry)/),
    status: "harmless",
    source: "amdgpu_aca.c, amdgpu_mca.c",
  },
];
