/** Reads a policy file, and names the line or the key of any mistake. */
import { parse, TomlDate, TomlError } from "smol-toml";
import * as v from "valibot";
import { InputError, LineError } from "../base/errors.ts";
import { expandHostList } from "../base/host_list.ts";
import type { NodeRule, Policy } from "../model/policy.ts";

const text = v.pipe(v.string("write text in quotes"), v.trim(), v.nonEmpty("it is empty"));
const list = v.array(text, 'write a list, such as ["a", "b"]');
const checks = v.optional(list);
const versions = v.optional(v.pipe(list, v.nonEmpty("it is empty, so no node could meet it")));
const flag = v.boolean("write true or false, without quotes");

const COUNT_HINT = "write a whole number such as 8, without quotes";
const count = v.optional(
  v.pipe(v.number(COUNT_HINT), v.integer(COUNT_HINT), v.minValue(0, COUNT_HINT)),
);

const VERSION_HINT = 'write a version in quotes, such as "570.133"';
const version = v.pipe(v.string(VERSION_HINT), v.regex(/^\d+(\.\d+)*$/, VERSION_HINT));

const day = v.pipe(
  v.custom<TomlDate>(
    (it) => it instanceof TomlDate && it.isDate(),
    "write a date such as 2027-01-31, without quotes or a time",
  ),
  v.transform((date) => date.toISOString()),
);

const hosts = v.optional(v.pipe(
  v.string('write one list in quotes, such as "n[1-32],login"'),
  v.rawTransform(({ dataset, addIssue, NEVER }) => {
    try {
      return expandHostList(dataset.value);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      addIssue({ message: error.message });
      return NEVER;
    }
  }),
));

/** A TOML table. valibot alone would also accept a list or a date as an object. */
function table<Entries extends v.ObjectEntries>(heading: string, entries: Entries) {
  const isTable = (it: unknown) => Object.prototype.toString.call(it) === "[object Object]";
  return v.pipe(v.unknown(), v.check(isTable, `start it with ${heading}`), v.strictObject(entries));
}

function tables<Entries extends v.ObjectEntries>(heading: string, entries: Entries) {
  return v.optional(v.array(table(heading, entries), `start each block with ${heading}`), []);
}

const FILE = v.strictObject({
  nodes: tables("[[nodes]]", {
    hosts,
    product: v.optional(text),
    gpus: count,
    nics: count,
    min_driver: v.optional(version),
    vbios: versions,
    nic_firmware: versions,
    power_limit_watts: count,
    ecc: v.optional(flag),
    fail: checks,
    warn: checks,
    skip: checks,
    require: checks,
  }),
  silence: tables("[[silence]]", {
    check: text,
    hosts,
    part: v.optional(text),
    reason: text,
    until: day,
  }),
  slurm: v.optional(table("[slurm]", { resume: v.optional(flag, false) }), {}),
});

export function decodePolicy(source: string, path: string, today: string): Policy {
  const result = v.safeParse(FILE, parseToml(source));
  if (!result.success) {
    // A misspelt key is both an unknown key and a missing one. The unknown key is the better
    // message.
    throw new InputError(describeIssue(result.issues.find(isUnknownKey) ?? result.issues[0]));
  }
  const { nodes, silence, slurm } = result.output;
  refuseImpossibleDays(source, silence.map(({ until }) => until));
  return {
    path,
    today,
    nodes: nodes.map((
      { min_driver, nic_firmware, power_limit_watts, ...rest },
    ): NodeRule => ({
      ...rest,
      ...min_driver && { minDriver: min_driver },
      ...nic_firmware && { nicFirmware: nic_firmware },
      ...power_limit_watts !== undefined && { powerLimitWatts: power_limit_watts },
    })),
    silences: silence,
    resumesInSlurm: slurm.resume,
  };
}

/** The parser reads 2027-02-31 as 2027-03-03, so only the text shows that mistake. */
function refuseImpossibleDays(source: string, days: readonly string[]): void {
  const written = source.matchAll(/\buntil["']?[ \t]*=[ \t]*(\d{4}-\d\d-\d\d)/g);
  for (const { 1: typed = "", index } of written) {
    const read = new Date(typed).toJSON()?.slice(0, 10);
    if (read !== typed && days.includes(read)) {
      throw new LineError(source.slice(0, index).split("\n").length, `there is no day ${typed}`);
    }
  }
}

/** A web page or a word processor puts these in the place of spaces and quotes. */
const TYPOGRAPHIC_CHARACTERS = /[\u00a0\u2007\u202f\u2018\u2019\u201c\u201d]/;

function parseToml(source: string): unknown {
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const hint = TYPOGRAPHIC_CHARACTERS.test(source.split("\n")[error.line - 1] ?? "")
      ? "; the line has a no-break space or a curly quote, so type it again"
      : "";
    throw new LineError(error.line, error.message.split("\n")[0] + hint);
  }
}

const isUnknownKey = ({ expected }: v.BaseIssue<unknown>) => expected === "never";

function describeIssue(issue: v.BaseIssue<unknown>): string {
  const key = (issue.path ?? [])
    .map(({ key }) => typeof key === "number" ? `[${key + 1}]` : `.${key}`).join("").slice(1);
  if (isUnknownKey(issue)) return `unknown key ${key}`;
  return issue.input === undefined ? `${key} is missing` : `${key}: ${issue.message}`;
}
