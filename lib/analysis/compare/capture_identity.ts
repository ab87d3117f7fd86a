/** What identifies a capture: its file, its time, and the node that it is of. */
import { present } from "../../base/lists.ts";
import { REDACTED_HOST } from "../../facts/host.ts";
import { computeGpus, nicsOf } from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";

/** One reading of one node. */
export interface Capture {
  readonly path: string;
  readonly name: string;
  /** False when the input has no host name, and `name` comes from the file's name. */
  readonly isNamed: boolean;
  /** In milliseconds since 1970: the time in the snapshot, and the file's modification time. */
  readonly takenAt: number | null;
  readonly savedAt: number | null;
  /** A few of its UUIDs and GUIDs, to tell nodes of the same name apart. */
  readonly identities: readonly string[];
}

/** Redaction gives every node the same made-up identities, so those must not be compared. */
export const isRedacted = ({ host }: Machine): boolean => host.name === REDACTED_HOST;

export const identityOf = ({ gpu, nic }: Device): string | null =>
  gpu?.uuid ?? gpu?.serial ?? nic?.guid ?? null;

export function identitiesOf(machine: Machine): string[] {
  const firstAndLast = (devices: readonly Device[]) => present([devices[0], devices.at(-1)]);
  const sample = [
    ...firstAndLast(computeGpus(machine)),
    ...firstAndLast(nicsOf(machine).filter(identityOf)),
  ];
  return isRedacted(machine) ? [] : present(sample.map(identityOf));
}
