/** A driver or a kernel that is slow, or that hangs. */
import { dirname } from "node:path";
import { compileStandIn } from "../../scripts/build/standins.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { output, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { demo, device, hgx, ofKind, path, source } from "../support/machines.ts";
import { library, live, STAND_INS } from "../support/standins.ts";

const slow = (call, milliseconds) => ({ STANDIN_SLOW: call, STANDIN_SLOW_MS: `${milliseconds}` });

testWith(
  [...STAND_INS, "script"],
  "a cold driver may take longer than a call, and a terminal is told of the wait",
  async (topo) => {
    const { args, env } = live(hgx(), { env: slow("nvmlInit_v2", 11_000) });
    const screen = await output(["script", "-qec", `topo check ${args}`, "/dev/null"], {
      env: { ...env, ...topo.env(), NO_COLOR: "1" },
    });
    match(screen, /waiting for the driver to start \(\d+ s\)[^]*PASS/);
  },
);

testWith(STAND_INS, "a driver that is still answering at --timeout is unknown", async (topo) => {
  const { args, env } = live(hgx(), { env: slow("nvmlDeviceGetName", 1000) });
  const { verdict, findings } = await topo.json(`check ${args} --timeout 5`, { env });
  equal(verdict, "unknown");
  match(findings.find(({ check }) => check === "driver").message, /still answering/);
});

testWith(
  STAND_INS,
  "a hung GPU is named and avoided, and costs the others nothing",
  async (topo) => {
    const { args, env } = live(hgx(), { env: { NVML_HUNG_GPU: "0" } });
    const node = `--from ${tempFile(await topo.text(`capture ${args} --timeout 10`, { env }))}`;
    const json = await topo.json(node);
    deepEqual(
      ofKind(json, "gpu").map(({ gpu }) => gpu.nvlink?.active ?? gpu.state),
      ["hung", ...Array(7).fill(18)],
    );
    equal(path(json, "GPU1", "GPU7").class, "NV18");
    const { findings } = await topo.json(`check ${node}`);
    deepEqual(
      findings.filter(({ status }) => status === "fail").map((it) => [it.check, it.affects]),
      [["driver", ["GPU0"]]],
    );
    deepEqual((await topo.json(`pick -n 1 ${node}`)).gpus, ["GPU1"]);
  },
);

testWith(
  [...STAND_INS, "strace"],
  "under --timeout, a file that blocks costs only the files of its name",
  async (topo) => {
    const machine = demo("dgx-1");
    const { root, args, env } = live(machine);
    const speed = `${root}/${machine.nics[0].path}/net/ib0/speed`;
    const strace = `strace -f -o /dev/null -e inject=pread64:delay_enter=6s -P ${speed}`;
    const command = [...strace.split(" "), ...topo.argv, ...args.split(" "), "--json"];
    const json = JSON.parse(await output([...command, "--timeout", 20], { env }));
    const { interfaces, ports } = device(json, "mlx5_0").nic;
    deepEqual([interfaces[0].mbits_per_s, ports[0].gbits_per_s], [null, 100]);
    deepEqual([source(json, "sysfs").status, source(json, "nvml").status], ["ok", "ok"]);
  },
);

testWith(STAND_INS, "NVML does not get the runtime's raised limit on open files", async (topo) => {
  const { args, env } = live(hgx(), { env: { STANDIN_LIMIT_FILES: "nvmlInit_v2" } });
  equal(source(await topo.json(args, { env }), "nvml").status, "ok");
});

testWith(STAND_INS, "when one copy of NVML does not start, the next is tried", async (topo) => {
  const installed = (file) => dirname(tempFile(Deno.readFileSync(file), "libnvidia-ml.so.1"));
  const { root, env } = live(hgx());
  for (const [status, verdict] of [[9, "pass"], [18, "warn"]]) {
    const broken = compileStandIn("nvml", tempDir(), `-DINIT=${status}`);
    const LD_LIBRARY_PATH = `${installed(broken)}:${installed(library("nvml"))}`;
    const { stdout } = await run([...topo.argv, "check", "--json", "--root", root], {
      env: { ...env, LD_LIBRARY_PATH },
    });
    equal(JSON.parse(stdout).verdict, verdict);
  }
});
