import type { BusId } from "../base/bus_id.ts";
import type { DeviceKind } from "../base/pci_ids.ts";

/** How often, and when, a log says one thing of one device. */
export interface Occurrences {
  /** `null` where the lines do not say which device. */
  readonly busId: BusId | null;
  readonly count: number;
  /** Of the last one, as the log gives it. */
  readonly time: string | null;
  /** The last one's own words. A report does not keep them. */
  readonly text?: string;
  /** How old the last one was at the moment that `ageAt` names. A report keeps neither. */
  readonly ageSeconds: number | null;
  readonly ageAt?: "capture" | "end-of-log";
  /** What has happened since, and makes it history. */
  readonly before: "reboot" | "driver-reload" | "gpu-reset" | "recovery" | null;
  /** For history: the time of the last one before each restart. */
  readonly occasions: readonly string[];
}

export const MAX_OCCASIONS = 64;

/** An Xid, an SXid, a GPU that did not start, or a PCIe error. */
export interface KernelEvent extends Occurrences {
  readonly kind: "xid" | "sxid" | "init-failed" | "aer";
  readonly code: number | null;
  readonly severity: "fatal" | "non-fatal" | "correctable" | null;
  /** For Xid 154: the number of the recovery action that the driver asks for. */
  readonly recoveryCode?: number;
  /** Other lines show that it happened, but the log has no line with this Xid. */
  readonly isInferred?: true;
}

/** A row of the tables of messages, as a log has it. */
export interface LoggedMessage extends Occurrences {
  readonly id: string;
  /** The named groups of the row's pattern, in the last one. */
  readonly values: Readonly<Record<string, string>>;
  /** What the log shows the device to be, by the driver that names it. */
  readonly deviceKind: DeviceKind | null;
}

export interface KernelLog {
  readonly events: readonly KernelEvent[];
  readonly messages: readonly LoggedMessage[];
  /** The serials that the driver has logged since the last boot. */
  readonly gpuSerials?: ReadonlyMap<BusId, string>;
  /** It has only the lines of other programs, and so says nothing of the kernel's. */
  readonly isOfUserPrograms?: boolean;
  /** The time of its first line, when it does not go back to the loading of the driver. */
  readonly startsAt: string | null;
  /** The latest time in it. A report keeps neither this nor `lastBoot`. */
  readonly endsAt?: WallTime | null;
  readonly lastBoot?: WallTime | null;
}

export interface WallTime {
  readonly seconds: number;
  /**
   * Only times of one calendar can be compared exactly. `local` has no time zone, and `month NAME`
   * is a day of a month whose name is in a language that topo does not know.
   */
  readonly calendar: "utc" | "local" | "no-year" | `month ${string}`;
}
