/** Reads each host's LLDP neighbours from the sections of one file. Each host fails alone. */
import { InputError, quote } from "../base/errors.ts";
import { hostKey, isHostName } from "../base/host_list.ts";
import { present } from "../base/lists.ts";
import { isBlank, type Line } from "../decode/line.ts";
import { LLDP_FAILURES } from "../decode/lldp/failures.ts";
import { findLldpOutputs } from "../decode/lldp/lldpctl.ts";
import type { LldpOutput } from "../decode/lldp/output.ts";
import type { Neighbour } from "../model/lldp.ts";
import { isLauncher, type LauncherError, launcherErrorsIn } from "./launcher_errors.ts";
import type { Section, Sender } from "./section.ts";
import { hostsInPath } from "./tags.ts";

/** One host's neighbours, or why they are unknown. */
export type LldpReading =
  & {
    readonly origin: string;
    /** The name that the text gives the host, or the number of srun's task. */
    readonly label?: string;
  }
  & ({ readonly failure: string } | {
    readonly neighbours: readonly Neighbour[];
    readonly sender: Sender;
    /** For a host without a label: what it may be called, the likeliest first. */
    readonly guesses: readonly string[];
  });

export interface LldpInFile {
  /** Whether lldpctl was run, as against a failure that any command could have. */
  readonly isCertain: boolean;
  /** The sections without lldpctl's lines, so that no description of a switch is taken for a machine's. */
  readonly rest: readonly Section[];
  readings(): LldpReading[];
}

/** All that one host printed. */
interface Host {
  readonly first: Section;
  readonly label?: string;
  readonly sections: readonly Section[];
  readonly lines: readonly Line[];
  readonly outputs: readonly LldpOutput[];
}

type Answer = { failure: string } | { neighbours: readonly Neighbour[] };

const KEYVALUE_COMMAND = /^(?:sudo )?lldp(?:ctl|cli) [^|>]*keyvalue[^|>]*$/;
const TRY_IT = "run `lldpctl` on that host to see why";

export const isTaskNumber = (label: string): boolean => /^\d+$/.test(label);

const failureIn = (lines: readonly Line[]) =>
  LLDP_FAILURES.find(({ pattern }) => lines.some(({ text }) => pattern.test(text)));

/** `lldpctl -f keyvalue` after a prompt, with nothing below it. */
const isEmptyAnswer = ({ command, lines }: Section) =>
  KEYVALUE_COMMAND.test(command) && lines.every(isBlank);

export function readLldp(file: Section, sections: readonly Section[]): LldpInFile {
  const outputs = new Map(sections.map((section) => [section, findLldpOutputs(section.lines)]));
  const isCertain = sections.some((section) =>
    outputs.get(section)?.length || isEmptyAnswer(section) ||
    LLDP_FAILURES.some(({ pattern, isGeneral }) =>
      !isGeneral && section.lines.some(({ text }) => pattern.test(text))
    )
  );
  const rest = [...outputs].map(([section, own]) => {
    const taken = new Set(own.flatMap(({ lines }) => lines));
    if (taken.size === 0) return section;
    return { ...section, lines: section.lines.filter((line) => !taken.has(line)) };
  });
  return { isCertain, rest, readings: () => readingsOf(file, outputs, isCertain) };
}

function readingsOf(
  file: Section,
  outputs: ReadonlyMap<Section, readonly LldpOutput[]>,
  isCertain: boolean,
): LldpReading[] {
  const errors = isCertain ? launcherErrorsIn(file.lines) : [];
  const errorOf = new Map(errors.flatMap((it) => [it.host, ...it.tasks].map((key) => [key, it])));
  const hosts = hostsIn(outputs, errorOf).filter(({ label = "" }) => !isLauncher(label));
  const hasKeyvalue = hosts.some(({ outputs }) => outputs.some(({ isKeyvalue }) => isKeyvalue));
  const answered = hosts.flatMap((host) => {
    const error = errorOf.get(host.first.host ?? "");
    const answer = answerOf(host, error) ??
      (isCertain && host.label !== undefined ? withoutTable(host, error, hasKeyvalue) : null);
    return answer ? [{ host, answer }] : [];
  });

  const isAlone = answered.filter(({ host }) => host.label === undefined).length === 1;
  const readings = answered.map(({ host: { first, label }, answer }): LldpReading => {
    const { host, loggedHost, tag } = first;
    const guesses = guessesFor(first, file, isAlone);
    // The tables under several headings or prompts are told apart by those.
    const name = label ?? ("failure" in answer && !isAlone ? guesses[0] : undefined);
    return {
      origin: file.origin,
      label: name,
      sender: { host, loggedHost, tag },
      guesses,
      ...answer,
    };
  });
  const known = new Set(
    present(readings.map(({ label }) => label)).flatMap((label) => [label, hostKey(label)]),
  );
  const silent = new Map(errors.filter(({ host }) => !known.has(host)).map((it) => [it.host, it]));
  return [
    ...readings,
    ...[...silent.values()]
      .map((error) => ({ origin: file.origin, label: error.host, ...launcherFailure(error) })),
  ];
}

