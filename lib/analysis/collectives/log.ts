/** Grades a run of nccl-tests against the machine, or failing that against the GPUs that it names. */
import { InputError, NoAnswer } from "../../base/errors.ts";
import { minBy, present, sum, unique } from "../../base/lists.ts";
import { formatSize, GIB, grouped } from "../../base/units.ts";
import { counted, listed } from "../../base/words.ts";
import { type Collective, COLLECTIVES, findCollective } from "../../catalog/collectives.ts";
import { findGpuProduct } from "../../catalog/gpus.ts";
import { nvlinkRate } from "../../catalog/nvlink.ts";
import { computeGpus } from "../../model/devices.ts";
import type { GpuDevice } from "../../model/machine.ts";
import type { NcclRun, Rank } from "../../model/nccl_run.ts";
import type { Topology } from "../topology.ts";
import { whyUnusable } from "./ceiling.ts";
import { bandwidthsOf, combine, type Limit, limitOf } from "./sol.ts";

export interface Point {
  readonly sizeBytes: number;
  readonly microseconds: number;
  readonly algbw: number;
  readonly busbw: number;
}

export interface GradedRun {
  readonly collective: Collective;
  readonly ranks: number;
  readonly hosts: readonly string[];
  /** `null` when neither the machine nor the log tells the ceiling. */
  readonly limit: Limit | null;
  /** The faster of in place and out of place, for each size. */
  readonly points: readonly Point[];
  readonly best: Point;
  readonly wrongValues: number;
  readonly notes: readonly string[];
}

const ELEMENT_BYTES: readonly (readonly [RegExp, number])[] = [
  [/^double$|64$/, 8],
  [/^float$|32$/, 4],
  [/^half$|16$/, 2],
  [/int8$|^f8|^fp8/, 1],
];

/** `gpus` are the machine's GPUs that the run used, where the user says which. */
export function gradeRun(
  topology: Topology,
  run: NcclRun,
  given: { readonly collective: Collective | null; readonly gpus: readonly GpuDevice[] | null },
): GradedRun {
  const named = findCollective(run.name ?? "");
  const collective = named ?? given.collective ?? inferCollective(run);
  const ranks = run.ranks.length;
  const points = run.rows.flatMap(({ sizeBytes, timings }) => {
    const microseconds = Math.min(...timings.map((it) => it.microseconds).filter(Boolean));
    if (sizeBytes === 0 || microseconds === Infinity) return [];
    return [{
      sizeBytes,
      microseconds,
      ...bandwidthsOf(collective, ranks, sizeBytes, microseconds),
    }];
  });
  const best = minBy(points, ({ busbw, algbw }) => [-busbw, -algbw]);
  if (!best) throw new InputError(`line ${run.line}: this test timed no size above 0`);

  const hosts = unique(run.ranks.map(({ host }) => host));
  const local = run.ranks.filter(({ host }) => host === hosts[0]);
  const { limit, notes } = findLimit(topology, local, hosts.length, collective, given.gpus);
  const wrongValues = sum(run.rows.flatMap(({ timings }) => timings.map(({ wrong }) => wrong))) ||
    run.outOfBounds;
  return {
    collective,
    ranks,
    hosts,
    limit: limit && { ...limit, ranks },
    points,
    best,
    wrongValues,
    notes: present([
      wrongValues > 0 && `${grouped(wrongValues)} values were wrong, so the speed means nothing`,
      isTooSmall(points, best) &&
      `the sizes stop at ${
          formatSize(points.at(-1)?.sizeBytes ?? 0)
        }, too small to reach the peak; ` +
        "run with -e 8G",
      !run.isFinished && "the log stops before the end of this test",
      !fitsRatio(run, collective) && `the log's own busbw is not that of ${collective.name}`,
      named && given.collective && named !== given.collective &&
      `the log says ${named.name}, so --collective is not used`,
      ...notes,
    ]),
  };
}

/** A run that has levelled off has reached its peak, however small its sizes. */
function isTooSmall(points: readonly Point[], best: Point): boolean {
  const [before, last] = [points.at(-2), points.at(-1)];
  if (!last || last.sizeBytes >= GIB) return false;
  return !before || last.sizeBytes <= GIB / 4 ||
    (last === best && last.busbw > before.busbw * 1.02);
}

