/** An earlier capture of the same node, against which counters are judged by their growth. */
import { InputError } from "../../base/errors.ts";
import { isSameHost } from "../../base/host_list.ts";
import type { Bridge, Device, Machine, PciFunction } from "../../model/machine.ts";

export interface Baseline {
  /** 0 when unknown. */
  readonly elapsedSeconds: number;
  device(now: Device): Device | undefined;
  /** A device or a bridge. */
  function(now: PciFunction): Device | Bridge | undefined;
}

/** `null` when the node has rebooted since, which starts its counters again. */
export function baselineOf(now: Machine, then: Machine): Baseline | null {
  const [name, earlierName] = [now.host.name, then.host.name];
  if (name && earlierName && !isSameHost(name, earlierName)) {
    throw new InputError(`--baseline is of ${earlierName}, not of ${name}; give one of this node`);
  }
  const since = (key: keyof Machine["clock"]) => {
    const [a, b] = [now.clock[key], then.clock[key]];
    return a === null || b === null ? null : a - b;
  };
  const [wallMs, uptime] = [since("takenAt"), since("uptimeSeconds")];
  if ((wallMs ?? 0) < 0) throw new InputError("--baseline is the later of the two; swap them");
  if ((uptime ?? 0) < 0 || (wallMs ?? 0) / 1000 > (now.clock.uptimeSeconds ?? Infinity)) {
    return null;
  }
  const device = ({ busId, name }: Pick<Device, "busId" | "name">) =>
    busId === null ? then.registry.named(name)[0] : then.registry.at(busId);
  return {
    elapsedSeconds: Math.max(uptime ?? 0, (wallMs ?? 0) / 1000),
    device,
    function: ({ busId }) =>
      device({ busId, name: "" }) ?? then.bridges.find((it) => it.busId === busId),
  };
}

/** A counter that is lower than before has been cleared, so all of it is new. */
export function growth(now: number, before: number | null | undefined): number {
  return typeof before === "number" && before <= now ? now - before : now;
}

/** What the checks are told beside the machine. */
export interface History {
  readonly baseline?: Baseline | null;
  /** Older events of the kernel's log are passed over. */
  readonly sinceSeconds?: number;
}
