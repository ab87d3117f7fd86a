/** The output of a command within Ansible's result. */
import { parseJsonObject } from "../../decode/json.ts";
import type { Line } from "../../decode/line.ts";
import { linesOf } from "../text.ts";

/** What follows the host and the status under `ansible -o`. */
const ONE_LINE = / \| \(stdout\) ?(.*?)(?: \(stderr\) (.*))?$|^\S+ \| UNREACHABLE!: (.*)/;

/** The command's output on one host. Ansible puts some or all of it in the heading line. */
export function ansibleOutput(heading: Line, body: readonly Line[]): readonly Line[] {
  const asLines = (texts: readonly string[]) =>
    texts.flatMap((it) => linesOf(it.replaceAll("\0", ""))).map((text) => ({ ...heading, text }));
  const inOneLine = ONE_LINE.exec(heading.text)?.slice(1).filter(Boolean);
  if (inOneLine) return [...asLines(inOneLine.map(withLineBreaks)), ...body];
  if (!heading.text.includes("=> {")) return body;

  const opening = heading.text.slice(heading.text.indexOf("=> {") + "=> ".length);
  const end = opening.trim() === "{" ? body.findIndex(({ text }) => text.startsWith("}")) + 1 : 0;
  try {
    const json = [opening, ...body.slice(0, end).map(({ text }) => text)].join("\n");
    return [...asLines(textsInResult(parseJsonObject(json, 0))), ...body.slice(end)];
  } catch {
    // Lines that are not valid JSON stay as they are.
    return [{ ...heading, text: opening }, ...body];
  }
}

/**
 * Restores the line breaks that `-o` wrote as `\n`. Ansible does not escape backslashes, so a `\n`
 * inside a JSON string belongs to the output, and is left alone.
 */
function withLineBreaks(text: string): string {
  const isJson = /(?:^|\\n)\{(?:\\r)?(?:\\n)? *"/.test(text);
  let isInString = false;
  return text.replace(isJson ? /\\.|"/g : /\\[rn]/g, (mark) => {
    if (mark === '"') isInString = !isInString;
    return isInString ? mark : { "\\n": "\n", "\\r": "\r" }[mark] ?? mark;
  });
}

/**
 * The texts in Ansible's JSON. A command's result repeats its output as `stdout_lines`, which is
 * skipped.
 */
export function textsInResult(value: unknown): string[] {
  if (typeof value === "string") return [value];
  if (typeof value !== "object" || value === null) return [];
  if (!("stdout" in value)) return Object.values(value).flatMap(textsInResult);
  const { stdout, stderr, msg } = value as Record<string, unknown>;
  // A command that could not be started has only Ansible's message.
  return (stdout || stderr ? [stdout, stderr] : [msg]).flatMap(textsInResult);
}
