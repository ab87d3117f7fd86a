/**
 * Reads each host's LLDP neighbours from one file. One host's failure does not affect the others.
 */
import { InputError, quote } from "../base/errors.ts";
import { hostKey, isHostName } from "../base/host_list.ts";
import { present } from "../base/lists.ts";
import { isBlank, type Line } from "../decode/line.ts";
import { LLDP_FAILURES } from "../decode/lldp/failures.ts";
import { findLldpOutputs } from "../decode/lldp/lldpctl.ts";
import type { LldpOutput } from "../decode/lldp/output.ts";
import type { Neighbour } from "../model/lldp.ts";
import { isLauncher, type LauncherError, launcherErrorsIn } from "./launcher_errors.ts";
import { type Section, type Sender, senderOf } from "./section.ts";
import { hostsInPath } from "./tags.ts";

/** One host's neighbours, or why they are unknown. */
export type LldpReading = LldpSuccess | LldpFailure;

interface LldpSource {
  readonly origin: string;
  /** The name that the text gives the host, or an srun task number. */
  readonly label?: string;
}

interface LldpSuccess extends LldpSource {
  readonly neighbours: readonly Neighbour[];
  readonly sender: Sender;
  /** Possible names for a host without a label, the likeliest first. */
  readonly guesses: readonly string[];
}

interface LldpFailure extends LldpSource {
  readonly failure: string;
}

export interface LldpInFile {
  /** Whether the file shows that lldpctl was run. An error that any command could have does not. */
  readonly hasRunLldpctl: boolean;
  /**
   * The sections without lldpctl's lines, so that a switch's description is not read as a host's.
   */
  readonly otherSections: readonly Section[];
  readings(): LldpReading[];
}

/** Everything that one host printed. */
interface HostOutput {
  readonly first: Section;
  readonly label?: string;
  readonly sections: readonly Section[];
  readonly lines: readonly Line[];
  readonly outputs: readonly LldpOutput[];
}

type Answer = { failure: string } | { neighbours: readonly Neighbour[] };

const KEYVALUE_COMMAND = /^(?:sudo )?lldp(?:ctl|cli) [^|>]*keyvalue[^|>]*$/;
const RERUN_HINT = "run `lldpctl` on that host to see why";

export const isTaskNumber = (label: string): boolean => /^\d+$/.test(label);

const failureIn = (lines: readonly Line[]) =>
  LLDP_FAILURES.find(({ pattern }) => lines.some(({ text }) => pattern.test(text)));

/** `lldpctl -f keyvalue` after a prompt, with nothing below it. */
const isEmptyAnswer = ({ command, lines }: Section) =>
  KEYVALUE_COMMAND.test(command) && lines.every(isBlank);

export function readLldp(file: Section, sections: readonly Section[]): LldpInFile {
  const outputs = new Map(sections.map((section) => [section, findLldpOutputs(section.lines)]));
  const hasRunLldpctl = sections.some((section) =>
    outputs.get(section)?.length || isEmptyAnswer(section) ||
    LLDP_FAILURES.some(({ pattern, isGeneral }) =>
      !isGeneral && section.lines.some(({ text }) => pattern.test(text))
    )
  );
  const otherSections = [...outputs].map(([section, tables]) => {
    const lldpLines = new Set(tables.flatMap(({ lines }) => lines));
    if (lldpLines.size === 0) return section;
    return { ...section, lines: section.lines.filter((line) => !lldpLines.has(line)) };
  });
  return { hasRunLldpctl, otherSections, readings: () => readingsOf(file, outputs, hasRunLldpctl) };
}

function readingsOf(
  file: Section,
  outputs: ReadonlyMap<Section, readonly LldpOutput[]>,
  hasRunLldpctl: boolean,
): LldpReading[] {
  const errors = hasRunLldpctl ? launcherErrorsIn(file.lines) : [];
  const errorOf = new Map(errors.flatMap((it) => [it.host, ...it.tasks].map((key) => [key, it])));
  const hosts = hostsIn(outputs, errorOf).filter(({ label = "" }) => !isLauncher(label));
  const hasKeyvalue = hosts.some(({ outputs }) => outputs.some(({ isKeyvalue }) => isKeyvalue));
  const answered = hosts.flatMap((host) => {
    const error = errorOf.get(host.first.host ?? "");
    const answer = answerOf(host, error);
    if (answer) return [{ host, answer }];
    if (!hasRunLldpctl || host.label === undefined) return [];
    return [{ host, answer: answerWithoutTable(host, error, hasKeyvalue) }];
  });

  const isOnlyUnlabelled = answered.filter(({ host }) => host.label === undefined).length === 1;
  const readings = answered.map(({ host: { first, label }, answer }): LldpReading => {
    const guesses = guessesFor(first, file, isOnlyUnlabelled);
    // When several hosts lack a label, a failure is named after its heading or prompt.
    const name = label ?? ("failure" in answer && !isOnlyUnlabelled ? guesses[0] : undefined);
    return { origin: file.origin, label: name, sender: senderOf(first), guesses, ...answer };
  });
  const labels = new Set(
    present(readings.map(({ label }) => label)).flatMap((label) => [label, hostKey(label)]),
  );
  // These hosts printed nothing, and appear only in the launcher's errors.
  const silent = new Map(errors.filter(({ host }) => !labels.has(host)).map((it) => [it.host, it]));
  return [
    ...readings,
    ...[...silent.values()]
      .map((error) => ({ origin: file.origin, label: error.host, ...launcherFailure(error) })),
  ];
}

