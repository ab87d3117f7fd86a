/** Finds a missing GPU, NVSwitch or NIC from the board's design and the symmetry of the PCIe tree. */
import { formatBusId } from "../../base/bus_id.ts";
import { commonest, present, range, unique } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { GPUS_PER_BOARD } from "../../catalog/gpus.ts";
import {
  cardKey,
  computeGpus,
  namesOf,
  nicsOf,
  productKey,
  showsNvswitches,
} from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { computeNics, type Topology } from "../topology.ts";
import { howToSupply, type Observation, observe, withPassIfClean } from "./observation.ts";

/** By the GPUs' compute capability. Blackwell's NVSwitches are not PCI devices. Source: NVIDIA's DGX guides. */
const SWITCHES_PER_BOARD: Readonly<Record<number, number>> = { 70: 6, 80: 6, 90: 4 };

/** It takes this many branches with the same GPUs to show how many NICs a branch should have. */
const MIN_BRANCHES = 4;

/** When a larger share of the branches has fewer NICs, the machine was designed that way. */
const MAX_SHORT_SHARE = 1 / 4;

const FIX = "read dmesg and the BMC's log, power-cycle the node";

export function checkMissingPart(topology: Topology): Observation[] {
  const { machine } = topology;
  const gpus = computeGpus(machine);
  if (machine.host.virtualized || machine.host.container || gpus.length === 0) return [];
  if (!machine.isWholeBus) {
    const message = "the input does not list every PCI device";
    return gpus.some(({ gpu }) => gpu.product?.nvlink?.by === "board" || gpu.nvlink?.toSwitch)
      ? [observe("unknown", [], message, howToSupply(machine, "sudo lspci -vvv"))]
      : [];
  }
  const groups = groupsOfSimilarBranches(topology);
  if (!showsNvswitches(machine) && groups.length === 0) return [];
  return withPassIfClean(
    [...judgeBoard(machine), ...groups.flatMap(judgeBranches)],
    "no part is missing",
  );
}

function judgeBoard(machine: Machine): Observation[] {
  if (!showsNvswitches(machine)) return [];
  const gpus = computeGpus(machine);
  const switches = machine.devices.filter(({ kind }) => kind === "nvswitch").length;
  const perBoard = SWITCHES_PER_BOARD[gpus[0]?.gpu.capability ?? 0];
  const boards = Math.ceil(
    Math.max(gpus.length / GPUS_PER_BOARD, switches / (perBoard ?? Infinity)),
  );
  const expected = boards * GPUS_PER_BOARD;
  // Half a board or less may be a guest's share, so it fails only on known bare metal.
  const isShort = gpus.length < expected &&
    (machine.host.virtualized === false || gpus.length > expected / 2);
  const ids = present(gpus.map(({ gpu }) => gpu.moduleId));
  // Some boards number their modules from 0, and others from 1.
  const absent = range(expected, ids.includes(0) ? 0 : 1).filter((id) => !ids.includes(id));
  const which = absent.length === expected - gpus.length
    ? `; module ${listed(absent)} is missing`
    : "";
  return present([
    isShort && `this NVSwitch board shows ${gpus.length} of ${expected} GPUs${which}`,
    perBoard && switches > 0 && switches < boards * perBoard
      ? `this board shows ${switches} of ${boards * perBoard} NVSwitches`
      : null,
  ]).map((message) =>
    observe("fail", [], message, `${FIX}, then have the vendor check the baseboard`)
  );
}

/** The GPUs below one root port, and the number of compute NIC cards below the same port. */
interface Branch {
  readonly gpus: readonly Device[];
  readonly nicCount: number;
}

function groupsOfSimilarBranches(topology: Topology): Branch[][] {
  const portOf = (device: Device) => topology.pathToRoot(device).bridges[0];
  const products = new Set(computeNics(topology).map(productKey));
  const nics = Map.groupBy(
    nicsOf(topology.machine).filter((it) => products.has(productKey(it))),
    portOf,
  );
  const branches = [...Map.groupBy(computeGpus(topology.machine), portOf)].flatMap(([port, gpus]) =>
    port ? [{ gpus, nicCount: unique(nics.get(port)?.map(cardKey) ?? []).length }] : []
  );
  return [...Map.groupBy(branches, ({ gpus }) => gpus.map(productKey).join()).values()]
    .filter((group) => group.length >= MIN_BRANCHES && group.some(({ nicCount }) => nicCount > 0));
}

function judgeBranches(group: readonly Branch[]): Observation[] {
  const usualCount = commonest(group.map(({ nicCount }) => nicCount)) ?? 0;
  const short = group.filter(({ nicCount }) => nicCount < usualCount);
  if (short.length > group.length * MAX_SHORT_SHARE) return [];
  return short.map(({ gpus, nicCount }) => {
    const port = gpus[0]?.parent?.parent?.busId ?? null;
    const place = port === null ? "" : ` (switch ${formatBusId(port)})`;
    const message = `there ${nicCount === 1 ? "is" : "are"} ${counted(nicCount, "NIC")} beside ` +
      `${namesOf(gpus)}${place}; the other GPUs have ${usualCount}`;
    return observe("warn", gpus, message, `${FIX}, then reseat the NIC`);
  });
}
