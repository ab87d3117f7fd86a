/**
 * amdgpu's hangs, resets and page faults. A program can hang a GPU, so a hang fails the node only
 * when the driver cannot recover from it.
 */
import { amdgpuLine } from "./amdgpu_line.ts";
import type { Message } from "./message.ts";

const IF_STILL_HUNG = "a program can cause this; if new jobs hang too, reset the GPU or reboot";
const POWER_CYCLE = "drain the node, and power-cycle it";

const HANGS = ["amd-ring-timeout", "amd-scheduler-hung", "amd-reset-begun"];

/** A reset does not resolve uncorrectable errors, since the driver keeps their counts through it. */
export const ENDED_BY_RESET = [
  ...HANGS,
  "amd-recovery-off",
  "amd-reset-failed",
  "amd-smu-busy",
  "amd-smu-hung",
  "amd-resume-failed",
  "amd-psp-failed",
  "amd-lost",
];

export const AMD_HANG_MESSAGES: readonly Message[] = [
  {
    id: "amd-ring-timeout",
    pattern: amdgpuLine(/ring (?<part>[\w.]+) timeout, (?:last )?signaled seq/),
    check: "gpu-hang",
    status: "warn",
    action: "reset-gpu",
    meaning: "work on its ring {part} timed out, and the log shows no recovery",
    fix: IF_STILL_HUNG,
    source: "amdgpu_job.c",
  },
  {
    id: "amd-scheduler-hung",
    pattern: amdgpuLine(
      /MES(?:\(\d+\))? failed to respon(?:d to|se) msg/,
      /MES(?:\(\d+\))? ring buffer is full/,
      /(?:MES|The cp) might be in (?:an )?unrecoverable state/,
      /qcm fence wait loop timeout expired/,
    ),
    check: "gpu-hang",
    status: "warn",
    action: "reset-gpu",
    meaning:
      "the firmware that schedules its work stopped answering, and the log shows no recovery",
    fix: IF_STILL_HUNG,
    source: "mes_v11_0.c, kfd_device_queue_manager.c",
  },
  {
    id: "amd-reset-begun",
    pattern: amdgpuLine(/GPU reset begin!/),
    check: "gpu-hang",
    status: "warn",
    action: "reboot",
    meaning: "its driver began to reset it, and the log does not show the end of that",
    fix: "check again in a minute; if the reset has not ended, reboot",
    source: "amdgpu_device.c",
  },
  {
    id: "amd-recovery-off",
    pattern: amdgpuLine(/GPU recovery disabled/),
    check: "gpu-hang",
    status: "fail",
    action: "reboot",
    meaning: "it hung, and its driver is set not to reset it",
    fix: "reboot, and look at the module parameter amdgpu.gpu_recovery",
    source: "amdgpu_device.c",
  },
  {
    id: "amd-reset-failed",
    pattern: amdgpuLine(
      /GPU reset(?:\(\d+\) failed| end with ret = -\d+)/,
      /GPU Recovery Failed/,
      /ASIC reset failed with error/,
    ),
    check: "gpu-hang",
    status: "fail",
    action: "reboot",
    meaning: "it hung, and its reset failed",
    fix: "reboot; if the GPU does not come back, power-cycle the node",
    ends: HANGS,
    source: "amdgpu_device.c, amdgpu_job.c",
  },
  {
    id: "amd-smu-busy",
    pattern: amdgpuLine(
      /SMU: I'm not done with your previous command/,
      /SMU: response:0xFFFFFFFF/,
      /Msg issuing pre-check failed/,
      /(?:\[powerplay\] )?(?:[Ff]ailed to send message|last message was failed|Failed message: 0x)/,
    ),
    check: "gpu-hang",
    status: "warn",
    action: "reboot",
    isMultiLine: true,
    meaning: "its power controller, the SMU, does not answer",
    fix: "if it goes on, power-cycle the node, and update the driver and its firmware",
    source: "smu_cmn.c",
  },
  {
    id: "amd-smu-hung",
    pattern: amdgpuLine(/SMU is in hanged state/),
    check: "gpu-hang",
    status: "fail",
    action: "reboot",
    meaning: "its power controller, the SMU, has hung",
    fix: POWER_CYCLE,
    source: "smu_cmn.c",
  },
  {
    id: "amd-resume-failed",
    pattern: amdgpuLine(
      /PSP resume failed/,
      /resume of IP block <\w+> failed/,
      /amdgpu_device_ip_resume failed/,
    ),
    check: "gpu-hang",
    status: "fail",
    action: "reboot",
    meaning: "it did not start again after a reset or a sleep",
    fix: POWER_CYCLE,
    source: "amdgpu_device.c, amdgpu_psp.c",
  },
  {
    id: "amd-lost",
    pattern: amdgpuLine(/device lost from bus/),
    check: "gpu-lost",
    status: "fail",
    action: "reboot",
    meaning: "it has fallen off the bus",
    fix: "power-cycle the node; if it comes back, check the GPU's power and seating",
    source: "amdgpu_device.c",
  },
  // The resume can still fail. The driver then prints `amd-resume-failed`.
  {
    id: "amd-reset-resuming",
    pattern: amdgpuLine(/GPU reset succeeded, trying to resume/),
    status: "harmless",
    ends: HANGS,
    source: "amdgpu_device.c",
  },
  {
    id: "amd-reset-succeeded",
    pattern: amdgpuLine(/GPU reset\(\d+\) succeeded/),
    check: "gpu-hang",
    status: "info",
    action: "none",
    meaning: "its driver reset it, which ended the programs that used it",
    fix: null,
    ends: ENDED_BY_RESET,
    source: "amdgpu_device.c",
  },
  {
    id: "amd-ring-recovered",
    pattern: amdgpuLine(/Ring (?<part>[\w.]+) reset succeeded/),
    check: "gpu-hang",
    status: "info",
    action: "none",
    meaning:
      "work on its ring {part} hung, which a program can cause, and its driver reset that ring",
    fix: null,
    ends: ["amd-ring-timeout", "amd-scheduler-hung"],
    source: "seen in logs of newer kernels",
  },
  {
    id: "amd-soft-recovered",
    pattern: amdgpuLine(/ring [\w.]+ timeout, but soft recovered/),
    check: "gpu-hang",
    status: "info",
    action: "none",
    meaning: "its driver stopped a program's work that ran too long",
    fix: null,
    source: "amdgpu_job.c",
  },
  {
    id: "amd-hang-detail",
    pattern: amdgpuLine(
      /Process information: process/,
      /Failed to (?:export SMU metrics table|get current clock freq)/,
    ),
    status: "harmless",
    source: "amdgpu_job.c, amdgpu_smu.c; these follow a message that names the fault",
  },
  // The driver then resets the whole GPU, and the result of that reset is what counts.
  {
    id: "amd-ring-reset-failed",
    pattern: amdgpuLine(/Ring [\w.]+ reset fail(?:ed|ure)/),
    status: "harmless",
    source: "seen in logs of newer kernels",
  },
  {
    id: "amd-page-fault",
    pattern: amdgpuLine(
      /\[\w+\] (?:(?:no-)?retry |VMC )?page fault \(src_id/,
      /GPU fault detected: \d+/,
    ),
    check: "gpu-hang",
    status: "info",
    action: "none",
    meaning: "a program used an address that was not mapped, through its own bug or the driver's",
    fix: null,
    source: "gmc_v9_0.c, gmc_v10_0.c, gmc_v8_0.c",
  },
  {
    id: "amd-page-fault-detail",
    pattern: amdgpuLine(
      /\s*(?:in page starting at address|(?:in|for) process |Process \S+ pid |\w*VM_\w+_PROTECTION_FAULT_|Faulty UTCL2 client|(?:MORE_FAULTS|WALKER_ERROR|PERMISSION_FAULTS|MAPPING_ERROR|RW): 0x)/,
    ),
    status: "harmless",
    source: "gmc_v9_0.c, gfxhub_v2_0.c",
  },
];
