/** Grades the matrices of a pasted benchmark, on the first machine that has its GPUs. */
import type { BusId } from "../base/bus_id.ts";
import type { Copy } from "../base/copy_result.ts";
import { NoAnswer } from "../base/errors.ts";
import { present, unique } from "../base/lists.ts";
import { counted, listed } from "../base/words.ts";
import { findGpuProduct } from "../catalog/gpus.ts";
import type { CopyMatrix, CopyRun } from "../model/copy_run.ts";
import { computeGpus } from "../model/devices.ts";
import type { GpuDevice } from "../model/machine.ts";
import { gradeCopies, type GradedCopy, LOW_SHARE } from "./copies.ts";
import type { Topology } from "./topology.ts";

export interface GradedMatrix {
  readonly name: string;
  readonly isStaged: boolean;
  readonly copies: readonly GradedCopy[];
  /** Some pair is far slower than it was with P2P turned off. */
  readonly isSlowerThanStaged: boolean;
}

export interface GradedCopyRun {
  readonly tool: string;
  readonly file: string;
  readonly matrices: readonly GradedMatrix[];
  /** Some copy exceeds its ceiling, so it did not run on the machine that it is graded against. */
  readonly isImpossible: boolean;
  readonly notes: readonly string[];
}

/**
 * A copy may seem to exceed its ceiling by this much: printed rates are rounded, and timers coarse.
 */
const MAX_PLAUSIBLE_PERCENT = 102;

/** A note counts the ungraded tests instead of naming them when there are more than this. */
const MAX_NAMED_TESTS = 3;

export function gradeCopyRun(
  file: string,
  run: CopyRun,
  machines: readonly Topology[],
): GradedCopyRun {
  const cells = run.matrices.flatMap(({ cells }) => cells);
  if (cells.length === 0) {
    throw new NoAnswer(`${file}: this run of ${run.tool} timed no single copy over a link`);
  }
  const ordinals = unique([
    ...run.gpus.map(({ ordinal }) => ordinal),
    ...cells.flatMap(({ gpu, peer }) => present([gpu, peer])),
  ]);
  const [match] = present(machines.map((topology) => matchGpus(topology, run, ordinals)));
  const nameOf = (ordinal: number) => match?.names.get(ordinal) ?? `GPU${ordinal}`;

  const matrices = run.matrices.map((matrix): GradedMatrix => {
    const { name, kind, isStaged } = matrix;
    const copies = matrix.cells.map(({ gpu, peer, gbytesPerSec }): Copy => ({
      kind,
      gpu: nameOf(gpu),
      peer: peer === null ? null : nameOf(peer),
      gbytesPerSec,
      problem: null,
      note: null,
    }));
    return {
      name,
      isStaged,
      // Without P2P the CPU limits the rate, so such copies are not graded against the links.
      copies: isStaged
        ? copies.map((copy) => ({ ...copy, ceiling: null, percent: null, isLow: false }))
        : gradeCopies(match?.topology ?? null, copies),
      isSlowerThanStaged: !isStaged && isSlowerThanStaged(matrix, run),
    };
  });
  const graded = matrices.flatMap(({ isStaged, copies }) => isStaged ? [] : copies);
  const isImpossible = graded.some(({ percent }) => (percent ?? 0) > MAX_PLAUSIBLE_PERCENT);
  const isRenumbered = ordinals.some((ordinal) => nameOf(ordinal) !== `GPU${ordinal}`);
  const notes = present([
    matrices.some((it) => it.isSlowerThanStaged) &&
    "copies are slower with P2P than without; ACS and the IOMMU are common causes, so run " +
      "`sudo topo check` on the node",
    isImpossible && "some copies pass their ceiling, so they ran on other links; see --from",
    graded.some(({ ceiling }) => ceiling === null) &&
    "a figure without a share has no known ceiling; give --from with a capture of its machine",
    isRenumbered && "the GPUs have the machine's names here, which are not CUDA's numbers",
    run.otherTests.length > 0 && describeUngraded(run.otherTests),
  ]);
  return { tool: run.tool, file, matrices, isImpossible, notes };
}

function describeUngraded(tests: readonly string[]): string {
  return tests.length > MAX_NAMED_TESTS
    ? `${counted(tests.length, "test")} of latency or of copies that share links are not graded`
    : `the figures of ${listed(tests, "and")} are not graded`;
}

function isSlowerThanStaged({ kind, cells }: CopyMatrix, { matrices }: CopyRun): boolean {
  const staged = matrices.find((it) => it.isStaged && it.kind === kind)?.cells ?? [];
  const rates = new Map(staged.map((it) => [`${it.gpu} ${it.peer}`, it.gbytesPerSec]));
  return cells.some((it) => it.gbytesPerSec < (rates.get(`${it.gpu} ${it.peer}`) ?? 0) * LOW_SHARE);
}

/**
 * Names the machine's GPU for each CUDA ordinal of the run; `null` if one has no match. GPUs match
 * by bus id or, if the run used all of them, by number.
 */
function matchGpus(topology: Topology, run: CopyRun, ordinals: readonly number[]) {
  const gpus = computeGpus(topology.machine);
  const names = new Map<number, string>();
  const hasBusIds = gpus.some((it) => it.busId !== null);
  const gpuFor = (ordinal: number, busId: BusId | null) => {
    if (busId !== null && hasBusIds) return gpus.find((it) => it.busId === busId);
    if (gpus.length !== ordinals.length) return undefined;
    return gpus.find(({ gpu }) => gpu.cudaOrdinal === ordinal) ?? gpus[ordinal];
  };
  for (const ordinal of ordinals) {
    const { busId = null, model } = run.gpus.find((it) => it.ordinal === ordinal) ?? {};
    const device = gpuFor(ordinal, busId);
    if (!device || !mayBeModel(device, model)) return null;
    names.set(ordinal, device.name);
  }
  return { topology, names };
}

function mayBeModel(device: GpuDevice, model: string | undefined): boolean {
  return !model || !device.model || device.model === model ||
    (device.gpu.product !== null && device.gpu.product === findGpuProduct({ model }));
}
