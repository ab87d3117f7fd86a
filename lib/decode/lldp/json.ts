/**
 * The output of `lldpctl -f json` and `-f json0`. Source: lldpd's src/client/json_writer.c.
 *
 * In json0, each element is a list of objects, and its text is under `value`. json shortens that: a list
 * of one becomes its item, an object with only a `value` becomes that text, and an object with a `name`
 * is put under that name.
 */
import { InputError, LineError } from "../../base/errors.ts";
import type { Neighbour } from "../../model/lldp.ts";
import { endOfJson, parseJsonObject } from "../json.ts";
import type { Line } from "../line.ts";
import { type Id, type LldpOutput, neighbourOf, splitBefore } from "./output.ts";

type Element = Readonly<Record<string, unknown>>;

const START = /^\s*\{\s*"lldp"\s*:/;

/** The value of `lldp` for a host without neighbours: nothing but brackets around an empty list. */
const NO_NEIGHBOURS = /^[[{]+(?:"interface":[[{]+)?[\]}]+$/;

export const startsJsonLine = (text: string): boolean => /^\s*(?:\{\s*)?"lldp"\s*:/.test(text);

/** `lines` has no blank ones. */
export function findJsonOutputs(lines: readonly Line[]): LldpOutput[] {
  const isStart = ({ text }: Line, next?: Line) =>
    text.includes("{") && START.test(text + (next?.text ?? ""));
  return splitBefore(lines, (line, at) => isStart(line, lines[at + 1]))
    .filter(([first, next]) => isStart(first, next)).map((block) => {
      const blockText = block.map(({ text }) => text).join("\n");
      const text = blockText.slice(
        0,
        endOfJson(blockText, blockText.indexOf("{")) ?? blockText.length,
      );
      const lines = block.slice(0, text.split("\n").length);
      const neighbours = () => neighboursIn(parse(text, lines), block[0].number);
      return { lines, isKeyvalue: false, neighbours };
    });
}

function parse(text: string, lines: readonly Line[]): Element {
  try {
    return parseJsonObject(text, text.indexOf("{"));
  } catch (error) {
    if (!(error instanceof LineError)) throw error;
    throw new LineError(lines[error.line - 1]?.number ?? 0, error.problem);
  }
}

const isElement = (value: unknown): value is Element =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const elementsIn = (value: unknown): Element[] => [value].flat().filter(isElement);

function textIn(value: unknown): string | undefined {
  const [first] = [value].flat();
  const text = isElement(first) ? first.value : first;
  return typeof text === "string" || typeof text === "number" ? String(text) : undefined;
}

function idIn({ id }: Element): Id | undefined {
  const type = elementsIn(id)[0]?.type;
  return typeof type === "string" ? { type, value: textIn(id) ?? "" } : undefined;
}

/**
 * Moves the name of each object from its key back into it. `isBare` says that an object is not
 * under its name.
 */
function namedElementsIn(value: unknown, isBare: (element: Element) => boolean): Element[] {
  return elementsIn(value).flatMap((element) =>
    isBare(element)
      ? [element]
      : Object.entries(element).flatMap(([name, inner]) =>
        elementsIn(inner).map((it) => ({ ...it, name }))
      )
  );
}

function neighboursIn({ lldp }: Element, line: number): Neighbour[] | null {
  const tables = elementsIn(lldp);
  if (tables.flatMap(Object.keys).some((key) => key !== "interface")) return null;
  const entries = tables.flatMap((table) =>
    namedElementsIn(table.interface, ({ name }) => typeof name === "string")
  );
  // The host's own ports and their counters are listed without `via`, or with `via` unknown.
  const neighbourEntries = entries.filter(({ via = "unknown" }) => via !== "unknown");
  if (neighbourEntries.length === 0) return NO_NEIGHBOURS.test(JSON.stringify(lldp)) ? [] : null;
  if (neighbourEntries.length < entries.length) {
    throw new InputError('a neighbour has no "via"; save all that `lldpctl` prints');
  }
  return neighbourEntries.map((entry) => neighbourIn(entry, line));
}

function neighbourIn(entry: Element, line: number): Neighbour {
  // A switch named `id` also has the key `id`, but the object under it has no `type`.
  const [chassis = {}] = namedElementsIn(entry.chassis, (it) => idIn(it) !== undefined);
  const [port = {}] = elementsIn(entry.port);
  return neighbourOf({
    interface: textIn(entry.name) ?? "",
    chassisId: idIn(chassis),
    systemName: textIn(chassis.name),
    systemDescription: textIn(chassis.descr),
    capabilities: elementsIn(chassis.capability)
      .filter(({ enabled }) => enabled === true || enabled === "on")
      .flatMap(({ type }) => textIn(type) ?? []),
    portId: idIn(port),
    portDescription: textIn(port.descr),
    isAggregated: textIn(port.aggregation) !== undefined,
  }, line);
}
