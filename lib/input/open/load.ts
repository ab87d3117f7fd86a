/** The one loader: from wherever a machine is, to a Topology. */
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
  /** Where the machine is all in one snapshot. */
  readonly snapshot: Snapshot | null;
  /** The sections that could not be read. */
  readonly failures: readonly string[];
}

export async function loadMachine(source: MachineSource): Promise<LoadedMachine> {
  // The decoders load while the probe process is at work, and the parsers only for files.
  const [read, { partsOfOneHost, snapshotPart, topologyOf }] = await Promise.all([
    "paths" in source
      ? openAll(source.paths)
      : "demo" in source
      ? simulate(source.demo)
      : capture(source.live),
    import("../part.ts"),
  ]);
  const parts = Array.isArray(read)
    ? partsOfOneHost(read, "host" in source ? source.host ?? null : null)
    : [snapshotPart("this machine", read)];
  const [only, another] = parts.filter(({ rank }) => rank !== Infinity);
  return {
    topology: topologyOf(parts),
    snapshot: another ? null : only?.snapshot ?? null,
    failures: parts.flatMap(({ name, failure }) => failure ? [`${name}: ${failure}`] : []),
  };
}

async function openAll(paths: readonly string[]): Promise<Part[]> {
  const { openPath } = await import("./open_path.ts");
  const parts: Part[][] = [];
  for (const path of paths) parts.push(await openPath(path));
  return parts.flat();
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
  const sys = () =>
    orInputError(`--root ${root}: no sys there`, () => Deno.statSync(`${root}/sys`));
  if (root !== "" && !sys().isDirectory) {
    throw new InputError(`--root ${root}: its sys is not a folder`);
  }
  return captureLive(options);
}
