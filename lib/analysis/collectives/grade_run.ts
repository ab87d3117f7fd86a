/** Grades a run of nccl-tests against the machine, or failing that against the GPUs that it names. */
import { InputError, NoAnswer } from "../../base/errors.ts";
import { minBy, present, sum, unique } from "../../base/lists.ts";
import { formatSize, GIB, grouped, round } from "../../base/units.ts";
import { counted } from "../../base/words.ts";
import type { Collective } from "../../catalog/collectives.ts";
import { findGpuProduct, type GpuProduct } from "../../catalog/gpus.ts";
import { nvlinkRate } from "../../catalog/nvlink.ts";
import { computeGpus } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { NcclRun, Rank } from "../../model/nccl_run.ts";
import type { Finding } from "../finding.ts";
import type { Topology } from "../topology.ts";
import { whyUnusable } from "./ceiling.ts";
import { type Layout, layoutOf } from "./layout.ts";
import { bandwidthsOf, type Limit, limitOf, nvlsOf, supportsNvls } from "./sol.ts";

export interface Point {
  readonly sizeBytes: number;
  readonly microseconds: number;
  readonly algbw: number;
  readonly busbw: number;
}

export interface GradedRun {
  readonly collective: Collective;
  readonly ranks: number;
  readonly nodes: number | null;
  readonly hosts: readonly string[];
  /** `null` when neither the machine nor the log gives a ceiling. */
  readonly limit: Limit | null;
  /** The faster of in place and out of place, for each size. */
  readonly points: readonly Point[];
  readonly best: Point;
  /** The large sizes that run at under half the speed of a smaller one. */
  readonly collapsed: readonly Point[];
  readonly wrongValues: number;
  readonly hasCrashed: boolean;
  readonly notes: readonly string[];
}

export interface LoggedRun extends GradedRun {
  readonly file: string;
  /** `null` unless the run was slow or failed, and the log has NCCL's own lines. */
  readonly causes: readonly Finding[] | null;
}

/** Below this size, a dip in speed can be just NCCL changing its protocol. */
const LARGE_BYTES = GIB / 16;

/** A run whose last size is faster than the one before by this factor has not levelled off. */
const STILL_RISING = 1.02;

/** `gpus` are the machine's GPUs that the run used, where the user says which. */
export function gradeRun(
  topology: Topology,
  run: NcclRun,
  given: {
    readonly collective: Collective | null;
    readonly gpus: readonly GpuDevice[] | null;
    readonly nodes?: number | null;
  },
): GradedRun {
  const usable = computeGpus(topology.machine).filter((gpu) => !whyUnusable(gpu));
  const layout = layoutOf(run, given.collective, (given.gpus ?? usable).length, given.nodes);
  const { collective, ranks, nodes } = layout;
  const points = run.rows.flatMap(({ sizeBytes, timings }) => {
    const microseconds = Math.min(...timings.map((it) => it.microseconds).filter(Boolean));
    if (sizeBytes === 0 || microseconds === Infinity) return [];
    const bandwidths = bandwidthsOf(collective, ranks, sizeBytes, microseconds);
    return [{ sizeBytes, microseconds, ...bandwidths }];
  });
  const best = minBy(points, ({ busbw, algbw }) => [-busbw, -algbw]);
  if (!best) throw new InputError(`line ${run.line}: this test timed no size above 0`);

  const { limit, notes } = findLimit(topology, layout, usable, given.gpus, best);
  const wrongValues = sum(run.rows.flatMap(({ timings }) => timings.map(({ wrong }) => wrong))) ||
    run.outOfBounds;
  const collapsed = collapsedOf(points);
  const [firstSlow] = collapsed;
  const lastSize = points.at(-1)?.sizeBytes ?? 0;
  const stoppedEarly = !run.isFinished && lastSize * 2 <= (run.maxBytes ?? 0);
  return {
    collective,
    ranks,
    nodes,
    hosts: unique(run.ranks.map(({ host }) => host)).filter(Boolean),
    limit: limit && { ...limit, ranks },
    points,
    best,
    collapsed,
    wrongValues,
    hasCrashed: run.failure !== null || stoppedEarly,
    notes: present([
      run.failure !== null && `the test failed: ${run.failure}`,
      wrongValues > 0 && `${grouped(wrongValues)} values were wrong, so the speed means nothing`,
      firstSlow &&
      `the speed collapses at ${formatSize(firstSlow.sizeBytes)}, to ` +
        `${round(firstSlow.busbw, 1)} GB/s busbw; the best size hides that`,
      isTooSmall(points, best) &&
      `the sizes stop at ${formatSize(lastSize)}, too small to reach the peak; run with -e 8G`,
      !run.isFinished && run.failure === null && "the log stops before the end of this test",
      ...layout.notes,
      ...notes,
    ]),
  };
}

function collapsedOf(points: readonly Point[]): Point[] {
  let fastest = 0;
  return points.toSorted((a, b) => a.sizeBytes - b.sizeBytes).filter(({ sizeBytes, busbw }) => {
    fastest = Math.max(fastest, busbw);
    return sizeBytes >= LARGE_BYTES && busbw < fastest / 2;
  });
}

