/** A ticket's evidence: a part's links and counters, and the kernel's lines with their times. */
import type { AffectedPart } from "../../analysis/affected_parts.ts";
import { formatLanes } from "../../analysis/links.ts";
import { ownLink, type Topology } from "../../analysis/topology.ts";
import { formatBusId } from "../../base/bus_id.ts";
import { present, sortBy } from "../../base/lists.ts";
import { grouped } from "../../base/units.ts";
import { listed } from "../../base/words.ts";
import { rowsOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import type { Scalar } from "../../facts/value_types.ts";
import { isLost } from "../../model/devices.ts";
import type { Occurrences } from "../../model/kernel_log.ts";
import type { Gpu, Machine, PciFunction, RdmaPort } from "../../model/machine.ts";
import { parseWallTime } from "../../model/wall_time.ts";
import { codeBlock, inline } from "../markdown.ts";
import { describeLink } from "../text/cells.ts";

const MAX_LINES = 20;

/** Every time zone's offset from UTC is a multiple of 15 minutes. */
const ZONE_STEP_SECONDS = 900;

const PAST_EVENT_WORDS = {
  reboot: "before the last boot",
  "driver-reload": "before the driver was last loaded",
  "gpu-reset": "before the GPU last started",
  recovery: "since recovered",
};

export const formatUtc = (ms: number): string =>
  new Date(ms).toISOString().replace("T", " ").replace(/\.\d+Z$/, " UTC");

/** A part's link and counters, as the items of a Markdown list. */
export function readingsOf(topology: Topology, { device, bridge }: AffectedPart): string[] {
  const pciFunction = device ?? bridge;
  const link = device
    ? !isLost(device) && describeLink(ownLink(topology, device))
    : bridge && formatLanes(bridge.link.generation, bridge.link.width);
  const items = [
    link ? `PCIe link: ${link}` : null,
    pciFunction && pcieErrors("", pciFunction),
    pciFunction?.parent &&
    pcieErrors(` at its port ${formatBusId(pciFunction.parent.busId)}`, pciFunction.parent),
    bridge?.fatalErrorsBelow ? `Fatal PCIe errors below it: ${bridge.fatalErrorsBelow}` : null,
    ...device?.gpu ? gpuReadings(device.gpu) : [],
    ...device?.nic?.ports.map(portReading) ?? [],
  ];
  return present(items).map(inline);
}

/** `replay 0, crc 101`. Unknown counters are left out. */
function describeCounts(counts: object): string {
  return Object.entries(counts).filter(([, count]) => count !== null)
    .map(([name, count]) => `${name} ${Number.isInteger(count) ? grouped(count) : count}`).join(
      ", ",
    );
}

const pcieErrors = (where: string, { aer }: PciFunction) =>
  aer && `PCIe errors since boot${where}: ${describeCounts(aer)}`;

function gpuReadings(gpu: Gpu): (string | null)[] {
  const readings = rowsOf(GPU_FACTS).flatMap(({ key, json, role, severity, metric }) => {
    const value: Scalar | null = gpu[key];
    const isShown = value !== null && role === "reading" && (metric || severity?.(value));
    return isShown ? [{ json, value }] : [];
  });
  const raised = readings.filter(({ value }) => value)
    .map(({ json, value }) => `${json} ${value === true ? "yes" : value}`);
  const clear = readings.filter(({ value }) => !value).map(({ json }) => json);
  const { active = 0, total, inactive = [], errors } = gpu.nvlink ?? {};
  const down = inactive.length > 0 ? `; down: ${listed(inactive)}` : "";
  return [
    active || total ? `NVLinks: ${active}${total ? ` of ${total}` : ""} up${down}` : null,
    errors ? `NVLink errors: ${describeCounts(errors)}` : null,
    raised.length > 0 ? `GPU readings: ${raised.join(", ")}` : null,
    clear.length > 0 ? `GPU readings that are zero or off: ${clear.join(", ")}` : null,
  ];
}

function portReading(port: RdmaPort): string {
  const { state, physicalState, gbitsPerSec, linkLayer, errors } = port;
  const facts = [
    state ?? "state unknown",
    physicalState,
    gbitsPerSec ? `${gbitsPerSec} Gb/s` : null,
  ];
  return `Port ${port.port}: ${present([...facts, linkLayer]).join(", ")}` +
    (errors ? `; counters since boot: ${describeCounts(errors)}` : "");
}

/**
 * The log lines, past events first. For a message that repeats, the model has only the last line.
 */
export function logLinesOf({ kernelLog, messages }: Machine): Occurrences[] {
  const byMessage = Map.groupBy(
    [...kernelLog?.events ?? [], ...messages].filter(({ text }) => text),
    (it) => [it.busId, ..."id" in it ? [it.id, it.values.part] : [it.kind, it.code]].join(),
  );
  // Lines from /var/log count as an earlier boot's, but may be copies of this boot's. Such a copy
  // is merged with the current line.
  const lines = [...byMessage.values()].flatMap((occurrences) => {
    const current = occurrences.find(({ before }) => before !== "reboot");
    const copy = current &&
      occurrences.find((it) => it.before === "reboot" && mayBeSameMoment(it, current));
    if (!current || !copy) return occurrences;
    const joined = { ...current, count: Math.max(current.count, copy.count) };
    return [joined, ...occurrences.filter((it) => it !== current && it !== copy)];
  });
  return sortBy(lines, ({ before, time, ageSeconds }) => [
    before ? 0 : 1,
    parseWallTime(time ?? "")?.seconds ?? -(ageSeconds ?? 0),
  ]);
}

/** Two logs can stamp one line a second apart, and in different time zones. */
function mayBeSameMoment(a: Occurrences, b: Occurrences): boolean {
  const [first, second] = [a, b].map(({ time }) => parseWallTime(time ?? ""));
  if (!first || !second) return Boolean(first || second) || a.time === b.time;
  const apart = Math.abs(first.seconds - second.seconds);
  if (first.calendar === second.calendar) return apart <= 2;
  // The difference must be within a second of some offset between time zones.
  return (apart + 1) % ZONE_STEP_SECONDS <= 2;
}

/** The lines as a code block, each with its time. Returns "" when there are no lines. */
export function logBlock({ clock: { takenAt } }: Machine, lines: readonly Occurrences[]): string {
  if (lines.length === 0) return "";
  const describe = ({ time, ageSeconds, ageAt, count, before, text = "" }: Occurrences) => {
    const isDated = takenAt !== null && ageSeconds !== null && ageAt === "capture";
    const notes = present([
      isDated && formatUtc(takenAt - ageSeconds * 1000),
      time ?? "no time given",
      count > 1 && `the last of ${grouped(count)}`,
      before && PAST_EVENT_WORDS[before],
    ]);
    return `[${notes.join("; ")}] ${text.replace(/\\x0a\s*/g, " ").trim()}`;
  };
  // When there are too many, current events are kept before past ones, and early lines before late.
  const kept = sortBy(lines, ({ before }) => [before ? 1 : 0]).slice(0, MAX_LINES);
  const more = lines.length - kept.length;
  return codeBlock([
    ...lines.filter((it) => kept.includes(it)).map(describe),
    ...more > 0 ? [`[${more} more left out]`] : [],
  ]);
}
