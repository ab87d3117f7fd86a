/** Whether each PCIe link carries its traffic without errors. */
import { formatBusId } from "../../base/bus_id.ts";
import { present, sum, unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { isLost, namesOf } from "../../model/devices.ts";
import type { AerCounts } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { describeExcess, orPass, USE_A_SNAPSHOT, type Verdict, verdict } from "./finding.ts";
import { describeHop, type Hop, hopsOf, isOfLostGpu, jobDevices } from "./hops.ts";

/** The most of each kind since boot that a healthy link may have. Boot itself causes a few. */
const TOLERATED = { fatal: 0, "non-fatal": 10, correctable: 100, replay: 100 };

const FIX = "read the AER lines in dmesg; if the count still rises, reseat the card and its riser";

interface HopErrors {
  readonly hop: Hop;
  readonly errors: Readonly<Record<keyof typeof TOLERATED, number>>;
}

export function checkErrors(topology: Topology): Verdict[] {
  const hops = hopsOf(topology).filter((hop) => !isOfLostGpu(hop));
  const counts = present(hops.map(errorCounts));
  const verdicts = [...counts.flatMap(judgeHop), ...judgeRootPorts(topology, counts)];
  if (counts.length === 0 && verdicts.length === 0) {
    if (hops.length === 0 || topology.machine.host.virtualized) return [];
    const fix = `${USE_A_SNAPSHOT}; the kernel needs AER turned on in the BIOS`;
    return [verdict("unknown", [], "no PCIe error counter can be read", fix)];
  }
  return orPass(verdicts, `${counted(counts.length, "link")} within the error limits`);
}

function judgeHop({ hop, errors }: HopErrors): Verdict[] {
  const excess = describeExcess(TOLERATED, errors);
  if (!excess) return [];
  const message = `${describeHop(hop)} has had errors since boot: ${excess}`;
  return [verdict(errors.fatal > 0 ? "fail" : "warn", hop.devices, message, FIX, hop.link.lower)];
}

/** Linux does not read a device's status after a fatal error, so only its root port counts that. */
function judgeRootPorts(topology: Topology, counts: readonly HopErrors[]): Verdict[] {
  const byRootPort = Map.groupBy(jobDevices(topology), (it) => topology.ascent(it).bridges[0]);
  return [...byRootPort].flatMap(([port, devices]) => {
    const isReported = devices.some(isLost) ||
      counts.some(({ hop, errors }) =>
        errors.fatal > 0 && hop.devices.some((device) => devices.includes(device))
      );
    if (!port?.fatalErrorsBelow || isReported) return [];
    const message = `root port ${formatBusId(port.busId)} (above ${namesOf(devices)}) has had ` +
      `${counted(port.fatalErrorsBelow, "fatal error")} since boot`;
    return [verdict("fail", devices, message, FIX, port)];
  });
}

/** The errors at both ends of a link are one fault. */
function errorCounts(hop: Hop): HopErrors | null {
  const { lower, port, device } = hop.link;
  const ends = present(unique([lower, port, ...device ? hop.devices : []]).map((end) => end?.aer));
  const replays = device?.gpu?.pcieReplays ?? null;
  if (ends.length === 0 && replays === null) return null;
  const total = (kind: keyof AerCounts) => sum(ends.map((aer) => aer[kind]));
  const errors = {
    fatal: total("fatal"),
    "non-fatal": total("nonfatal"),
    correctable: total("correctable"),
    replay: replays ?? 0,
  };
  return { hop, errors };
}
