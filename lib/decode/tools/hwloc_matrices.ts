/** The matrices in hwloc's XML: NUMA distances, NVLink and xGMI. */
import { InputError, quote } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { present, range, sum, unique } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import { findGpuProduct } from "../../catalog/gpus.ts";
import { nvlinkRate } from "../../catalog/nvlink.ts";
import { type Draft, type FunctionFacts, kindFrom, refOf } from "../../model/source_facts.ts";
import { MAX_LINKS_PER_PAIR, nvlinksFromPairs } from "./nvlink_matrix.ts";
import { childrenOf, type XmlElement } from "./xml.ts";

interface Matrix {
  /** Object numbers, without the `OSDev:` of a matrix of mixed types. */
  readonly indexes: readonly string[];
  readonly at: (row: number, column: number) => number;
}

function matrixIn(topology: XmlElement, isWanted: (it: XmlElement) => boolean): Matrix | null {
  const element = childrenOf(topology).find((it) =>
    it.name.startsWith("distances2") && isWanted(it)
  );
  if (!element) return null;
  const words = (name: string) =>
    childrenOf(element, name).flatMap((it) => it.text.match(/\S+/g) ?? []);
  const indexes = words("indexes").map((index) => index.replace(/^\w+:/, ""));
  enforce("listed devices", indexes.length);
  const values = present(words("u64values").map(parseCount));
  if (values.length !== indexes.length ** 2) {
    throw new InputError(
      `the matrix ${quote(element.attributes.name ?? "")} has ${values.length} numbers ` +
        `for ${indexes.length} objects; run \`lstopo --of xml\` again`,
    );
  }
  return { indexes, at: (row, column) => values[row * indexes.length + column] ?? 0 };
}

function version1Matrix(machine: XmlElement, ids: readonly (number | null)[]): Matrix | null {
  const [distances] = childrenOf(machine, "distances");
  if (!distances) return null;
  const base = Number(distances.attributes.latency_base);
  const values = childrenOf(distances).map((it) => Number(it.attributes.value) * base);
  if (values.length === 0 || values.length !== ids.length ** 2) return null;
  return { indexes: ids.map(String), at: (row, column) => values[row * ids.length + column] ?? 0 };
}

/** `ids` are the nodes in the order of the file, which is the order of version 1's matrix. */
export function numaDistances(
  [topology, machine]: readonly XmlElement[],
  ids: readonly (number | null)[],
): (id: number) => number[] | null {
  const matrix = (machine && version1Matrix(machine, ids)) ??
    (topology && matrixIn(topology, (it) => it.attributes.type === "NUMANode"));
  const columns = present(ids).sort((a, b) => a - b).map((id) => matrix?.indexes.indexOf(`${id}`));
  return (id) => {
    if (!matrix || columns.includes(-1)) return null;
    const row = columns.map((column) => matrix.at(matrix.indexes.indexOf(`${id}`), column ?? 0));
    return row.every((value) => value >= 0 && value < 1e9) ? row.map(Math.round) : null;
  };
}

/** hwloc writes this many MB/s for any two GPUs of one xGMI hive, whatever the real links are. */
const XGMI_PLACEHOLDER = 100_000;

/** The rate of NVLink 2 to 4, for a GPU that the catalog does not have. */
const DEFAULT_LINK_GBYTES_PER_SEC = 25;

type FunctionsByIndex = ReadonlyMap<string | undefined, Draft<FunctionFacts>>;

interface Bandwidths {
  /** The PCI function of each row and column; `undefined` for another object, such as a CPU. */
  readonly owners: readonly (Draft<FunctionFacts> | undefined)[];
  readonly gpus: readonly Draft<FunctionFacts>[];
  readonly megabytes: (from: FunctionFacts, column: number) => number;
}

/** Sets `gpu.nvlink` and `gpu.xgmi` on the functions that the bandwidth matrices name. */
export function addGpuLinks(topology: XmlElement, byIndex: FunctionsByIndex): void {
  addXgmiLinks(readBandwidths(topology, "XGMIBandwidth", byIndex));
  addNvlinks(readBandwidths(topology, "NVLinkBandwidth", byIndex));
}

function readBandwidths(topology: XmlElement, name: string, byIndex: FunctionsByIndex): Bandwidths {
  const matrix = matrixIn(topology, (it) => it.attributes.name === name);
  const owners = matrix?.indexes.map((index) => byIndex.get(index)) ?? [];
  // Each partition of a GPU has a row. Only the first is used.
  const gpus = unique(present(owners)).filter((facts) => kindFrom(facts) === "gpu");
  const megabytes = (from: FunctionFacts, column: number) =>
    matrix?.at(owners.indexOf(from), column) ?? 0;
  return { owners, gpus, megabytes };
}

function addXgmiLinks(xgmi: Bandwidths): void {
  const linksOf = (gpu: FunctionFacts) =>
    xgmi.gpus.filter((peer) => peer !== gpu)
      .map((peer) => ({ peer, megabytes: xgmi.megabytes(gpu, xgmi.owners.indexOf(peer)) }))
      .filter(({ megabytes }) => megabytes > 0);
  const hasRates = xgmi.gpus.flatMap(linksOf).some((it) => it.megabytes !== XGMI_PLACEHOLDER);
  for (const gpu of xgmi.gpus) {
    const links = linksOf(gpu).map(({ peer, megabytes }) => (
      { peer: refOf(peer), gbytesPerSec: hasRates ? megabytes / 1000 : null }
    ));
    gpu.gpu = { ...gpu.gpu, xgmi: links };
  }
}

function addNvlinks({ owners, gpus, megabytes }: Bandwidths): void {
  const linksTo = (gpu: FunctionFacts | undefined, column: number) =>
    gpu ? linkCount(gpu, megabytes(gpu, column)) : 0;
  const columns = gpus.map((gpu) => owners.indexOf(gpu));
  const meshes = nvlinksFromPairs(gpus.map(refOf), (a, b) => linksTo(gpus[a], columns[b] ?? 0));
  const nonGpuColumns = range(owners.length).filter((at) => !owners[at]?.gpu);
  const isSwitch = (at: number) => owners[at] !== undefined;
  gpus.forEach((gpu, at) => {
    const mesh = meshes[at];
    if (!mesh) return;
    const total = (list: number[]) => sum(list.map((column) => linksTo(gpu, column)));
    const toSwitch = total(nonGpuColumns.filter(isSwitch)) || mesh.toSwitch;
    const toOther = total(nonGpuColumns.filter((column) => !isSwitch(column)));
    const active = mesh.active - mesh.toSwitch + toSwitch + toOther;
    gpu.gpu = { ...gpu.gpu, nvlink: { ...mesh, active, toSwitch, toOther } };
  });
}

/** hwloc writes the link count times the rate: the payload rate or the raw one, by its version. */
function linkCount(gpu: FunctionFacts, megabytes: number): number {
  const rate = nvlinkRate(findGpuProduct(gpu)?.capability ?? null, null);
  const counts = [rate?.payload, rate?.reported]
    .map((it) => megabytes / 1000 / (it ?? DEFAULT_LINK_GBYTES_PER_SEC));
  const count = counts.find((count) => Math.abs(count - Math.round(count)) < 0.01) ?? counts[0];
  return Math.min(Math.round(count ?? 0), MAX_LINKS_PER_PAIR);
}
