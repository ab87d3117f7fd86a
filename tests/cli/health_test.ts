import { deepEqual, equal, match, ok } from "../support/assert.ts";
import { cliTest, output, ROOT, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { hgx, onDisk, saved, snapshotText } from "../support/machines.ts";

const narrow = (name) => hgx((it) => [it.hostname, it.gpus[3].trained.width] = [name, 8]);

cliTest("check's exit codes, in its own convention and in Nagios's", async (topo) => {
  const [warning, blind] = [
    await saved(hgx((it) => it.iommu = "DMA-FQ")),
    await saved(hgx((it) => it.nvmlStatus = null)),
  ];
  const cases = {
    "--demo hgx-h100": [0, 0, "OK"],
    [`--from ${warning}`]: [0, 1, "WARNING"],
    [`--from ${warning} --strict`]: [1, 2, "CRITICAL"],
    "--demo hgx-h100-faults": [1, 2, "CRITICAL"],
    "--demo hgx-h100-faults --skip pcie-width,nvlink --skip nic-port,acs,gpu-memory,xid,gpu-recovery":
      [0, 0, "OK"],
    "--demo hgx-h100-faults --only driver": [0, 0, "OK"],
    "--demo hgx-h100 --expect-gpus 9": [1, 2, "CRITICAL"],
    [`--demo dgx-a100 --expect ${warning}`]: [1, 2, "CRITICAL"],
    [`--from ${blind}`]: [3, 3, "UNKNOWN"],
    "--from /nowhere": [2, 3, "UNKNOWN"],
  };
  for (const [args, expected] of Object.entries(cases)) {
    const [own, nagios] = [
      await topo(`check ${args}`),
      await topo(`check ${args} --format nagios`),
    ];
    deepEqual([own.code, nagios.code, nagios.stdout.split(" ")[1]], expected, args);
  }
});

cliTest(
  "a healthy node takes a few lines, and the worst comes first on a sick one",
  async (topo) => {
    ok((await topo.text("check --demo hgx-h100")).split("\n").length <= 6);
    deepEqual((await topo("check --demo hgx-h100-faults")).stdout.match(/^[A-Z]+/gm), [
      "FAIL",
      "FAIL",
      "FAIL",
      "FAIL",
      "FAIL",
      "WARN",
      "INFO",
    ]);
  },
);

testWith(["xmllint"], "JUnit has a failed case for each failed check", async (topo) => {
  const { stdout } = await topo("check --demo hgx-h100-faults --format junit");
  const names = await output(["xmllint", "--xpath", "//testcase[failure]/@name", "-"], {
    input: stdout,
  });
  deepEqual(names.match(/(?<=")[\w-]+(?=")/g), ["gpu-memory", "pcie-width", "nvlink", "nic-port"]);
});

cliTest("diff exits 1 when the nodes differ", async (topo) => {
  const [good, twin, bad] = [
    await saved(hgx()),
    await saved(hgx((it) => it.hostname = "twin")),
    await saved(narrow("n7")),
  ];
  deepEqual(await topo.json(`diff ${good} ${twin}`), {
    schema_version: 1,
    same: true,
    changes: [],
    parts: [],
  });
  const { code, stdout } = await topo(`diff ${good} ${bad}`);
  equal(code, 1);
  match(stdout, /link +GPU3 at x8 \(was x16\)/);
});

cliTest(
  "fleet folds the hosts, names the odd ones, and lists what it cannot read",
  async (topo) => {
    const folder = tempDir();
    for (const n of [1, 2, 3, 4, 5, 6]) {
      const machine = n === 3 ? narrow("n3") : hgx((it) => it.hostname = `n${n}`);
      Deno.writeTextFileSync(`${folder}/${n}.json`, await snapshotText(machine));
    }
    await topo.text(`--from ${folder}/6.json --json -o ${folder}/6.new`);
    Deno.renameSync(`${folder}/6.new`, `${folder}/6.json`);
    Deno.writeTextFileSync(`${folder}/cut.json`, '{"snapshot_version":');
    await output(["mkfifo", `${folder}/pipe`]);
    Deno.symlinkSync(".", `${folder}/loop`);
    const { code, stdout } = await topo(`fleet ${folder}`);
    match(stdout, /5 alike +n\[1-2,4-6\]\n1 differs +n3\n +link +GPU3 at x8/);
    const json = await topo.json(`fleet ${folder}`);
    deepEqual([code, json.nodes, json.groups.map((it) => it.count), json.unreadable.length], [
      1,
      6,
      [5, 1],
      2,
    ]);
    equal((await topo(`fleet ${tempDir()}`)).code, 2);
  },
);

testWith(
  ["ansible-playbook"],
  "the playbook captures every host, for fleet to compare",
  async (topo) => {
    const roots = {
      n1: hgx((it) => it.hostname = "n1"),
      n2: narrow("n2"),
      n3: hgx((it) => it.hostname = "n3"),
    };
    const hosts = Object.entries(roots).map(([name, machine]) => [name, {
      ansible_connection: "local",
      ansible_python_interpreter: "auto_silent",
      topo_options: ["--root", onDisk(machine), "--no-nvml"],
    }]);
    const inventory = tempFile(
      JSON.stringify({ all: { hosts: Object.fromEntries(hosts) } }),
      "hosts.json",
    );
    const [work, binary] = [
      tempDir(),
      topo.argv.length === 1 ? topo.argv[0] : `${topo.folder()}/topo`,
    ];
    await output([
      "ansible-playbook",
      "-i",
      inventory,
      `${ROOT}/scripts/capture_fleet.yml`,
      "-e",
      `topo_binary=${binary}`,
    ], { cwd: work, env: { PWD: work } });
    deepEqual((await topo.json(`fleet ${work}/snapshots`)).groups.map(({ hosts }) => hosts), [[
      "n1",
      "n3",
    ], ["n2"]]);
  },
);

cliTest(
  "the Slurm wrapper drains a failing node with the finding, and leaves a healthy one",
  async (topo) => {
    const scontrol = tempFile('#!/bin/sh\nprintf "%s\\n" "$@"\n', "scontrol");
    Deno.chmodSync(scontrol, 0o755);
    const wrapper = async (options) => {
      const env = {
        PATH: `${scontrol.replace("/scontrol", "")}:/bin`,
        TOPO: `${topo.folder()}/topo`,
        TOPO_OPTIONS: options,
        TOPO_HISTORY_DIR: tempDir(),
        SLURMD_NODENAME: "n1",
      };
      return (await run([`${ROOT}/scripts/slurm_health_check.sh`], { env })).stdout;
    };
    equal(await wrapper("--demo hgx-h100"), "");
    equal(await wrapper(`--from ${await saved(hgx((it) => it.nvmlStatus = null))}`), "");
    for (const typo of ["--timout 30", "--skip nvlnk", "--expect /nowhere", "--format junit"]) {
      match(
        await wrapper(`--demo hgx-h100 ${typo}`),
        /State=drain\nReason=topo: the check did not run/,
      );
    }
    match(
      await wrapper("--demo hgx-h100-faults"),
      /^update\nNodeName=n1\nState=drain\nReason=topo: gpu-memory: GPU3 has had 2 uncorrectable .*more\)\n$/,
    );
  },
);

cliTest("fleet and arch follow a link to a folder, once", async (topo) => {
  const [top, rack] = [tempDir(), tempDir()];
  await topo.text(`capture --demo hgx-h100 -o ${top}/a.json`);
  await topo.text(`capture --demo dgx-a100 -o ${rack}/b.json`);
  for (const name of ["rack", "again"]) Deno.symlinkSync(rack, `${top}/${name}`);
  equal((await topo.json(`fleet ${top}`)).nodes, 2);
  equal(await topo.text(`arch --from ${top}`), "sm_80 sm_90a\n");
});
