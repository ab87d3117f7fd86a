/** The programs that read the exports accept them, and reject spoiled copies. */
import { deepEqual, doesNotMatch, equal, match, notEqual, ok } from "../support/assert.ts";
import { dirname } from "node:path";
import { range } from "../../lib/base/lists.ts";
import { cliTest, exists, output, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import {
  classesByBusId,
  demo,
  DEMO_NAMES,
  device,
  fromText,
  hgx,
  HOSTILE,
  hostile,
  report,
  saved,
  snapshotText,
  toJson,
} from "../support/machines.ts";
import { SMI_TOPO } from "../support/samples.ts";

const OFFLINE = ["bwrap", "--dev-bind", "/", "/", "--unshare-net"];

cliTest("NCCL's XML keeps to its syntax, and reads back to the same classes", async (topo) => {
  for (const name of DEMO_NAMES) {
    const xml = await topo.text(`export nccl-xml --demo ${name}`);
    match(xml, /^(?: *<\/?(?:system|cpu|pci)(?: \w+="[\w.:,/ ]+"){0,16}\/?>\n)+$/);
    for (const [, speed] of xml.matchAll(/link_speed="(.*?)"/g)) {
      match(speed, /^(8|16|32)\.0 GT\/s PCIe$/, "links are at their best");
    }
    const [ours, back] = [
      classesByBusId(await report(demo(name))),
      classesByBusId(toJson(fromText(xml))),
    ];
    ok(Object.keys(back).length >= 3);
    // The format has no root complexes.
    for (const pair in back) {
      equal(back[pair], ours[pair].replace("PHB", "NODE"), `${name} ${pair}`);
    }
  }
});

cliTest(
  "a shell reads env as the compute NICs that are up, whatever they are called",
  async (topo) => {
    const read = async (args) =>
      await output([
        "sh",
        "-c",
        `eval "$(topo export env ${args})"; echo "$NCCL_IB_HCA $UCX_NET_DEVICES"`,
      ], { env: topo.env() });
    const list = [0, 1, 2, 3, 4, 5, 7].map((n) => `mlx5_${n}:1`).join();
    equal(await read("--demo hgx-h100-faults"), `=${list} ${list}\n`);
    const name = "m'$(echo ran) `id` $HOME";
    ok(
      (await read(
        `--from ${tempFile((await snapshotText(hgx())).replaceAll("mlx5_0", () => name))}`,
      )).startsWith(`=${name}:1,mlx5_1:1`),
    );
  },
);

cliTest(
  "gres has minor numbers, logical cores of whole sockets, and links in bus order",
  async (topo) => {
    const line = async (name, at) =>
      (await topo.text(`export gres --demo ${name}`)).split("\n")[at];
    equal(
      await line("hgx-h100", 4),
      "Name=gpu Type=h100 File=/dev/nvidia0 Cores=56-111 Links=0,0,0,0,-1,0,0,0",
    );
    equal(
      await line("dgx-1", 0),
      "Name=gpu Type=v100 File=/dev/nvidia0 Cores=0-19 Links=-1,1,1,2,2,0,0,0",
    );
    match(
      await line("mi300x", 1),
      /^Name=gpu Type=mi300x File=\/dev\/dri\/renderD136 Flags=amd_gpu_env Cores=0-\d+ Links=1,-1,1,1,1,1,1,1$/,
    );
    match(await line("dgx-a100", 0), / Cores=0-63 /);
    match(
      await topo.text(`export gres --from ${await saved(hostile())}`),
      /^(Name=gpu Type=\w+ File=\S+ Cores=\S+ Links=\S+\n){8}$/,
    );
  },
);

cliTest("an export that lacks a fact is exit 1, and names it", async (topo) => {
  const [driverless, paste] = [await saved(hgx((it) => it.nvmlStatus = null)), tempFile(SMI_TOPO)];
  const cases = {
    [`gres --from ${driverless}`]: /minor number of GPU0/,
    [`nccl-xml --from ${paste}`]: /bus id of GPU0/,
    [`env --from ${paste}`]: /RDMA device of mlx5_3/,
    "env --demo workstation": /no RDMA NIC/,
  };
  for (const [args, message] of Object.entries(cases)) {
    const { code, stdout, stderr } = await topo(`export ${args}`);
    deepEqual([code, stdout], [1, ""]);
    match(stderr, message);
  }
});

cliTest("node labels are valid whatever the model is called", async (topo) => {
  const word = "[A-Za-z0-9](?:[\\w.-]{0,61}[A-Za-z0-9])?";
  const long = await saved(
    hgx((it) => it.gpus.forEach(({ gpu }) => gpu.name = `-${"x".repeat(62)} y`)),
  );
  for (const args of [`--from ${await saved(hostile())}`, `--from ${long}`, "--demo mi300x"]) {
    match(
      await topo.text(`export nfd ${args}`),
      new RegExp(`^(topo\\.feature\\.node\\.kubernetes\\.io/${word}=${word}\n){8,}$`),
    );
  }
  match(await topo.text("export nfd --demo hgx-h100"), /\/gpu\.model=NVIDIA-H100-80GB-HBM3\n/);
});

testWith(
  ["slurmd", "bwrap"],
  "slurmd accepts gres, and rejects Linux's CPU numbers in it",
  async (topo) => {
    const slurmd = async (gres) => {
      const folder = dirname(tempFile(gres, "gres.conf"));
      Deno.writeTextFileSync(`${folder}/cgroup.conf`, "CgroupPlugin=cgroup/v1\n");
      Deno.writeTextFileSync(
        `${folder}/slurm.conf`,
        "ClusterName=t\nSlurmctldHost=localhost\nGresTypes=gpu\nProctrackType=proctrack/linuxproc\n" +
          "NodeName=n1 Sockets=2 CoresPerSocket=56 ThreadsPerCore=2 Gres=gpu:h100:8\nPartitionName=p Nodes=n1\n",
      );
      const devices = range(8).flatMap((n) => [`nvidia${n}`, `dri/renderD${128 + 8 * n}`])
        .flatMap((name) => ["--symlink", "/dev/null", `/dev/${name}`]);
      const sandbox = ["bwrap", "--bind", "/", "/", "--dev", "/dev", ...devices, "--unshare-net"];
      const { stdout, stderr } = await run([
        ...sandbox,
        "slurmd",
        "-G",
        "-N",
        "n1",
        "-f",
        `${folder}/slurm.conf`,
      ], { env: { HWLOC_SYNTHETIC: "pack:2 numa:1 core:56 pu:2" } });
      return stdout + stderr;
    };
    const amd = await topo.text("export gres --demo mi300x --cores none");
    const accepted = await slurmd(amd.replaceAll("mi300x", "h100"));
    equal(accepted.match(/File=\/dev\/dri\/renderD\d+ /g)?.length, 8, accepted);
    doesNotMatch(accepted, /error:/);
    for (const more of ["", "--node-name n[1-4]"]) {
      const gres = await topo.text(`export gres --demo hgx-h100 ${more}`);
      const said = await slurmd(gres);
      equal(said.match(/Gres Name=gpu/g)?.length, 8, said);
      doesNotMatch(said, /error:/);
      match(await slurmd(gres.replace("56-111", "56-111,168-223")), /error:|fatal:/);
    }
  },
);

testWith(
  ["promtool"],
  "promtool accepts the metrics",
  async (topo) => {
    const check = async (input) => (await run(["promtool", "check", "metrics"], { input })).code;
    for (const args of ["--demo gb200", "--demo mi300x", "", `--from ${await saved(hostile())}`]) {
      const metrics = await topo.text(`export prometheus ${args}`);
      equal(await check(metrics), 0, args);
      notEqual(await check(metrics.replace('host="', 'host=""')), 0);
    }
  },
);

testWith(
  ["prometheus-node-exporter", "bwrap", "curl"],
  "node_exporter serves the metrics, and not a spoiled copy",
  async (topo) => {
    const scrape = (metrics) => {
      const flags =
        `--collector.disable-defaults --collector.textfile --collector.textfile.directory=${
          dirname(tempFile(metrics, "topo.prom"))
        }`;
      const script =
        `prometheus-node-exporter ${flags} --web.listen-address=127.0.0.1:9100 >/dev/null 2>&1 &
      curl -s --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:9100/metrics; kill $!`;
      return output([...OFFLINE, "sh", "-c", script]);
    };
    const metrics = await topo.text(`export prometheus --from ${await saved(hostile())}`);
    const served = await scrape(metrics);
    match(served, /^node_textfile_scrape_error 0$/m);
    equal(served.match(/^topo_/gm).length, metrics.match(/^topo_/gm).length);
    match(served, /^topo_pcie_link_width\{bus_id="0000:19:00.0",device="GPU0"\} 8$/m);
    match(served, /^topo_nvlink_bytes_per_second\{device="GPU0"\} 4\.5e\+11$/m);
    match(
      await scrape(metrics.replace(/^topo_gpus 8$/m, "$& 1700000000")),
      /^node_textfile_scrape_error 1$/m,
    );
  },
);

testWith(
  ["ansible", "bwrap"],
  "Ansible reads the fact of a broken node, and its text stays text",
  async (topo) => {
    const [folder, cwd] = [tempDir(), tempDir()];
    const command = `'${topo.argv.join("' '")}' export ansible --from ${await saved(hostile())}`;
    Deno.writeTextFileSync(`${folder}/topo.fact`, `#!/bin/sh\nexec ${command}\n`, { mode: 0o755 });
    Deno.writeTextFileSync(`${folder}/spoiled.fact`, `#!/bin/sh\n${command} | head -c 99\n`, {
      mode: 0o755,
    });
    const said = await output([
      ...OFFLINE,
      "ansible",
      "localhost",
      "-c",
      "local",
      "-m",
      "setup",
      "-a",
      `fact_path=${folder} gather_subset=!all,!min,local`,
    ], { cwd });
    const { topo: fact, spoiled } =
      JSON.parse(said.slice(said.indexOf("{"))).ansible_facts.ansible_local;
    deepEqual([fact.verdict, fact.gpu_count, fact.host.name, typeof spoiled], [
      "fail",
      8,
      HOSTILE,
      "string",
    ]);
    ok(!exists(`${cwd}/pwned`));
  },
);

cliTest("env and nccl-xml both leave a dead NIC out, and say so", async (topo) => {
  const { bus_id } = device(await report(demo("hgx-h100-faults")), "mlx5_6");
  for (const format of ["env", "nccl-xml"]) {
    const { stdout, stderr } = await topo(`export ${format} --demo hgx-h100-faults`);
    ok(!stdout.includes("mlx5_6") && !stdout.includes(bus_id));
    match(stderr, /mlx5_6 is down, and is left out/);
  }
});

cliTest("gres's Cores can follow the NUMA nodes, or be left to AutoDetect", async (topo) => {
  const gres = (more) => topo(`export gres --demo dgx-a100 ${more}`);
  match((await gres("")).stderr, /--cores none.*--cores numa/);
  match((await gres("--cores numa")).stdout, /^Name.* Cores=48-63 /);
  doesNotMatch((await gres("--cores none")).stdout, /Cores/);
});

cliTest("a guest's GPUs that all run at x8 are not degraded, but one alone is", async (topo) => {
  const degraded = async (count) => {
    const guest = demo(
      "kvm-guest",
      (it) => it.gpus.slice(0, count).forEach((gpu) => gpu.trained.width = 8),
    );
    const metrics = await topo.text(`export prometheus --from ${await saved(guest)}`);
    return metrics.match(/^topo_pcie_link_degraded.* 1$/gm)?.length ?? 0;
  };
  deepEqual([await degraded(8), await degraded(1)], [0, 1]);
});
