/**
 * The types of the message tables. Each row describes one message of a driver, the kernel or a
 * daemon. Capture, decoding, the checks and redaction are all driven by the rows.
 */
import type { Action } from "../../base/actions.ts";
import type { DeviceKind } from "../../base/pci_ids.ts";

/** A program that writes to the node's logs. */
export interface Speaker {
  /** Matches the start of each of its lines, after the logger's prefix. */
  readonly prefix: RegExp;
  /** For a driver: its devices. A driver's errors that match no row are quoted as notes. */
  readonly drives?: { readonly kind: DeviceKind; readonly vendorId: number };
  /** The program runs in user space, so its lines do not show that the kernel's log was read. */
  readonly isUserProgram?: true;
  /** The program's faults do not matter on a machine that is known to have no NVIDIA GPU. */
  readonly isAboutNvidia?: true;
  readonly messages: readonly Message[];
}

export type Message = Fault | Harmless;

interface Row {
  /** Saved reports contain the id, so it must never change. */
  readonly id: string;
  /**
   * Each alternative of the pattern must have a whole literal word, by which the row is indexed.
   * Three group names are special. `busId` is the device; by default that is the first bus id in the
   * line. Messages that differ in `part` are counted separately. Redaction keeps what the pattern
   * matches, except for `secret`.
   */
  readonly pattern: RegExp;
  /** The message can take up to four lines. The pattern sees them joined by spaces, with one prefix. */
  readonly isMultiLine?: true;
  /**
   * The ids of the earlier messages of the same device that this one resolves, as a successful reset
   * resolves a hang. A user program's message that names no device resolves them for every device.
   */
  readonly ends?: readonly string[];
  /** Where the message's format comes from. */
  readonly source: string;
}

/** A message that gives no finding: a line that only looks like an error, or a recovery. */
interface Harmless extends Row {
  readonly status: "harmless";
}

export interface Fault extends Row {
  readonly check: MessageCheck;
  readonly status: "fail" | "warn" | "info";
  readonly action: Action;
  /**
   * The finding's text, after the device's name and a colon. Here and in `fix`, `{name}` is replaced
   * by the pattern's group of that name.
   */
  readonly meaning: string;
  readonly fix: string | null;
  /** The message says why the driver did not start a GPU, so the failed start is only its symptom. */
  readonly explainsStart?: true;
  /** Many faults lead to this message, so it is left out when the logs name such a fault. */
  readonly isSymptom?: true;
  /** The status to use when the device works now: the cause has gone, or concerned another device. */
  readonly statusWhenWorking?: "warn" | "info";
  /**
   * The message is ignored unless it is about a compute GPU, an NVSwitch or an RDMA NIC. Without this
   * flag, a message about a device that jobs do not use is still reported, but at most as a warning.
   */
  readonly isOnlyForJobDevices?: true;
  /** The message is normal until it has occurred this many times. */
  readonly minCount?: number;
}

type MessageCheck =
  | "driver"
  | "gpu-lost"
  | "gpu-memory"
  | "gpu-hang"
  | "gpu-throttle"
  | "pcie-errors"
  | "nvlink"
  | "xgmi"
  | "fabric"
  | "nic-driver"
  | "nic-errors"
  | "gpudirect"
  | "iommu"
  | "host-memory"
  | "nvme"
  | "driver-messages";

/** The row for any error of a driver that matches no other row. Its `part` is the line's text. */
export const UNKNOWN_ERROR: Omit<Fault, "pattern"> = {
  id: "unknown",
  check: "driver-messages",
  status: "info",
  action: "none",
  meaning: "an error that topo does not know: {part}",
  fix: null,
  source: "any driver",
};
