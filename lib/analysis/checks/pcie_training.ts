/** Whether each PCIe link has trained to the width and the speed that both of its ends support. */
import { unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { gapsCausedBy } from "../../model/devices.ts";
import type { Status } from "../finding.ts";
import { bestAmongSiblings, isBoardModule } from "../link_faults.ts";
import type { Hop, Topology } from "../topology.ts";
import { ASK_HOST, repairAdvice } from "./hardware_advice.ts";
import { describeHop, isOfLostGpu } from "./hops.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

const howToShowLinks = ({ machine }: Topology) => howToSupply(machine, "sudo lspci -vvv");

/** Width or speed. `current`, `max` and `isLow` name the fields of a `Link` that hold it. */
interface Measure {
  readonly name: string;
  readonly current: "width" | "generation";
  readonly max: "maxWidth" | "maxGeneration";
  readonly isLow: "isNarrow" | "isSlow";
  readonly format: (value: number | null) => string;
  readonly firstStep: string;
}

const WIDTH: Measure = {
  name: "width",
  current: "width",
  max: "maxWidth",
  isLow: "isNarrow",
  format: (width) => `x${width}`,
  firstStep: "power-cycle the node",
};

const SPEED: Measure = {
  name: "speed",
  current: "generation",
  max: "maxGeneration",
  isLow: "isSlow",
  format: (generation) => `Gen${generation}`,
  firstStep: "check the BIOS's PCIe speed setting, and power-cycle the node",
};

export function checkWidth(topology: Topology): Observation[] {
  const unplaced = gapsCausedBy(topology.machine, "narrow-link").map(({ subject, reason }) => (
    { ...observe("warn", [], reason, howToShowLinks(topology)), subject }
  ));
  return [...checkTraining(topology, WIDTH), ...unplaced];
}

export const checkSpeed = (topology: Topology): Observation[] => checkTraining(topology, SPEED);

function checkTraining(topology: Topology, measure: Measure): Observation[] {
  const hops = topology.hops().filter(({ link }) =>
    !link.lower.suspended && !link.device?.suspended
  );
  if (hops.length === 0) return [];
  const isKnown = (hop: Hop) =>
    !isOfLostGpu(hop) && hop.link[measure.current] !== null && hop.link[measure.max] !== null;
  const known = hops.filter(isKnown);
  const unknown = unique(hops.filter((hop) => !isKnown(hop)).flatMap(({ devices }) => devices));
  const idle = measure === SPEED ? known.filter(({ link }) => link.isIdle) : [];
  const areOnlyUplinksUnknown = hops.every((hop) => isKnown(hop) || !hop.link.device);
  return withPassIfClean([
    ...known.filter(({ link }) => link[measure.isLow])
      .map((hop) => judgeLowLink(topology, hop, measure)),
    ...observeAll(
      "unknown",
      unknown,
      (names) =>
        areOnlyUplinksUnknown
          ? `the ${measure.name} of the switches' uplinks above ${names} is unknown`
          : `the link ${measure.name} is unknown for ${names}`,
      hops.some(isOfLostGpu) ? "bring the lost GPU back first" : howToShowLinks(topology),
    ),
    ...observeAll(
      "info",
      idle.flatMap(({ devices }) => devices),
      (names) => `${names}: link slowed down, as it does when idle`,
      "to judge its speed, check again while a job runs",
    ),
  ], `${counted(known.length - idle.length, "link")} at full ${measure.name}`);
}

function judgeLowLink(topology: Topology, hop: Hop, measure: Measure): Observation {
  const { link, devices } = hop;
  const { current, max, format } = measure;
  const report = (status: Status, detail: string, fix: string | null) =>
    observe(
      status,
      devices,
      `${describeHop(hop)} is at ${format(link[current])}; ${detail}`,
      fix,
      link.lower,
    );
  const repair = repairAdvice(
    topology.machine,
    devices,
    "reseat the card, its riser and its cables",
  );
  const fix = `${measure.firstStep}; if it stays so, ${repair}`;
  const isAsleep = link.device?.gpu?.awake === false;
  const faultStatus = isAsleep ? "warn" : "fail";
  const maximum = format(link[max]);

  const isGuest = topology.machine.host.virtualized;
  if (!isGuest && (link.port?.link[max] ?? null) !== null) {
    const wakeFirst = "the GPU is asleep: check again while a job runs";
    return report(faultStatus, `both ends support ${maximum}`, isAsleep ? wakeFirst : fix);
  }
  // The slot's limit is unknown. A sibling can still show what the link should reach.
  const bestSibling = bestAmongSiblings(topology, link, current);
  if (bestSibling > (link[current] ?? 0) && (isGuest || isBoardModule(link))) {
    return report(
      faultStatus,
      `another of its model has ${format(bestSibling)}`,
      isGuest ? ASK_HOST : fix,
    );
  }
  if (isGuest) {
    return report("info", `it could do ${maximum}, but a guest cannot see its slot`, null);
  }
  return {
    ...report("unknown", `it could do ${maximum}, if its slot can`, howToShowLinks(topology)),
    isSuspicion: true,
  };
}
