/** Why NVIDIA's module does not load, or does not bind to a GPU. */
import type { Message } from "./message.ts";

/** The software or the settings are wrong, and the hardware is not. */
export const WRONG_SETUP = {
  check: "driver",
  status: "fail",
  action: "configure",
  explainsStart: true,
  statusWhenWorking: "info",
} as const;

export const OTHER_DRIVER_HOLDS_ALL = "other-driver-holds-all";

const REINSTALL =
  "remove the other versions of the driver, install one again, rebuild the initramfs and reboot";
const REMOVE_OTHER_DRIVER =
  "blacklist nouveau, rebuild the initramfs and reboot; if vfio-pci holds a GPU by mistake, unbind it";
const ENLARGE_ADDRESS_SPACE =
  "turn on Above 4G Decoding in the BIOS, or boot with pci=realloc; give a guest a larger MMIO window";

export const LOAD_MESSAGES: readonly Message[] = [
  {
    ...WRONG_SETUP,
    id: "needs-open-module",
    pattern: /The NVIDIA GPU (?<busId>\S+) .{0,80}requires use of the NVIDIA open kernel modules/,
    isMultiLine: true,
    meaning: "it works only with NVIDIA's open kernel module",
    fix: "install the open variant of the driver",
    source: "seen in logs; the proprietary module prints it",
  },
  {
    ...WRONG_SETUP,
    id: "needs-proprietary-module",
    pattern:
      /The NVIDIA GPU (?<busId>\S+) .{0,30}installed in this system is not supported by open nvidia\.ko/,
    isMultiLine: true,
    meaning: "NVIDIA's open kernel module cannot drive it, as it has no GSP",
    fix: "install the proprietary variant of the driver",
    source: "osapi.c",
  },
  {
    ...WRONG_SETUP,
    id: "vgpu-needs-proprietary-module",
    pattern:
      /The NVIDIA (?:vGPU|GPU(?=.{0,70}vGPU host)) (?<busId>\S+) .{0,30}installed in this (?:vGPU host )?system is not supported by open nvidia\.ko/,
    isMultiLine: true,
    meaning: "NVIDIA's open kernel module does not support vGPU on it",
    fix: "install the proprietary variant of the vGPU driver",
    source: "osapi.c",
  },
  {
    ...WRONG_SETUP,
    id: "open-module-not-ready",
    pattern: /Open nvidia\.ko is only ready for use on Data Center GPUs/,
    meaning: "this release of NVIDIA's open kernel module drives only data center GPUs",
    fix: "update the driver, or install its proprietary variant",
    source: "osinit.c of 525.60.13",
  },
  {
    ...WRONG_SETUP,
    id: "release-lacks-gpu",
    pattern:
      /The NVIDIA GPU (?<busId>\S+) .{0,30}installed in this system is not supported by the (?:NVIDIA )?(?<version>\d[\d.]+) (?:NVIDIA Linux )?(?:graphics )?driver/,
    isMultiLine: true,
    meaning: "driver {version} does not support it",
    fix: "install a release that lists this GPU; a virtual GPU needs the vGPU guest driver",
    source: "osapi.c",
  },
  {
    ...WRONG_SETUP,
    id: "needs-legacy-release",
    pattern:
      /The NVIDIA (?<part>.{1,60}?) GPU installed in this system is supported through the NVIDIA (?<branch>[\d.]+?)\.?xx Legacy drivers(?:.{0,100} The(?= \d))?(?<version> \d[\d.]+|)/,
    isMultiLine: true,
    meaning: "the driver{version} no longer supports the {part}",
    fix: "install a driver of the {branch} branch",
    source: "seen in logs",
  },
  {
    ...WRONG_SETUP,
    id: "library-mismatch",
    pattern:
      /API mismatch: the client (?:'(?<secret>.{0,40}?)' \(pid \d+\) )?has the version (?<library>[\d.]*\d), but this kernel module has the version (?<module>[\d.]*\d)/,
    isMultiLine: true,
    statusWhenWorking: "warn",
    meaning: "a program used NVIDIA's libraries {library} with the kernel module {module}",
    fix: "reboot, or reload the nvidia modules; if it stays, rebuild the module and the " +
      "initramfs, or take the driver's libraries out of the container's image",
    source: "osapi.c",
  },
  {
    ...WRONG_SETUP,
    id: "module-mismatch",
    pattern:
      /Version mismatch: nvidia\.ko\((?<core>[\d.]+)\) nvidia-modeset\.ko\((?<other>[\d.]+)\)/,
    meaning: "NVIDIA's kernel modules are of two versions, {core} and {other}",
    fix: REINSTALL,
    source: "nvidia-modeset-linux.c",
  },
  {
    ...WRONG_SETUP,
    id: "module-symbol-missing",
    pattern: /nvidia(?:_uvm)?: (?:Unknown|disagrees about version of) symbol \w+/,
    meaning: "one of NVIDIA's modules was built for another kernel or driver",
    fix: REINSTALL,
    source: "Linux's module loader",
  },
  {
    id: "unsigned-module-refused",
    pattern:
      /(?:unsigned|Loading of(?: unsigned)?) module (?:loading is restricted|(?:with unavailable key )?is rejected)/,
    check: "driver",
    status: "info",
    action: "none",
    meaning: "the kernel refused a module without a trusted signature, and does not say which",
    fix: "if NVIDIA's driver is not loaded, enrol its key with `mokutil --import`, or turn off" +
      " Secure Boot",
    source: "Linux's lockdown.c and module signing",
  },
  {
    ...WRONG_SETUP,
    id: "passed-through",
    pattern: /NVRM: GPU (?<busId>\S+) is already bound to (?<driver>vfio[\w-]*|pci-stub|pciback)/,
    status: "info",
    action: "none",
    meaning: "{driver} holds it for a guest, so NVIDIA's driver leaves it alone",
    fix: "if that is a mistake, unbind it",
    source: "seen in logs",
  },
  {
    ...WRONG_SETUP,
    id: "other-driver-holds-it",
    pattern:
      /NVRM: GPU (?<busId>\S+) is already bound to (?!vfio|pci-stub|pciback)(?<driver>[\w-]+)/,
    meaning: "{driver} holds it, so NVIDIA's driver cannot",
    fix: "blacklist {driver}, rebuild the initramfs and reboot",
    source: "seen in logs",
  },
  {
    ...WRONG_SETUP,
    id: OTHER_DRIVER_HOLDS_ALL,
    pattern: /No NVIDIA devices probed/,
    isSymptom: true,
    meaning: "another driver, such as nouveau, holds every NVIDIA GPU",
    fix: REMOVE_OTHER_DRIVER,
    source: "nv.c",
  },
  {
    ...WRONG_SETUP,
    id: "other-driver-holds-some",
    pattern: /The NVIDIA probe routine was not called for (?<count>\d+) device/,
    status: "warn",
    isSymptom: true,
    meaning: "another driver, such as nouveau or vfio-pci, holds {count} of the NVIDIA GPUs",
    fix: REMOVE_OTHER_DRIVER,
    source: "nv.c",
  },
  {
    ...WRONG_SETUP,
    id: "registers-taken",
    pattern: /(?<=NVRM: .{0,80})request_mem_region failed for/,
    meaning: "another driver has claimed a GPU's registers",
    fix: "find it in /proc/iomem and unload it; if there is none, boot with pci=realloc",
    source: "nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "bar-unassigned",
    pattern:
      /This PCI I\/O region assigned to your NVIDIA device is invalid:(?: BAR)?(?<bar>\d?)(?: is \d+M @ \w+ \(PCI:(?<busId>[\da-f:.]+)\))?/,
    isMultiLine: true,
    meaning: "the driver cannot start it, as its BAR{bar} got no address space",
    fix: ENLARGE_ADDRESS_SPACE,
    source: "nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "bar-resize-failed",
    pattern: /(?<=NVRM: .{0,80})Fatal Error while attempting to resize PCIe BARs/,
    meaning: "a GPU lost its BAR1 when the driver resized it",
    fix: "load the module with NVreg_EnableResizableBar=0, or turn on Above 4G Decoding in the" +
      " BIOS",
    source: "nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "bar-above-4g",
    pattern: /This is a 64-bit BAR mapped above (?:4|16) ?GB by the system/,
    isSymptom: true,
    explainsStart: undefined,
    meaning: "a GPU's BAR lies where the bridge above it does not reach",
    fix: ENLARGE_ADDRESS_SPACE,
    source: "seen in logs of old releases",
  },
  {
    ...WRONG_SETUP,
    id: "no-interrupt",
    pattern:
      /NVRM: (?:GPU \S+ )?(?:Can't find an IRQ for your NVIDIA card|No interrupts of any type are available|request_irq\(\) failed)/,
    meaning: "the driver got no interrupt for a GPU",
    fix:
      "see that the kernel's command line has no pci=nomsi, and check the interrupt settings of " +
      "the BIOS or the hypervisor",
    source: "nv.c, nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "virtual-function-needs-iommu",
    pattern: /Aborting probe for VF (?<busId>\S+) since IOMMU is not present/,
    meaning: "this virtual function needs an IOMMU",
    fix: "turn on the IOMMU in the BIOS and on the kernel's command line",
    source: "nv-pci.c",
  },
  {
    ...WRONG_SETUP,
    id: "needs-movable-memory",
    pattern: /The NVIDIA GPU (?<busId>\S+) .{0,40}requires auto onlining mode online_movable/,
    isMultiLine: true,
    meaning: "the kernel does not bring its memory online as movable",
    fix: "boot with memhp_default_state=online_movable",
    source: "os-interface.c",
  },
  {
    ...WRONG_SETUP,
    id: "nvidia-probe-failed",
    pattern:
      /(?:nvidia: probe of \S+|nvidia \S+: probe with driver nvidia) failed with error (?<error>-?\d+)/,
    isSymptom: true,
    explainsStart: undefined,
    meaning: "NVIDIA's driver refused it, with error {error}",
    fix: "read the NVRM lines before it in dmesg",
    source: "Linux's dd.c",
  },
  {
    ...WRONG_SETUP,
    id: "no-gpu-found",
    pattern: /NVRM: No NVIDIA (?:GPU|PCI devices|graphics adapter) found/,
    status: "warn",
    isSymptom: true,
    meaning: "NVIDIA's driver found no GPU that it supports",
    fix: "see whether `lspci -d 10de:` lists one",
    source: "nv.c",
  },
  {
    id: "nvidia-probe-summary",
    pattern:
      /NVRM: (?:The NVIDIA probe routine failed for \d+ device|None of the NVIDIA (?:devices|graphics adapters) were initialized)/,
    status: "harmless",
    source: "nv.c; the line for each GPU says more",
  },
  {
    id: "nvidia-module-unsigned",
    pattern: /nvidia\w*: module verification failed/,
    status: "harmless",
    source: "Linux's module loader, which then loads it",
  },
  {
    id: "drm-module-mismatch",
    pattern: /Version mismatch: nvidia-modeset\.ko/,
    status: "harmless",
    source: "nvidia-drm, which only displays need",
  },
];
