/** Gives each table of LLDP neighbours the name of its host. */
import { present, unique } from "../base/lists.ts";
import { REDACTED_HOST } from "../facts/host.ts";
import type { LldpTable } from "../model/lldp.ts";
import { isTaskNumber, type LldpReading } from "./lldp.ts";
import type { Part } from "./part.ts";
import type { Sender } from "./section.ts";

export interface FoundTable extends LldpTable {
  /** For a host that is named after its file: the name of the folder. */
  readonly folder?: string;
}

const keyOf = ({ host, tag }: Sender) => [host, tag].join("\n");

/** `parts` are from the same input. They may have the host's own name, as those of a sosreport do. */
export function tablesOf(
  readings: readonly LldpReading[],
  parts: readonly Part[],
  onUnreadable: (place: string, reason: string) => void,
): FoundTable[] {
  const partsOf = Map.groupBy(parts, ({ sender }) => keyOf(sender));
  const readingsOf = Map.groupBy(readings, (it) => "failure" in it ? null : keyOf(it.sender));
  const ownName = (key: string) => {
    const facts = (partsOf.get(key) ?? []).flatMap(({ facts }) => facts);
    const [name, another] = unique(present(facts.map(({ host }) => host?.name)));
    const isOneHost = another === undefined && readingsOf.get(key)?.length === 1;
    return isOneHost && name !== REDACTED_HOST ? name : undefined;
  };
  return readings.flatMap((reading): FoundTable[] => {
    const { origin, label } = reading;
    const isTask = label !== undefined && isTaskNumber(label);
    if ("failure" in reading) {
      const place = label === undefined ? origin : `${origin} (${isTask ? "task " : ""}${label})`;
      onUnreadable(place, reading.failure);
      return [];
    }
    const { neighbours, sender, guesses: [guess = origin, folder] } = reading;
    const name = label === undefined || isTask ? ownName(keyOf(sender)) : label;
    if (name !== undefined) return [{ host: name, isNamed: true, neighbours }];
    return [{ host: label ?? guess, isNamed: false, neighbours, ...!isTask && { folder } }];
  });
}

/**
 * In `n1/cables.txt` and `n2/cables.txt`, the folders are the hosts. A file's name with a number is more
 * likely the host's, unless all the files have that name and their folders have numbers too.
 */
export function withFolderNames(tables: readonly FoundTable[]): LldpTable[] {
  const isNumbered = (name: string) => /\d/.test(name);
  const byName = Map.groupBy(tables.filter(({ folder }) => folder), ({ host }) => host);
  const shared = new Set([...byName].flatMap(([name, alike]) => {
    const folders = unique(present(alike.map(({ folder }) => folder)));
    const areHosts = !isNumbered(name) || (byName.size === 1 && folders.every(isNumbered));
    return folders.length > 1 && areHosts ? [name] : [];
  }));
  return tables.map(({ folder, ...table }) =>
    folder && shared.has(table.host) ? { ...table, host: folder } : table
  );
}
