/** Whether each card is in a slot that is as fast as the card. */
import { counted } from "../../base/words.ts";
import { pcieGbytesPerSec } from "../../catalog/pcie.ts";
import { formatLanes, wiredWidth } from "../links.ts";
import type { Hop, Topology } from "../topology.ts";
import { type Mounting, mountingOf } from "./hardware_advice.ts";
import { describeHop } from "./hops.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

const CHECK_BIOS = "check the BIOS's PCIe speed and bifurcation settings";

/** `null` where the limit is part of the machine's design, so that nothing can be done. */
const SLOT_ADVICE: Readonly<Record<Mounting, string | null>> = {
  card: "move the card to a faster slot, or check the BIOS's bifurcation setting",
  module: CHECK_BIOS,
  tray: CHECK_BIOS,
  external: "the enclosure sets this limit; a slot inside a machine is faster",
  soldered: null,
  guest: null,
};

export function checkSlot(topology: Topology): Observation[] {
  const { machine } = topology;
  const cards = topology.hops().filter(({ link: { device } }) =>
    device && device.kind !== "nvme" && !device.gpu?.c2c
  );
  if (cards.length === 0 || machine.host.virtualized) return [];
  const isKnown = (hop: Hop) =>
    cardGbytesPerSec(hop) !== null &&
    Boolean(hop.link.port?.link.maxGeneration && hop.link.port.link.maxWidth);
  const isLimited = (hop: Hop) => (hop.link.maxGbytesPerSec ?? 0) < (cardGbytesPerSec(hop) ?? 0);
  return withPassIfClean([
    ...cards.filter((hop) => isLimited(hop) && isKnown(hop)).map((hop) =>
      reportLimit(topology, hop)
    ),
    ...observeAll(
      "unknown",
      cards.filter((hop) => !isKnown(hop)).flatMap(({ devices }) => devices),
      (names) => `what the slot can do is unknown for ${names}`,
      howToSupply(machine, "sudo lspci -vvv"),
    ),
  ], `${counted(cards.length, "card")} with a slot that is fast enough`);
}

/** What the card could carry in a slot that does not limit it. */
function cardGbytesPerSec({ link: { lower: card } }: Hop): number | null {
  return pcieGbytesPerSec(card.link.maxGeneration, wiredWidth(card));
}

function reportLimit({ machine }: Topology, hop: Hop): Observation {
  const { lower: card, maxGeneration, maxWidth } = hop.link;
  const inSlot = formatLanes(maxGeneration, maxWidth);
  const atBest = formatLanes(card.link.maxGeneration, wiredWidth(card));
  const message = `${describeHop(hop)} is held to ${inSlot} by its slot; the card can do ${atBest}`;
  const fix = SLOT_ADVICE[mountingOf(machine, hop.devices)];
  return observe(fix ? "warn" : "info", hop.devices, message, fix, card);
}
