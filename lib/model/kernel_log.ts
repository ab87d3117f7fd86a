import type { BusId } from "../base/bus_id.ts";
import type { DeviceKind } from "../base/pci_ids.ts";

/** How often and when a log repeats one message about one device. */
export interface Occurrences {
  /** `null` where the lines do not say which device. */
  readonly busId: BusId | null;
  readonly count: number;
  /** The time of the last occurrence, as the log writes it. */
  readonly time: string | null;
  /** The text of the last occurrence. It is not saved in a report. */
  readonly text?: string;
  /**
   * The age of the last occurrence at the moment that `ageAt` names. Neither is saved in a report.
   */
  readonly ageSeconds: number | null;
  readonly ageAt?: "capture" | "end-of-log";
  /** The event since the last occurrence that has cleared the fault; `null` if it is current. */
  readonly before: "reboot" | "driver-reload" | "gpu-reset" | "recovery" | null;
  /** For a cleared fault: the time of its last occurrence before each restart. */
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
  /** The log has no line with this Xid, but other lines show that it happened. */
  readonly isInferred?: true;
}

/** The occurrences of one row of the message tables in `lib/catalog/messages`. */
export interface LoggedMessage extends Occurrences {
  readonly id: string;
  /** The named groups of the row's pattern, from the last occurrence. */
  readonly values: Readonly<Record<string, string>>;
  /** The kind of device, judged by which driver logged its bus id. */
  readonly deviceKind: DeviceKind | null;
}

export interface KernelLog {
  readonly events: readonly KernelEvent[];
  readonly messages: readonly LoggedMessage[];
  /** The serials that the driver has logged since the last boot. */
  readonly gpuSerials?: ReadonlyMap<BusId, string>;
  /** The log has only lines from user programs, so it is no evidence about the kernel. */
  readonly hasOnlyUserLines?: boolean;
  /** The time of the first line, if the log begins after the driver was loaded. */
  readonly startsAt: string | null;
  /** The latest time in the log. Neither this nor `lastBoot` is saved in a report. */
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
