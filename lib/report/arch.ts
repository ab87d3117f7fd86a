/** Compiler targets in the spelling of each build tool. */
import { present, unique } from "../base/lists.ts";
import { targetName, type Targets } from "../analysis/arch.ts";
import { formatCapability } from "../catalog/cuda_targets.ts";

export const ARCH_FORMATS: Readonly<Record<string, (targets: Targets) => string>> = {
  sm: ({ binaries, ptx }) =>
    present([...binaries.map(targetName), ptx && `compute_${ptx}`]).join(" "),

  gencode: ({ binaries, ptx }) =>
    present([
      ...binaries.map((it) => `arch=compute_${it.capability}${it.suffix},code=${targetName(it)}`),
      ptx && `arch=compute_${ptx},code=compute_${ptx}`,
    ]).map((flag) => `-gencode ${flag}`).join(" "),

  // PyTorch has no `f`. Its `+PTX` on a plain target also builds that target's binary.
  torch: ({ binaries, ptx }) =>
    unique(present([
      ...binaries.filter(({ capability, suffix }) => suffix !== "" || capability !== ptx)
        .map(({ capability, suffix }) => formatCapability(capability) + (suffix && "a")),
      ptx && `${formatCapability(ptx)}+PTX`,
    ])).join(";"),

  cmake: ({ binaries, ptx }) =>
    present([
      ...binaries.map(({ capability, suffix }) => `${capability}${suffix}-real`),
      ptx && `${ptx}-virtual`,
    ]).join(";"),

  cap: ({ binaries }) => unique(binaries.map(({ capability }) => capability)).join(" "),
};
