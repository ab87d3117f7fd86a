/** Whether the NICs that jobs use are up, and as fast as each other. */
import type { Action } from "../../base/actions.ts";
import { present, unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { cardKey, isSameProduct, namesOf, nicsOf, showsGpus } from "../../model/devices.ts";
import type { NicDevice } from "../../model/machine.ts";
import { gbitsPerSecOf, isUp, wentDown } from "../nic_state.ts";
import { computeNics, type Topology } from "../topology.ts";
import { deadNics, railNics } from "../usable_nics.ts";
import { type Expectation, nicsExpectedUp } from "./expect.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

const CHECK_CABLE = "check the cable and the switch port";

/**
 * A link layer that at most this share of a product's NICs has is a mistake. A more even split is a
 * design, such as InfiniBand for compute and Ethernet for storage.
 */
const MAX_ODD_SHARE = 1 / 4;

const linkLayerOf = ({ nic }: NicDevice) => nic.ports[0]?.linkLayer ?? null;
const isOneKind = (a: NicDevice, b: NicDevice) =>
  isSameProduct(a, b) && linkLayerOf(a) === linkLayerOf(b);

export function checkNicPort(topology: Topology, expectation: Expectation): Observation[] {
  const { machine } = topology;
  const nics = computeNics(topology);
  const pairs = [...topology.pairing.nicOf];
  const shouldBeUp = (down: readonly NicDevice[]) =>
    down.some(wentDown) || nicsExpectedUp(topology, expectation).some((it) => down.includes(it));
  if (nics.length === 0) {
    const hasNoComputeNic = machine.isWholeBus && showsGpus(machine);
    return hasNoComputeNic ? [] : judgeUnpaired(nicsOf(machine), shouldBeUp);
  }
  const gpusOn = (nic: NicDevice) => pairs.filter(([, it]) => it === nic).map(([gpu]) => gpu);
  const up = nics.filter(isUp);
  const down = nics.filter((nic) => isUp(nic) === false || (nic.unbound && up.length > 0));
  const rails = railNics(topology);
  const deadPorts = deadNics(topology);
  // A port that is not up is a spare if another port of its card is up, unless it is known to be dead.
  const isNeeded = (nic: NicDevice) =>
    deadPorts.includes(nic) ||
    (rails.includes(nic) && !up.some((other) => cardKey(other) === cardKey(nic)));
  const unknown = observeAll(
    "unknown",
    nics.filter((nic) => isUp(nic) === null && !down.includes(nic) && isNeeded(nic)),
    (names) => `the port state of ${names} is unknown`,
    nics.some(({ unbound }) => unbound) ? "load the NIC's driver" : howToSupply(machine, "ibstat"),
  );
  if (up.length === 0) {
    if (shouldBeUp(down)) return [...unknown, ...reportAllDown("fail", down)];
    // One card without a link is often just unused.
    const cardCount = unique(down.map(cardKey)).length;
    return [...unknown, ...reportAllDown(cardCount > 1 ? "warn" : "info", down)];
  }

  const misconfigured = rails.filter((nic) => isInOddMode(nic, rails));
  const describe = (nic: NicDevice) =>
    gpusOn(nic).length > 0
      ? `${nic.name}, the NIC of ${namesOf(gpusOn(nic))},`
      : `${nic.name}, a NIC that jobs use,`;
  const downFailures = down.filter((nic) => isNeeded(nic) && !misconfigured.includes(nic)).map(
    (nic) => {
      const state = nic.unbound ? "without a driver" : nic.nic.ports[0]?.state;
      const { cause, fix, action } = whyDown(nic);
      const message = `${describe(nic)} is ${state} while its siblings are up${cause}`;
      return { ...observe("fail", [nic], message, fix), action };
    },
  );
  const modeFailures = misconfigured.map((nic): Observation => ({
    ...observe(
      "fail",
      [nic],
      `${describe(nic)} is in ${linkLayerOf(nic)} mode, unlike its siblings`,
      "set the port's LINK_TYPE with mlxconfig, and reboot",
    ),
    action: "configure",
  }));
  const running = rails.filter(isUp);
  const spare = down.filter((nic) => !isNeeded(nic) && !misconfigured.includes(nic));
  return withPassIfClean([
    ...downFailures,
    ...modeFailures,
    ...running.flatMap((nic) => judgeRate("fail", nic, running)),
    ...unknown,
    ...observeAll("info", spare, (names) => `${names}: down, but a spare port`),
  ], `${counted(up.length, "compute NIC")} up`);
}

function reportAllDown(
  status: "fail" | "warn" | "info",
  down: readonly NicDevice[],
): Observation[] {
  const { cause, fix, action } = whyDown(down.find(lacksSubnetManager) ?? down[0]);
  return observeAll(status, down, (names) => `no port is up on ${names}${cause}`, fix)
    .map((it) => status === "info" ? it : { ...it, action });
}

const lacksSubnetManager = ({ nic }: NicDevice) => /init|armed/.test(nic.ports[0]?.state ?? "");

/** `cause` is appended to the finding's message, and is empty when the port's state shows none. */
function whyDown(nic: NicDevice | undefined): { cause: string; fix: string; action: Action } {
  if (nic?.unbound) {
    return { cause: "", fix: "read dmesg for why the driver did not bind", action: "reboot" };
  }
  if (nic && lacksSubnetManager(nic)) {
    const fix = "the link itself is good; start or check the subnet manager";
    return { cause: ": no subnet manager has set it up", fix, action: "configure" };
  }
  const physical = nic?.nic.ports[0]?.physicalState;
  if (physical === "Disabled") {
    const fix = "turn the port on; if it is on, check that a cable is plugged in";
    return { cause: ": it is disabled", fix, action: "configure" };
  }
  const cause = physical === "Polling" ? ": no cable, or nothing at its far end" : "";
  return { cause, fix: CHECK_CABLE, action: "reseat" };
}

function isInOddMode(nic: NicDevice, nics: readonly NicDevice[]): boolean {
  const linkLayers = present(nics.filter((it) => isSameProduct(it, nic)).map(linkLayerOf));
  const sameCount = linkLayers.filter((it) => it === linkLayerOf(nic)).length;
  return sameCount > 0 && sameCount <= linkLayers.length * MAX_ODD_SHARE;
}

/** Compares a NIC with the fastest of its kind, since no port trains faster than it was designed to. */
function judgeRate(
  status: "fail" | "warn",
  nic: NicDevice,
  nics: readonly NicDevice[],
): Observation[] {
  const best = Math.max(...present(nics.filter((it) => isOneKind(it, nic)).map(gbitsPerSecOf)));
  const rate = gbitsPerSecOf(nic);
  if (rate === null || rate >= best) return [];
  const message = `${nic.name} runs at ${rate} Gb/s; its siblings run at ${best}`;
  return [observe(status, [nic], message, CHECK_CABLE)];
}

/**
 * For inputs that do not show which NICs are near the GPUs. The NICs of the fastest kind are taken to
 * be the compute NICs. That is a guess, so a fault of one of them only warns.
 */
function judgeUnpaired(
  allNics: readonly NicDevice[],
  shouldBeUp: (down: readonly NicDevice[]) => boolean,
): Observation[] {
  const nics = allNics.filter((nic) => nic.nic.rdma && isUp(nic) !== null);
  if (nics.length === 0) return [];
  const down = nics.filter((nic) => !isUp(nic));
  if (down.length === nics.length && shouldBeUp(down)) return reportAllDown("fail", down);

  const topRate = Math.max(...present(nics.filter(isUp).map(gbitsPerSecOf)));
  const fastest = nics.filter((nic) => isUp(nic) && gbitsPerSecOf(nic) === topRate);
  const ofFastestKind = nics.filter((nic) => fastest.some((other) => isOneKind(other, nic)));
  // The guess holds only if most NICs of that kind run at the top rate.
  const likelyCompute = fastest.length > ofFastestKind.length / 2 ? ofFastestKind : [];
  const computeDown = down.filter((nic) => likelyCompute.includes(nic));
  return withPassIfClean([
    ...computeDown.map((nic) => {
      const { cause, fix, action } = whyDown(nic);
      const message = `${nic.name} is ${nic.nic.ports[0]?.state} while its siblings are up${cause}`;
      return { ...observe("warn", [nic], message, fix), action };
    }),
    ...likelyCompute.filter(isUp).flatMap((nic) => judgeRate("warn", nic, likelyCompute)),
    ...observeAll(
      down.length === nics.length ? "warn" : "info",
      down.filter((nic) => !computeDown.includes(nic)),
      (names) => `${names}: down; the input does not say whether a GPU needs it`,
      "add the output of `nvidia-smi topo -m`",
    ),
  ], `${counted(nics.length - down.length, "RDMA NIC")} up`);
}
