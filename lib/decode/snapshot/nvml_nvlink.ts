/** A GPU's NVLinks, from NVML's per-link calls and from its fields. */
import { type BusId, busOf, domainOf, parseBusId } from "../../base/bus_id.ts";
import { commonest, present, range, sum } from "../../base/lists.ts";
import { bitErrorRate } from "../../catalog/nvlink.ts";
import { nvlinkWith, type Ref } from "../../model/source_facts.ts";
import type { Nvlink, NvlinkErrors } from "../../model/machine.ts";
import type { Answers } from "../../snapshot/answers.ts";
import { NVLINK_COUNTER, NVLINK_REMOTE, NVML, NVML_FIELD } from "../../snapshot/nvml_codes.ts";

export const NVLINK_CALLS = [
  "nvmlDeviceGetFieldValues",
  "nvmlDeviceGetNvLinkState",
  "nvmlDeviceGetNvLinkRemoteDeviceType",
  "nvmlDeviceGetNvLinkRemotePciInfo_v2",
  "nvmlDeviceGetNvLinkErrorCounter",
] as const;

type NvlinkAnswers = Answers<typeof NVLINK_CALLS[number]>;

/** How many links to look at when the driver gives no count: the most that a known GPU has. */
const DEFAULT_LINKS = 18;
const MAX_LINKS = 72;

const NO_SUCH_LINK: readonly (number | null)[] = [NVML.invalidArgument, NVML.notSupported];

/** NVLink 5's counters of the errors that its error correction could not repair. */
const PACKET_ERRORS = [
  NVML_FIELD.malformedPackets,
  NVML_FIELD.bufferOverruns,
  NVML_FIELD.receiveErrors,
  NVML_FIELD.generalErrors,
  NVML_FIELD.integrityErrors,
  NVML_FIELD.effectiveErrors,
  NVML_FIELD.symbolErrors,
];

/**
 * Each value is a bit error rate: bits 11 to 8 are a digit, and bits 7 to 0 a negative exponent.
 */
function worstRate(values: readonly (number | null)[]): number | null {
  const rates = present(values).map((value) => Number(`${(value >> 8) & 0xf}e-${value & 0xff}`));
  return rates.length === 0 ? null : bitErrorRate(Math.max(...rates));
}

export function decodeNvlink(
  nvml: NvlinkAnswers,
  gpu: number,
  gpuBusIds: readonly (BusId | null)[],
): Nvlink<Ref> | null {
  const field = (id: number) => nvml.field(gpu, id);
  const [linkCount = null] = field(NVML_FIELD.linkCount);
  const asked = range(Math.min(linkCount ?? DEFAULT_LINKS, MAX_LINKS));
  const fieldStates = field(NVML_FIELD.linkState);
  const states = asked.map((link) => {
    // The field's state 2 is a sleeping link, which wakes on use and so counts as up.
    const state = fieldStates[link] ?? nvml.number("nvmlDeviceGetNvLinkState", gpu, link);
    if (state !== null) return state === 0 ? "down" : "up";
    const status = nvml.status("nvmlDeviceGetNvLinkState", gpu, link);
    return NO_SUCH_LINK.includes(status) ? "absent" : "unknown";
  });
  if (states.includes("unknown")) return null;

  const active = asked.filter((link) => states[link] === "up");
  const total = linkCount === null
    ? states.findLastIndex((state) => state !== "absent") + 1
    : asked.length;
  const mbytesPerSec = commonest(present(field(NVML_FIELD.linkSpeed)).filter(Boolean)) ??
    field(NVML_FIELD.commonLinkSpeed)[0];
  const allToSwitch = Boolean(field(NVML_FIELD.linksToSwitch)[0]);
  const ends = Map.groupBy(
    active,
    (link) => farEnd(nvml, gpu, link, gpuBusIds) ?? (allToSwitch ? "switch" : "unknown"),
  );
  return nvlinkWith({
    active: active.length,
    total,
    inactive: range(total).filter((link) => states[link] !== "up"),
    reportedGbytesPerSec: mbytesPerSec ? mbytesPerSec / 1000 : null,
    direct: [...ends].flatMap(([peer, { length }]) =>
      typeof peer === "number" ? [{ peer, links: length }] : []
    ),
    toSwitch: ends.get("switch")?.length ?? 0,
    toOther: ends.get("other")?.length ?? 0,
    errors: errorCounts(nvml, gpu, active),
  });
}

function farEnd(
  nvml: NvlinkAnswers,
  gpu: number,
  link: number,
  gpuBusIds: readonly (BusId | null)[],
): BusId | "switch" | "other" | null {
  const type = nvml.number("nvmlDeviceGetNvLinkRemoteDeviceType", gpu, link);
  if (type === NVLINK_REMOTE.switch) return "switch";
  if (type === NVLINK_REMOTE.ibmNpu) return "other";
  const [text] = nvml.values("nvmlDeviceGetNvLinkRemotePciInfo_v2", gpu, link);
  if (typeof text !== "string") return null;
  // A switch that this machine cannot see has an id that is empty, malformed or all ones.
  const busId = parseBusId(text);
  if (busId === null || (domainOf(busId) >= 0xffff && busOf(busId) === 0xff)) return "switch";
  return type === NVLINK_REMOTE.gpu || gpuBusIds.includes(busId) ? busId : null;
}

function errorCounts(
  nvml: NvlinkAnswers,
  gpu: number,
  links: readonly number[],
): NvlinkErrors | null {
  const field = (...ids: number[]) => ids.flatMap((id) => nvml.field(gpu, id));
  const asked = nvml.wasAsked("nvmlDeviceGetNvLinkErrorCounter") ? links : [];
  const counter = (kind: number) =>
    asked.map((link) => nvml.number("nvmlDeviceGetNvLinkErrorCounter", gpu, link, kind));
  /** Adds up the first of the alternatives that the driver offers. */
  const total = (...alternatives: (number | null)[][]) => {
    const counts = alternatives.map(present).find((counts) => counts.length > 0);
    return counts ? sum(counts) : null;
  };
  const { replay, recovery, flitCrc, dataCrc } = NVLINK_COUNTER;
  const errors = {
    replay: total(counter(replay), field(NVML_FIELD.replayErrors)),
    recovery: total(
      counter(recovery),
      field(NVML_FIELD.recoveryErrors),
      field(NVML_FIELD.recoveryEvents),
    ),
    crc: total([...counter(flitCrc), ...counter(dataCrc)], field(NVML_FIELD.crcErrors)),
    packet: total(field(...PACKET_ERRORS)),
    failed_recovery: total(field(NVML_FIELD.failedRecoveries)),
    bit_error_rate: worstRate(field(NVML_FIELD.effectiveErrorRate, NVML_FIELD.symbolErrorRate)),
  };
  return Object.values(errors).some((count) => count !== null) ? errors : null;
}
