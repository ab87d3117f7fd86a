import { range } from "../../lib/base/lists.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { dumpOf, railFabric } from "../support/fabric.ts";
import { exitCodes, folderOf, node } from "../support/fleets.ts";
import { cliTest, output, run, tempFile } from "../support/harness.ts";
import { demo, hgx, hostile, saved, snapshotText } from "../support/machines.ts";

cliTest(
  "alike findings take one line, and fail the fleet",
  async (topo) => {
    const sick = (name, uncorrected) => node(name, (it) => it.gpus[2].gpu.ecc = { uncorrected });
    const folder = await folderOf({ a: sick("n4", 1), b: node("n5"), c: sick("n17", 3) });
    match((await topo(`fleet ${folder}`)).stdout, /^FAIL +gpu-memory +n\[4,17\]: GPU2 has had/m);
    const { health } = await topo.json(`fleet ${folder}`);
    deepEqual(health.map(({ host, verdict }) => `${host} ${verdict}`), [
      "n4 fail",
      "n5 pass",
      "n17 fail",
    ]);
    deepEqual(await exitCodes(topo, folder, "", "--check", "--warn gpu-memory"), [1, 1, 0]);
  },
);

cliTest(
  "--expect finds what all nodes share, and --hosts those that are not there",
  async (topo) => {
    const slow = (name) =>
      node(name, (it) => it.nics.slice(1, 9).forEach(({ nic }) => nic.gbits = 200));
    const folder = await folderOf({ a: slow("n1.example"), b: slow("n3") });
    const options = [
      "--check",
      `--expect ${await saved(hgx())}`,
      "--hosts n[1,3]",
      "--hosts n[1-4]",
      "--hosts n[2-",
    ];
    deepEqual(await exitCodes(topo, folder, ...options), [0, 1, 0, 1, 2]);
    deepEqual((await topo.json(`fleet ${folder} --hosts n[1-4]`)).missing, ["n2", "n4"]);
  },
);

cliTest(
  "a node counts once, as its newest capture, and an old capture is pointed out",
  async (topo) => {
    const on = async (day, machine) =>
      (await snapshotText(machine)).replace("{", `{"taken_at":"2026-03-${day}T10:00:00Z",`);
    const folder = await folderOf({
      a: await on("01", node("n1", (it) => it.gpus[0].trained.width = 8)),
      b: await on("09", node("n1")),
      c: await on("02", node("n2")),
    });
    const { nodes, groups, duplicates, stale } = await topo.json(`fleet ${folder}`);
    deepEqual([nodes, groups.length, stale.map(({ host }) => host)], [2, 1, ["n2"]]);
    deepEqual(duplicates, [{ host: "n1", kept: `${folder}/b`, ignored: [`${folder}/a`] }]);
  },
);

cliTest("nodes that share only their name are two", async (topo) => {
  const unnamed = async (name) =>
    (await snapshotText(node(name))).replace(`"${name}\\n"`, '"localhost"');
  const folder = await folderOf({ a: await unnamed("n1"), b: await unnamed("n2") });
  deepEqual((await topo.json(`fleet ${folder}`)).groups[0].hosts.sort(), [
    `${folder}/b`,
    "localhost",
  ]);
});

cliTest("Python reads the inventory, and no cell is a formula", async (topo) => {
  const folder = await folderOf({ a: node("=cmd|'/c calc'!A0"), b: hostile(), c: node("n3") });
  const read = "import csv, json, sys; print(json.dumps(list(csv.DictReader(sys.stdin))))";
  const { stdout: input } = await topo(`fleet ${folder} --format csv`);
  const rows = JSON.parse(await output(["python3", "-c", read], { input }));
  const { devices } = await topo.json(`--from ${folder}/c`);
  deepEqual(
    rows.filter(({ host }) => host === "n3").map((it) => [it.name, it.serial, it.guid]),
    devices.map((it) => [it.name, (it.gpu ?? it.nic)?.serial ?? "", it.nic?.guid ?? ""]),
  );
  equal(rows.length, 3 * devices.length);
  deepEqual(rows.flatMap(Object.values).filter((cell) => /^[=+@-]/.test(cell)), []);
}, ["python3"]);

