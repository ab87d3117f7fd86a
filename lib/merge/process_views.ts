/**
 * Merges a process view: the GPUs that one process saw. `CUDA_VISIBLE_DEVICES` may have hidden
 * others, and CUDA orders different models in its own way, so the view's numbers may not be NVML's.
 */
import { present, unique } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { listed } from "../base/words.ts";
import {
  type Facts,
  type FunctionFacts,
  type GapFacts,
  kindFrom,
  type Ref,
} from "../model/source_facts.ts";
import type { Input } from "./input.ts";

const vendorOf = (facts: FunctionFacts | undefined) => facts?.vendorId ?? VENDOR.nvidia;
const modelsOf = (gpus: readonly FunctionFacts[]) => unique(present(gpus.map((it) => it.model)));

const PARTIAL_LIST_GAP: GapFacts = {
  subject: "devices",
  field: "list",
  reason: "the input names only GPUs that one process saw, and the machine may have more",
};

/**
 * Removes from the inputs each view whose GPUs cannot be matched by number, and returns those
 * views.
 */
export function separateProcessViews(
  given: readonly Input[],
): { inputs: readonly Input[]; views: (readonly FunctionFacts[])[] } {
  const allFacts = given.flatMap(({ facts }) => facts);
  if (!allFacts.some((facts) => facts.isProcessView)) return { inputs: given, views: [] };
  const views: (readonly FunctionFacts[])[] = [];
  const separate = (facts: Facts): Facts => {
    if (!facts.isProcessView) return facts;
    const viewGpus = facts.functions;
    const isComparable = (it: FunctionFacts) =>
      kindFrom(it) === "gpu" && vendorOf(it) === vendorOf(viewGpus[0]);
    const counts = allFacts.filter((it) => !it.isProcessView)
      .map(({ functions }) => functions.filter(isComparable).length);
    const machineGpus = counts.reduce((a, b) => Math.max(a, b), 0);
    if (machineGpus === 0) return { ...facts, gaps: [...facts.gaps ?? [], PARTIAL_LIST_GAP] };
    if (
      machineGpus < viewGpus.length ||
      (machineGpus === viewGpus.length && modelsOf(viewGpus).length <= 1)
    ) {
      return { ...facts, coverage: "gpus" };
    }
    views.push(viewGpus);
    return { ...facts, functions: [] };
  };
  return { inputs: given.map((input) => ({ ...input, facts: input.facts.map(separate) })), views };
}

/**
 * If NVLink or xGMI joins all of the machine's GPUs, they are of one model, and get the view's.
 * Otherwise returns a gap that names the view's models.
 */
export function applyProcessView(
  view: readonly FunctionFacts[],
  functions: Map<Ref, FunctionFacts>,
): GapFacts[] {
  const [firstGpu] = view;
  const gpus = new Map(
    [...functions].filter(([, it]) =>
      kindFrom(it) === "gpu" && vendorOf(it) === vendorOf(firstGpu)
    ),
  );
  const models = modelsOf(view);
  if (firstGpu && models.length <= 1 && areAllJoined(gpus)) {
    for (const [ref, facts] of gpus) {
      if (hasModel(facts)) continue;
      const capability = facts.gpu?.capability ?? firstGpu.gpu?.capability;
      const gfx = facts.gpu?.gfx ?? firstGpu.gpu?.gfx;
      functions.set(ref, {
        ...facts,
        model: firstGpu.model,
        gpu: { ...facts.gpu, capability, gfx },
      });
    }
    return [];
  }
  if (models.length === 0 || [...gpus.values()].every(hasModel)) return [];
  const reason = `a process saw ${listed(models)}, but the input does not say which GPUs those are`;
  return [{ subject: "devices", field: "model", reason }];
}

const hasModel = ({ model, description, deviceId }: FunctionFacts) =>
  Boolean(model || description || deviceId);

function areAllJoined(gpus: ReadonlyMap<Ref, FunctionFacts>): boolean {
  if ([...gpus.values()].every(({ gpu }) => gpu?.nvlink?.toSwitch)) return true;
  const reached = new Set([...gpus.keys()].slice(0, 1));
  for (const ref of reached) {
    const gpu = gpus.get(ref)?.gpu;
    for (const { peer } of [...gpu?.nvlink?.direct ?? [], ...gpu?.xgmi ?? []]) {
      if (gpus.has(peer)) reached.add(peer);
    }
  }
  return reached.size === gpus.size;
}
