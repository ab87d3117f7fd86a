/** Whether the NVSwitch fabric has come up. Until it has, CUDA fails with error 802. */
import { present, unique } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { fabricTroubles, lacksPartition } from "../../catalog/fabric_health.ts";
import { isLost, mayBeNvidia, namesOf, showsNvswitches, sourceFor } from "../../model/devices.ts";
import type { FabricState, GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus, howToAskNvml } from "./driver.ts";
import { ASK_HOST } from "./hardware_advice.ts";
import {
  type Observation,
  observe,
  observeAll,
  observeSuspicion,
  WAIT_FOR_BOOT,
  withPassIfClean,
} from "./observation.ts";

const TROUBLES: Partial<Record<FabricState, string>> = {
  "not-started": "has not started",
  "in-progress": "is still starting",
  failed: "ended in an error",
};

const troubleOf = ({ gpu }: GpuDevice) => gpu.fabric && TROUBLES[gpu.fabric];

/** The GPUs in view that depend on a fabric: none on a machine without NVSwitches. */
function fabricGpus(machine: Machine): GpuDevice[] {
  const gpus = drivenGpus(machine).filter((it) => mayBeNvidia(it) && it.gpu.state !== "hidden");
  return showsNvswitches(machine) || gpus.some(impliesNvswitch) ? gpus : [];
}

/** Whether a GPU's own state shows NVSwitches, which a guest or a rack's tray cannot see on PCI. */
function impliesNvswitch({ gpu: { nvlink, fabric, product } }: GpuDevice): boolean {
  if (nvlink?.toSwitch || fabric === "failed") return true;
  const reportsFabric = fabric !== null && fabric !== "unsupported";
  return reportsFabric && product?.nvlink?.by === "board" && !nvlink?.direct.length;
}

/** Whether the fabric is known to be up, or the machine is known to have no fabric. */
export function isFabricHealthy(machine: Machine): boolean {
  const gpus = fabricGpus(machine);
  return gpus.length === 0
    ? machine.isWholeBus && !showsNvswitches(machine)
    : gpus.every(({ gpu }) =>
      gpu.fabric === "ready" || (gpu.fabric === "unsupported" && Boolean(gpu.nvlink?.active))
    );
}

/** Why the fabric is down, and the GPUs that wait for it; `null` when nothing says that it is. */
export function fabricFault(machine: Machine): { gpus: GpuDevice[]; message: string } | null {
  const gpus = fabricGpus(machine).filter((gpu) => !isLost(gpu));
  const stuck = gpus.filter(troubleOf);
  if (stuck.length > 0) {
    const troubles = listed(unique(present(stuck.map(troubleOf))), "or");
    const errors = listed(unique(present(stuck.map(({ gpu }) => gpu.fabricError))));
    const message = `the NVSwitch fabric ${troubles} for ${namesOf(stuck)}`;
    return { gpus: stuck, message: errors ? `${message} (${errors})` : message };
  }
  if (sourceFor(machine, "cuda-state")?.cause === "fabric") {
    return { gpus, message: "CUDA says that the NVSwitch fabric is not ready" };
  }
  // GPUs before Hopper report no fabric state. Their links stay down until Fabric Manager trains them.
  const isUntrained = gpus.length > 0 && gpus.every(({ gpu }) => gpu.nvlink?.active === 0);
  return isUntrained && machine.host.fabricManager === false
    ? { gpus, message: "no NVLink to the NVSwitches is up" }
    : null;
}

function judgeFault(machine: Machine, gpus: readonly GpuDevice[], message: string): Observation {
  const { justBooted, virtualized } = machine.host;
  if (justBooted && !gpus.some(({ gpu }) => gpu.fabric === "failed")) {
    return observeSuspicion(gpus, message, WAIT_FOR_BOOT);
  }
  // A guest that shares its host's NVSwitches stays "in-progress" forever, though CUDA works.
  const cudart = sourceFor(machine, "cuda-state");
  const sharesSwitches = virtualized && !showsNvswitches(machine) &&
    gpus.every(({ gpu }) => gpu.fabric === "in-progress" && !gpu.c2c);
  if (sharesSwitches && cudart?.cause !== "fabric") {
    const note = `${message}; in a guest that shares its host's NVSwitches, it stays so`;
    return cudart?.status === "ok"
      ? observe("info", gpus, note)
      : observeSuspicion(gpus, note, "give --cuda, to see whether CUDA starts");
  }
  return observe("fail", gpus, message, adviceFor(machine, gpus));
}

/** The NVSwitches of an NVL72 are in trays of their own, and are managed there. */
const isInRack = (machine: Machine, gpus: readonly GpuDevice[]) =>
  !showsNvswitches(machine) && gpus.some(({ gpu }) => gpu.c2c || gpu.nvlinkDomain);

function adviceFor(machine: Machine, gpus: readonly GpuDevice[]): string {
  if (machine.host.virtualized && !showsNvswitches(machine)) return ASK_HOST;
  return isInRack(machine, gpus)
    ? "check the rack's switch trays and read their logs; then reset the GPU"
    : "restart nvidia-fabricmanager, which must match the driver's version, and read its log";
}

function judgeHealthMasks(machine: Machine, gpus: readonly GpuDevice[]): Observation[] {
  const troublesOf = ({ gpu }: GpuDevice) => listed(fabricTroubles(gpu.fabricHealth ?? 0));
  return [...Map.groupBy(gpus.filter(troublesOf), troublesOf)].map(([troubles, group]) =>
    judgeFault(
      machine,
      group,
      `the NVSwitch fabric of ${namesOf(group)} is not healthy: ${troubles}`,
    )
  );
}

export function checkFabric({ machine }: Topology): Observation[] {
  const { fabricManager } = machine.host;
  const gpus = fabricGpus(machine);
  const managerNote = fabricManager === null || isInRack(machine, gpus)
    ? ""
    : `; ${fabricManager ? "a" : "no"} fabric manager process is visible`;
  const fault = fabricFault(machine);
  if (fault) return [judgeFault(machine, fault.gpus, fault.message + managerNote)];
  const inState = (state: FabricState | null) => gpus.filter(({ gpu }) => gpu.fabric === state);
  const observations = [
    ...judgeHealthMasks(machine, inState("ready")),
    ...observeAll(
      "warn",
      inState("ready").filter(({ gpu }) =>
        lacksPartition(gpu.fabricHealth ?? 0) && fabricTroubles(gpu.fabricHealth ?? 0).length === 0
      ),
      (names) => `no NVLink partition is assigned to ${names}`,
      "have the fabric's administrator add them to a partition",
    ),
    ...observeAll(
      "unknown",
      inState(null),
      (names) => `no fabric state for ${names}`,
      howToAskNvml(machine),
    ),
    ...observeAll(
      "info",
      inState("unsupported"),
      () => `these GPUs report no fabric state${managerNote}`,
    ),
  ];
  const ready = inState("ready").length;
  return ready > 0
    ? withPassIfClean(observations, `${counted(ready, "GPU")} in the NVSwitch fabric`)
    : observations;
}
