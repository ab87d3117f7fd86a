/** The output that nvbandwidth and p2pBandwidthLatencyTest share: GPUs, and matrices of rates. */
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import type { CudaGpu } from "../../model/copy_run.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";

export interface Cell {
  readonly row: number;
  readonly column: number;
  readonly value: number;
}

const INDEX = /^\d{1,4}$/;
const VALUE = /^(?:\d{1,9}(?:\.\d+)?|N\/A)$/;

/** The matrix below the title at `title`, without its `N/A` cells. A host's matrix has one row. */
export function readMatrix(lines: readonly string[], title: number, isSquare: boolean): Cell[] {
  let at = title;
  const nextWords = () => {
    do at++; while (lines[at]?.trim() === "");
    return lines[at]?.match(/\S+/g) ?? [];
  };
  const columns = nextWords().filter((word) => INDEX.test(word));
  enforce("listed devices", columns.length);
  if (columns.length === 0) throw cutShort(title + 1, "the matrix has no columns");
  return (isSquare ? columns : ["0"]).flatMap((row) => {
    const [label, ...values] = nextWords();
    const isWhole = values.length === columns.length && values.every((it) => VALUE.test(it));
    if (label !== row || !isWhole) throw cutShort(title + 1, `the matrix has no whole row ${row}`);
    return values.flatMap((value, position) =>
      value === "N/A"
        ? []
        : [{ row: Number(row), column: Number(columns[position]), value: Number(value) }]
    );
  });
}

/** A paste of several runs lists its GPUs again. */
export function distinctGpus(gpus: readonly CudaGpu[]): CudaGpu[] {
  const byOrdinal = new Map(gpus.map((gpu) => [gpu.ordinal, gpu]));
  enforce("listed devices", byOrdinal.size);
  return [...byOrdinal.values()];
}

export function gpuFacts({ ordinal, model, busId }: CudaGpu): FunctionFacts {
  return {
    name: busId === null ? `GPU${ordinal}` : null,
    kind: "gpu",
    vendorId: VENDOR.nvidia,
    busId,
    model,
    // CUDA's order may differ from the driver's, so the ordinal is an index only without a bus id.
    gpu: busId === null ? { index: ordinal } : { cudaOrdinal: ordinal },
  };
}
