/** The plain facts of the host. */
import { fact } from "./fact.ts";
import { count, firmwareText, flag, text } from "./value_types.ts";

/** The name of a host in a redacted snapshot. */
export const REDACTED_HOST = "redacted";

/** NVML and CUDA both write 12.4 as 12040. */
export function cudaVersion(number: number | null | undefined): string | null {
  return number ? `${Math.floor(number / 1000)}.${Math.floor(number % 1000 / 10)}` : null;
}

const leadingVersion = ([value = ""]: readonly string[]) => /^[\d.]+/.exec(value)?.[0] ?? null;

export const HOST_FACTS = {
  name: fact(text, "identity", "The host's name.", { file: "proc/sys/kernel/hostname" }),
  cpuModel: fact(text, "shape", "The model of the host's CPUs.", { title: "CPU model" }),
  kernel: fact(text, "version", "The kernel's release.", { file: "proc/sys/kernel/osrelease" }),
  virtualized: fact(flag, "label", "Whether the host is a virtual machine."),
  container: fact(flag, "reading", "Whether the host was read from inside a container."),
  vendor: fact(firmwareText, "label", "The manufacturer, as the firmware names it.", {
    file: "sys/class/dmi/id/sys_vendor",
    dmi: { type: 1, field: "Manufacturer", hwloc: "DMISysVendor" },
  }),
  product: fact(firmwareText, "label", "The product, as the firmware names it.", {
    file: "sys/class/dmi/id/product_name",
    dmi: { type: 1, field: "Product Name", hwloc: "DMIProductName" },
  }),
  serial: fact(
    firmwareText,
    "identity",
    "The system's serial number, or else that of its chassis.",
    {
      file: "sys/class/dmi/id/product_serial",
      dmi: { type: 1, field: "Serial Number", hwloc: "DMIProductSerial" },
    },
  ),
  chassisSerial: fact(firmwareText, "identity", "The serial number of the chassis or enclosure.", {
    file: "sys/class/dmi/id/chassis_serial",
    dmi: { type: 3, field: "Serial Number", hwloc: "DMIChassisSerial" },
    isOptional: true,
  }),
  boardSerial: fact(firmwareText, "identity", "The serial number of the mainboard.", {
    file: "sys/class/dmi/id/board_serial",
    dmi: { type: 2, field: "Serial Number", hwloc: "DMIBoardSerial" },
    isOptional: true,
  }),
  bios: fact(text, "version", "The BIOS version.", {
    title: "BIOS",
    file: "sys/class/dmi/id/bios_version",
    dmi: { type: 0, field: "Version", hwloc: "DMIBIOSVersion" },
  }),
  driverVersion: fact(text, "version", "The version of NVIDIA's driver.", {
    title: "driver",
    nvml: { call: "nvmlSystemGetDriverVersion" },
    smi: { path: /^(kmd|driver)_version$/, read: leadingVersion },
  }),
  cudaVersion: fact(text, "version", "The newest CUDA version that the driver supports.", {
    title: "CUDA",
    nvml: { call: "nvmlSystemGetCudaDriverVersion_v2", read: ([number]) => cudaVersion(number) },
    smi: { path: /^cuda(_umd)?_version$/, read: leadingVersion },
  }),
  openKernelModule: fact(flag, "label", "Whether NVIDIA's kernel module is the open one."),
  peerMemory: fact(flag, "reading", "Whether a module such as nvidia-peermem is loaded."),
  fabricManager: fact(
    flag,
    "reading",
    "Whether a fabric manager process is visible. topo looks for it only when a GPU's registration with the fabric is incomplete or unknown.",
    { isOptional: true },
  ),
  acsPorts: fact(
    count,
    "reading",
    "The number of PCIe ports whose ACS setting an input gives without a bus id.",
    {
      isOptional: true,
    },
  ),
  acsRedirectingPorts: fact(
    count,
    "reading",
    "How many of the ports in acs_ports redirect peer-to-peer traffic to the CPU.",
    {
      isOptional: true,
    },
  ),
  uncorrectedMemoryErrors: fact(
    count,
    "reading",
    "Uncorrected errors of the host's memory since boot; null where EDAC does not count them.",
    { isOptional: true, severity: Number },
  ),
  failedDimms: fact(text, "reading", "The labels of the DIMMs that have had uncorrected errors.", {
    isOptional: true,
  }),
  justBooted: fact(
    flag,
    "reading",
    "Whether the host has been up for less than ten minutes, so that links may still be training.",
  ),
  simulated: fact(text, "label", "The name of the demo; null for a real machine.", {
    isOptional: true,
  }),
};
