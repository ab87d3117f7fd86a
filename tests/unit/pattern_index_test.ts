/** The index that keeps the cost of a log line independent of the size of the message tables. */
import * as fc from "fast-check";
import { range } from "../../lib/base/lists.ts";
import { PatternIndex } from "../../lib/base/pattern_index.ts";
import { requiredWords } from "../../lib/base/required_words.ts";
import { JOB_MESSAGES } from "../../lib/catalog/job_messages/rows.ts";
import { MESSAGES } from "../../lib/catalog/messages/speakers.ts";
import { WARNING_KINDS } from "../../lib/catalog/nccl_warning_kinds.ts";
import { JOB_SAMPLES } from "../messages/jobs.ts";
import { SAMPLES } from "../messages/samples.ts";
import { deepEqual, equal, ok, throws } from "../support/assert.ts";

/** Indexes the rows, and returns a function that gives the ids of the rows tried for a line. */
function rowsTriedIn(rows) {
  let tried = [];
  const index = new PatternIndex(rows.map(({ id, pattern }) => ({
    pattern: Object.assign(RegExp(pattern), { exec: () => (tried.push(id), null) }),
  })));
  return (line) => {
    tried = [];
    index.matches(line);
    return tried;
  };
}

Deno.test("no word of a line leads to more than five rows of any table", () => {
  for (const rows of [MESSAGES, JOB_MESSAGES, WARNING_KINDS]) {
    const triedFor = rowsTriedIn(rows);
    const sources = rows.map(({ pattern }) => pattern.source.replace(/\\./g, " "));
    const words = new Set(sources.join(" ").match(/[A-Za-z_]+/g));
    deepEqual([...words].filter((word) => triedFor(word).length > 5), []);
    equal(triedFor([...words].join(" ")).length, rows.length);
  }
});

Deno.test("a sample line is tried against its own row, and at most a dozen in all", () => {
  for (const [rows, samples] of [[MESSAGES, SAMPLES], [JOB_MESSAGES, JOB_SAMPLES]]) {
    const triedFor = rowsTriedIn(rows);
    for (const { id } of rows) {
      const tried = triedFor(samples[id]);
      ok(tried.includes(id) && tried.length <= 12, `${id}: ${tried}`);
    }
  }
});

Deno.test("a thousand rows with one prefix cost a line one pattern", () => {
  const wordFor = (n) =>
    `w${[...String(n).padStart(3, "0")].map((it) => "abcdefghij"[it]).join("")}`;
  const rows = range(1000).map((id) => ({
    id,
    pattern: RegExp(`long_driver_name \\S+: (?:step ${wordFor(id)} failed|no ${wordFor(id)}s)`),
  }));
  const triedFor = rowsTriedIn(rows);
  deepEqual(triedFor(`long_driver_name 0000:19:00.0: step ${wordFor(417)} failed`), [417]);
  deepEqual(triedFor(`long_driver_name 0000:19:00.0: no ${wordFor(5)}s`), [5]);
  deepEqual(triedFor("long_driver_name 0000:19:00.0: step unheard_of failed"), []);
});

Deno.test("a required word is a whole word that cannot be left out", () => {
  const cases = [
    [/ring (\w+) timeouts?, signaled/, ["signaled"]],
    [/un(?:correctable)? errors/, ["errors"]],
    [/bad \S+page found/, ["found"]],
    [/.{0,9}?remotely ended/, ["ended"]],
    [/(?!never )(?:maybe |perhaps )?so far/, ["far"]],
    [/this|that/, ["this", "that"]],
    [/\d: (?<what>link down|no (?:cable|module))/, ["link", "cable", "module"]],
    [/re(?:set|start)ed/, null],
    [/this|\d+/, null],
    [/this/i, null],
  ];
  for (const [pattern, words] of cases) deepEqual(requiredWords(pattern), words, String(pattern));
  throws(() => new PatternIndex([{ pattern: /\d+/ }]).matches("1"), /cannot be indexed/);
});

Deno.test("every line that a random pattern matches has one of its required words", () => {
  // Each piece is a part of a pattern, with one text that it matches.
  const atoms = fc.constantFrom(
    ...["link", "down", "reset", " ", " ", ": ", "5", "<1>"].map((text) => [text, text]),
    ...[["\\w+", "x"], ["\\d*", ""], [" ?", ""], ["s?", "s"], [".{0,3}?", "y"], ["[a-z]", "z"]],
    ...[["\\s+", " "], ["\\(", "("], ["o+", "oo"], ["(?!never)", ""]],
  );
  const { sequence } = fc.letrec((tie) => ({
    sequence: fc.array(fc.oneof({ maxDepth: 2 }, atoms, atoms, tie("group")), { maxLength: 6 })
      .map((pieces) => [0, 1].map((side) => pieces.map((it) => it[side]).join(""))),
    group: fc.tuple(tie("sequence"), tie("sequence"), fc.nat(1), fc.nat(2)).map(
      ([a, b, chosen, times]) => [
        `(?:${a[0]}|${b[0]})${["?", "", "{1,2}"][times]}`,
        [a, b][chosen][1].repeat(times),
      ],
    ),
  }));
  fc.assert(
    fc.property(sequence, ([source, line]) => {
      const words = requiredWords(RegExp(source));
      return words === null || line.split(/[^A-Za-z_]/).some((it) => words.includes(it));
    }),
    { numRuns: 3000, seed: 1 },
  );
});
