/**
 * Text for people fits the terminal, and a narrow terminal shows every fact that a wide one does.
 */
import { parseCommandLine } from "../../lib/cli/parse.ts";
import { helpText } from "../../lib/cli/help.ts";
import { COMMANDS, OVERVIEW } from "../../lib/cli/table.ts";
import { render } from "../../lib/report/text/lines.ts";
import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { cliTest, output, ROOT, run } from "../support/harness.ts";
import { demo, DEMO_NAMES, hgx, saved } from "../support/machines.ts";

const WIDTHS = [40, 60, 80, 120];
const WIDE = 1000;

/** Runs a command in this process, and returns its text for a terminal of any width. */
async function textOf(line) {
  const args = parseCommandLine(line.split(" ").filter(Boolean));
  const { run } = await import(`../../lib/cli/commands/${args.command.name || "overview"}.ts`);
  const { output } = await run(args);
  return (width) => render(output(width, width), false);
}

const tooWide = (text, width) => text.split(/\r?\n/).filter((line) => line.length > width);

function assertFitsAndKeepsWords(textAt, name) {
  for (const width of WIDTHS) {
    const text = textAt(width);
    deepEqual(tooWide(text, width), [], `${name} at ${width}`);
    // A long word may continue on the next line.
    const joined = text.replace(/[\s\\│]/g, "");
    const words = textAt(WIDE).split(/[\s│█·]+/);
    deepEqual(words.filter((word) => !joined.includes(word)), [], `${name} at ${width}`);
  }
}

Deno.test("every command fits the width on every demo, and loses no word", async () => {
  const commands = [
    "",
    "tree",
    "matrix",
    "matrix --by bandwidth",
    "matrix --by p2p",
    "path GPU0 GPU2",
    "check",
    "sol --size 1G --time 50ms",
    "pick -n 3",
    "pick -n 1 --groups 2",
    "pin --gpu 0,1,2 --dry-run",
  ];
  for (const name of DEMO_NAMES) {
    for (const command of commands) {
      const line = `${command} --demo ${name}`;
      assertFitsAndKeepsWords(await textOf(line), line);
    }
  }
});

Deno.test("the commands that read files fit the width, and lose no word", async () => {
  const good = await saved(hgx((machine) => machine.hostname = "n1"));
  const bad = await saved(demo("hgx-h100-faults"));
  const examples = `${ROOT}/fixtures/examples`;
  const lines = [
    ...["diff", "fleet", "history", "network"].map((command) => `${command} ${good} ${bad}`),
    `explain ${ROOT}/tests/cases/watchdog-one-absent.log --demo hgx-h100`,
    `sol --demo hgx-h100 --log ${examples}/healthy.log --log ${examples}/slow.log`,
  ];
  for (const line of lines) assertFitsAndKeepsWords(await textOf(line), line);
  match((await textOf(lines[4]))(WIDE), /milliseconds before timing out/);
});

Deno.test("the help fits the width", () => {
  for (const command of [OVERVIEW, ...COMMANDS]) {
    assertFitsAndKeepsWords((width) => render(helpText(command)(width), false), command.name);
  }
});

Deno.test("at 80 columns, the tree has each NIC's speed and the overview each GPU's CPUs", async () => {
  const tree = (await textOf("tree --demo hgx-h100"))(80);
  equal(tree.match(/mlx5_[0-7] .* 400 Gb\/s InfiniBand$/gm).length, 8);
  const overview = (await textOf("--demo hgx-h100"))(80);
  match(overview, /^CPUs +GPU\[0-3\]: 0-55,112-167; GPU\[4-7\]: 56-111,168-223$/m);
});

cliTest("on a terminal, remarks are wrapped and pick's command can be pasted", async (topo) => {
  const onTerminal = async (command) => {
    const argv = ["script", "-qec", `stty cols 80; topo ${command}`, "/dev/null"];
    const { stdout } = await run(argv, { env: { ...topo.env(), NO_COLOR: "1" } });
    deepEqual(tooWide(stdout, 80), []);
    return stdout.replaceAll("\r", "");
  };
  const piped = await topo("sol --collective x");
  equal((await onTerminal("sol --collective x")).replace(/\n +/g, " "), piped.stderr);

  const pick = "pick -n 8 --demo hgx-h100";
  const devices = (await topo.json(pick)).env.CUDA_VISIBLE_DEVICES;
  const [command] = /^export [^]*/m.exec(await onTerminal(pick));
  equal(await output(["sh", "-c", `${command}printf %s "$CUDA_VISIBLE_DEVICES"`]), devices);
  ok((await topo.text(pick)).endsWith(`\nexport CUDA_VISIBLE_DEVICES=${devices}\n`));
}, ["script"]);
