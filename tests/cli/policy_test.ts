/** The policy file: what it expects, how severe a check is, and what it silences. */
import { deepEqual, equal, match } from "../support/assert.ts";
import { cliTest, tempDir, tempFile } from "../support/harness.ts";
import { demo, hgx, onDisk, saved, snapshotText } from "../support/machines.ts";

const policy = (text) => `--policy ${tempFile(text, "policy.toml")}`;
const alarmsOf = ({ findings }) =>
  findings.filter(({ status }) => /fail|warn/.test(status)).map((it) => `${it.status} ${it.check}`);
const withBadMemory = () => hgx((it) => it.gpus[3].gpu.ecc = { uncorrected: 2 });
const silence = (fields, until = "2999-01-31") =>
  `[[silence]]\ncheck = "gpu-memory"\nreason = "on order"\nuntil = ${until}\n${fields}\n`;

cliTest("a node meets the policy that it exports, and another product does not", async (topo) => {
  const own = policy(await topo.text("export policy --demo hgx-h100"));
  const good = await topo.json(`check --demo hgx-h100 ${own}`);
  deepEqual([good.verdict, `--policy ${good.policy}`], ["pass", own]);
  equal(good.findings.find(({ check }) => check === "expect").status, "pass");
  match((await topo(`check --demo workstation ${own}`)).stdout, /found 3 GPUs, expected 8/);
});

cliTest(
  "each expectation fails by itself, and only on the nodes that its block names",
  async (topo) => {
    const alarms = async (lines, options = "") =>
      alarmsOf(
        await topo.json(`check --demo hgx-h100 ${options} ${policy(`[[nodes]]\n${lines}`)}`),
      );
    const unmet = [
      "gpus = 9",
      'min_driver = "1000.1"',
      'vbios = ["1.0"]',
      'nic_firmware = ["1.0"]',
      "power_limit_watts = 1",
      'product = "h100"\nhosts = "gpu-[10-20]"\necc = false',
    ];
    for (const lines of unmet) deepEqual(await alarms(lines), ["fail expect"], lines);
    const met = [
      'min_driver = "99.9"',
      'product = "H10"\ngpus = 9',
      'hosts = "n[1-4]"\ngpus = 9',
      "gpus = 9\n[[nodes]]\ngpus = 8",
    ];
    for (const lines of met) deepEqual(await alarms(lines), [], lines);
    deepEqual(await alarms("gpus = 9", "--expect-gpus 8"), []);
    deepEqual(await alarms('gpus = 9\nfail = ["expect"]\n[[nodes]]\nwarn = ["expect"]'), [
      "warn expect",
    ]);
    deepEqual(await alarms('gpus = 9\nskip = ["expect"]', "--fail expect"), ["fail expect"]);
  },
);

cliTest("a silence makes a note of its own part's finding, until its date", async (topo) => {
  const file = await saved(withBadMemory());
  const check = (text) => topo.json(`check --from ${file} ${policy(text)}`);
  const [{ parts: [{ name, bus_id, serial }] }] = (await check("")).findings;
  for (const part of [name, bus_id, serial]) {
    const { verdict, findings } = await check(silence(`part = "${part}"`));
    const note = findings.find((it) => it.silenced);
    deepEqual([verdict, note.status, note.silenced], ["pass", "info", {
      reason: "on order",
      until: "2999-01-31",
    }]);
  }
  for (
    const text of [silence('part = "GPU2"'), silence('hosts = "n1"'), silence("", "2020-01-01")]
  ) {
    equal((await check(text)).verdict, "fail", text);
  }
  match(
    await topo.text(`check --from ${file} ${policy(silence(""))}`),
    /silenced until 2999-01-31: on order/,
  );
});

cliTest("fleet, pick and the exports follow the policy", async (topo) => {
  const folder = tempDir();
  Deno.writeTextFileSync(`${folder}/n.json`, await snapshotText(withBadMemory()));
  const [from, given] = [`--from ${folder}/n.json`, policy(silence(""))];
  for (const command of [`fleet ${folder}`, `pick -n 8 ${from}`]) {
    const codes = [(await topo(command)).code, (await topo(`${command} ${given}`)).code];
    deepEqual([codes[0] > 0, codes[1]], [true, 0], command);
  }
  const metrics = (options) => topo.text(`export prometheus ${options}`);
  const status = (text) => text.split("\n").filter((it) => it.includes('"gpu-memory"')).join();
  const [plain, quiet] = [await metrics(from), await metrics(`${from} ${given}`)].map(status);
  equal(plain === quiet, false);
});