function hostsIn(
  outputs: ReadonlyMap<Section, readonly LldpOutput[]>,
  errorOf: ReadonlyMap<string, LauncherError>,
): Host[] {
  const bySender = Map.groupBy(
    outputs.keys(),
    ({ host, loggedHost, tag }) => host ?? [loggedHost, tag].join("\n"),
  );
  const labelled = [...bySender].map(([key, sections]) => {
    const host = sections[0]?.host ?? undefined;
    const label = host !== undefined && isTaskNumber(host)
      ? printedName(sections) ?? errorOf.get(host)?.host ?? host
      : host;
    return { key: label ?? key, label, sections };
  });
  // Several tasks may run on one host.
  return [...Map.groupBy(labelled, ({ key }) => key).values()].flatMap((alike) => {
    const sections = alike.flatMap(({ sections }) => sections);
    return sections.slice(0, 1).map((first) => ({
      first,
      label: alike[0]?.label,
      sections,
      lines: sections.flatMap(({ lines }) => lines).filter((line) => !isBlank(line)),
      outputs: sections.flatMap((section) => outputs.get(section) ?? []),
    }));
  });
}

/** What `hostname` printed as a task's first line. srun's own remarks may come before it. */
function printedName(sections: readonly Section[]): string | undefined {
  const first = sections.flatMap(({ lines }) => lines)
    .find((line) => !isBlank(line) && !/^(?:srun|slurmstepd|cpu-bind)\b/.test(line.text))?.text
    .trim();
  return first && isHostName(first) && !isTaskNumber(first) ? first : undefined;
}

/** `null` when the host printed neither a table nor an error that is known. */
function answerOf({ sections, lines, outputs }: Host, error?: LauncherError): Answer | null {
  if (error?.wasStopped && outputs.some(({ isKeyvalue }) => isKeyvalue)) {
    return launcherFailure(error);
  }
  const answer = tableIn(outputs) ?? (sections.some(isEmptyAnswer) ? { neighbours: [] } : null);
  const failure = failureIn(lines);
  // An error of lldpctl explains an empty or a damaged table. Neighbours come from a second try.
  const hasNeighbours = answer && "neighbours" in answer && answer.neighbours.length > 0;
  const counts = failure && (failure.isGeneral ? !answer : !hasNeighbours);
  return counts ? { failure: failure.reason } : answer;
}

function tableIn(outputs: readonly LldpOutput[]): Answer | null {
  try {
    const tables = present(outputs.map((output) => output.neighbours()));
    return tables.length > 0 ? { neighbours: joinTables(tables) } : null;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { failure: error.message };
  }
}

/** For a labelled host in a file in which lldpctl was run. */
function withoutTable(host: Host, error: LauncherError | undefined, hasKeyvalue: boolean): Answer {
  const said = host.lines.findLast(({ text }) => text.trim() !== host.label)?.text.trim();
  if (said) {
    return { failure: `it printed no LLDP table, and ended with ${quote(said)}; ${TRY_IT}` };
  }
  if (error) return launcherFailure(error);
  return hasKeyvalue && !host.sections.some(({ hasFailed }) => hasFailed)
    ? { neighbours: [] }
    : { failure: `it printed no LLDP table; ${TRY_IT}` };
}

function launcherFailure({ message }: LauncherError): { failure: string } {
  return { failure: `the command ended with ${quote(message)}; ${TRY_IT}` };
}

/** lldpctl may be run for each interface, or twice. Tables that disagree are not of one host and time. */
function joinTables(tables: readonly (readonly Neighbour[])[]): Neighbour[] {
  const portOf = ({ chassisId, portId }: Neighbour) => `${chassisId} ${portId}`;
  const portsOf = (heard: readonly Neighbour[]) => [...new Set(heard.map(portOf))].sort().join();
  const sizeOf = (heard: readonly Neighbour[]) => JSON.stringify(heard).length;
  const byInterface = new Map<string, Neighbour[]>();
  for (const table of tables) {
    for (const [name, all] of Map.groupBy(table, (it) => it.interface)) {
      const heard = [...new Map(all.map((it) => [JSON.stringify(it), it])).values()];
      const earlier = byInterface.get(name) ?? heard;
      if (portsOf(earlier) !== portsOf(heard)) {
        throw new InputError(
          `two LLDP tables disagree about ${quote(name)}; ` +
            "give each host a file of its own, or label the hosts with pdsh or clush",
        );
      }
      // A summary leaves fields out.
      byInterface.set(name, sizeOf(heard) > sizeOf(earlier) ? heard : earlier);
    }
  }
  return [...byInterface.values()].flat();
}

/** A heading or a prompt outranks the file's name, unless the file has one table and a numbered name. */
function guessesFor({ tag, loggedHost }: Section, file: Section, isAlone: boolean): string[] {
  const path = file.path ?? file.origin;
  const outer = hostsInPath(path);
  const inner = hostsInPath((tag === file.tag ? null : tag) ?? loggedHost ?? "");
  const isNumbered = /\d/.test(hostsInPath(path.replace(/.*\//, ""))[0] ?? "");
  return [...isAlone && isNumbered ? outer : [...inner, ...outer], path];
}
