/** Linux itself: memory, the IOMMU, PCI and NVMe. Sources are files of Linux. */
import type { Message, Speaker } from "./message.ts";

export const REPLACE_DIMM = "find the DIMM in the BMC's event log, and replace it";

const UNCORRECTED = { check: "host-memory", status: "fail", action: "replace" } as const;

/** A machine check can come from a cache or a bus as well as from memory, so the fix names no DIMM. */
const MACHINE_CHECK = {
  check: "host-memory",
  status: "fail",
  action: "reboot",
  fix: "reboot the node, and find the part in the BMC's event log",
} as const;

const NOTE = { status: "info", action: "none", fix: null } as const;

const MEMORY: readonly Message[] = [
  {
    id: "edac-uncorrected",
    pattern: /EDAC MC\d+: \d+ UE (?:[^()]{0,80}? )?on (?<part>[^()]{1,100}?) \(/,
    ...UNCORRECTED,
    meaning: "the host's memory had an uncorrected error on {part}",
    fix: "replace that DIMM",
    source: "edac_mc.c",
  },
  {
    id: "edac-corrected",
    pattern: /EDAC MC\d+: \d+ CE (?:[^()]{0,80}? )?on (?<part>[^()]{1,100}?) \(/,
    check: "host-memory",
    ...NOTE,
    meaning: "the host's memory had a corrected error on {part}",
    source: "edac_mc.c",
  },
  {
    id: "memory-page-lost",
    pattern: /(?:Memory failure:|MCE) 0x[\da-f]+:(?: [\w ]{1,40} page)? recovery\b/,
    ...UNCORRECTED,
    meaning: "a page of the host's memory was lost to an uncorrected error",
    fix: REPLACE_DIMM,
    source: "memory-failure.c",
  },
  {
    id: "memory-page-poisoned",
    pattern: /(?:Memory failure:|MCE) 0x[\da-f]+: already hardware poisoned/,
    ...UNCORRECTED,
    meaning: "a page of the host's memory had another uncorrected error",
    fix: REPLACE_DIMM,
    source: "memory-failure.c",
  },
  {
    id: "memory-error-consumed",
    pattern: /Uncorrected hardware memory error in user-access/,
    ...UNCORRECTED,
    meaning: "a program read host memory that had an uncorrected error",
    fix: REPLACE_DIMM,
    source: "mce/core.c",
  },
  {
    // Without "Exception", the line reports a corrected error, or an error from before the boot.
    id: "machine-check",
    pattern: /\[Hardware Error\]: CPU \d+: Machine Check Exception/,
    ...MACHINE_CHECK,
    meaning: "a CPU raised a machine check for an uncorrected error",
    source: "mce/core.c",
  },
  {
    id: "machine-check-amd",
    pattern: /\[Hardware Error\]: (?:Uncorrected, software \w+|System Fatal) error/,
    ...MACHINE_CHECK,
    meaning: "a CPU reported an uncorrected error",
    source: "mce_amd.c",
  },
  {
    id: "machine-check-deferred",
    pattern: /\[Hardware Error\]: Deferred error, no action required/,
    ...MACHINE_CHECK,
    status: "warn",
    meaning: "a CPU found an uncorrected error in data that nothing has used yet",
    source: "mce_amd.c",
  },
  {
    id: "machine-check-logged",
    pattern: /Machine check events logged/,
    check: "host-memory",
    ...NOTE,
    meaning: "a CPU logged a machine check, usually for a corrected error",
    source: "mce/core.c",
  },
  {
    // A record without the number in braces is from before the boot, and healthy machines have some.
    id: "firmware-fatal-error",
    pattern: /\{\d+\}\[Hardware Error\]: event severity: fatal/,
    ...MACHINE_CHECK,
    meaning: "the host's firmware reported a fatal hardware error",
    source: "ghes.c and cper.c",
  },
  {
    // This may be a PCIe error. A memory error is followed by `memory-page-lost`, which fails the node.
    id: "firmware-recoverable-error",
    pattern: /\{\d+\}\[Hardware Error\]: event severity: recoverable/,
    check: "host-memory",
    ...NOTE,
    meaning: "the host's firmware reported a recoverable hardware error",
    source: "ghes.c and cper.c",
  },
];

const BLOCKED_DMA = {
  check: "iommu",
  status: "warn",
  action: "configure",
  isOnlyForJobDevices: true,
  meaning: "the IOMMU blocked its DMA",
  fix: "boot with iommu=pt, or turn the IOMMU off",
} as const;

const IOMMU: readonly Message[] = [
  {
    id: "iommu-fault-amd",
    pattern: /AMD-Vi: Event logged \[IO_PAGE_FAULT(?: device=(?<busId>[\da-f:.]+))?/,
    ...BLOCKED_DMA,
    source: "iommu/amd/iommu.c",
  },
  {
    id: "iommu-fault-intel",
    pattern: /\[DMA (?:Read|Write)[\w ]{0,20}\] Request device \[(?<busId>[\da-fx:.]+)\]/,
    ...BLOCKED_DMA,
    source: "iommu/intel/dmar.c",
  },
  {
    id: "iommu-fault-arm",
    pattern:
      /event: F_(?:TRANSLATION|ADDR_SIZE|ACCESS|PERMISSION) client: (?<busId>[\da-f:.]{12,})/,
    ...BLOCKED_DMA,
    fix: "boot with iommu.passthrough=1, unless the vendor requires translation, as on Grace",
    source: "arm-smmu-v3.c",
  },
];

const PCI: readonly Message[] = [
  {
    id: "interrupt-disabled",
    pattern: /irq (?<part>\d+): nobody cared/,
    check: "driver",
    status: "info",
    action: "none",
    meaning: "the kernel turned off interrupt {part}, as no driver claimed it",
    fix: "if /proc/interrupts shows a GPU or a NIC on it, turn on MSI for that driver and reboot",
    source: "kernel/irq/spurious.c",
  },
  {
    // nvidia-gpu drives the USB-C controller on a card, and not the GPU.
    id: "pci-no-wake",
    pattern:
      /(?<!nvidia-gpu \S+ )(?:Unable to|can't) change power state from \w+ to D0(?:, device| \(config space) inaccessible/,
    isOnlyForJobDevices: true,
    check: "pcie-errors",
    status: "fail",
    statusWhenWorking: "info",
    action: "reboot",
    meaning: "it did not answer when the kernel woke it",
    fix: "power-cycle the node; if it comes back, boot with pcie_port_pm=off, then check its power",
    source: "pci.c",
  },
  {
    id: "pci-contained",
    pattern: /DPC:? containment event/,
    check: "pcie-errors",
    status: "warn",
    action: "reseat",
    meaning: "this port cut its link after an uncorrected error",
    fix: "unless a drive was pulled from this port, reseat the card below it",
    source: "pcie/dpc.c",
  },
  {
    // The kernel prints this for any driver without an error handler. The error is logged separately.
    id: "pci-not-recovered",
    pattern: /AER:? [Dd]evice recovery failed/,
    check: "pcie-errors",
    ...NOTE,
    meaning: "the kernel could not recover what is below it from a PCIe error",
    source: "pcie/err.c",
  },
  {
    id: "pci-recovered",
    pattern: /AER:? [Dd]evice recovery successful/,
    ends: ["pci-contained", "pci-not-recovered"],
    status: "harmless",
    source: "pcie/err.c",
  },
  {
    // Unplugging a drive or a Thunderbolt cable prints the same.
    id: "pci-slot-down",
    pattern: /Slot\((?<slot>[\w-]{1,20})\): Link Down/,
    check: "pcie-errors",
    ...NOTE,
    meaning: "the link of its slot {slot} went down",
    source: "pciehp_ctrl.c",
  },
];

const CHECK_DRIVE = "read its SMART log, and try nvme_core.default_ps_max_latency_us=0; " +
  "if the fault returns, replace the drive";

const NVME: readonly Message[] = [
  {
    id: "nvme-dead",
    pattern:
      /nvme (?<part>nvme\d+): (?:Disabling device after reset failure|Removing after probe failure status)/,
    ends: ["nvme-reset", "nvme-not-ready"],
    check: "nvme",
    status: "fail",
    action: "reboot",
    meaning: "the kernel disabled the drive {part}, which did not come back after a reset",
    fix: `power-cycle the node, ${CHECK_DRIVE}`,
    source: "nvme/host/pci.c",
  },
  {
    // This only warns, since the kernel prints it for remote NVMe-oF controllers too.
    id: "nvme-not-ready",
    pattern: /nvme (?<part>nvme\d+): Device not ready; aborting/,
    check: "nvme",
    status: "warn",
    action: "reboot",
    meaning: "the drive {part} did not become ready",
    fix: `power-cycle the node, ${CHECK_DRIVE}`,
    source: "nvme/host/core.c",
  },
  {
    id: "nvme-reset",
    pattern:
      /nvme (?<part>nvme\d+): (?:controller is down; will reset|I\/O [\w ()#]{1,80} timeout, (?:reset|disable) controller)/,
    check: "nvme",
    status: "warn",
    action: "configure",
    meaning: "the drive {part} stopped answering, and the kernel reset it",
    fix: CHECK_DRIVE,
    source: "nvme/host/pci.c",
  },
  {
    id: "nvme-started",
    pattern: /nvme (?<part>nvme\d+): \d+\/\d+\/\d+ default\/read\/poll queues/,
    ends: ["nvme-dead", "nvme-not-ready"],
    status: "harmless",
    source: "nvme/host/pci.c",
  },
];

export const KERNEL: Speaker = {
  prefix: /EDAC |mce: |DMAR: |AMD-Vi: |nvme[ \d]|pci(?:eport)? /,
  messages: [...MEMORY, ...IOMMU, ...PCI, ...NVME],
};
