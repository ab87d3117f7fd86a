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

const senderKey = ({ host, tag }: Sender) => [host, tag].join("\n");

/**
 * Names each table, and reports the failed readings. `parts` are from the same input, and may give
 * the host's own name, as a sosreport does.
 */
export function tablesOf(
  readings: readonly LldpReading[],
  parts: readonly Part[],
  onUnreadable: (place: string, reason: string) => void,
): FoundTable[] {
  const partsBySender = Map.groupBy(parts, ({ sender }) => senderKey(sender));
  const readingsBySender = Map.groupBy(
    readings,
    (it) => "failure" in it ? null : senderKey(it.sender),
  );
  const nameInParts = (key: string) => {
    const facts = (partsBySender.get(key) ?? []).flatMap(({ facts }) => facts);
    const [name, another] = unique(present(facts.map(({ host }) => host?.name)));
    const isOneHost = another === undefined && readingsBySender.get(key)?.length === 1;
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
    const name = label === undefined || isTask ? nameInParts(senderKey(sender)) : label;
    if (name !== undefined) return [{ host: name, isNamed: true, neighbours }];
    return [{ host: label ?? guess, isNamed: false, neighbours, ...!isTask && { folder } }];
  });
}

/**
 * Names hosts after their folders when files of one name are in several, as in `n1/cables.txt` and
 * `n2/cables.txt`. A file name with a digit is kept as the host's name, unless all the files have
 * that name and every folder has a digit too.
 */
export function withFolderNames(tables: readonly FoundTable[]): LldpTable[] {
  const isNumbered = (name: string) => /\d/.test(name);
  const byName = Map.groupBy(tables.filter(({ folder }) => folder), ({ host }) => host);
  const namesToReplace = new Set([...byName].flatMap(([name, namesakes]) => {
    const folders = unique(present(namesakes.map(({ folder }) => folder)));
    const areFoldersHosts = !isNumbered(name) || (byName.size === 1 && folders.every(isNumbered));
    return folders.length > 1 && areFoldersHosts ? [name] : [];
  }));
  return tables.map(({ folder, ...table }) =>
    folder && namesToReplace.has(table.host) ? { ...table, host: folder } : table
  );
}