cliTest(
  "diff names the parts that a repair replaced or moved, and calls the node alike",
  async (topo) => {
    const before = await snapshotText(hgx());
    const { devices } = await topo.json("--demo hgx-h100");
    const [a, b, c] = devices.map(({ gpu }) => gpu);
    const swapped = (text, x, y) => text.replaceAll(x, "\0").replaceAll(y, x).replaceAll("\0", y);
    const after = swapped(swapped(before, a.uuid, b.uuid), a.serial, b.serial)
      .replaceAll(c.uuid, c.uuid.replace(/.$/, "f")).replaceAll(c.serial, "1650000000007");
    const folder = await folderOf({ before, after, other: node("n9") });
    const { same, parts } = await topo.json(`diff ${folder}/before ${folder}/after`);
    deepEqual([same, ...parts.map((it) => `${it.change} ${it.subject} ${it.before}`)], [
      true,
      `moved GPU0 ${devices[1].bus_id}`,
      `moved GPU1 ${devices[0].bus_id}`,
      `replaced GPU2 ${c.serial}`,
    ]);
    deepEqual((await topo.json(`diff ${folder}/before ${folder}/other`)).parts, []);
  },
);

/** Enough of them for two processes on two cores. Every five hundredth has lost a GPU. */
async function manyNodes() {
  const small = (lost) =>
    snapshotText(demo("workstation", (it) => [it.hostname = "NAME", it.gpus[2].lost = lost]));
  const [good, bad] = [await small(false), await small(true)];
  const files = range(1501).map((n) => [n, (n % 500 === 7 ? bad : good).replace("NAME", `n${n}`)]);
  return folderOf({ ...Object.fromEntries(files), cut: "{" });
}

cliTest("several processes give each of many nodes its own verdict", async (topo) => {
  const { health, unreadable } = await topo.json(`fleet ${await manyNodes()} --expect-gpus 3`);
  const failed = health.filter((it) => it.verdict === "fail").map((it) => it.host);
  deepEqual([health.length, failed, unreadable.length], [1501, ["n7", "n507", "n1007"], 1]);
});

cliTest("a dump from a pipe counts beside many nodes", async (topo) => {
  const dump = tempFile(dumpOf(railFabric(3)));
  const script = `"$@" network ${await manyNodes()} --json <(cat ${dump})`;
  const { stdout } = await run(["bash", "-c", script, "bash", ...topo.argv]);
  const { leaves } = await topo.json(`network ${dump}`);
  deepEqual(JSON.parse(stdout).leaves, leaves);
  equal(leaves.length, 8);
});

cliTest("progress shows on a terminal, and is wiped before the answer", async (topo) => {
  const folder = await folderOf({ a: node("n1"), b: node("n2") });
  const env = { ...topo.env(), NO_COLOR: "1" };
  const screen = await output(["script", "-qec", `topo fleet ${folder}`, "/dev/null"], { env });
  const shown = screen.split("\r\x1b[K").map((it) => it.split("\r\n")[0]);
  deepEqual(shown, ["", "read 1 of 2", "read 2 of 2", "2 nodes, all alike"]);
  equal((await topo(`fleet ${folder}`)).stderr, "");
}, ["script"]);

cliTest("a file whose name is not UTF-8 is reported", async (topo) => {
  const folder = await folderOf({ a: hgx() });
  await output(["sh", "-c", `cp a "$(printf 'b\\377')"`], { cwd: folder });
  match((await topo.json(`fleet ${folder}`)).unreadable[0].reason, /not UTF-8/);
});

cliTest("a mixed fleet is compared within each product", async (topo) => {
  const tray = (name, change) => node(name, change, "gb200");
  const healthy = { a: node("n1"), b: node("n2"), c: node("n3"), d: tray("t1") };
  const lone = await topo(`fleet ${await folderOf(healthy)} --check`);
  equal(lone.code, 0);
  match(lone.stdout, /^4 nodes of 2 products, alike within each\n[^]*GB200.*\n1 alone +t1\n/);

  const odd = tray("t3", (it) => it.gpus[1].gpu.vbios = "97.00.00.00.01");
  const folder = await folderOf({ ...healthy, e: tray("t2"), f: odd });
  const { products, groups } = await topo.json(`fleet ${folder}`);
  deepEqual(products.map(({ hosts }) => hosts.join()).sort(), ["n1,n2,n3", "t1,t2,t3"]);
  deepEqual(
    groups.map((it) => [it.count, /GB200/.test(it.product), it.is_standard, it.changes.length]),
    [[3, false, true, 0], [2, true, true, 0], [1, true, false, 1]],
  );
  deepEqual(await exitCodes(topo, folder, ""), [1]);
});