/** By the fastest row, whose figures have the most digits. */
function fitsRatio({ rows, ranks }: NcclRun, collective: Collective): boolean {
  const timing = minBy(rows.flatMap(({ timings }) => timings), ({ algbw }) => [-algbw]);
  if (!timing) return false;
  const expected = timing.algbw * collective.factor(ranks.length);
  return Math.abs(expected - timing.busbw) <= 0.02 + timing.busbw * 0.005;
}

function inferCollective(run: NcclRun): Collective {
  const row = run.rows.at(-1);
  const element = ELEMENT_BYTES.find(([pattern]) => pattern.test(row?.type ?? ""))?.[1];
  const isSplit = row?.count && element && run.ranks.length > 1
    ? row.count * element < row.sizeBytes
    : null;
  const byRatio = COLLECTIVES.filter((it) => fitsRatio(run, it));
  const fitsRedop = ({ name, reduces }: Collective) => {
    if (run.redop === "") return name === "alltoall";
    if (run.redop === null) return name === "sendrecv" || (!reduces && name !== "alltoall");
    return reduces === (run.redop !== "none");
  };
  const byColumns = byRatio.filter((it) =>
    it.rooted === run.rooted && it.split === (isSplit ?? it.split) && fitsRedop(it)
  );
  const candidates = byColumns.length > 0 ? byColumns : byRatio;
  const [only, another] = candidates;
  if (only && !another) return only;
  const options = only ? `it could be ${listed(candidates.map(({ name }) => name), "or")}; ` : "";
  throw new InputError(
    `line ${run.line}: the log does not name its test; ${options}give --collective`,
  );
}

function findLimit(
  topology: Topology,
  local: readonly Rank[],
  nodes: number,
  collective: Collective,
  chosen: readonly GpuDevice[] | null,
): { limit: Limit | null; notes: string[] } {
  const model = local[0]?.model ?? "";
  const gpus = chosen ?? gpusOfRanks(topology, local);
  if (gpus.length !== local.length) {
    const has = `the log has ${counted(local.length, "GPU")} a node, this machine ${gpus.length}`;
    const limit = limitByProduct(model, local.length, nodes, collective);
    const basis = limit
      ? `graded against ${model} with every NVLink up${nodes > 1 ? ", whatever the network" : ""}`
      : "so there is no ceiling to grade it against";
    return {
      limit,
      notes: [`the log's GPUs are not this machine's: ${has}; ${basis}; see --from`],
    };
  }
  const [theirs, ours] = [findGpuProduct({ model }), gpus[0]];
  const isOther = ours?.model && ours.model !== model && (!theirs || theirs !== ours.gpu.product);
  const notes = isOther ? [`the log's GPUs (${model}) are not this machine's (${ours.model})`] : [];
  try {
    const limit = limitOf(topology, gpus, collective, nodes);
    return { limit, notes: [...notes, ...limit.notes] };
  } catch (error) {
    if (error instanceof NoAnswer) return { limit: null, notes: [...notes, error.message] };
    throw error;
  }
}

/** By bus id, else by CUDA's number, else the first ones. */
function gpusOfRanks({ machine }: Topology, ranks: readonly Rank[]): GpuDevice[] {
  const gpus = computeGpus(machine).filter((gpu) => !whyUnusable(gpu));
  const ways = [
    ranks.map(({ busId }) => gpus.find((gpu) => busId !== null && gpu.busId === busId)),
    ranks.map(({ device }) => gpus[device ?? -1]),
  ];
  const found = ways.map((way) => unique(present(way))).find((way) => way.length === ranks.length);
  return found ?? gpus.slice(0, ranks.length);
}

function limitByProduct(model: string, gpus: number, nodes: number, collective: Collective) {
  const { nvlink, capability = null } = findGpuProduct({ model }) ?? {};
  const rank = (nvlink?.links ?? 0) * (nvlinkRate(capability, null)?.payload ?? 0);
  if (nvlink?.by !== "board" || rank === 0 || gpus < 2) return null;
  const bottleneck = `each GPU's ${counted(nvlink.links ?? 0, "NVLink")}`;
  const inside = { gbytesPerSec: rank, rank, bottleneck, lanes: 1, assumption: null };
  return combine(
    collective,
    gpus,
    nodes,
    { ...inside, medium: "nvswitch" },
    null,
    (capability ?? 0) >= 90,
  );
}
