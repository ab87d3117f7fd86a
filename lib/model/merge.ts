import { formatBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { present, sortBy } from "../base/lists.ts";
import { isEmulatedBridge } from "../catalog/bridges.ts";
import { BridgeBuilder, completeDevice } from "./complete.ts";
import { cpuNodes, pairKey } from "./devices.ts";
import { type Facts, type GapFacts, type Ref, refOf } from "./facts.ts";
import type { Bridge, Device, Gap, Host, Machine, NumaNode, PcieClass } from "./machine.ts";
import { listDevices } from "./naming.ts";
import { joinPastes } from "./pastes.ts";
import { conflict, fill, Pool } from "./pool.ts";
import { BusRegistry } from "./registry.ts";

/** One file, or one live run, and the sources in it. */
export interface Input {
  readonly name: string;
  readonly facts: readonly Facts[];
}

/** Puts all that is known of one machine together. Where two sources know a fact, the first wins. */
export function merge(inputs: readonly Input[]): Machine {
  const all = inputs.flatMap((input) => input.facts);
  const [placed, pasted] = [new Pool(), new Pool()];
  for (const input of inputs) {
    const functions = input.facts.flatMap((facts) => facts.functions);
    const pool = functions.some((facts) => typeof facts.busId === "number") ? placed : pasted;
    for (const facts of functions) pool.add(input.name, facts);
  }
  const { aliases, gaps: joinGaps } = joinPastes(placed, pasted);
  enforce("PCI functions", placed.entries.size);

  const listed = listDevices(placed.functions);
  const names = new Map(listed.map(({ facts, name }) => [refOf(facts), name]));
  const nameOf = (ref: Ref) => names.get(aliases.has(ref) ? aliases.get(ref) ?? "" : ref) ?? null;
  const numaNodes = mergeNumaNodes(all);
  const around = {
    bridges: new BridgeBuilder((id) => placed.entries.get(id)?.facts),
    nameOf,
    cpuNodes: cpuNodes(numaNodes),
    allNumaNodes: all.some((facts) => facts.allNumaNodes),
    hasNvswitch: listed.some(({ kind }) => kind === "nvswitch"),
  };
  const devices = listed.map((device) => completeDevice(device, around));
  const bridges = around.bridges.all;
  const gaps = [
    ...hostConflicts(inputs),
    ...placed.conflicts,
    ...pasted.conflicts,
    ...joinGaps,
    ...all.flatMap((facts) => facts.gaps ?? []),
  ];
  return {
    host: mergeHost(all, bridges),
    sources: all.flatMap((facts) => facts.sources),
    numaNodes,
    sockets: all.find((facts) => facts.sockets?.length)?.sockets ?? [],
    devices,
    bridges,
    registry: register(devices, bridges),
    statedClasses: statedClasses(all, nameOf),
    gaps: gaps.map((gap): Gap => {
      const { subject } = gap;
      const fallback = typeof subject === "string" ? subject : formatBusId(subject);
      return { ...gap, subject: nameOf(subject) ?? fallback };
    }),
  };
}

function mergeHost(all: readonly Facts[], bridges: readonly Bridge[]): Host {
  const host = all.reduce((host, facts) => fill(host, facts.host ?? {}), {} as Partial<Host>);
  return {
    name: host.name ?? null,
    kernel: host.kernel ?? null,
    cpuModel: host.cpuModel ?? null,
    product: host.product ?? null,
    bios: host.bios ?? null,
    // Hypervisors can hide their CPU flag, but not the bridges that they make up.
    virtualized: bridges.some(isEmulatedBridge) || (host.virtualized ?? null),
    container: host.container ?? null,
    justBooted: host.justBooted ?? null,
    simulated: host.simulated ?? null,
    driverVersion: host.driverVersion ?? null,
    cudaVersion: host.cudaVersion ?? null,
    fabricManager: host.fabricManager ?? null,
  };
}

function hostConflicts(inputs: readonly Input[]): GapFacts[] {
  const [first, ...others] = inputs.flatMap((input) =>
    present(input.facts.map((facts) => facts.host?.name))
      .map((name): [string, string] => [input.name, name])
  );
  const other = others.find(([, name]) => name !== first?.[1]);
  return first && other ? [conflict("host", "name", first, other)] : [];
}

function mergeNumaNodes(all: readonly Facts[]): NumaNode[] {
  const nodes = new Map<number, NumaNode>();
  for (const node of all.flatMap((facts) => facts.numaNodes ?? [])) {
    enforce("NUMA nodes", node.id + 1);
    nodes.set(node.id, fill({ ...(nodes.get(node.id) ?? node) }, node));
  }
  return sortBy(nodes.values(), (node) => [node.id]);
}

function statedClasses(
  all: readonly Facts[],
  nameOf: (ref: Ref) => string | null,
): Map<string, PcieClass> {
  const classes = new Map<string, PcieClass>();
  for (const { a, b, pcieClass } of all.toReversed().flatMap((facts) => facts.classes ?? [])) {
    const [first, second] = [nameOf(a), nameOf(b)];
    if (first !== null && second !== null) classes.set(pairKey(first, second), pcieClass);
  }
  return classes;
}

function register(devices: readonly Device[], bridges: readonly Bridge[]): BusRegistry {
  const registry = new BusRegistry(present([...devices, ...bridges].map((node) => node.busId)));
  for (const { busId, name } of devices) {
    if (busId !== null) registry.addName(busId, name);
  }
  for (const device of devices) {
    if (device.busId === null) continue;
    for (const alias of aliasesOf(device)) registry.addName(device.busId, alias);
  }
  return registry;
}

/** The other names that a user may call a device by. */
export function aliasesOf({ gpu, nic }: Device): string[] {
  return present([
    gpu?.uuid,
    ...nic?.ports.map((port) => port.device) ?? [],
    ...nic?.interfaces.map((net) => net.name) ?? [],
  ]);
}
