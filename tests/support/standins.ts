/** A simulated machine on disk, with C libraries that answer for it. */
import { writeNvmlAnswers } from "../../fixtures/on_disk.ts";
import { formatBusId } from "../../lib/base/bus_id.ts";
import { memoize } from "../../lib/base/lists.ts";
import { compileStandIn } from "../../scripts/build/standins.ts";
import { tempDir } from "./harness.ts";
import { onDisk } from "./machines.ts";

export const STAND_INS = ["cc", ".tools/cuda"];

export const library = memoize((name) =>
  name === "old-nvml" ? compileStandIn("nvml", tempDir(), "-DOLD") : compileStandIn(name, tempDir())
);

/** CUDA's order is the reverse of the bus's, so that no join by index can pass. */
export function live(machine, { nvml = "nvml", env = {} } = {}) {
  const root = onDisk(machine);
  const ids = machine.gpus.map(({ busId }) => formatBusId(busId).toUpperCase()).reverse();
  return {
    root,
    args: `--root ${root} --nvml-lib ${library(nvml)} --cudart-lib ${library("cudart")}`,
    env: {
      NVML_ANSWERS: writeNvmlAnswers(machine, `${root}/answers`),
      CUDA_BUS_IDS: ids.join(),
      ...env,
    },
  };
}
