/** The documents say what the program does. */
import { dirname, join } from "node:path";
import { CHECK_IDS } from "../../lib/analysis/checks/run.ts";
import { CAUSE_IDS } from "../../lib/analysis/explain/cause.ts";
import { HISTORY_IDS } from "../../lib/analysis/history/judge.ts";
import { parseCommandLine } from "../../lib/cli/parse.ts";
import { COMMANDS, OVERVIEW } from "../../lib/cli/table.ts";
import { deepEqual, equal, ok } from "../support/assert.ts";
import { exists, ROOT, run, tempDir, testWith } from "../support/harness.ts";

const PAGES = [
  "README.md",
  ...[...Deno.readDirSync(`${ROOT}/docs`)].map(({ name }) => `docs/${name}`),
]
  .filter((name) => name.endsWith(".md"))
  .map((name) => ({ name, text: Deno.readTextFileSync(join(ROOT, name)) }));

const blocks = (text, language) =>
  [...text.matchAll(new RegExp(`^\`\`\`${language}\n([^]*?)^\`\`\``, "gm"))].map(([, body]) =>
    body
  );

testWith([], "every example with output gives that output", async (topo) => {
  const examples = PAGES.flatMap(({ text }) => blocks(text, "console")).flatMap((block) =>
    block.split(/^\$ /m).slice(1)
  );
  ok(examples.length > 15);
  const [cwd, env] = [tempDir(), topo.env()];
  Deno.symlinkSync(`${ROOT}/fixtures`, `${cwd}/fixtures`);
  for (const example of examples) {
    const [command, ...expected] = example.split("\n");
    const { stdout, stderr } = await run(["sh", "-c", command], { cwd, env });
    equal(stdout + stderr, expected.join("\n"), command);
  }
});

Deno.test("every other command line in the documents and the help parses", () => {
  const scripts = [
    ...PAGES.flatMap(({ text }) => blocks(text, "sh")),
    ...[OVERVIEW, ...COMMANDS].flatMap((it) => it.examples),
  ];
  const calls = scripts.flatMap((
    script,
  ) => [...script.matchAll(/(?<![\w./-]|nvidia-smi )topo ((?:[^\n|)#&$]|\$\(\w+\))*)/g)]);
  ok(calls.length > 50);
  for (const [, args] of calls) parseCommandLine(args.trim().split(/\s+/));
});

/** GitHub's rule: lower case, no punctuation except `-` and `_`, and `-` for each space. */
const anchorsOf = (text) =>
  [...text.replace(/^ *```[^]*?^ *```/gm, "").matchAll(/^#+ (.*)/gm)]
    .map(([, title]) => title.toLowerCase().replace(/[^\w -]/g, "").replaceAll(" ", "-"));

Deno.test("every link leads to a file, and to one heading if it names one", () => {
  const links = PAGES.flatMap(({ name, text }) =>
    [...text.matchAll(/\]\((?!https:)([^)#]*)(?:#([^)]*))?\)/g)].map(([, to, anchor]) => (
      { from: name, path: to ? join(ROOT, dirname(name), to) : join(ROOT, name), anchor }
    ))
  );
  ok(links.filter(({ anchor }) => anchor).length > 20);
  const isSound = ({ path, anchor }) =>
    exists(path) &&
    (!anchor || anchorsOf(Deno.readTextFileSync(path)).filter((it) => it === anchor).length === 1);
  deepEqual(links.filter((link) => !isSound(link)), []);
});

Deno.test("every check, command and option is described", () => {
  const page = (name) => PAGES.find((it) => it.name === `docs/${name}.md`).text;
  const ids = [...CHECK_IDS, ...CAUSE_IDS, ...HISTORY_IDS];
  deepEqual(ids.filter((id) => !page("checks").includes(`\n- \`${id}\` `)), []);
  const names = COMMANDS.map(({ name }) => name);
  deepEqual(names.filter((name) => !page("commands").includes(`\n## \`${name}\`\n`)), []);
  const manual = ["commands", "checks", "recipes"].map(page).join("\n");
  const isMentioned = ({ name, short }) =>
    RegExp(`[ \`](--${name}${short ? `|-${short}` : ""})(?![\\w-])`).test(manual);
  const options = [OVERVIEW, ...COMMANDS].flatMap((it) => it.options);
  deepEqual(options.filter((it) => !isMentioned(it)).map(({ name }) => name), []);
});

testWith([], "the pictures are today's", async (topo) => {
  equal(
    Deno.readTextFileSync(`${ROOT}/docs/node.svg`),
    await topo.text("draw --demo hgx-h100-faults"),
  );
  const plot = "sol --demo hgx-h100 --log healthy.log --log slow.log --format svg";
  equal(
    Deno.readTextFileSync(`${ROOT}/docs/runs.svg`),
    await topo.text(plot, { cwd: `${ROOT}/fixtures/examples` }),
  );
});
