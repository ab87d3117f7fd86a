/** Advice about hardware, which depends on how a part is built into its machine. */
import { isLaptopGpu } from "../../catalog/gpus.ts";
import { computeGpus } from "../../model/devices.ts";
import type { Bridge, Device, Machine } from "../../model/machine.ts";

/** `module` is SXM or OAM, on a baseboard. `soldered` shares its board with the CPU. */
export type Mounting = "guest" | "tray" | "module" | "soldered" | "external" | "card";

const isBehindThunderbolt = (port: Bridge | null): boolean =>
  port !== null && (port.thunderbolt || isBehindThunderbolt(port.parent));

/** The xGMI bandwidth of AMD's bridged PCIe cards. Only OAM modules have more. */
const MAX_CARD_XGMI_GBYTES_PER_SEC = 150;

function isModule({ kind, gpu }: Device): boolean {
  const { nvlink, xgmi } = gpu?.product ?? {};
  return kind === "nvswitch" || nvlink?.by === "board" || Boolean(gpu?.nvlink?.toSwitch) ||
    (xgmi?.total ?? 0) > MAX_CARD_XGMI_GBYTES_PER_SEC;
}

export function mountingOf(machine: Machine, devices: readonly Device[]): Mounting {
  if (machine.host.virtualized) return "guest";
  if (computeGpus(machine).some(({ gpu }) => gpu.product?.isRackTray)) return "tray";
  if (devices.some(({ parent }) => isBehindThunderbolt(parent))) return "external";
  if (devices.some(({ gpu }) => gpu?.c2c || gpu?.product?.c2c)) return "soldered";
  if (devices.some(isModule)) return "module";
  return computeGpus(machine).some(({ model }) => isLaptopGpu(model)) ? "soldered" : "card";
}

export const ASK_HOST = "ask for the host to be checked";

const SERVICE = {
  guest: ASK_HOST,
  tray: "reseat the compute tray, or have the vendor service it",
  module: "have the vendor check the module and its baseboard",
  soldered: "have the vendor service the machine",
  external: "check the enclosure, its power and its cable",
};

/** `forCard` is the advice for a card in a slot; parts that are mounted otherwise get their own. */
export function repairAdvice(
  machine: Machine,
  devices: readonly Device[],
  forCard: string,
): string {
  const mounting = mountingOf(machine, devices);
  return mounting === "card" ? forCard : SERVICE[mounting];
}

/** Replaces the advice in a guest, whose user can neither cut the power nor open the machine. */
export function unlessGuest(machine: Machine, advice: string): string {
  return machine.host.virtualized ? ASK_HOST : advice;
}

/** What to do about NVLinks that are down or have errors. */
export function nvlinkAdvice(machine: Machine, gpus: readonly Device[]): string {
  const repair = mountingOf(machine, gpus) === "tray"
    ? "check the switch trays and the cable cartridge, and reseat the compute tray"
    : repairAdvice(machine, gpus, "reseat the GPU or its bridge");
  return unlessGuest(machine, `power-cycle the node; if that does not help, ${repair}`);
}
