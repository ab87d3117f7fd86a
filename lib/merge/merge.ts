/** Merges the facts of all inputs about one machine into a Machine. */
import { type BusId, formatBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { present, sortBy } from "../base/lists.ts";
import { isEmulatedBridge } from "../catalog/bridges.ts";
import { valuesOf } from "../facts/fact.ts";
import { HOST_FACTS } from "../facts/host.ts";
import { aliasesOf, cpuNodes, mayBeNvidia, pairKey } from "../model/devices.ts";
import {
  type Facts,
  type FunctionFacts,
  type GapFacts,
  kindFrom,
  type Ref,
} from "../model/source_facts.ts";
import type { Device, Machine, NumaNode, PcieClass } from "../model/machine.ts";
import { BusRegistry } from "../model/registry.ts";
import { BridgeBuilder, completeDevice } from "./complete.ts";
import { checkOneMachine } from "./identity.ts";
import { type Claim, conflict, type Input } from "./input.ts";
import { joinLogs } from "./join_kernel_logs.ts";
import { matchFunctions, type Matching } from "./match.ts";
import { listDevices } from "./naming.ts";
import { applyProcessView, separateProcessViews } from "./process_views.ts";
import { fillMissing, reconcileFunction, reconcileHost } from "./reconcile.ts";

export function merge(given: readonly Input[]): Machine {
  const { inputs, views } = separateProcessViews(
    withoutDevicesFromLogs(sortBy(given, ({ rank }) => [rank])),
  );
  const allFacts = inputs.flatMap(({ facts }) => facts);
  const gaps = checkOneMachine(inputs);
  const { matches, resolve, gaps: matchGaps } = matchFunctions(inputs);
  const functions = new Map<Ref, FunctionFacts>();
  for (const { ref, claims } of matches) {
    functions.set(
      ref,
      reconcileFunction(ref, claims.map((it) => withResolvedPeers(it, resolve)), gaps),
    );
  }
  for (const view of views) gaps.push(...applyProcessView(view, functions));
  const logs = joinLogs(present(allFacts.map(({ kernelLog }) => kernelLog)));
  addLoggedSerials(functions, logs.kernelLog?.gpuSerials);

  const listed = listDevices(functions);
  const names = new Map(listed.map(({ ref, name }) => [ref, name]));
  const nameOf = (ref: Ref | null) => ref === null ? null : names.get(ref) ?? null;
  const numaNodes = mergeNumaNodes(allFacts);
  const context = {
    bridges: new BridgeBuilder((id: BusId) => functions.get(id)),
    nameOf,
    cpuNodes: cpuNodes(numaNodes),
    allNumaNodes: allFacts.some((facts) => facts.allNumaNodes),
    listsNoNvlink: allFacts.some((facts) => facts.listsNoNvlink),
    nvswitches: new Set(listed.filter(({ kind }) => kind === "nvswitch").map(({ name }) => name)),
  };
  const devices = listed.map((device) => completeDevice(device, context));
  const bridges = context.bridges.all;
  const host = reconcileHost(claimsOn(inputs, ({ host }) => present([host])), gaps);
  const statedClasses = mergeClasses(inputs, resolve, nameOf, gaps);
  const nvidiaGpus = devices.filter((it) => it.kind === "gpu" && mayBeNvidia(it));
  const inputGaps = claimsOn(inputs, ({ gaps = [] }) => gaps).flatMap(({ input, value }) => {
    const { closedBy, closedByGpus = Infinity, ...gap } = value;
    const subject = resolve(input, gap.subject);
    const isClosed = nvidiaGpus.length >= closedByGpus ||
      (closedBy && allFacts.some(({ coverage }) => coverage === closedBy));
    return subject === null || isClosed ? [] : [{ ...gap, subject }];
  });
  return {
    host: {
      ...valuesOf(HOST_FACTS, ({ key }) => host[key]),
      serial: host.serial ?? host.chassisSerial ?? null,
      // Hypervisors can hide their CPU flag, but not the bridges that they make up.
      virtualized: bridges.some(isEmulatedBridge) || (host.virtualized ?? null),
    },
    // A bug report has several sections from the same source, which is listed once.
    sources: [
      ...new Map(allFacts.flatMap(({ sources }) => sources).map((it) => [JSON.stringify(it), it]))
        .values(),
    ],
    allNumaNodes: context.allNumaNodes,
    numaNodes,
    sockets: allFacts.find((facts) => facts.sockets?.length)?.sockets ?? [],
    devices,
    bridges,
    registry: registryOf(devices),
    isWholeBus: allFacts.some(({ coverage }) => coverage === "bus"),
    listsAllGpus: allFacts.some(({ coverage }) => coverage),
    ...logs,
    clock: allFacts.find(({ clock }) => clock)?.clock ?? { takenAt: null, uptimeSeconds: null },
    statedTime: allFacts.findLast(({ statedTime }) => statedTime)?.statedTime ?? null,
    statedClasses,
    unread: allFacts.flatMap(({ unread = [] }) => unread),
    gaps: [...gaps, ...matchGaps, ...inputGaps].map(({ subject, ...gap }) => ({
      ...gap,
      subject: nameOf(subject) ?? (typeof subject === "string" ? subject : formatBusId(subject)),
    })),
  };
}

/** The driver cannot ask a lost GPU for its serial, but it may have logged the serial earlier. */
function addLoggedSerials(
  functions: Map<Ref, FunctionFacts>,
  serials: ReadonlyMap<BusId, string> | undefined,
): void {
  serials?.forEach((serial, busId) => {
    const facts = functions.get(busId);
    if (!facts || facts.gpu?.serial) return;
    functions.set(busId, { ...facts, gpu: { ...facts.gpu, serial } });
  });
}

/** A GPU that a kernel log names may be gone, so it is kept only if no other source lists GPUs. */
function withoutDevicesFromLogs(inputs: readonly Input[]): Input[] {
  const listsGpus = ({ hasDevicesFromLog, coverage, functions }: Facts) =>
    !hasDevicesFromLog && (coverage || functions.some((it) => kindFrom(it) === "gpu"));
  const hasGpuList = inputs.some(({ facts }) => facts.some(listsGpus));
  const reason = "a kernel's log names only the GPUs that had events, and not their numbers";
  const gaps = [{ subject: "devices", field: "list", reason }];
  const adjust = (facts: Facts): Facts => {
    if (!facts.hasDevicesFromLog) return facts;
    return hasGpuList ? { ...facts, functions: [] } : { ...facts, gaps };
  };
  return inputs.map((input) => ({ ...input, facts: input.facts.map(adjust) }));
}

function claimsOn<T>(inputs: readonly Input[], read: (facts: Facts) => readonly T[]): Claim<T>[] {
  return inputs.flatMap((input) => input.facts.flatMap(read).map((value) => ({ input, value })));
}

/** Translates a GPU's peers into merged references, since `GPU1` may differ between pastes. */
function withResolvedPeers(claim: Claim, resolve: Matching["resolve"]): Claim {
  const { input, value: facts } = claim;
  if (!facts.gpu || typeof facts.busId === "number") return claim;
  const { nvlink, xgmi, peerAccess } = facts.gpu;
  const merged = (peer: Ref) => resolve(input, peer) ?? "";
  const relink = <T extends { peer: Ref }>(link: T) => ({ ...link, peer: merged(link.peer) });
  const gpu = {
    ...facts.gpu,
    nvlink: nvlink && { ...nvlink, direct: nvlink.direct.map(relink) },
    xgmi: xgmi?.map(relink),
    peerAccess: peerAccess?.map(merged),
  };
  return { input, value: { ...facts, gpu } };
}

function mergeNumaNodes(allFacts: readonly Facts[]): NumaNode[] {
  const nodes = new Map<number, NumaNode>();
  const wholeListsFirst = sortBy(allFacts, ({ allNumaNodes }) => [allNumaNodes ? 0 : 1]);
  for (const node of wholeListsFirst.flatMap((facts) => facts.numaNodes ?? [])) {
    enforce("NUMA nodes", node.id + 1);
    nodes.set(node.id, fillMissing({ ...(nodes.get(node.id) ?? node) }, node));
  }
  return sortBy(nodes.values(), (node) => [node.id]);
}

function mergeClasses(
  inputs: readonly Input[],
  resolve: Matching["resolve"],
  nameOf: (ref: Ref | null) => string | null,
  gaps: GapFacts[],
): Map<string, PcieClass> {
  const kept = new Map<string, Claim<PcieClass>>();
  for (const { input, value } of claimsOn(inputs, ({ classes = [] }) => classes)) {
    const [a, b] = [nameOf(resolve(input, value.a)), nameOf(resolve(input, value.b))];
    if (a === null || b === null) continue;
    const claim = { input, value: value.pcieClass };
    const first = kept.get(pairKey(a, b)) ?? claim;
    kept.set(pairKey(a, b), first);
    if (first.value !== claim.value) gaps.push(conflict(`${a}-${b}`, "pcie_class", first, claim));
  }
  return new Map([...kept].map(([key, { value }]) => [key, value]));
}

/** Names are registered before aliases, so that a name wins over another device's alias. */
function registryOf(devices: readonly Device[]): BusRegistry<Device> {
  const registry = new BusRegistry<Device>();
  for (const device of devices) registry.add(device, device.busId, () => [device.name]);
  for (const device of devices) registry.add(device, null, () => aliasesOf(device));
  return registry;
}
