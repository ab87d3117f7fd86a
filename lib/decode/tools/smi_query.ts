/** Decodes `nvidia-smi -q`, after its text, XML or CSV has been cut into fields. */
import { type BusId, formatBusId, parseBusId } from "../../base/bus_id.ts";
import { InputError } from "../../base/errors.ts";
import { type Topic, UNSUPPORTED_GAP } from "../../base/evidence.ts";
import { enforce } from "../../base/limits.ts";
import { present, sum } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount, parseHex } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import { CONFIGURATION_SHIFT, PARTITION_SHIFT } from "../../catalog/fabric_health.ts";
import { type FactTable, rowsOf, type Values, valuesOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import {
  type Facts,
  type FunctionFacts,
  type GapFacts,
  nvlinkDomain,
  refOf,
} from "../../model/source_facts.ts";
import type { FabricState, GpuState } from "../../model/machine.ts";
import { isAwakeState, linkGeneration, linkWidth } from "../link_speed.ts";

export const QUERY_TOPICS: readonly Topic[] = [
  "driver",
  "gpu-details",
  "gpus",
  "gpu-memory",
  "gpu-recovery",
  "gpu-clocks",
  "pcie-links",
  "pcie-errors",
  "fabric",
];

/** Each value under its path, such as `pci/replays_since_reset`. */
export type Fields = readonly (readonly [path: string, value: string])[];

export interface Query {
  readonly host: Fields;
  readonly gpus: readonly { readonly address: string; readonly fields: Fields }[];
}

const UNSUPPORTED = /^\[?(?:N\/A|Not Supported)\]?$/i;
const NO_VALUE =
  /^\[?(?:N\/A|Not Supported|Unknown Error|Insufficient Perm|Requested func|GPU is lost|GPU requires reset|$)/i;

const valuesAt = (fields: Fields, path: RegExp) =>
  fields.filter(([it]) => path.test(it)).map(([, value]) => value);
const knownAt = (fields: Fields, path: RegExp) =>
  valuesAt(fields, path).filter((it) => !NO_VALUE.test(it));

function readFacts<Table extends FactTable>(table: Table, fields: Fields): Values<Table> {
  return valuesOf(table, ({ smi, type }) => {
    const values = smi ? knownAt(fields, smi.path) : [];
    if (values[0] === undefined) return null;
    return smi?.read ? smi.read(values) : type.parse(values[0]);
  });
}

/** How many of a GPU's readings show a fault. */
export function countFaults(fields: Fields): number {
  const facts = readFacts(GPU_FACTS, fields);
  const faults = rowsOf(GPU_FACTS).filter(({ key, severity }) => {
    const value = facts[key];
    return value !== null && severity?.(value);
  });
  return faults.length + (stateOf(fields) === "ok" ? 0 : 1);
}

function stateOf(fields: Fields): GpuState {
  const says = (words: string) => fields.some(([, value]) => value.includes(words));
  if (says("GPU is lost")) return "lost";
  return says("GPU requires reset") ? "needs-reset" : "ok";
}

/** Whether a field is one that the checks judge, and has a value that cannot be read. */
export function isUnreadable([path, value]: Fields[number]): boolean {
  if (value !== "" && NO_VALUE.test(value)) return false;
  return rowsOf(GPU_FACTS).some(({ smi, severity, type }) => {
    if (!severity || !smi?.path.test(path)) return false;
    return value === "" || (smi.read ? smi.read([value]) : type.parse(value)) === null;
  });
}

export function decodeQuery(name: string, { host, gpus }: Query): Facts {
  enforce("listed devices", gpus.length);
  const attached = parseCount(valuesAt(host, /^attached_gpus$/)[0]);
  const listsAllGpus = gpus.length === attached;
  const busIds = new Set<BusId>();
  const functions = gpus.map(({ address, fields }, position) => {
    const busId = parseBusId(address);
    if (busId !== null && busIds.has(busId)) {
      throw new InputError(
        `GPU ${formatBusId(busId)} comes twice; keep one run of one host in each file`,
      );
    }
    if (busId !== null) busIds.add(busId);
    const index = parseCount(valuesAt(fields, /^index$/)[0]) ?? (listsAllGpus ? position : null);
    return decodeGpu(fields, busId, index, `GPU${index ?? position}`);
  });
  const gaps = functions.flatMap((facts, at) => unsupportedFacts(facts, gpus[at]?.fields ?? []));
  if (gpus.length < (attached ?? 0)) {
    const reason = `nvidia-smi counts ${
      counted(attached ?? 0, "GPU")
    }, but the input lists ${gpus.length}`;
    gaps.push({
      subject: "devices",
      field: "count",
      reason,
      cause: "unlisted",
      closedByGpus: attached ?? 0,
    });
  }
  const mode = gpus.flatMap(({ fields }) => knownAt(fields, /\/virtualization_mode$/))[0];
  return {
    sources: [{ name, status: "ok" }],
    coverage: listsAllGpus ? "gpus" : undefined,
    host: {
      ...readFacts(HOST_FACTS, host),
      virtualized: mode ? /^(?:Pass-Through|VGPU)$/i.test(mode) : null,
    },
    statedTime: knownAt(host, /^timestamp$/)[0],
    functions,
    gaps,
  };
}

function unsupportedFacts(facts: FunctionFacts, fields: Fields): GapFacts[] {
  return rowsOf(GPU_FACTS).filter(({ smi, isOptional }) => {
    const values = smi && !isOptional ? valuesAt(fields, smi.path) : [];
    return values.length > 0 && values.every((value) => UNSUPPORTED.test(value));
  }).map(({ json }) => ({ subject: refOf(facts), field: `gpu.${json}`, ...UNSUPPORTED_GAP }));
}

function decodeGpu(
  fields: Fields,
  busId: BusId | null,
  index: number | null,
  name: string,
): FunctionFacts {
  const text = (path: RegExp) => knownAt(fields, path)[0] ?? null;
  const number = (path: RegExp) => parseInt(text(path) ?? "") || null;
  const facts = readFacts(GPU_FACTS, fields);
  const subsystem = parseHex(text(/^pci\/(pci_)?sub_system_id$/));
  const generation = linkGeneration(number(/pcie_gen\w*\/current/));
  return {
    busId,
    name,
    kind: "gpu",
    vendorId: VENDOR.nvidia,
    deviceId: (parseHex(text(/^pci\/(pci_)?device_id$/)) ?? 0) >>> 16 || null,
    subVendorId: subsystem && subsystem & 0xffff,
    subDeviceId: subsystem && subsystem >>> 16,
    model: text(/^product_name$/),
    link: {
      generation,
      width: linkWidth(number(/link_widths?\/current/)),
      maxGeneration: linkGeneration(number(/pcie_gen\w*\/max(_link_gen)?$/)),
      maxWidth: linkWidth(number(/link_widths?\/max/)),
    },
    gpu: {
      ...facts,
      index,
      state: stateOf(fields),
      awake: generation === null || facts.performanceState === null
        ? null
        : isAwakeState(facts.performanceState),
      c2c: text(/^(gpu_)?c2c_mode$/) === "Enabled",
      fabric: fabricState(fields),
      fabricHealth: fabricHealth(fields),
      nvlinkDomain: nvlinkDomain(
        text(/^fabric\/clusteruuid$/) ?? "",
        text(/^fabric\/cliqueid$/) ?? "",
      ),
    },
  };
}

const FABRIC_STATES: Readonly<Record<string, FabricState>> = {
  "N/A": "unsupported",
  "Not Supported": "unsupported",
  "Not Started": "not-started",
  "In Progress": "in-progress",
  Completed: "ready",
};

function fabricState(fields: Fields): FabricState | null {
  const [words = ""] = valuesAt(fields, /^fabric\/state$/);
  const [status = "Success"] = valuesAt(fields, /^fabric\/status$/);
  const state = Object.hasOwn(FABRIC_STATES, words) ? FABRIC_STATES[words] ?? null : null;
  return state === "ready" && !/Success/i.test(status) ? "failed" : state;
}

/** Rebuilds NVML's fabric health mask from the words that nvidia-smi prints for it. */
function fabricHealth(fields: Fields): number | null {
  const word = (name: string) => knownAt(fields, RegExp(`^fabric/health/${name}`))[0];
  const conditions = ["bandwidth", "route_recovery", "route_unhealthy", "access_timeout"].map(word);
  const configuration = word("incorrect_configuration");
  const partition = word("partition_assigned");
  if (present([...conditions, configuration, partition]).length === 0) return null;
  return sum(conditions.map((text, at) => conditionBits(text) << (at * 2))) +
    (conditionBits(partition) << PARTITION_SHIFT) +
    (configurationBits(configuration) << CONFIGURATION_SHIFT);
}

/** A condition has two bits in the mask: 0 is not supported, 1 is true, and 2 is false. */
function conditionBits(text: string | undefined): number {
  if (!text) return 0;
  return /^(?:True|Yes|Degraded)$/i.test(text) ? 1 : 2;
}

/** The configuration has four bits: 0 is not supported, and 1 is correct. 0xf stands for any error. */
function configurationBits(text: string | undefined): number {
  if (!text) return 0;
  return text === "None" ? 1 : 0xf;
}
