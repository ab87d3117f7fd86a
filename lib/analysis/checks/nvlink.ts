/** Whether each GPU has the NVLinks that its product and its siblings say it should. */
import { sum } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { GPUS_PER_BOARD, GPUS_PER_TRAY } from "../../catalog/gpus.ts";
import { FULL_LINK_COUNTS } from "../../catalog/nvlink.ts";
import {
  computeGpus,
  isSameProduct,
  mayBeNvidia,
  namesOf,
  showsNvswitches,
  whyUnreachable,
} from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import type { History } from "./baseline.ts";
import { drivenGpus, howToAskNvml } from "./driver.ts";
import { fabricFault } from "./fabric.ts";
import { nvlinkAdvice } from "./hardware_advice.ts";
import { judgeNvlinkErrors } from "./nvlink_errors.ts";
import {
  type Observation,
  observe,
  observeAll,
  WAIT_FOR_BOOT,
  withPassIfClean,
} from "./observation.ts";

const activeLinks = ({ gpu }: GpuDevice) => gpu.nvlink?.active ?? 0;

export function checkNvlink({ machine }: Topology, { baseline }: History): Observation[] {
  const allGpus = drivenGpus(machine).filter((it) => mayBeNvidia(it) && it.gpu.state !== "hidden");
  const gpus = allGpus.filter((gpu) => mayHaveLinks(machine, gpu, allGpus));
  const inMig = gpus.filter(({ gpu }) => gpu.mig);
  const unread = gpus.filter(({ gpu }) => !gpu.mig && !gpu.nvlink);
  const read = gpus.filter(({ gpu }) => !gpu.mig && gpu.nvlink);

  const shortfalls: Shortfall[] = [];
  const complete: GpuDevice[] = [];
  const uncertain = new Map<Uncertainty, GpuDevice[]>();
  for (const gpu of read) {
    const expected = expectedLinks(machine, gpu, read);
    const isShort = activeLinks(gpu) < expected;
    const uncertainty = isShort
      ? whyLinksMayBeDown(machine, gpu, allGpus)
      : whyLinksMayBeUnlisted(gpu);
    if (uncertainty) uncertain.set(uncertainty, [...uncertain.get(uncertainty) ?? [], gpu]);
    else if (isShort) shortfalls.push({ gpu, expected });
    else complete.push(gpu);
  }
  const unlinked = complete.filter((gpu) => activeLinks(gpu) === 0);

  const observations = [
    ...reportShortfalls(machine, shortfalls),
    ...judgeLinksDown(machine, complete, allGpus),
    ...read.flatMap((gpu) => judgeNvlinkErrors(machine, gpu, baseline)),
    ...[...uncertain].map(([uncertainty, gpus]) => ({
      ...observe("unknown", gpus, `${namesOf(gpus)}: ${uncertainty.reason}`, uncertainty.fix),
      isSuspicion: uncertainty !== ONLY_ACTIVE_LINKS,
      waitsFor: uncertainty === FAR_END_DOWN && gpus.every(isMeshed)
        ? allGpus.filter(cannotLink).map(({ name }) => name)
        : undefined,
    })),
    ...observeAll(
      "unknown",
      unread,
      (names) => `the NVLinks of ${names} are unknown`,
      howToAskNvml(machine, "nvidia-smi nvlink -s"),
    ),
    ...observeAll("info", inMig, (names) => `${names}: in MIG mode, which turns NVLink off`),
    ...observeAll(
      "info",
      unlinked,
      (names) => `${names}: no NVLink is up, as without a bridge or a peer`,
    ),
  ];
  const linkCount = sum(read.map(activeLinks));
  if (linkCount === 0) return observations;
  const linkedGpus = counted(read.length - unlinked.length, "GPU");
  return withPassIfClean(observations, `${counted(linkCount, "link")} up on ${linkedGpus}`);
}

