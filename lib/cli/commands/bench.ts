/** `topo bench`: measures copies between host memory and the GPUs, and between GPUs. */
import type { Copy } from "../../base/copy_result.ts";
import { InputError, NoAnswer } from "../../base/errors.ts";
import { present } from "../../base/lists.ts";
import { formatSize, GIB } from "../../base/units.ts";
import { whyUnusable } from "../../analysis/collectives/ceiling.ts";
import { gradeCopies } from "../../analysis/copies.ts";
import { memoryNodeOf } from "../../analysis/placement/pin.ts";
import { probeLibrary } from "../../capture/probe/library_probe.ts";
import { timeLimits } from "../../capture/probe/time_limits.ts";
import type { CopyPlan } from "../../capture/probe/protocol.ts";
import { gpusOf, mayBeNvidia, sourceFor } from "../../model/devices.ts";
import { findGpus } from "../../model/lookup.ts";
import type { Machine } from "../../model/machine.ts";
import { copyJson } from "../../report/json/speed.ts";
import { benchText } from "../../report/text/bench.ts";
import type { Answer } from "../../schema/answers.ts";
import type { Arguments } from "../arguments.ts";
import { EXIT } from "../exit_codes.ts";
import { loadAndRemark, sourceOf } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark, showProgress } from "../streams.ts";

type Skipped = Answer<"bench">["skipped"];

const DEFAULTS = { bytes: 256 * 2 ** 20, runs: 5, deadlineSeconds: 120 };
const MIN_BYTES = 4096;
const MAX_BYTES = 2 * GIB;

export async function run(args: Arguments): Promise<Outcome> {
  if (!args.isLive) {
    throw new InputError(
      "bench measures this machine; for another machine's ceiling, use `topo sol`",
    );
  }
  const bytes = args.bytes("size") ?? DEFAULTS.bytes;
  const runs = args.count("runs", 1, 1000) ?? DEFAULTS.runs;
  if (bytes < MIN_BYTES || bytes > MAX_BYTES || bytes % 4 !== 0) {
    throw new InputError(
      `--size must be a multiple of 4 from ${formatSize(MIN_BYTES)} to ${formatSize(MAX_BYTES)}`,
    );
  }
  const seconds = args.positiveNumber("deadline") ?? DEFAULTS.deadlineSeconds;
  const { topology, snapshot } = await loadAndRemark(sourceOf(args, { cuda: true }));
  const library = snapshot?.cudart.library ?? "";
  const { gpus, skipped } = chooseGpus(args, topology.machine);
  const { copies, interrupted } = await measure(library, { bytes, runs, gpus }, seconds, skipped);

  for (const { gpu, reason } of skipped) remark(`${gpu} is skipped: ${reason}`);
  if (copies.length === 0) {
    throw new NoAnswer(interrupted ?? "no GPU could be measured; free one and try again");
  }
  if (interrupted) remark(interrupted);
  const graded = gradeCopies(topology, copies);
  const json = (): Answer<"bench"> => ({
    size_bytes: bytes,
    runs,
    results: graded.map(copyJson),
    skipped,
    interrupted,
  });
  return {
    output: jsonOr(args, json, (width) => benchText(graded, width)),
    exitCode: interrupted || copies.some(({ problem }) => problem) ? EXIT.no : EXIT.done,
  };
}

function chooseGpus(
  args: Arguments,
  machine: Machine,
): { gpus: CopyPlan["gpus"]; skipped: Skipped } {
  const { status, detail, fix } = sourceFor(machine, "cuda-state") ?? {};
  if (status !== "ok") {
    throw new NoAnswer(`bench needs libcudart and a GPU: ${present([detail, fix]).join("; ")}`);
  }
  const wanted = args.parsed("gpus", "a list of GPUs", (list) => findGpus(machine, list)) ??
    gpusOf(machine).filter(mayBeNvidia);
  if (wanted.length === 0) {
    throw new NoAnswer("CUDA sees no GPU; check CUDA_VISIBLE_DEVICES and the driver");
  }
  const skipped: Skipped = [];
  const gpus = wanted.flatMap((device) => {
    const { name, gpu: { cudaOrdinal: ordinal } } = device;
    if (ordinal !== null) return [{ name, ordinal, numaNode: memoryNodeOf(machine, device) }];
    skipped.push({ gpu: name, reason: `it ${whyUnusable(device) ?? "is not visible to CUDA"}` });
    return [];
  });
  return { gpus, skipped };
}

/** Two copies for each GPU with the host, and three for each pair: each direction, and both. */
const copyCount = (gpus: number) => 2 * gpus + 3 * gpus * (gpus - 1) / 2;

/**
 * Keeps what was measured before a hang or a crash. GPUs that the probe skips go into `skipped`.
 */
async function measure(library: string, plan: CopyPlan, seconds: number, skipped: Skipped) {
  const job = { task: "copies", library, copies: plan } as const;
  const limits = { ...timeLimits(seconds), callMs: Infinity };
  const copies: Copy[] = [];
  let gpus = plan.gpus.length;
  showProgress("preparing the GPUs");
  const { outcome, detail } = await probeLibrary(job, limits, (message) => {
    if (message[0] === "skip") {
      skipped.push({ gpu: message[1], reason: message[2] });
      gpus--;
    } else if (message[0] === "copy") {
      copies.push(message[1]);
      showProgress(`measured ${copies.length} of ${copyCount(gpus)}`);
    }
  });
  showProgress("");
  const cause = outcome === "timeout" ? `passed its --deadline of ${seconds} s` : outcome;
  return {
    copies,
    interrupted: outcome === "finished" ? null : `the benchmark ${cause}: ${detail}`,
  };
}
