/** Why amdgpu or KFD cannot start a GPU. KFD's lines give a GPU's PCI ids, but not its bus id. */
import { ENDED_BY_RESET } from "./amdgpu_hang.ts";
import { amdgpuLine } from "./amdgpu_line.ts";
import type { Message } from "./message.ts";

/**
 * The faults that a successful start resolves. Too many bad pages and a failure to join xGMI are not
 * among them, because the driver starts the GPU despite those.
 */
const ENDED_BY_START = [
  ...ENDED_BY_RESET,
  "amd-init-failed",
  "amd-firmware-missing",
  "amd-unknown-gpu",
  "amd-no-vbios",
  "amd-fatal-error",
  "amd-uncorrectable",
  "amd-uncorrectable-memory",
  "amd-xgmi-uncorrectable",
  "amd-deferred",
  "amd-poison-consumed",
];

export const AMD_START_MESSAGES: readonly Message[] = [
  {
    id: "amd-init-failed",
    pattern: amdgpuLine(/Fatal error during GPU init/),
    check: "driver",
    status: "fail",
    action: "reboot",
    meaning: "its driver could not start it",
    fix:
      "install any firmware that is missing and a driver that knows this GPU; otherwise power-cycle the node",
    explainsStart: true,
    isSymptom: true,
    source: "amdgpu_kms.c",
  },
  {
    id: "amd-no-address-space",
    pattern: amdgpuLine(/probe (?:of \S+|with driver amdgpu) failed with error -12\b/),
    check: "driver",
    status: "fail",
    action: "configure",
    meaning: "its driver found no memory or address space for it",
    fix:
      "turn on Above 4G Decoding in the BIOS, or boot with pci=realloc; give a guest a larger MMIO window",
    explainsStart: true,
    source: "amdgpu_device.c, which gives ENOMEM when it cannot map the registers",
  },
  {
    id: "amd-block-not-started",
    pattern: amdgpuLine(
      /(?:early|sw|hw|late)_init of IP block <(?<block>\w+)> failed -(?!12\b)(?<error>\d+)/,
    ),
    check: "driver",
    status: "fail",
    action: "reboot",
    meaning: "its driver could not start its part {block} (error {error})",
    fix: "install the firmware and a driver that know this GPU; otherwise power-cycle the node",
    explainsStart: true,
    source: "amdgpu_device.c",
  },
  // This is only a note, because the driver also asks for optional firmware files.
  {
    id: "amd-firmware-missing",
    pattern: amdgpuLine(
      /(?:Direct firmware load for|firmware: failed to load) (?<part>amdgpu\/[\w.]+)/,
    ),
    check: "driver",
    status: "info",
    action: "none",
    meaning: "the firmware file {part} is missing",
    fix:
      "if the GPU did not start, install linux-firmware or amdgpu-dkms-firmware, and rebuild the initramfs",
    source: "the kernel's firmware_loader/main.c",
  },
  {
    id: "amd-unknown-gpu",
    pattern: amdgpuLine(/Failed to add \w+(?:\/jpeg)? ip block/),
    check: "driver",
    status: "fail",
    action: "configure",
    meaning: "this amdgpu is too old for it",
    fix: "install a newer kernel or amdgpu-dkms",
    explainsStart: true,
    source: "amdgpu_discovery.c",
  },
  {
    id: "amd-no-vbios",
    pattern: amdgpuLine(/Unable to locate a BIOS ROM/),
    check: "driver",
    status: "fail",
    action: "configure",
    meaning: "its driver cannot read its VBIOS",
    fix: "turn on Above 4G Decoding in the BIOS; in a guest, check how the GPU is passed through",
    explainsStart: true,
    source: "amdgpu_bios.c",
  },
  {
    id: "amd-post-failed",
    pattern: amdgpuLine(/gpu post error/, /atombios stuck (?:in loop|executing)/),
    check: "driver",
    status: "fail",
    action: "reboot",
    meaning: "its VBIOS did not run to the end",
    fix: "power-cycle the node; in a guest, reset the GPU on its host first",
    explainsStart: true,
    statusWhenWorking: "info",
    source: "amdgpu_device.c, atom.c",
  },
  {
    id: "amd-host-not-answering",
    pattern: amdgpuLine(/trn=\d+ ACK should not assert/, /Doesn't get (?:msg:\d+|\w+) from pf/),
    check: "driver",
    status: "warn",
    action: "reboot",
    meaning: "its driver takes it for a virtual function, and no host answers",
    fix:
      "in a guest, check the host's driver; otherwise check Above 4G Decoding, and power-cycle the node",
    statusWhenWorking: "info",
    source: "mxgpu_ai.c, mxgpu_nv.c",
  },
  {
    id: "amd-psp-failed",
    pattern: amdgpuLine(/PSP (?:load \w+(?: drv)?|create ring|firmware loading) failed/),
    check: "driver",
    status: "fail",
    action: "reboot",
    meaning: "its security processor, the PSP, did not load the firmware",
    fix:
      "power-cycle the node; if that does not help, install the firmware that belongs to this driver",
    explainsStart: true,
    source: "amdgpu_psp.c",
  },
  {
    id: "amd-started",
    pattern: /\[drm\] Initialized amdgpu [\d. ]+ for (?<busId>[\da-f:.]+)/,
    status: "harmless",
    ends: ENDED_BY_START,
    source: "the kernel's drm_drv.c",
  },
  {
    id: "amd-no-atomics",
    pattern: /kfd kfd: (?:amdgpu: )?skipped device (?<part>[\da-f]+:[\da-f]+), PCI rejects atomics/,
    check: "driver",
    status: "warn",
    action: "configure",
    meaning: "ROCm skipped a GPU ({part}), because its slot has no PCIe atomics",
    fix: "move the GPU to a slot that is wired to the CPU",
    statusWhenWorking: "info",
    source: "kfd_device.c",
  },
  {
    id: "amd-kfd-failed",
    pattern: /kfd kfd: (?:amdgpu: )?device (?<part>[\da-f]+:[\da-f]+) NOT added due to errors/,
    check: "driver",
    status: "warn",
    action: "reboot",
    meaning: "ROCm cannot use a GPU ({part}), because KFD could not start it",
    fix: "read the lines before this one in dmesg, and reboot",
    statusWhenWorking: "info",
    source: "kfd_device.c",
  },
  // Healthy GPUs print these too. If the firmware was required, a message about a failed start follows.
  {
    id: "amd-optional-firmware",
    pattern: amdgpuLine(
      /psp gfx command \w+\(0x[\dA-F]+\) failed/,
      /failed to load ucode \w+\(0x/,
      /\w+: (?:optional )?\w+ ta ucode is not available/,
      /Secure display: Generic Failure/,
      /SECUREDISPLAY: query securedisplay TA failed/,
    ),
    status: "harmless",
    source: "amdgpu_psp.c, amdgpu_securedisplay.c",
  },
  {
    id: "amd-no-display",
    pattern: amdgpuLine(/Cannot find any crtc or sizes/),
    status: "harmless",
    source: "the kernel's drm_fb_helper.c",
  },
];
