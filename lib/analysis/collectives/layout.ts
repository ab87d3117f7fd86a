/** Works out which test a log is of, and on how many ranks and nodes, from as much as was pasted. */
import { InputError } from "../../base/errors.ts";
import { minBy, present, range, unique } from "../../base/lists.ts";
import { listed } from "../../base/words.ts";
import { type Collective, COLLECTIVES, findCollective } from "../../catalog/collectives.ts";
import type { NcclRun, Rank } from "../../model/nccl_run.ts";

export interface Layout {
  readonly collective: Collective;
  /** The number of ranks in one group, where `NCCL_TESTS_SPLIT` has made several. */
  readonly ranks: number;
  /** `nodes` and `perNode` are `null` when neither the log nor the machine gives them. */
  readonly nodes: number | null;
  readonly perNode: number | null;
  /** The first group's listed ranks on one node. `neighbours` are the other groups' ranks there. */
  readonly local: readonly Rank[];
  readonly neighbours: readonly Rank[];
  readonly notes: readonly string[];
}

const ELEMENT_BYTES: readonly (readonly [RegExp, number])[] = [
  [/^double$|64$/, 8],
  [/^float$|32$/, 4],
  [/^half$|16$/, 2],
  [/int8$|^f8|^fp8/, 1],
];

/** Beyond this, the two decimals of busbw ÷ algbw cannot tell one number of ranks from another. */
const MAX_RANKS_BY_RATIO = 1024;

const TYPICAL_GPUS_PER_NODE = 8;

/** `givenNodes` is used only when the log does not list all its ranks. */
export function layoutOf(
  run: NcclRun,
  given: Collective | null,
  machineGpus: number,
  givenNodes: number | null = null,
): Layout {
  const groups = Map.groupBy(run.ranks, ({ group }) => group);
  const [firstGroup = []] = groups.values();
  const isCut = run.ranks.length === 0 || run.ranks.some(({ rank }, at) => rank !== at);
  const minRanks = groups.size > 1 ? firstGroup.length : (run.ranks.at(-1)?.rank ?? 0) + 1;

  const named = findCollective(run.name ?? "");
  const collective = named ?? given ?? inferCollective(run, minRanks);
  const counts = ranksThatFit(run, collective, minRanks);
  const ranks = !isCut && counts.includes(minRanks)
    ? minRanks
    : likeliestCount(counts, machineGpus || TYPICAL_GPUS_PER_NODE, givenNodes ?? 1) ?? minRanks;
  if (run.ranks.length === 0 && (counts.length === 0 || counts.length >= MAX_RANKS_BY_RATIO - 1)) {
    throw new InputError(
      `line ${run.line}: this test lacks its "Rank" lines, and its table does not show the ranks ` +
        `of ${collective.name}; give the whole log`,
    );
  }

  const byNode = splitIntoNodes(run.ranks);
  const groupNodes = byNode.filter((node) => node.some((rank) => firstGroup.includes(rank)));
  const node = minBy(groupNodes, ({ length }) => [-length]) ?? [];
  const local = node.filter((rank) => firstGroup.includes(rank));
  const isWhole = !isCut && ranks === minRanks;
  const shownPerNode = Math.max(local.length, ...local.map(({ device }) => (device ?? 0) + 1));
  if (!isWhole && givenNodes && ranks % givenNodes !== 0) {
    throw new InputError(
      `line ${run.line}: this test's ${ranks} ranks do not divide among ${givenNodes} nodes; check --nodes`,
    );
  }
  const guessedPerNode = givenNodes
    ? ranks / givenNodes
    : Math.min(ranks, Math.max(shownPerNode, byNode.length > 1 ? 0 : machineGpus)) || null;
  const perNode = isWhole ? local.length : guessedPerNode;
  const nodes = isWhole ? groupNodes.length : perNode && Math.ceil(ranks / perNode);
  const notes = present([
    !isWhole &&
    `the log lists ${firstGroup.length || "none"} of the ranks; its figures fit ${
      counts.length > 1 ? "about " : ""
    }${ranks}`,
    !isWhole && !givenNodes && nodes === 1 &&
    "one node is assumed; if it ran on more, give --nodes",
    givenNodes !== null && givenNodes !== nodes &&
    "the log lists its ranks, so --nodes is not used",
    byNode.length > unique(run.ranks.map(({ host }) => host)).length &&
    `each GPU is listed several times for one host name, so these are taken for ${byNode.length} nodes`,
    groups.size > 1 && `${groups.size} groups ran at once, and the figures are for one of them`,
    counts.length === 0 && `the log's own busbw is not that of ${collective.name}`,
    named && given && named !== given && `the log says ${named.name}, so --collective is not used`,
  ]);
  const neighbours = node.filter((rank) => !firstGroup.includes(rank));
  return { collective, ranks, nodes, perNode, local, neighbours, notes };
}

