/** `topo check --format ticket`. */
import { snapshotOf } from "../../fixtures/simulate.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { ticketMarkdown } from "../../lib/report/ticket.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { FAULTS } from "../support/faults.ts";
import { cliTest, output, tempFile, testWith } from "../support/harness.ts";
import { demo, fromText, hgx, hostile, topology, unplug } from "../support/machines.ts";

const ticketOf = (found, earlier) => ticketMarkdown(found, runChecks(found), earlier?.machine);
const partIn = (ticket, name) => ticket.split(`### Part ${name}\n`)[1].split(/^##/m)[0];

async function savedAt(time, machine) {
  return tempFile(formatSnapshot({ ...await snapshotOf(machine), taken_at: time }));
}

const FELL = "NVRM: Xid (PCI:0000:3b:00): 79, pid=7, name=python, GPU has fallen off the bus.";
const withSerial = (it) => it.gpus[1].gpu.serial = "1654922001234";

cliTest("a lost GPU's ticket has its serial from the baseline, and dated lines", async (topo) => {
  const before = await savedAt("2026-03-01T00:00:00Z", hgx(withSerial));
  const now = await savedAt(
    "2026-03-10T12:00:00Z",
    hgx((it) => {
      [it.gpus[1].lost, it.uptimeSeconds] = [true, 7200];
      it.kernelLog = [[60, FELL], [1800, FELL]];
    }),
  );
  const { code, stdout } = await topo(`check --format ticket --from ${now} --baseline ${before}`);
  equal(code, 1);
  match(stdout, /^- Capture time: 2026-03-10 12:00:00 UTC$/m);
  match(stdout, /^- Bus id: 0000:3b:00\.0\n- Serial: 1654922001234 \(from the baseline\)$/m);
  ok(stdout.includes(`[2026-03-10 10:30:00 UTC; 1,800 s after boot; the last of 2] ${FELL}\n`));
  const alone = await topo(`check --format ticket --from ${now}`);
  match(alone.stdout, /^- Serial: unknown$/m);
  match(alone.stdout, /^- Serial, .*the GPU does not answer.*--baseline/m);
});

cliTest("a ticket has the exit code of the text, and a healthy node's is short", async (topo) => {
  const user = await savedAt("2026-03-10T12:00:00Z", hgx((it) => it.privileged = false));
  const [healthy, unknown] = await Promise.all(
    ["--demo hgx-h100", `--from ${user}`].map((args) => topo(`check --format ticket ${args}`)),
  );
  deepEqual([healthy.code, unknown.code], [0, 3]);
  match(healthy.stdout, /No fault was found/);
  ok(healthy.stdout.split("\n").length < 30);
  doesNotMatch(unknown.stdout, /No fault was found/);
  match(unknown.stdout, /^- Serial \(the machine\): only root may read it; run `sudo topo check/m);
});

Deno.test("every planted failure is in the ticket, with the serial of each part", async () => {
  for (const [title, name, change] of FAULTS) {
    const found = await topology(demo(name, change));
    const ticket = ticketOf(found);
    doesNotMatch(ticket, /undefined|NaN|\bnull\b|\[object/, title);
    const failures = runChecks(found).findings.filter(({ status }) => status === "fail");
    for (const { check, parts } of failures) {
      ok(ticket.includes(`**FAIL** ${check}: `), title);
      for (const { name, serial } of parts) {
        ok(partIn(ticket, name).includes(`- Serial: ${serial ?? "unknown"}\n`), title);
      }
    }
  }
});

Deno.test("a GPU that has left the bus is named by the baseline or by the log", async () => {
  const earlier = await topology(hgx(withSerial));
  const gone = (log) =>
    topology(hgx((it) => {
      unplug(it, it.gpus[1]);
      it.kernelLog = log.map((line) => [9, line]);
    }));
  match(partIn(ticketOf(await gone([]), earlier), "0000:3b:00.0"), /Serial: 1654922001234 \(from/);
  const log = [
    "NVRM: GPU at PCI:0000:3b:00: GPU-",
    "NVRM: GPU Board Serial Number: 16549229",
    FELL,
  ];
  match(partIn(ticketOf(await gone(log)), "0000:3b:00.0"), /Serial: 16549229\n/);
});

Deno.test("a baseline lends nothing to another card in the same slot", async () => {
  const earlier = await topology(hgx());
  const now = await topology(hgx((it) => Object.assign(it.nics[3].nic, { up: false, vpd: "x" })), (
    { files },
  ) => {
    const entries = Object.values(files).find((it) => it["infiniband/mlx5_2/node_guid"]);
    entries["infiniband/mlx5_2/node_guid"] = "a088:c203:0000:0001\n";
  });
  match(partIn(ticketOf(now, earlier), "mlx5_2"), /Serial: unknown/);
});

Deno.test("a redacted snapshot's made-up numbers are not given as serials", async () => {
  const snapshot = redact(await snapshotOf(demo("hgx-h100-faults")));
  const ticket = ticketOf(fromText(formatSnapshot(snapshot)));
  doesNotMatch(ticket, /(?:serial|UUID|GUID): (?!unknown)/i);
  match(ticket, /without `--redact`/);
});

Deno.test("a bug report's ticket has its date, and each line once", () => {
  const rule = "_".repeat(44);
  const log = (...lines) => lines.map(([time, text]) => `${time} n1 kernel: ${text}`).join("\n");
  const loaded = ["Mar  2 09:00:00", "nvidia-nvlink: Nvlink Core is being initialized"];
  const fell = ["Mar  2 09:30:00", FELL];
  const ticket = ticketOf(fromText([
    "Start of NVIDIA bug report log file.",
    "Date: Mon Mar  2 10:00:00 CET 2026",
    "uname: Linux n1 6.8.0-51-generic #52 SMP x86_64",
    rule,
    "  /var/log/kern.log:",
    log(["Mar  1 08:00:00", FELL.replace("79", "62")], loaded, fell),
    "  journalctl -b -0:",
    log(loaded, fell),
  ].join("\n")));
  match(ticket, /^- Capture time: Mon Mar {2}2 10:00:00 CET 2026$/m);
  deepEqual(ticket.match(/^\[Mar.*?\]/gm).map((it) => it.replace(/ +/g, " ").slice(1, 15)), [
    "Mar 1 08:00:00",
    "Mar 2 09:30:00",
  ]);
});

testWith(
  ["cmark-gfm"],
  "text from a machine stays text when GitHub's parser renders it",
  async () => {
    const texts = [
      "<img src=x> <!-- [a](http://e.example) ![b](c) www.e.example me@e.example",
      "``` `a` **b** _c_ ~~d~~ \\` &lt; a|b #",
      "x\n\n# y\n```\n<b>\r- z",
    ];
    const render = async (text) => {
      const machine = hostile();
      machine.hostname = machine.kernel = machine.gpus[0].gpu.name = text;
      machine.gpus[0].gpu.serial = machine.gpus[0].gpu.vbios = text;
      machine.gpus[0].slot = text.replaceAll("/", "");
      machine.product = [text, text];
      machine.kernelLog = [[
        9,
        `NVRM: Xid (PCI:0000:19:00): 62, ${text.replaceAll("\n", "\\x0a")}`,
      ]];
      const extensions = ["table", "autolink", "strikethrough"].flatMap((it) => ["-e", it]);
      const input = ticketOf(await topology(machine));
      return await output(["cmark-gfm", "--unsafe", ...extensions], { input });
    };
    const tagsOf = (html) => html.match(/<[^>]*>/g).filter((tag) => !/^<\/?code>$/.test(tag));
    const plain = tagsOf(await render("plain"));
    for (const text of texts) {
      const html = await render(text);
      deepEqual(tagsOf(html), plain);
      const shown = /<li>Kernel: (.*)<\/li>/.exec(html)[1].replace(/<\/?code>/g, "")
        .replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&amp;", "&");
      equal(shown, text.replaceAll("\n", "\\x0a").replaceAll("\r", "\\x0d"));
    }
  },
);
