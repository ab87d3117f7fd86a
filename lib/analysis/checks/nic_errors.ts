/** Whether the ports that jobs use flap or lose packets. */
import { grouped } from "../../base/units.ts";
import { counted, listed } from "../../base/words.ts";
import type { NicDevice, RdmaPort } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { usableNics } from "../usable_nics.ts";
import { type Baseline, growth, type History } from "./baseline.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

/**
 * The limits for each counter. `total` is the count that reboots of a switch can explain, and
 * `perHour` is the growth that a good cable may have. Counters that congestion or a dead peer can
 * raise are left out, since they show no fault of this node.
 * Sources: rdma-core's error_thresholds, and InfiniBand's bit error rate of 10^-12.
 */
const LIMITS: Readonly<Record<string, { total: number; perHour: number }>> = {
  link_downed: { total: 10, perHour: 0 },
  link_error_recovery: { total: 10, perHour: 1 },
  symbol_error: { total: 10, perHour: 120 },
  port_rcv_errors: { total: 10, perHour: 120 },
  rx_crc_errors: { total: 10, perHour: 120 },
  local_link_integrity_errors: { total: 10, perHour: 0 },
  excessive_buffer_overrun_errors: { total: 10, perHour: 0 },
  // Two for each flap, and a few at boot.
  carrier_changes: { total: 24, perHour: 0 },
};

/** A counter stops at its highest value, and then shows no growth. */
const SATURATED: Readonly<Record<string, number>> = {
  link_downed: 0xff,
  link_error_recovery: 0xff,
  symbol_error: 0xffff,
  port_rcv_errors: 0xffff,
  local_link_integrity_errors: 0xf,
  excessive_buffer_overrun_errors: 0xf,
};

export function checkNicErrors(topology: Topology, { baseline }: History): Observation[] {
  const nics = usableNics(topology);
  const read = nics.filter(({ nic }) => nic.ports.some(({ errors }) => errors));
  const observations = read.flatMap((nic) =>
    nic.nic.ports.flatMap((port) => judgePort(nic, port, baseline))
  );
  return [
    ...read.length > 0
      ? withPassIfClean(observations, `${counted(read.length, "NIC")} within the error limits`)
      : [],
    ...observeAll(
      "unknown",
      nics.filter((nic) => !read.includes(nic)),
      (names) => `no error counters from ${names}`,
      howToSupply(topology.machine),
    ),
  ];
}

function judgePort(nic: NicDevice, port: RdmaPort, baseline?: Baseline | null): Observation[] {
  const earlier = baseline?.device(nic)?.nic?.ports.find((it) => it.port === port.port)?.errors;
  const hours = (baseline?.elapsedSeconds ?? 0) / 3600;
  const grown: string[] = [];
  const high: string[] = [];
  for (const [name, { total, perHour }] of Object.entries(LIMITS)) {
    const count = port.errors?.[name] ?? 0;
    const before = earlier?.[name];
    const isSaturated = count === SATURATED[name];
    if (before !== undefined && growth(count, before) > perHour * hours) {
      grown.push(`${name} by ${grouped(growth(count, before))}`);
    } else if (count > total && (before === undefined || isSaturated)) {
      high.push(`${name} ${isSaturated ? "at least " : ""}${grouped(count)}`);
    }
  }
  if (grown.length > 0) {
    const message = `the errors of ${nic.name} have grown since the baseline: ${listed(grown)}`;
    const fix = "clean or replace the cable, then try another switch port";
    return [{ ...observe("fail", [nic], message, fix), key: "errors" }];
  }
  if (high.length === 0) return [];
  const message = `${nic.name} has had errors: ${listed(high)}`;
  const fix = "see with --baseline whether they rise; if so, clean or replace the cable";
  return [{ ...observe("warn", [nic], message, fix), key: "errors" }];
}