/** Prefers a number of ranks that fills whole nodes, then one that divides evenly among them. */
function likeliestCount(counts: readonly number[], gpusPerNode: number, nodes: number) {
  return counts.find((count) => count % (gpusPerNode * nodes) === 0) ??
    counts.find((count) => count % nodes === 0) ?? counts[0];
}

/**
 * Host names are often masked. NCCL never gives a GPU to two ranks, so a repeat is on another node.
 */
function splitIntoNodes(ranks: readonly Rank[]): Rank[][] {
  const repeats = new Map<string, number>();
  const nodes = Map.groupBy(ranks, ({ host, device, address }) => {
    const gpu = `${host} ${device} ${address}`;
    repeats.set(gpu, (repeats.get(gpu) ?? 0) + 1);
    return `${host} ${repeats.get(gpu)}`;
  });
  return [...nodes.values()];
}

/** The parts that the largest message is split into; `null` where the columns do not say. */
function partsOf({ rows }: NcclRun): number | null {
  const row = rows.at(-1);
  const element = ELEMENT_BYTES.find(([pattern]) => pattern.test(row?.type ?? ""))?.[1];
  return row?.count && element ? Math.round(row.sizeBytes / row.count / element) : null;
}

/**
 * The rank counts, from `minRanks` up, that reproduce the busbw of the fastest row. That row has
 * the most significant digits.
 */
function ranksThatFit(run: NcclRun, collective: Collective, minRanks: number): number[] {
  const timed = run.rows.flatMap(({ sizeBytes, timings }) =>
    timings.map((timing) => ({ sizeBytes, ...timing }))
  );
  const fastest = minBy(timed, ({ algbw }) => [-algbw]);
  if (!fastest) return [];
  const { sizeBytes, microseconds, busbw } = fastest;
  // Computed from the time, since old builds print a different algbw for the split collectives.
  const errorAt = (ranks: number) =>
    Math.abs(
      sizeBytes / microseconds / 1e3 * collective.counted(ranks) * collective.factor(ranks) - busbw,
    );
  const fitsLoosely = (ranks: number) => errorAt(ranks) <= 0.02 + busbw * 0.005;
  const parts = collective.split ? partsOf(run) : null;
  if (parts !== null && parts >= minRanks && fitsLoosely(parts)) return [parts];
  if (run.ranks.length > 0 && fitsLoosely(minRanks)) return [minRanks];
  // Both figures are rounded: busbw to two decimals, and the time to one decimal or five digits.
  // Each constant is a little over half a unit of that last place.
  const rounding = 0.0051 + busbw * Math.max(0.051 / microseconds, 5.1e-5);
  return range(MAX_RANKS_BY_RATIO, minRanks).filter((ranks) => errorAt(ranks) <= rounding);
}

function inferCollective(run: NcclRun, minRanks: number): Collective {
  const parts = partsOf(run);
  const isSplit = parts === null || run.ranks.length === 1 ? null : parts > 1;
  const fitsRedop = ({ name, reduces }: Collective) => {
    if (run.redop === "") return name === "alltoall";
    if (run.redop === null) return name === "sendrecv" || (!reduces && name !== "alltoall");
    return reduces === (run.redop !== "none");
  };
  const fitsColumns = (it: Collective) =>
    it.rooted === run.rooted && it.split === (isSplit ?? it.split) && fitsRedop(it);
  // Only hypercube prints the busbw of all-gather with an equal algbw, apart from version 2.0.
  const timing = run.rows.at(-1)?.timings[0];
  const fitting = COLLECTIVES.filter((it) =>
    ranksThatFit(run, it, minRanks).length > 0 &&
    (it.name !== "hypercube" || timing?.algbw === timing?.busbw)
  );
  const asListed = fitting.filter((it) => ranksThatFit(run, it, minRanks).includes(minRanks));
  const candidates = [asListed.filter(fitsColumns), fitting.filter(fitsColumns), asListed]
    .find(({ length }) => length > 0) ?? [];
  const [only, another] = candidates;
  if (only && !another) return only;
  const options = only ? `it could be ${listed(candidates.map(({ name }) => name), "or")}; ` : "";
  throw new InputError(
    `line ${run.line}: the log does not name its test; ${options}give --collective`,
  );
}
