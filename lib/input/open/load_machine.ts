/** Loads one machine from this node, a demo or files. */
import type { Topology } from "../../analysis/topology.ts";
import { InputError, quote } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { orInputError } from "../../base/system_errors.ts";
import { captureLive, type LiveOptions } from "../../capture/live.ts";
import type { Snapshot } from "../../snapshot/snapshot.ts";
import type { Part } from "../part.ts";

export type MachineSource =
  | { readonly live: LiveOptions }
  | { readonly demo: string }
  | { readonly paths: readonly string[]; readonly host?: string | null };

export interface LoadedMachine {
  readonly topology: Topology;
  /** Set when the machine came from a single snapshot. */
  readonly snapshot: Snapshot | null;
}

export async function loadMachine(source: MachineSource): Promise<LoadedMachine> {
  if ("paths" in source) {
    const { load } = await import("./load.ts");
    const parts: (readonly Part[])[] = [];
    for (const path of source.paths) parts.push((await load(path, { wanted: ["parts"] })).parts);
    return machineOf(parts.flat(), source.host ?? null);
  }
  // The decoders load while the probe process is at work.
  const [snapshot, { snapshotPart, topologyOf }] = await Promise.all([
    "demo" in source ? simulate(source.demo) : capture(source.live),
    import("../part.ts"),
  ]);
  return { topology: topologyOf([snapshotPart("this machine", snapshot)]), snapshot };
}

/** The only host that the parts describe, or the one that is `wanted`. */
export async function machineOf(
  allParts: readonly Part[],
  wanted: string | null,
): Promise<LoadedMachine> {
  const { selectHost } = await import("../hosts.ts");
  const { topologyOf } = await import("../part.ts");
  const { parts, label } = selectHost(allParts, wanted);
  const snapshot = parts.length === 1 ? parts[0]?.snapshot ?? null : null;
  return { topology: topologyOf(parts, label), snapshot };
}

async function simulate(name: string): Promise<Snapshot> {
  const { DEMOS } = await import("../../../fixtures/demos.ts");
  const { snapshotOf } = await import("../../../fixtures/simulate.ts");
  const demo = DEMOS.find((demo) => demo.name === name.toLowerCase());
  if (demo) return { ...await snapshotOf(demo.build()), simulated: demo.name };
  const hint = didYouMean(name, DEMOS.map(({ name }) => name));
  throw new InputError(`no demo ${quote(name)}${hint} See \`topo --demo list\``);
}

function capture(options: LiveOptions): Promise<Snapshot> {
  const { root } = options;
  if (root !== "") {
    const sys = orInputError(`--root ${root}: no sys there`, () => Deno.statSync(`${root}/sys`));
    if (!sys.isDirectory) throw new InputError(`--root ${root}: its sys is not a folder`);
  }
  return captureLive(options);
}
