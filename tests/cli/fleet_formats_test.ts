/** The inventory and the list of hosts, read by the programs that they are for. */
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { exitCodes, folderOf, node, TO_GET } from "../support/fleets.ts";
import { cliTest, output, run, tempDir } from "../support/harness.ts";
import { hostile, snapshotText, topology } from "../support/machines.ts";
import { SLURM, withSlurm } from "../support/slurm.ts";
import { reportJson } from "../../lib/report/json/report.ts";

const READ_WORKBOOK = `import json, sys, openpyxl
sheet = openpyxl.load_workbook(sys.argv[1]).active
kinds = {c.data_type + c.number_format for row in sheet for c in row if c.value is not None}
rows = [[c.value or "" for c in row] for row in sheet]
print(json.dumps({"frozen": sheet.freeze_panes, "kinds": list(kinds), "rows": rows}))`;

/** Debian's Python, for which python3-openpyxl is installed. */
const readWorkbook = async (path) =>
  JSON.parse(await output(["/usr/bin/python3", "-c", READ_WORKBOOK, path]));

cliTest("openpyxl reads every cell of the workbook as the text that it was", async (topo) => {
  const serials = ["0012345678901", "1E5", "=1+1", "constructor", "__proto__", "_x0041_", "<&>"];
  const marked = node("007", (it) => serials.forEach((text, at) => it.gpus[at].gpu.serial = text));
  const folder = await folderOf({ a: marked, b: hostile(), c: node("n3", TO_GET.unknown) });
  const path = `${tempDir()}/parts.xlsx`;
  equal((await topo(`fleet ${folder} -o ${path}`)).code, 1);
  const { frozen, kinds, rows: [heading, ...rows] } = await readWorkbook(path);
  deepEqual([frozen, kinds], ["A2", ["s@"]]);
  equal(heading.join(), (await topo(`fleet ${folder} --format csv`)).stdout.split("\n")[0]);
  deepEqual(rows.slice(0, serials.length).map((it) => it[heading.indexOf("serial")]), serials);
  deepEqual([...new Set(rows.map((it) => `${it[0].slice(0, 3)} ${it.at(-1)}`))], [
    "007 pass",
    'a"b fail',
    "n3 unknown",
  ]);
}, ["python3"]);

cliTest("the CSV keeps the columns and the exit codes of 0.2.0, and ends in the verdict", async (
  topo,
) => {
  const differing = node("n2", (it) => it.kernel = "6.11.0");
  const csvCodes = async (files, ...options) =>
    exitCodes(topo, await folderOf(files), ...options.map((it) => `--format csv ${it}`));
  deepEqual(await csvCodes({ a: node("n1"), b: differing }, "--check", "--hosts n[1-3]"), [0, 1]);
  deepEqual(await csvCodes({ a: node("n1"), b: "{" }, "", "--check", "--hosts n1"), [0, 1, 1]);
  deepEqual(await csvCodes({ a: node("n1", TO_GET.unknown) }, "", "--check"), [0, 3]);
  const folder = await folderOf({ a: node("n1", TO_GET.fail) });
  deepEqual(await exitCodes(topo, folder, "--format csv --check"), [1]);
  match(
    await topo.text(`fleet ${folder} --format csv`),
    /^host,kind,name,bus_id,model,serial,part_number,firmware,slot,module_id,guid,uuid,verdict\n(n1,.*,fail\n)+$/,
  );
});

cliTest("the ending of -o chooses the format, unless an option does", async (topo) => {
  const [folder, cwd] = [await folderOf({ a: node("n1") }), tempDir()];
  const starts = {
    "a.html": "<!DOCTYPE html>",
    "b.HTM": "<!DOCTYPE html>",
    "c.xlsx": "PK",
    "d.csv": "host,",
    "e.txt": "1 node",
    "f.html --json": "{",
    "g.xlsx --format csv": "host,",
  };
  for (const [args, start] of Object.entries(starts)) {
    await topo.text(`fleet ${folder} -o ${args}`, { cwd });
    ok(Deno.readTextFileSync(`${cwd}/${args.split(" ")[0]}`).startsWith(start), args);
  }
  deepEqual(await exitCodes(topo, folder, `-o ${cwd}/h.pdf`, `-o ${cwd}/i.xls`), [2, 2]);
});

cliTest("a workbook goes into a pipe, and not onto a terminal", async (topo) => {
  const command = `fleet ${await folderOf({ a: node("n1") })} --format xlsx`;
  match(await topo.text(command), /^PK/);
  for (const target of ["", "-o -", "-o /dev/stdout"]) {
    const argv = ["script", "-qec", `topo ${command} ${target}`, "/dev/null"];
    const { code, stdout } = await run(argv, { env: topo.env() });
    equal(code, 2);
    match(stdout, /^topo: a workbook cannot be shown on a terminal.*\s*$/);
  }
}, ["script"]);

cliTest("Slurm expands the list to the hosts that passed or only warned", async (topo) => {
  const fit = ["n1", "n2", "n09", "n10", "r1n7", "r2n7", "gpu3-ib", "gpu4-ib", "10.0.0.7"];
  const folder = await folderOf({
    ...Object.fromEntries(fit.map((name) => [name, node(name)])),
    long: node("n3.example.com"),
    warned: node("n4", TO_GET.warn),
    failed: node("n5", TO_GET.fail),
    unknown: node("n6", TO_GET.unknown),
  });
  const { health } = await topo.json(`fleet ${folder}`);
  equal(health.find(({ host }) => host === "n4").verdict, "warn");
  const { code, stdout, stderr } = await topo(`fleet ${folder} --format hosts`);
  const names = await withSlurm(`scontrol show hostnames '${stdout.trim()}'`);
  deepEqual(names.trim().split("\n").sort(), [...fit, "n3", "n4"].sort());
  equal(code, 1);
  match(stderr, /left out \(failed\): n5\n.*left out \(health unknown\): n6\n/);
}, SLURM);

cliTest("a name that may not be the node's own is not listed", async (topo) => {
  const named = async (name, machine) =>
    (await snapshotText(machine)).replace(`"${machine.hostname}\\n"`, JSON.stringify(name));
  const report = reportJson(await topology(node("n7")));
  const folder = await folderOf({
    a: node("n1"),
    b: node("n2.east"),
    c: node("n2.west", TO_GET.fail),
    d: node("n3"),
    e: await named("n3", node("other")),
    f: node("n4,n5"),
    g: node("localhost"),
    h: node("redacted"),
    "n7.json": JSON.stringify({ ...report, host: { ...report.host, name: null } }),
  });
  const plain = await topo(`fleet ${folder} --format hosts`);
  equal(plain.stdout, "n1,n2.east\n");
  match(plain.stderr, /left out \(only a file's name.*: h,n7\n/);
  const confirmed = await topo(`fleet ${folder} --format hosts --hosts n[1,7]`);
  equal(confirmed.stdout, "n[1,7],n2.east\n");
  match(confirmed.stderr, /listed by the name of its file: n7\n/);
  doesNotMatch(confirmed.stderr, /left out.*n7/);
});

cliTest("an empty list of hosts never exits 0", async (topo) => {
  const unknown = await folderOf({ a: node("n1", TO_GET.unknown) });
  const { code, stdout } = await topo(`fleet ${unknown} --format hosts`);
  deepEqual([code, stdout], [3, ""]);
  equal(await topo.text(`fleet ${unknown} --format hosts --skip xid`), "n1\n");
});
