/** The promises: what is printed fits its schema, and what was saved still opens. */
import { deepEqual, equal, ok } from "../support/assert.ts";
import { Ajv } from "ajv";
import { cliTest, output, ROOT, tempFile, testWith } from "../support/harness.ts";
import { DEMO_NAMES, hgx, saved } from "../support/machines.ts";
import { ncclLog, PASTES } from "../support/samples.ts";
import { dumpOf, railFabric } from "../support/fabric.ts";
import { live, STAND_INS } from "../support/standins.ts";

/** Forbids fields that the schema does not name, so that none can go undocumented. */
const closed = (schema) =>
  JSON.parse(
    schema,
    (_, value) =>
      value?.properties && value.type ? { ...value, additionalProperties: false } : value,
  );

async function assertFits(topo, name, documents) {
  const fits = new Ajv({ strictTuples: false }).compile(closed(await topo.text(`schema ${name}`)));
  for (const document of documents) {
    ok(fits(document), `${name}: ${JSON.stringify(fits.errors)}`);
    ok(!fits({ ...document, schema_version: "1" }));
  }
}

cliTest("every document fits its schema, by an independent validator", async (topo) => {
  const [faults, log] = ["--demo hgx-h100-faults", tempFile(ncclLog())];
  const nodes = `${await saved(hgx())} ${await saved(hgx((it) => it.gpus[0].lost = true))}`;
  const commands = {
    report: [
      ...DEMO_NAMES.map((name) => `--demo ${name}`),
      ...Object.values(PASTES).map((text) => `--from ${tempFile(text)}`),
      "",
    ],
    snapshot: [`capture ${faults}`, "capture --redact"],
    matrix: [`matrix ${faults}`],
    tree: [`tree ${faults}`],
    path: [`path 3 mlx5_0 ${faults}`],
    check: [`check ${faults}`, "check"],
    diff: [`diff ${nodes}`],
    fleet: [`fleet ${nodes} /nowhere`],
    history: [`history ${nodes} /nowhere`],
    network: [`network ${nodes} ${tempFile(dumpOf(railFabric(2)).replace("4xHDR", "1xHDR"))}`],
    explain: [`explain ${ROOT}/tests/cases/cause.log`],
    arch: ["arch 90 --ptx", "arch 130"],
    sol: [
      `sol ${faults}`,
      `sol ${faults} --size 1G --time 1ms`,
      `sol ${faults} --log ${log}`,
      `sol --from ${tempFile(PASTES.SMI_TOPO)} --log ${log}`,
    ],
    pick: [`pick -n 1 ${faults}`, `pick -n 2 --groups 3 ${faults}`],
    pin: [`pin --gpu 0 --dry-run ${faults} -- true`],
    file: [`draw ${faults}`, `export env ${faults}`],
  };
  const any = new Ajv({ strictTuples: false }).compile(await topo.json("schema"));
  for (const [name, lines] of Object.entries(commands)) {
    const documents = await Promise.all(lines.map((args) => topo.json(args)));
    await assertFits(topo, name, documents);
    ok(documents.every((document) => any(document)));
  }
});

testWith(STAND_INS, "bench's document fits its schema", async (topo) => {
  const { args, env } = live(hgx(), { env: { CUDA_FULL: "0" } });
  await assertFits(topo, "bench", [await topo.json(`bench --size 4K ${args}`, { env })]);
});

/** Later versions may add fields and gaps. */
function assertHolds(found, expected, place = "") {
  if (expected === null || typeof expected !== "object") return equal(found, expected, place);
  if (place === ".gaps") {
    const textOf = ({ subject, field, reason, conflict }) =>
      [subject, field, reason, conflict].join("\n");
    return deepEqual(expected.filter((gap) => !found.map(textOf).includes(textOf(gap))), []);
  }
  if (Array.isArray(expected)) equal(found.length, expected.length, place);
  for (const key in expected) assertHolds(found?.[key], expected[key], `${place}.${key}`);
}

/** Each pair was written by a release, of one simulated machine. */
const SAVED = [{ ending: "v1.json", events: 0 }, { ending: "0.2.0.json.gz", events: 2 }];

for (const { ending, events } of SAVED) {
  cliTest(`the saved snapshot and report ${ending} open, whole`, async (topo) => {
    const [snapshot, report] = ["snapshot", "report"].map((name) =>
      `${ROOT}/fixtures/saved/${name}-${ending}`
    );
    const expected = JSON.parse(await output(["gzip", "-dcf", report]));
    deepEqual(
      [expected.schema_version, expected.devices.length, expected.kernel_log?.events.length ?? 0],
      [1, 31, events],
    );
    for (const file of [snapshot, report]) assertHolds(await topo.json(`--from ${file}`), expected);
  });
}

testWith([], "the report of the most devices that topo lists opens again", async (topo) => {
  const gpus = Array.from(
    { length: 1024 },
    (_, n) =>
      `<pci busid="${
        n.toString(16)
      }:01:00.0" class="0x030200" link_speed="16 GT/s" link_width="16"/>`,
  );
  const xml = tempFile(`<system><cpu numaid="0">${gpus.join("")}</cpu></system>`);
  await topo.text(`--from ${xml} --json -o ${xml}.json`);
  ok(Deno.statSync(`${xml}.json`).size > 2 ** 26);
  equal((await topo.json(`path 0 1023 --from ${xml}.json`)).class, "NODE");
});