/** A run that has levelled off has reached its peak, however small its sizes. */
function isTooSmall(points: readonly Point[], best: Point): boolean {
  const [last, before] = points.toReversed();
  if (!last || last.sizeBytes >= GIB) return false;
  return !before || last.sizeBytes <= GIB / 4 ||
    (last === best && last.busbw > before.busbw * STILL_RISING);
}

function findLimit(
  topology: Topology,
  layout: Layout,
  usable: readonly GpuDevice[],
  chosen: readonly GpuDevice[] | null,
  best: Point,
): { limit: Limit | null; notes: string[] } {
  const { collective, local, perNode, nodes } = layout;
  const model = local[0]?.model ?? "";
  const gpus = chosen ??
    (local.length === perNode ? gpusOfRanks(usable, local) : usable.slice(0, perNode ?? 0));
  const loggedProduct = findGpuProduct({ model });
  const [machineGpu] = gpus;
  const isOtherModel = model && machineGpu?.model && machineGpu.model !== model &&
    (!loggedProduct || loggedProduct !== machineGpu.gpu.product);
  const isWiredDifferently = loggedProduct && machineGpu?.gpu.product &&
    wiringOf(loggedProduct) !== wiringOf(machineGpu.gpu.product);
  const mismatch = gpus.length !== perNode
    ? `it has ${usable.length === 0 ? "none" : usable.length}`
    : isOtherModel && `the log has ${model}, the machine ${machineGpu.model}`;
  const notes = mismatch ? [`the log's GPUs are not this machine's: ${mismatch}; see --from`] : [];

  if (gpus.length !== perNode || nodes === null || isWiredDifferently) {
    const limit = loggedProduct && productLimit(loggedProduct, layout);
    const nicNote = nodes !== null && nodes > 1 && !loggedProduct?.isRackTray &&
      collective.traffic === "ring" &&
      `a ring at this speed takes ${grouped(round(best.busbw * 8, 0))} Gb/s of NICs on each node`;
    const limiters = nodes === 1 ? "its board" : "its board and the network";
    const basis = limit
      ? `the ceiling is the most that ${model} allows; ${limiters} may allow less`
      : "there is no ceiling to grade it against";
    return { limit, notes: present([...notes, basis, nicNote]) };
  }
  try {
    const neighbours = gpusOfRanks(usable, layout.neighbours).filter((it) => !gpus.includes(it));
    const limit = limitOf(topology, { gpus, nodes, neighbours }, collective);
    return { limit, notes: [...notes, ...limit.notes] };
  } catch (error) {
    if (error instanceof NoAnswer) return { limit: null, notes: [...notes, error.message] };
    throw error;
  }
}

/** Equal for products that fit the same boards, such as H100 and H200. */
const wiringOf = ({ capability, nvlink, xgmi }: GpuProduct) =>
  [capability, nvlink?.by, nvlink?.links, xgmi?.total].join();

/** Matches ranks to GPUs by bus id, else by CUDA ordinal; failing both, takes the first GPUs. */
function gpusOfRanks(gpus: readonly GpuDevice[], ranks: readonly Rank[]): GpuDevice[] {
  const matchings = [
    ranks.map(({ busId }) => gpus.find((gpu) => busId !== null && gpu.busId === busId)),
    ranks.map(({ device }) => gpus[device ?? -1]),
  ];
  const complete = matchings.map((matching) => unique(present(matching))).find((matching) =>
    matching.length === ranks.length
  );
  return complete ?? gpus.slice(0, ranks.length);
}

/** What the product allows with every link up, on the best board and network. */
function productLimit(
  product: GpuProduct,
  { collective, ranks, nodes, perNode }: Layout,
): Limit | null {
  const { nvlink, xgmi, c2c, capability = null } = product;
  const links = nvlink && (nvlink.by === "board" || c2c) ? nvlink.links ?? nvlink.published : 0;
  const peers = (perNode ?? 1) - 1;
  const peak = xgmi
    ? Math.min(xgmi.pair * peers, xgmi.total)
    : (links ?? 0) * (nvlinkRate(capability, null)?.payload ?? 0);
  if (peak === 0 || ranks < 2 || (peers === 0 && !product.isRackTray)) return null;
  return {
    collective,
    ranks,
    nodes: nodes ?? 1,
    peak,
    bottleneck: `each GPU's ${xgmi ? "xGMI links" : counted(links ?? 0, "NVLink")}`,
    typical: null,
    nvls: nvlink && nodes === 1 && supportsNvls(capability)
      ? nvlsOf(collective, ranks, peak)
      : null,
    // No algorithm moves a buffer faster than a GPU's links do, and the NICs add a little.
    hardLimit: peak * Math.max(1, collective.factor(ranks)) * (nodes === 1 ? 1 : 2),
    isBound: true,
    notes: [],
  };
}
