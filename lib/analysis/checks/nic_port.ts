/** Whether each GPU's NIC is up, and as fast as the others. */
import { commonest, present, unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { cardKey, namesOf, productKey } from "../../model/devices.ts";
import type { NicDevice } from "../../model/machine.ts";
import { gbitsPerSecOf, isUp } from "../nic_state.ts";
import { computeNics, type Topology } from "../topology.ts";
import { findingForAll, orPass, USE_A_SNAPSHOT, type Verdict, verdict } from "./finding.ts";

const CHECK_CABLE = "check the cable and the switch port";

export function checkNicPort(topology: Topology): Verdict[] {
  const nics = computeNics(topology);
  const pairs = [...topology.pairing.nicOf];
  const gpusOn = (nic: NicDevice) => pairs.filter(([, it]) => it === nic).map(([gpu]) => gpu);
  const up = nics.filter(isUp);
  const down = nics.filter((nic) => isUp(nic) === false || (nic.unbound && up.length > 0));
  // Many sites cable one port of a dual-port card, and it need not be the first.
  const isNeeded = (nic: NicDevice) =>
    gpusOn(nic).length > 0 && !up.some((other) => cardKey(other) === cardKey(nic));
  const unknown = findingForAll(
    "unknown",
    nics.filter((nic) => isUp(nic) === null && !down.includes(nic) && isNeeded(nic)),
    (names) => `the port state of ${names} is unknown`,
    nics.some(({ unbound }) => unbound) ? "load the NIC's driver" : USE_A_SNAPSHOT,
  );
  if (up.length === 0) {
    const status = unique(down.map(cardKey)).length > 1 ? "warn" : "info";
    return [
      ...unknown,
      ...findingForAll(status, down, (names) => `no port is up on ${names}`, CHECK_CABLE),
    ];
  }

  const dead = down.filter(isNeeded).map((nic) => {
    const state = nic.unbound ? "without a driver" : nic.nic.ports[0]?.state;
    const fix = nic.unbound
      ? "read dmesg for why the driver did not bind"
      : state === "down"
      ? CHECK_CABLE
      : "the cable is good; check the subnet manager";
    const message = `${nic.name}, the NIC of ${namesOf(gpusOn(nic))}, is ${state}`;
    return verdict("fail", [nic], `${message} while its siblings are up`, fix);
  });
  const paired = up.filter((nic) => gpusOn(nic).length > 0);
  const spare = down.filter((nic) => !isNeeded(nic));
  return orPass([
    ...dead,
    ...paired.flatMap((nic) => judgeRate(nic, paired)),
    ...unknown,
    ...findingForAll("info", spare, (names) => `${names}: down, but a spare port`),
  ], `${counted(up.length, "compute NIC")} up`);
}

function judgeRate(nic: NicDevice, all: readonly NicDevice[]): Verdict[] {
  const kind = (it: NicDevice) => `${productKey(it)} ${it.nic.ports[0]?.linkLayer}`;
  const usual = commonest(present(all.filter((it) => kind(it) === kind(nic)).map(gbitsPerSecOf)));
  const rate = gbitsPerSecOf(nic);
  if (rate === null || usual === null || rate >= usual) return [];
  const message = `${nic.name} runs at ${rate} Gb/s; its siblings run at ${usual}`;
  return [verdict("fail", [nic], message, CHECK_CABLE)];
}