cliTest("a live run takes the policy under its root", async (topo) => {
  const root = onDisk(hgx());
  Deno.mkdirSync(`${root}/etc/topo`, { recursive: true });
  Deno.writeTextFileSync(`${root}/etc/topo/policy.toml`, "[[nodes]]\ngpus = 9\n");
  const { stdout } = await topo(`check --root ${root} --no-nvml --only expect`);
  match(stdout.replace(/\s+/g, " "), /policy .*policy\.toml.*found 8 GPUs, expected 9/);
});

cliTest("a mistake in the policy is exit 2, with its key or its line", async (topo) => {
  const mistakes = [
    ["[[nodes]]\ngpu = 8", /unknown key nodes\[1\]\.gpu$/m],
    ['[[nodes]]\ngpus = "8"', /nodes\[1\]\.gpus/],
    ["[[nodes]]\n\ngpus 8", /line 3/],
    ['[[nodes]]\nfail = ["nvlnk"]', /nodes\[1\]: no check "nvlnk"/],
    ['[[silence]]\ncheck = "xid"\nreason = "x"', /silence\[1\]\.until is missing/],
  ];
  for (const [text, wanted] of mistakes) {
    const { code, stderr } = await topo(`check --demo hgx-h100 ${policy(text)}`);
    match(stderr, wanted);
    equal(code, 2);
  }
});

cliTest("each output that follows the policy names it", async (topo) => {
  const path = tempFile("", "site.toml");
  const outputs = {
    "pick -n 2": `Policy +${path}\n`,
    "pick -n 2 --groups 2": `Policy +${path}\n`,
    "pick -n 2 --json": `"policy": ?"${path}"`,
    "export prometheus": `\ntopo_policy_info{path="${path}"} 1\n`,
    "export nfd": `^# policy: ${path}\n`,
    "export ansible": `"policy": ?"${path}"`,
    "check --format junit": `<property name="policy" value="${path}"/>`,
    "draw": `>policy ${path}<`,
    "draw --format dot": `policy ${path}"`,
  };
  for (const [command, wanted] of Object.entries(outputs)) {
    match(await topo.text(`${command} --demo hgx-h100 --policy ${path}`), new RegExp(wanted));
  }
});

cliTest("draw marks what check finds under the policy", async (topo) => {
  const given = policy(`${silence("")}[[nodes]]\nfail = ["acs"]`);
  const dot = await topo.text(`draw --format dot --demo hgx-h100-faults ${given}`);
  match(dot, /GPU1 ✗ acs[^]*GPU3 ✗ pcie-width/);
});

cliTest("a broken default policy stops what judges the node, and nothing else", async (topo) => {
  const root = onDisk(hgx());
  Deno.mkdirSync(`${root}/etc/topo`, { recursive: true });
  Deno.symlinkSync("nowhere.toml", `${root}/etc/topo/policy.toml`);
  const codes = {
    check: 2,
    draw: 2,
    "pick -n 1": 2,
    "export nfd": 2,
    "export env": 0,
    "export nccl-xml": 0,
    "export policy": 0,
    "pin --gpu 0 --dry-run": 0,
    "": 0,
  };
  for (const [command, wanted] of Object.entries(codes)) {
    const { code, stderr } = await topo(`${command} --root ${root} --no-nvml`);
    deepEqual([code, stderr.includes("policy.toml")], [wanted, wanted === 2], command);
  }
});

cliTest(
  "a silence covers what cannot be read of a lost GPU, and a link's difference",
  async (topo) => {
    const silenceOf = (check) => policy(silence('part = "GPU3"').replace("gpu-memory", check));
    const lost = await saved(hgx((it) => it.gpus[3].lost = true));
    equal((await topo(`check --from ${lost} ${silenceOf("gpu-lost")}`)).code, 0);
    const mesh = await saved(demo("dgx-1", ({ gpus }) => {
      gpus[3].lost = true;
      for (const { gpu } of gpus) gpu.links = gpu.links.map((far) => far?.lost ? null : far);
    }));
    equal((await topo(`check --from ${mesh}`)).code, 1);
    equal((await topo(`check --from ${mesh} ${silenceOf("gpu-lost")}`)).code, 0);
    const narrow = hgx((it) => [it.hostname, it.gpus[3].trained.width] = ["n2", 8]);
    const nodes = `${await saved(hgx())} ${await saved(narrow)}`;
    equal((await topo(`fleet ${nodes} --skip pcie-width`)).code, 1);
    equal((await topo(`fleet ${nodes} ${silenceOf("pcie-width")}`)).code, 0);
  },
);
