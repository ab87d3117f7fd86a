/** `nvidia-smi -L`, and `nvlink` with `-s`, `-e` or `-R`. All print the same heading for a GPU. */
import { type BusId, parseBusId } from "../../base/bus_id.ts";
import { cutShort, LineError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { commonest, present, sum } from "../../base/lists.ts";
import { findGpuProduct } from "../../catalog/gpus.ts";
import { bitErrorRate, FULL_LINK_COUNTS } from "../../catalog/nvlink.ts";
import { type Facts, type FunctionFacts, nvlinkWith, type Ref } from "../../model/source_facts.ts";
import type { Nvlink, NvlinkErrors } from "../../model/machine.ts";
import type { Format } from "../format.ts";

const GPU_HEADING = /^\s*GPU (\d{1,4}): (.{1,200}) \(UUID: ([^)]{1,100})\)\s*$/;
/** Matches where a line break was lost, as in text pasted into a one-line form field. */
const LOST_LINE_BREAK = /(?<=\S) {1,20}(?=GPU \d{1,4}: [^(]{1,200}\(UUID: |Link \d{1,3}: )/;
const LINK = /^\s*Link (\d{1,3})[:,] ?(.{0,200}?)\s*$/;
const STATE = /^(?:(\d{1,6}(?:\.\d+)?) GB\/s|<inactive>|<?sleep>?)$/i;
const REMOTE = /^Remote Device ([\da-f:.]{7,20}): Link (\d+)/i;
const ALL_INACTIVE = /^\s*NVML: ?Unable to .*NVLink/i;

const COUNTERS: Readonly<Record<keyof NvlinkErrors, RegExp>> = {
  replay: /^Replay Errors$/,
  recovery: /^(?:Recovery Errors|Total link recovery events)$/,
  crc: /^(?:\w+ )?CRC (?:\w+ )?Errors$/,
  packet:
    /^(?:Malformed packet|Buffer overrun|Rx|Rx General|Local link integrity|Effective|Symbol) Errors$/,
  failed_recovery: /^Link recovery failed events$/,
  bit_error_rate: /^(?:Effective|Symbol) BER$/,
};

export const SMI_NVLINK: Format = {
  name: "nvidia-smi-nvlink",
  madeBy: "nvidia-smi -L; nvidia-smi nvlink -s, -e or -R",
  topics: ["driver", "nvlinks"],
  starts: (line) =>
    GPU_HEADING.test(line.split(LOST_LINE_BREAK, 1)[0] ?? "") ||
    STATE.test(LINK.exec(line)?.[2] ?? "") || ALL_INACTIVE.test(line),
  whenEmpty: /\bnvidia-smi +nvlink +(?:-s|--status)\s*$/,
  decode,
};

interface Gpu {
  readonly index: number;
  readonly model: string;
  readonly uuid: string;
  /** Each link's rate: `null` when it is inactive, 0 when it is only asleep. */
  readonly rates: Map<number, number | null>;
  readonly remotes: Map<number, { address: string; link: number }>;
  /** By the counter's name, then by link. */
  readonly counters: Map<string, Map<number, number>>;
  isAllInactive: boolean;
  hasMigDevices: boolean;
  /** The listings that include this GPU. Each run of a command is one, numbered from 1. */
  readonly listings: Set<number>;
  /** Which listing has the GPU's link states, and the line at which they end. */
  states?: { listing: number; lastLine: number };
}

function decode(lines: readonly string[]): Facts {
  // An empty output names no source, since it does not show that the driver works.
  if (lines.length === 0) return { sources: [], functions: [], listsNoNvlink: true };
  const gpus = readGpus(lines);
  const withStates = gpus.filter(({ states }) => states);
  checkNotCut(withStates);
  const stateListings = new Set(withStates.map(({ states }) => states?.listing));
  const functions = gpus.map((gpu): FunctionFacts => {
    const { index, model, uuid, listings, hasMigDevices } = gpu;
    const nvlink = nvlinkOf(gpu, [...listings].some((it) => stateListings.has(it)));
    return {
      name: `GPU${index}`,
      kind: "gpu",
      model,
      gpu: { index, uuid, nvlink, mig: hasMigDevices || null },
    };
  });
  const name = functions.some(({ gpu }) => gpu?.nvlink) ? SMI_NVLINK.name : "nvidia-smi";
  return { sources: [{ name, status: "ok" }], functions };
}

function readGpus(lines: readonly string[]): Gpu[] {
  const gpus = new Map<number, Gpu>();
  let gpu: Gpu | undefined;
  let listing = 1;
  const pieces = lines.flatMap((text, at) =>
    text.split(LOST_LINE_BREAK).map((line) => ({ at, line }))
  );
  for (const { at, line } of pieces) {
    const [, index, model = "", uuid = ""] = GPU_HEADING.exec(line) ?? [];
    if (index !== undefined) {
      if (gpu && Number(index) <= gpu.index) listing++;
      gpu = gpus.get(Number(index)) ?? newGpu(Number(index), model, uuid);
      if (gpu.uuid !== uuid) {
        throw new LineError(
          at + 1,
          `GPU ${index} again, with another UUID; keep one host's in each file`,
        );
      }
      enforce("listed devices", gpus.set(gpu.index, gpu).size);
      gpu.listings.add(listing);
    } else if (gpu && /^\s*MIG \S+ +Device /.test(line)) gpu.hasMigDevices = true;
    else if (/^\s*(?:Link \d|GPU \d+: .*\(U)/.test(line) || ALL_INACTIVE.test(line)) {
      if (!gpu) throw cutShort(at + 1, "this line belongs to a GPU whose heading is missing");
      const [, link, text = ""] = LINK.exec(line) ?? [];
      if (ALL_INACTIVE.test(line)) gpu.isAllInactive = true;
      else if (STATE.test(text)) {
        // If the command ran twice, a link that was down in either run counts as down.
        const isDown = /inactive/i.test(text) || gpu.rates.get(Number(link)) === null;
        gpu.rates.set(Number(link), isDown ? null : parseFloat(text) || 0);
      } else if (readDetail(gpu, Number(link), text)) continue;
      else throw cutShort(at + 1, "this is neither a whole GPU heading nor a whole link");
      gpu.states = { listing, lastLine: at + 1 };
    }
  }
  return [...gpus.values()];
}

function newGpu(index: number, model: string, uuid: string): Gpu {
  return {
    index,
    model,
    uuid,
    rates: new Map(),
    remotes: new Map(),
    counters: new Map(),
    isAllInactive: false,
    hasMigDevices: false,
    listings: new Set(),
  };
}

/** Stores a remote end (`-R`) or a counter (`-e`). Returns whether the line is complete. */
function readDetail({ remotes, counters }: Gpu, link: number, text: string): boolean {
  const [, address, farLink] = REMOTE.exec(text) ?? [];
  if (address) remotes.set(link, { address, link: Number(farLink) });
  const [, name = "", value] = /^([A-Za-z ]+): +(\d{1,15}(?:e-\d{1,3})?)$/.exec(text) ?? [];
  if (value && Object.values(COUNTERS).some((pattern) => pattern.test(name))) {
    const byLink = counters.get(name) ?? new Map<number, number>();
    counters.set(name, byLink.set(link, Math.max(Number(value), byLink.get(link) ?? 0)));
  }
  return /: +\S|[\da-f]:[\da-f]{2}\.\d|N\/A/i.test(text);
}

/** Throws if the last GPU has too few links. Inactive links are listed too, so the text was cut. */
function checkNotCut(gpus: readonly Gpu[]): void {
  const last = gpus.at(-1);
  if (!last?.states || last.isAllInactive) return;
  const siblings = gpus.filter((it) => it !== last && it.model === last.model);
  const { by, links } = findGpuProduct(last)?.nvlink ?? {};
  const boardLinks = by === "board" ? links ?? 0 : 0;
  const siblingLinks = siblings.map(({ rates }) => rates.size);
  const expected = siblings.length > 0 ? Math.min(...siblingLinks) : boardLinks;
  if (last.rates.size >= expected) return;
  throw cutShort(
    last.states.lastLine,
    `GPU ${last.index} has ${last.rates.size} of ${expected} links`,
  );
}

function nvlinkOf(gpu: Gpu, wasAskedForStates: boolean): Nvlink<Ref> | null {
  const { rates, remotes, counters, isAllInactive } = gpu;
  const listed = new Set([remotes, ...counters.values()].flatMap((byLink) => [...byLink.keys()]));
  if (!wasAskedForStates && listed.size === 0) return null;
  const up = present([...rates.values()]);
  const hasStates = wasAskedForStates && (rates.size > 0 || listed.size === 0);
  const ends = Map.groupBy(remotes.values(), ({ address }) => address);
  const direct: { peer: BusId; links: number }[] = [];
  for (const [address, links] of ends) {
    // An NVSwitch has more ports than any GPU, and one outside this machine has no address.
    const peer = /^f{4}/i.test(address) ? null : parseBusId(address);
    const isGpu = links.every(({ link }) => link < Math.max(...FULL_LINK_COUNTS));
    if (peer !== null && isGpu) direct.push({ peer, links: links.length });
  }
  const isSwitched = direct.length < ends.size;
  return nvlinkWith({
    active: hasStates ? up.length : listed.size,
    total: hasStates && !isAllInactive ? rates.size : null,
    inactive: [...rates].filter(([, rate]) => rate === null).map(([link]) => link),
    reportedGbytesPerSec: commonest(up.filter(Boolean)),
    direct: isSwitched ? [] : direct,
    toSwitch: isSwitched ? remotes.size : 0,
    errors: counters.size > 0 ? errorsOf(counters) : null,
  });
}

function errorsOf(counters: Gpu["counters"]): NvlinkErrors {
  const valuesOf = (pattern: RegExp) =>
    [...counters].filter(([name]) => pattern.test(name))
      .flatMap(([, byLink]) => [...byLink.values()]);
  const total = (pattern: RegExp) => valuesOf(pattern).length > 0 ? sum(valuesOf(pattern)) : null;
  const rates = valuesOf(COUNTERS.bit_error_rate);
  return {
    replay: total(COUNTERS.replay),
    recovery: total(COUNTERS.recovery),
    crc: total(COUNTERS.crc),
    packet: total(COUNTERS.packet),
    failed_recovery: total(COUNTERS.failed_recovery),
    bit_error_rate: rates.length > 0 ? bitErrorRate(Math.max(...rates)) : null,
  };
}
