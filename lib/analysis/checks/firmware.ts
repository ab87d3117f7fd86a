/** Whether GPUs or NICs of the same board model run the same firmware version. */
import { minBy } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import { computeGpus, mayBeNvidia, namesOf, nicsOf, productKey } from "../../model/devices.ts";
import type { Device } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

const firmwareOf = ({ gpu, nic }: Device) => gpu?.vbios ?? nic?.firmware ?? null;

/** A key for the board model. Different makers' boards with the same chip have different firmware. */
function boardOf(device: Device): string {
  const { gpu, nic, subVendorId, subDeviceId } = device;
  return nic?.boardId ?? [productKey(device), subVendorId, subDeviceId, gpu?.partNumber].join();
}

export function checkFirmware({ machine }: Topology): Observation[] {
  const parts = [
    ...computeGpus(machine).filter((it) => mayBeNvidia(it) || it.gpu.vbios !== null),
    ...nicsOf(machine).filter(({ nic }) => nic.rdma),
  ];
  const groups = [...Map.groupBy(parts, boardOf).values()].filter(({ length }) => length > 1);
  if (groups.length === 0) return [];
  const comparable = groups.map((group) => group.filter(firmwareOf)).filter(({ length }) =>
    length > 1
  );
  if (comparable.length === 0) {
    const fix = howToSupply(machine, "nvidia-smi -q");
    return [observe("unknown", [], "no firmware versions are given", fix)];
  }
  return withPassIfClean(comparable.flatMap(judgeVersions), "parts of one kind have one firmware");
}

/** Compares the devices with the commonest version among them, or the newest of those that tie. */
function judgeVersions(devices: readonly Device[]): Observation[] {
  const newestFirst = [...Map.groupBy(devices, firmwareOf)]
    .sort(([a], [b]) => compareNames(b ?? "", a ?? ""));
  const [usualVersion, majority = []] = minBy(newestFirst, ([, group]) => [-group.length]) ?? [];
  // Without a board id, two NICs with the same chip may be different boards.
  const status = devices.some(({ nic }) => nic && !nic.boardId) ? "info" : "warn";
  return newestFirst.filter(([version]) => version !== usualVersion).flatMap(([version, group]) =>
    observeAll(
      status,
      group,
      (names) =>
        `the firmware of ${names} is ${version}; that of ${namesOf(majority)} is ${usualVersion}`,
      "update them to one version",
    )
  );
}
