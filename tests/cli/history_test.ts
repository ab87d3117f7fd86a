/** `--save` and `topo history`. */
import { snapshotOf } from "../../fixtures/simulate.ts";
import { saveIfChanged } from "../../lib/cli/save_snapshot.ts";
import { snapshotPart, topologyOf } from "../../lib/input/part.ts";
import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { cliTest, exists, run, tempDir, tempFile } from "../support/harness.ts";
import { demo, hgx, hostile, saved } from "../support/machines.ts";
import { PASTES } from "../support/samples.ts";

const namesIn = (folder) => [...Deno.readDirSync(folder)].map(({ name }) => name).sort();

cliTest(
  "--save writes at each change, and history finds the GPU that failed twice",
  async (topo) => {
    const folder = `${tempDir()}/new/history`;
    const [good, bad] = [await saved(hgx()), await saved(hgx((it) => it.gpus[5].lost = true))];
    const codes = [];
    for (const file of [good, good, bad, bad, good]) {
      codes.push((await topo(`check --from ${file} --save ${folder}`)).code);
    }
    deepEqual([codes, namesIn(folder).length], [[0, 0, 1, 1, 0], 3]);
    equal(Deno.statSync(folder).mode & 0o007, 0);
    match(await topo.text(`history ${folder}`), /^PASS +3 captures of 1 node, .*: 1 incident\n/);

    await topo.text(`export prometheus --from ${bad} --save ${folder}`);
    const { serial } = (await topo.json(`--from ${good}`)).devices[5].gpu;
    const { code, stdout } = await topo(`history ${folder}`);
    equal(code, 1);
    match(stdout, new RegExp(`gpu-17: GPU5 \\(${serial}\\) has failed 2 times`));
  },
);

Deno.test("--save keeps each node's newest 200, and every file that it did not write", async () => {
  const folder = tempDir();
  const captureOf = async (change) => {
    const snapshot = await snapshotOf(demo("workstation", change));
    return { snapshot, topology: topologyOf([snapshotPart("fixture", snapshot)]) };
  };
  const states = [await captureOf(), await captureOf((it) => it.gpus[0].lost = true)];
  await saveIfChanged(folder, await captureOf((it) => it.hostname = "gpu-17-000001"), {});
  const [ofOtherNode] = namesIn(folder);
  for (const state of states) await saveIfChanged(folder, state, {});
  const [first, edited] = namesIn(folder).filter((name) => name !== ofOtherNode);
  const copy = first.replace("-000001-", "-000000-");
  Deno.copyFileSync(`${folder}/${first}`, `${folder}/${copy}`);
  Deno.writeTextFileSync(`${folder}/${edited}`, "\n", { append: true });
  Deno.writeTextFileSync(`${folder}/notes.json`, "{}");

  for (let n = 1; n <= 202; n++) ok(await saveIfChanged(folder, states[n % 2], {}));
  const foreign = [ofOtherNode, copy, edited, "notes.json"];
  deepEqual(foreign.filter((name) => !exists(`${folder}/${name}`)), []);
  const own = namesIn(folder).filter((name) => !foreign.includes(name));
  deepEqual([own.length, own[0].slice(0, 13), own[199].slice(0, 13)], [
    200,
    "gpu-17-000005",
    "gpu-17-000204",
  ]);
});

cliTest("a folder that cannot be written is an error, and hides no verdict", async (topo) => {
  const blocked = `--save ${tempFile("")}/history`;
  const healthy = await topo(`check --demo hgx-h100 ${blocked}`);
  deepEqual([healthy.code, healthy.stdout.slice(0, 4)], [2, "PASS"]);
  match(healthy.stderr, /--save: cannot use .*history: /);
  equal((await topo(`check --demo hgx-h100-faults ${blocked}`)).code, 1);
  equal((await topo(`check --demo hgx-h100 --format nagios ${blocked}`)).code, 0);
  const paste = await topo(`check --from ${tempFile(PASTES.SMI_TOPO)} --save ${tempDir()}`);
  match(paste.stderr, /only a live node or a snapshot can be saved/);
});

cliTest("a hostile host name stays a name, inside the folder", async (topo) => {
  const [folder, machine] = [tempDir(), hostile()];
  machine.hostname = `../${machine.hostname}`;
  await topo(`check --from ${await saved(machine)} --save ${folder}`);
  match(namesIn(folder).join(), /^\w[\w.-]+\.json$/);
  const text = await topo.text(`history ${folder}`);
  ok(text.includes("1 incident") && !text.includes("\x1b"), text);
});

cliTest("history names what it cannot use, and a damaged snapshot is unknown", async (topo) => {
  const folder = tempDir();
  match((await topo(`history ${folder}`)).stderr, /no capture could be read: .*no files/);
  await topo.text(`check --demo hgx-h100 --save ${folder}`);
  Deno.writeTextFileSync(`${folder}/notes.txt`, "riser ordered\n");
  equal((await topo.json(`history ${folder}`)).verdict, "warn");
  await topo.text(`capture --demo hgx-h100 --redact -o ${folder}/redacted.json`);
  Deno.writeTextFileSync(
    `${folder}/cut.json`,
    (await topo.text("capture --demo gb200")).slice(0, 900),
  );
  const { code, stdout } = await topo(`history ${folder}`, { env: { COLUMNS: "300" } });
  equal(code, 3);
  match(stdout, /cut\.json: [^]*redacted\.json: it is redacted/);
});

cliTest("history shows its progress on a terminal", async (topo) => {
  const folder = tempDir();
  await topo.text(`check --demo hgx-h100 --save ${folder}`);
  const command = `topo history ${folder}`;
  match(
    (await run(["script", "-qec", command, "/dev/null"], { env: topo.env() })).stdout,
    /read 1 of 1/,
  );
}, ["script"]);