const isOnBoard = ({ gpu }: GpuDevice) => gpu.product?.nvlink?.by === "board";
const isMeshed = ({ gpu: { nvlink } }: GpuDevice) =>
  Boolean(nvlink?.direct.length && !nvlink.toSwitch);
const cannotLink = (device: GpuDevice) => Boolean(whyUnreachable(device) || device.gpu.mig);

/** Whether there is another GPU or an NVSwitch. A GPU index above 0 implies another GPU. */
function hasPeers(machine: Machine): boolean {
  const gpus = computeGpus(machine);
  return gpus.length > 1 || gpus.some(({ gpu }) => gpu.index) || showsNvswitches(machine);
}

function mayHaveLinks(machine: Machine, device: GpuDevice, allGpus: readonly GpuDevice[]): boolean {
  const { nvlink, product } = device.gpu;
  if (!nvlink) return allGpus.length > 1;
  // Until its NVLink is ready, a module reports that it has none.
  if (nvlink.total === 0) return isOnBoard(device) && hasPeers(machine);
  return Boolean(nvlink.active || nvlink.total || product?.nvlink) ||
    (!product && allGpus.length > 1);
}

/** Why the links of a GPU can be neither passed nor failed. */
interface Uncertainty {
  readonly reason: string;
  readonly fix: string;
}

const ONLY_ACTIVE_LINKS: Uncertainty = {
  reason: "the input shows neither the links that are down nor how many there should be",
  fix: "add the output of `nvidia-smi nvlink -s`",
};
const FAR_END_DOWN: Uncertainty = {
  reason: "links are down, but so is what they lead to",
  fix: "bring back the fabric or the other GPU first",
};
const TRAINING: Uncertainty = {
  reason: "links are down, and may still be training",
  fix: WAIT_FOR_BOOT,
};
const MAYBE_MIG: Uncertainty = {
  reason: "no NVLink is up, which is a fault unless MIG is on",
  fix: "add the output of `nvidia-smi -q`",
};
const MAYBE_WITHHELD: Uncertainty = {
  reason: "no NVLink is up, which is a fault unless the host gives this guest none",
  fix: "ask the host's owner; if it is by design, give --skip nvlink",
};

/** A matrix or an XML file lists only the links that are up, so the product must give their number. */
function whyLinksMayBeUnlisted(device: GpuDevice): Uncertainty | null {
  const { nvlink, product } = device.gpu;
  if (nvlink?.total !== null) return null;
  const { by, links, perBridge } = product?.nvlink ?? {};
  const active = activeLinks(device);
  const isCountKnown = active === 0 ? by === "bridge" : Boolean(perBridge) || active === links;
  return isCountKnown ? null : ONLY_ACTIVE_LINKS;
}

/** Why a GPU that lacks links may still be healthy, or `null` when the missing links are a fault. */
function whyLinksMayBeDown(
  machine: Machine,
  device: GpuDevice,
  allGpus: readonly GpuDevice[],
): Uncertainty | null {
  const waitsForFabric = fabricFault(machine)?.gpus.includes(device) && activeLinks(device) === 0;
  const mayMissPeer = isMeshed(device) && allGpus.some(cannotLink);
  if (waitsForFabric || mayMissPeer) return FAR_END_DOWN;
  if (machine.host.justBooted) return TRAINING;
  if (allGpus.some((gpu) => activeLinks(gpu) > 0)) return null;
  if (machine.host.virtualized && !showsNvswitches(machine)) return MAYBE_WITHHELD;
  return device.gpu.mig === null && device.gpu.state === null ? MAYBE_MIG : null;
}

