/** What the formats of `lldpctl` have in common. Source: lldpd's src/client/display.c. */
import { LineError } from "../../base/errors.ts";
import type { Neighbour } from "../../model/lldp.ts";
import type { Line } from "../line.ts";

/** What one run of `lldpctl` or `lldpcli show neighbors` printed. */
export interface LldpOutput {
  readonly lines: readonly Line[];
  /** The keyvalue format has no last line, and prints nothing for a host without neighbours. */
  readonly isKeyvalue: boolean;
  /** Throws for a damaged output. Returns `null` for another list, such as the host's own ports. */
  neighbours(): Neighbour[] | null;
}

export interface Id {
  readonly type: string;
  readonly value: string;
}

/** A neighbour's fields, as one format spells them. */
export interface Fields {
  readonly interface: string;
  readonly chassisId?: Id;
  readonly systemName?: string;
  readonly systemDescription?: string;
  readonly capabilities: readonly string[];
  readonly portId?: Id;
  readonly portDescription?: string;
  readonly isAggregated: boolean;
}

/** Each format breaks lines in its own way, so all white space becomes one space. */
function normalizeText(text = ""): string | null {
  const words = text.trim().replace(/\s+/g, " ");
  // These are lldpd's words for a field that the neighbour did not send.
  return /^(?:|Not received|\(none\))$/.test(words) ? null : words;
}

const idText = ({ type, value }: Id) =>
  normalizeText(type === "mac" ? value.toLowerCase() : value) ?? "";

/** `line` is the number of the line at which the neighbour begins. */
export function neighbourOf(fields: Fields, line: number): Neighbour {
  const { chassisId, portId } = fields;
  if (!chassisId || !portId) {
    throw new LineError(
      line,
      `a neighbour has no ${chassisId ? "port" : "chassis"} id; save all that \`lldpctl\` prints`,
    );
  }
  return {
    interface: fields.interface,
    chassisId: idText(chassisId),
    systemName: normalizeText(fields.systemName),
    systemDescription: normalizeText(fields.systemDescription),
    capabilities: fields.capabilities,
    portIdType: portId.type,
    portId: idText(portId),
    portDescription: normalizeText(fields.portDescription),
    isAggregated: fields.isAggregated,
  };
}

/** Cuts a list before each item that `isFirst` picks. No group is empty. */
export function splitBefore<T>(
  items: readonly T[],
  isFirst: (item: T, at: number) => boolean,
): [T, ...T[]][] {
  const groups: [T, ...T[]][] = [];
  items.forEach((item, at) => {
    if (isFirst(item, at) || at === 0) groups.push([item]);
    else groups.at(-1)?.push(item);
  });
  return groups;
}
