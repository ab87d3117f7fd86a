/** An earlier capture of the same node, against which counters are judged by their growth. */
import { InputError } from "../../base/errors.ts";
import { isSameHost } from "../../base/host_list.ts";
import type { Bridge, Device, Machine, PciFunction } from "../../model/machine.ts";

export interface Baseline {
  /** 0 when unknown. */
  readonly elapsedSeconds: number;
  /** The same device in the earlier capture. */
  device(now: Device): Device | undefined;
  /** The same device or bridge in the earlier capture. */
  pciFunction(now: PciFunction): Device | Bridge | undefined;
}

/** Returns `null` when the node has rebooted since, because a reboot clears the counters. */
export function baselineOf(now: Machine, earlier: Machine): Baseline | null {
  const name = now.host.name;
  const earlierName = earlier.host.name;
  if (name && earlierName && !isSameHost(name, earlierName)) {
    throw new InputError(`--baseline is of ${earlierName}, not of ${name}; give one of this node`);
  }
  const advanceOf = (clock: keyof Machine["clock"]) => {
    const [end, start] = [now.clock[clock], earlier.clock[clock]];
    return end === null || start === null ? 0 : end - start;
  };
  const wallSeconds = advanceOf("takenAt") / 1000;
  const uptimeAdvance = advanceOf("uptimeSeconds");
  if (wallSeconds < 0) throw new InputError("--baseline is the later of the two; swap them");
  const hasRebooted = uptimeAdvance < 0 || wallSeconds > (now.clock.uptimeSeconds ?? Infinity);
  if (hasRebooted) return null;

  const device = ({ busId, name }: Pick<Device, "busId" | "name">) =>
    busId === null ? earlier.registry.named(name)[0] : earlier.registry.at(busId);
  return {
    elapsedSeconds: Math.max(uptimeAdvance, wallSeconds),
    device,
    pciFunction: ({ busId }) =>
      device({ busId, name: "" }) ?? earlier.bridges.find((it) => it.busId === busId),
  };
}

/** A counter that is lower than before has been cleared, so its whole value is growth. */
export function growth(now: number, before: number | null | undefined): number {
  return typeof before === "number" && before <= now ? now - before : now;
}

/** The options that say how far back the checks look. */
export interface History {
  readonly baseline?: Baseline | null;
  /** Logged events that are older than this are ignored. */
  readonly sinceSeconds?: number;
}