/** The fewest links that the evidence says this GPU should have up. */
function expectedLinks(machine: Machine, device: GpuDevice, gpus: readonly GpuDevice[]): number {
  const { nvlink, product } = device.gpu;
  const { links, perBridge } = product?.nvlink ?? {};
  const active = activeLinks(device);
  const siblings = gpus.filter((other) => isSameProduct(other, device));
  const mostActive = Math.max(...siblings.map(activeLinks));
  const isSwitched = siblings.some(({ gpu }) => gpu.nvlink?.toSwitch);

  if (!isOnBoard(device) && !isSwitched && active === 0) return 0;
  if (perBridge) return Math.ceil(active / perBridge) * perBridge;
  if (mostActive === 0) {
    if (!hasPeers(machine)) return 0;
    return links ?? (nvlink?.total || 1);
  }
  // An input that lists only the links between the GPUs in view may show just part of a mesh.
  if (nvlink?.total === null) {
    return isSwitched || FULL_LINK_COUNTS.includes(mostActive) || active === 0 ? mostActive : 0;
  }
  // A guest that has only part of a board gets fewer links than the product has.
  const isWholeBoard = !machine.host.virtualized ||
    computeGpus(machine).length >= (product?.isRackTray ? GPUS_PER_TRAY : GPUS_PER_BOARD);
  return isOnBoard(device) && isWholeBoard ? links ?? mostActive : mostActive;
}

/** Judges links that are down on GPUs which have as many up as their siblings, as after a switch dies. */
function judgeLinksDown(
  machine: Machine,
  gpus: readonly GpuDevice[],
  allGpus: readonly GpuDevice[],
): Observation[] {
  const withLinksDown = gpus.filter(({ gpu: { nvlink, product } }) => {
    const fullCount = product?.nvlink?.links ?? product?.nvlink?.published ?? Infinity;
    return nvlink?.inactive.length && nvlink.active > 0 && nvlink.active < fullCount &&
      (product?.nvlink?.by !== "bridge" || nvlink.toSwitch);
  });
  // Links to GPUs that a guest was not given, or to a bridge that is not fitted, are down by design.
  const shouldHaveAllUp = (device: GpuDevice) =>
    Boolean(device.gpu.nvlink?.toSwitch || (isOnBoard(device) && !machine.host.virtualized)) &&
    !whyLinksMayBeDown(machine, device, allGpus);
  const countOf = ({ gpu: { nvlink } }: GpuDevice) =>
    `${nvlink?.inactive.length} of ${nvlink?.total}`;
  return [...Map.groupBy(withLinksDown, countOf)].flatMap(([count, group]) => {
    const message = (names: string) => `${names}: ${count} NVLinks are down`;
    return group.some(shouldHaveAllUp)
      ? observeAll("warn", group, message, nvlinkAdvice(machine, group))
      : observeAll("info", group, message);
  });
}

/** A GPU that has fewer links up than expected. */
interface Shortfall {
  readonly gpu: GpuDevice;
  readonly expected: number;
}

function reportShortfalls(machine: Machine, shortfalls: readonly Shortfall[]): Observation[] {
  const missing = ({ gpu, expected }: Shortfall) => expected - activeLinks(gpu);
  const describe = ({ gpu, expected }: Shortfall) => {
    if (activeLinks(gpu) === 0) return `${gpu.name} has no NVLink up`;
    const down = gpu.gpu.nvlink?.inactive ?? [];
    const which = down.length === expected - activeLinks(gpu) ? ` (down: ${listed(down)})` : "";
    return `${gpu.name} has ${activeLinks(gpu)} of ${expected} NVLinks up${which}`;
  };
  // A dead wire in a mesh shows at both of its ends.
  const [first, second, third] = shortfalls;
  const isOneWire = first && second && !third && missing(first) === missing(second) &&
    isMeshed(first.gpu) && isMeshed(second.gpu);
  const groups = isOneWire ? [shortfalls] : shortfalls.map((it) => [it]);
  return groups.map((group) => {
    const gpus = group.map(({ gpu }) => gpu);
    const fix = `look for NVLink Xids in dmesg, and ${nvlinkAdvice(machine, gpus)}`;
    return observe("fail", gpus, group.map(describe).join("; "), fix);
  });
}