function hostsIn(
  outputs: ReadonlyMap<Section, readonly LldpOutput[]>,
  errorOf: ReadonlyMap<string, LauncherError>,
): HostOutput[] {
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
  return [...Map.groupBy(labelled, ({ key }) => key).values()].flatMap((senders) => {
    const sections = senders.flatMap(({ sections }) => sections);
    const [first] = sections;
    if (!first) return [];
    return {
      first,
      label: senders[0]?.label,
      sections,
      lines: sections.flatMap(({ lines }) => lines).filter((line) => !isBlank(line)),
      outputs: sections.flatMap((section) => outputs.get(section) ?? []),
    };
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
function answerOf({ sections, lines, outputs }: HostOutput, error?: LauncherError): Answer | null {
  if (error?.wasStopped && outputs.some(({ isKeyvalue }) => isKeyvalue)) {
    return launcherFailure(error);
  }
  const answer = tableIn(outputs) ?? (sections.some(isEmptyAnswer) ? { neighbours: [] } : null);
  const failure = failureIn(lines);
  // A general error matters only without a table. An error of lldpctl also explains an empty or
  // damaged table. Neighbours beside an error come from a second attempt, and are kept.
  const hasNeighbours = answer && "neighbours" in answer && answer.neighbours.length > 0;
  const isFailureDecisive = failure && (failure.isGeneral ? !answer : !hasNeighbours);
  return isFailureDecisive ? { failure: failure.reason } : answer;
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

/**
 * Explains a labelled host that printed no table. The keyvalue format prints nothing for a host
 * without neighbours, so silence is an answer if other hosts used that format.
 */
function answerWithoutTable(
  host: HostOutput,
  error: LauncherError | undefined,
  hasKeyvalue: boolean,
): Answer {
  const lastLine = host.lines.findLast(({ text }) => text.trim() !== host.label)?.text.trim();
  if (lastLine) {
    return {
      failure: `it printed no LLDP table, and ended with ${quote(lastLine)}; ${RERUN_HINT}`,
    };
  }
  if (error) return launcherFailure(error);
  return hasKeyvalue && !host.sections.some(({ hasFailed }) => hasFailed)
    ? { neighbours: [] }
    : { failure: `it printed no LLDP table; ${RERUN_HINT}` };
}

function launcherFailure({ message }: LauncherError): { failure: string } {
  return { failure: `the command ended with ${quote(message)}; ${RERUN_HINT}` };
}

/**
 * Joins one host's tables, since lldpctl may be run once per interface, or twice. Throws if they
 * disagree, because they are then from different hosts or times.
 */
function joinTables(tables: readonly (readonly Neighbour[])[]): Neighbour[] {
  const portOf = ({ chassisId, portId }: Neighbour) => `${chassisId} ${portId}`;
  const portsOf = (neighbours: readonly Neighbour[]) =>
    [...new Set(neighbours.map(portOf))].sort().join();
  const sizeOf = (neighbours: readonly Neighbour[]) => JSON.stringify(neighbours).length;
  const byInterface = new Map<string, Neighbour[]>();
  for (const table of tables) {
    for (const [name, withRepeats] of Map.groupBy(table, (it) => it.interface)) {
      const neighbours = [...new Map(withRepeats.map((it) => [JSON.stringify(it), it])).values()];
      const earlier = byInterface.get(name) ?? neighbours;
      if (portsOf(earlier) !== portsOf(neighbours)) {
        throw new InputError(
          `two LLDP tables disagree about ${quote(name)}; ` +
            "give each host a file of its own, or label the hosts with pdsh or clush",
        );
      }
      // Keep the more detailed entry, since lldpctl's summary omits fields.
      byInterface.set(name, sizeOf(neighbours) > sizeOf(earlier) ? neighbours : earlier);
    }
  }
  return [...byInterface.values()].flat();
}

/**
 * Possible names for an unlabelled host. A heading or a prompt is preferred to the file's name,
 * unless the file has only one such host and a digit in its name.
 */
function guessesFor(
  { tag, loggedHost }: Section,
  file: Section,
  isOnlyUnlabelled: boolean,
): string[] {
  const path = file.path ?? file.origin;
  const fromPath = hostsInPath(path);
  const isFileNumbered = /\d/.test(hostsInPath(path.replace(/.*\//, ""))[0] ?? "");
  if (isOnlyUnlabelled && isFileNumbered) return [...fromPath, path];
  const headingTag = tag === file.tag ? null : tag;
  return [...hostsInPath(headingTag ?? loggedHost ?? ""), ...fromPath, path];
}
