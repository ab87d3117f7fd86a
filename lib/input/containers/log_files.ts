/**
 * Sorts the lines of the kernel logs that a bug report copies from /var/log by boot. Such a file
 * may have ended several boots ago, or may run on into the current boot.
 */
import { isBlank, type Line } from "../../decode/line.ts";
import { parseWallTime } from "../../model/wall_time.ts";
import { parseEvent } from "../../snapshot/kernel_lines.ts";
import { removeKnownPrefixes } from "../lines/known_prefixes.ts";
import { type Section, sliceSection } from "../section.ts";

const LOG_FILE = /^\/var\/log\/(?!fabricmanager)/;
const CURRENT_BOOT_COMMANDS = ["dmesg", "journalctl -b -0"];
const EARLIER_BOOT_COMMAND = "journalctl -b -1";

/** Two loggers stamp one message about this far apart at most. A reboot takes longer. */
const STAMP_TOLERANCE_SECONDS = 20;

/**
 * Splits each log file where the current boot begins. This needs a log of the current boot that
 * goes back to the loading of the driver; without one, the parts are returned unchanged.
 */
export function splitLogFilesByBoot(parts: Section[]): Section[] {
  if (!parts.some(({ command }) => LOG_FILE.test(command))) return parts;
  const current = parts.filter(({ command }) => CURRENT_BOOT_COMMANDS.includes(command))
    .flatMap(unprefixedLines);
  if (!current.some(({ text }) => parseEvent(text)?.kind === "driver-loaded")) return parts;
  const texts = new Set(current.map(({ text }) => text.trim()));
  const keys = new Set(current.flatMap((line) => stampedKeys(line, [0])));
  return parts.flatMap((part) => LOG_FILE.test(part.command) ? splitFile(part, texts, keys) : part);
}

function splitFile(
  file: Section,
  currentTexts: ReadonlySet<string>,
  currentKeys: ReadonlySet<string>,
): Section[] {
  const lines = unprefixedLines(file);
  const isDuplicate = (line: Line) => isBlank(line) || currentTexts.has(line.text.trim());
  // /var/log/dmesg has only uptimes and the journal has only dates, so only their texts can match.
  const body = lines.slice(1);
  if (body.every((line) => line.wallTime === null && isDuplicate(line))) return [];

  const firstShared = lines.findIndex((line) =>
    stampedKeys(line, [-1, 0, 1]).some((key) => currentKeys.has(key))
  );
  const start = firstShared < 0 ? lines.length : startOfBoot(lines, firstShared);
  const history = { ...sliceSection(file, 0, start), command: EARLIER_BOOT_COMMAND };
  if (lines.slice(start).every(isDuplicate)) return [history];

  // The file may end before a reset that cleared a fault, so the current boot's log decides on the
  // lines that both have. The lines of a restart stay, since they end the faults before them.
  const remaining = file.lines.filter((_, at) => {
    const line = lines[at];
    return line && at >= start && (!isDuplicate(line) || isRestart(line));
  });
  return [history, { ...file, lines: remaining }];
}

function unprefixedLines({ lines }: Section): readonly Line[] {
  return removeKnownPrefixes(lines)?.map(({ line }) => line) ?? lines;
}

function isRestart({ text }: Line): boolean {
  const event = parseEvent(text);
  return event !== null && !("code" in event);
}

/**
 * Keys that one message has in any log: its text with its uptime, or with its local day and time.
 * The time is rounded to the tolerance, and there is a key for each of `offsets` from that.
 */
function stampedKeys({ text, uptime, wallTime }: Line, offsets: readonly number[]): string[] {
  // Every boot prints the same lines at an uptime of 0.
  const keys = uptime !== null && uptime >= 1 ? [`${uptime} s ${text.trim()}`] : [];
  const fields = /(\d\d?)[T ](\d\d):(\d\d):(\d\d)/.exec(wallTime ?? "")?.slice(1).map(Number);
  if (!fields) return keys;
  const [day = 0, hour = 0, minute = 0, second = 0] = fields;
  const seconds = ((day * 24 + hour) * 60 + minute) * 60 + second;
  const rounded = Math.floor(seconds / STAMP_TOLERANCE_SECONDS);
  return [...keys, ...offsets.map((offset) => `${rounded + offset} ${text.trim()}`)];
}

/** The index of the first line from the same boot as `lines[at]`, as far as the stamps show. */
function startOfBoot(lines: readonly Line[], at: number): number {
  const bootTimeOf = ({ wallTime, uptime }: Line) =>
    (parseWallTime(wallTime ?? "")?.seconds ?? NaN) - (uptime ?? NaN);
  const line = lines[at];
  const bootTime = line ? bootTimeOf(line) : NaN;
  const isOfSameBoot = (it: Line) => Math.abs(bootTimeOf(it) - bootTime) <= STAMP_TOLERANCE_SECONDS;
  return lines.slice(0, at).findLastIndex((it) => !isOfSameBoot(it)) + 1;
}
