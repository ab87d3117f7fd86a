/** The output of `lldpctl -f keyvalue`. Source: lldpd's src/client/kv_writer.c. */
import { cutShort } from "../../base/errors.ts";
import type { Neighbour } from "../../model/lldp.ts";
import type { Line } from "../line.ts";
import { type Id, type LldpOutput, neighbourOf, splitBefore } from "./output.ts";

const PAIR = /^\s{0,12}lldp\.([^\s=.]{1,15}\.[^=]{1,200})=(.*)/;

/**
 * An interface's name may have dots, so it is taken from the key that comes first for each neighbour.
 * `status` and `tx` come first in the host's own ports and in their counters.
 */
const FIRST_KEY = /^(\S{1,15})\.(?:via|status|tx\.tx)$/;
const ID_TYPES = ["mac", "ifname", "ifalias", "local", "ip", "unhandled", "unknown"];

export const startsKeyvalueLine = (text: string): boolean => PAIR.test(text);

interface Pair {
  readonly key: string;
  readonly value: string;
  readonly lines: readonly [Line, ...Line[]];
  /** The next line has only the beginning of a key, so the output was cut. */
  readonly isCut: boolean;
}

/** The pairs of one neighbour, with the interface's name removed from their keys. */
interface Entry {
  readonly interface: string;
  readonly pairs: readonly [Pair, ...Pair[]];
}

/** `lines` has no blank ones. */
export function findKeyvalueOutputs(lines: readonly Line[]): LldpOutput[] {
  const pairs = splitBefore(lines, ({ text }) => PAIR.test(text)).flatMap(pairIn);
  const entries = splitBefore(pairs, ({ key }) => FIRST_KEY.test(key)).map(entryOf);
  // One run lists an interface's neighbours together, so a repeated interface starts a new run.
  const interfacesInRun = new Set<string>();
  const runs = splitBefore(entries, ({ interface: name }, at) => {
    const isRepeat = interfacesInRun.has(name) && entries[at - 1]?.interface !== name;
    if (isRepeat) interfacesInRun.clear();
    interfacesInRun.add(name);
    return isRepeat;
  });
  return runs.map((run) => ({
    lines: run.flatMap(({ pairs }) => pairs.flatMap(({ lines }) => lines)),
    isKeyvalue: true,
    neighbours: () => neighboursIn(run),
  }));
}

function pairIn([line, ...following]: [Line, ...Line[]]): Pair[] {
  const [, key, start] = PAIR.exec(line.text) ?? [];
  // The interface's alias comes before `via`, and is not needed.
  if (key === undefined || key.endsWith(".alias")) return [];
  // lldpd replaces a line feed in a description with a space, but keeps a carriage return before
  // it. The rest of the description then looks like a line that starts with a space.
  const end = following.findIndex(({ text }) => !key.endsWith(".descr") || !text.startsWith(" "));
  const continuation = end < 0 ? following : following.slice(0, end);
  const value = [start, ...continuation.map(({ text }) => text)].join(" ").trim();
  const next = following[end]?.text.trim();
  const isCut = next !== undefined && "lldp.".startsWith(next.slice(0, 5));
  return [{ key, value, lines: [line, ...continuation], isCut }];
}

function entryOf([first, ...rest]: [Pair, ...Pair[]]): Entry {
  const name = FIRST_KEY.exec(first.key)?.[1] ?? "";
  const withoutInterface = (pair: Pair) =>
    pair.key.startsWith(`${name}.`) ? { ...pair, key: pair.key.slice(name.length + 1) } : pair;
  return { interface: name, pairs: [withoutInterface(first), ...rest.map(withoutInterface)] };
}

const valueOf = ({ pairs }: Entry, key: string) => pairs.find((it) => it.key === key)?.value;

function neighboursIn(run: readonly Entry[]): Neighbour[] | null {
  const entries = run.filter((it) => (valueOf(it, "via") ?? "unknown") !== "unknown");
  // A key that still has its interface's name belongs to a neighbour whose `via` line is missing.
  const orphan = run.flatMap(({ pairs }) => pairs).find(({ key }) =>
    /\.(?:chassis|port)\./.test(key)
  );
  if (orphan) throw cutShort(orphan.lines[0].number, "this neighbour's first lines are missing");
  const last = entries.at(-1);
  if (!last) return null;
  const cut = entries.flatMap(({ pairs }) => pairs).find(({ isCut }) => isCut) ??
    (endsEarly(last, entries.slice(0, -1)) ? last.pairs.at(-1) : undefined);
  if (cut) throw cutShort(cut.lines[0].number, "the rest of this neighbour is missing");
  return entries.map(neighbourIn);
}

/**
 * Whether the last neighbour was cut. The format has no end marker, so this checks for the keys
 * that lldpd always prints next, and compares the last value with the other neighbours'.
 */
function endsEarly(last: Entry, others: readonly Entry[]): boolean {
  const { key, value } = last.pairs.at(-1) ?? last.pairs[0];
  if (!idOf(last, "port")) return true;
  if (key === "port.ttl" || key === "port.auto-negotiation.current") {
    return value === "" || others.some((other) => {
      const otherValue = valueOf(other, key);
      return otherValue !== value && otherValue?.startsWith(value);
    });
  }
  if (key.startsWith("port.auto-negotiation.")) return true;
  // The port's TTL follows its id and description, except in old versions.
  const lacksTtl = (entry: Entry) => valueOf(entry, "port.ttl") === undefined;
  const isOldVersion = valueOf(last, "chassis.ttl") !== undefined || others.some(lacksTtl);
  return !isOldVersion && ["descr", ...ID_TYPES].some((it) => key === `port.${it}`);
}

function idOf(entry: Entry, owner: "chassis" | "port"): Id | undefined {
  for (const type of ID_TYPES) {
    const value = valueOf(entry, `${owner}.${type}`);
    if (value !== undefined) return { type, value };
  }
  return undefined;
}

function neighbourIn(entry: Entry): Neighbour {
  return neighbourOf({
    interface: entry.interface,
    chassisId: idOf(entry, "chassis"),
    systemName: valueOf(entry, "chassis.name"),
    systemDescription: valueOf(entry, "chassis.descr"),
    capabilities: entry.pairs.filter(({ value }) => value === "on")
      .flatMap(({ key }) => /^chassis\.(\w+)\.enabled$/.exec(key)?.[1] ?? []),
    portId: idOf(entry, "port"),
    portDescription: valueOf(entry, "port.descr"),
    isAggregated: valueOf(entry, "port.aggregation") !== undefined,
  }, entry.pairs[0].lines[0].number);
}
