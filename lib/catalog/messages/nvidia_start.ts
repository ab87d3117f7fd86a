/** Why NVIDIA's driver cannot start a GPU that it has bound to. These lines precede `RmInitAdapter failed`. */
import type { Message } from "./message.ts";
import { WRONG_SETUP } from "./nvidia_load.ts";

/** The GPU is in a state from which the driver cannot start it. */
const BAD_STATE = { ...WRONG_SETUP, action: "reboot" } as const;

const RESTORE_FIRMWARE = "install the driver again with its firmware, and rebuild the initramfs";
const POWER_CYCLE = "power-cycle the node; if it comes back, update the driver and the GPU's VBIOS";

export const START_MESSAGES: readonly Message[] = [
  {
    ...WRONG_SETUP,
    id: "gsp-file-missing",
    pattern: /Direct firmware load for (?<file>nvidia\/[\d.]+\/gsp(?!_log)\w*\.bin) failed/,
    meaning: "the GSP firmware file {file} is missing",
    fix: RESTORE_FIRMWARE,
    source: "Linux's firmware loader",
  },
  {
    ...WRONG_SETUP,
    id: "gsp-firmware-missing",
    pattern: /(?<=NVRM: .{0,80})(?:No|need) firmware (?:image found|to initialize GSP)/,
    isSymptom: true,
    meaning: "the driver found no GSP firmware",
    fix: RESTORE_FIRMWARE,
    source: "osinit.c, kernel_gsp.c",
  },
  {
    ...WRONG_SETUP,
    id: "gsp-version-mismatch",
    pattern:
      /(?<=NVRM: .{0,80})version mismatch: got version (?<found>[\d.]+), expected version (?<wanted>[\d.]+)/,
    meaning: "the GSP firmware is of driver {found}, and the module of {wanted}",
    fix: RESTORE_FIRMWARE,
    source: "kernel_gsp.c",
  },
  {
    ...BAD_STATE,
    id: "gsp-already-running",
    pattern: /unexpected WPR2 already up/,
    meaning: "a GPU was not reset since its GSP firmware last ran (WPR2 is already up)",
    fix: "reset the GPU or power-cycle the node; for a guest, do that on its host",
    source: "kernel_gsp.c",
  },
  {
    ...BAD_STATE,
    id: "gpu-firmware-boot-timeout",
    pattern: /failed to wait for GFW(?: boot complete|_BOOT)/,
    meaning: "a GPU's own firmware did not finish booting",
    fix: POWER_CYCLE,
    source: "kernel_gsp.c",
  },
  {
    ...BAD_STATE,
    id: "gsp-boot-failed",
    pattern: /GSP-FMC reported an error while attempting to boot GSP: (?<error>0x[\da-f]+)/,
    meaning: "a GPU's GSP firmware did not boot (error {error})",
    fix: POWER_CYCLE,
    source: "kernel_gsp_gh100.c",
  },
  {
    ...BAD_STATE,
    id: "fsp-not-answering",
    pattern:
      /(?<=NVRM: .{0,80})\bFSP (?:command timed out|boot cmds failed|secure boot (?:partition timed out|GSP prechecks failed))/,
    meaning: "a GPU's security processor, the FSP, did not boot its firmware",
    fix: "reset the GPU or power-cycle the node; in confidential mode, keep nvidia-persistenced " +
      "running, since the GPU starts only once after each reset",
    source: "kern_fsp.c, kern_fsp_gh100.c",
  },
  {
    ...BAD_STATE,
    id: "vbios-unreadable",
    pattern:
      /NVRM: (?:GPU \S+ |GPU\d+ )?(?:\w+: )?(?:failed to extract VBIOS image from ROM|failed to parse FWSEC ucode from VBIOS|too few interface ent\w+ found for FWSEC|failed to find required interface entry for FWSEC|Failed to copy vbios to system memory)/,
    meaning: "the driver cannot read a GPU's VBIOS",
    fix:
      "power-cycle the node, then check the VBIOS; in a guest, check how the GPU's ROM is passed through",
    source: "kernel_gsp.c; the last wording is of old releases",
  },
  {
    ...BAD_STATE,
    id: "power-cable-missing",
    pattern: /GPU does not have the necessary power cables connected/,
    action: "reseat",
    meaning: "a power cable is not connected",
    fix: "power off, and check the GPU's power cables",
    source: "osinit.c",
  },
  {
    ...BAD_STATE,
    id: "bar-firewall-up",
    pattern: /failed to wait for bar firewall to lower/,
    meaning: "a GPU did not open its registers after a reset",
    fix: POWER_CYCLE,
    source: "nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "confidential-mode-unsupported",
    pattern: /CPU does not support confidential compute/,
    meaning: "a GPU is in confidential computing mode, and this is no confidential guest",
    fix: "turn the mode off with NVIDIA's gpu-admin-tools, or use the GPU in a confidential " +
      "guest",
    source: "conf_compute.c",
  },
  {
    ...WRONG_SETUP,
    id: "dma-setup-failed",
    pattern: /(?<=NVRM: .{0,80})Cannot configure the device for DMA/,
    meaning: "the driver could not set up DMA for a GPU",
    fix: "check the IOMMU's settings in the BIOS and on the kernel's command line",
    source: "osinit.c",
  },
  {
    id: "nvidia-start-step",
    pattern:
      /NVRM: (?:GPU \S+ |GPU\d+ )?(?:\w+: )?(?:rm_init_adapter failed|\*\*\* Cannot \w+|Cannot initialize GSP firmware RM|Check failed: .{1,60} returned from kgspWaitForGfwBootOk|\w+(?:\(\))? failed, bailing)/,
    status: "harmless",
    source: "nv.c, osinit.c; `RmInitAdapter failed` says the same",
  },
  {
    id: "nvidia-without-msi",
    pattern: /Failed to enable MSI(?:-X)?; falling back to PCIe virtual-wire interrupts/,
    status: "harmless",
    source: "seen in logs; the GPU then uses the older interrupts",
  },
  {
    id: "gsp-log-file-missing",
    pattern: /(?:Direct firmware|Failed to) load (?:for nvidia\/[\d.]+\/)?gsp_log/,
    status: "harmless",
    source: "osinit.c",
  },
];
