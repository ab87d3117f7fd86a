import { deepEqual, equal, match } from "../support/assert.ts";
import { dirname } from "node:path";
import { cliTest, output, ROOT, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { demo, report } from "../support/machines.ts";
import { live, STAND_INS } from "../support/standins.ts";

cliTest(
  "the real-GPU script passes a mock nvidia-smi that agrees, and prints each difference",
  async (topo) => {
    const uuids = (await report(demo("workstation"))).devices.map(({ gpu }) => gpu?.uuid);
    const row = (n, bus) =>
      `${n}, ${
        uuids[n]
      }, 00000000:${bus}:00.0, 8.6, 49152, 96.00.99.00.01, 570.133.20, 4, 16, 16, NVIDIA RTX A6000`;
    const mock = `#!/bin/sh
case $1 in
  --query*) echo '${row(0, "01")}\n${row(1, "21")}\n${row(2, "41")}' ;;
  -q) echo "    Minor Number     : $3" ;;
  nvlink) [ $4 = 2 ] || printf 'Link %s: 14.062 GB/s\\n' 0 1 2 3 ;;
  topo) printf '\\tGPU0\\tGPU1\\tGPU2\\tCPU Affinity\\nGPU0\\t X \\tNV4\\tNODE\\t0-63\\nGPU1\\tNV4\\t X \\tNODE\\t0-63\\nGPU2\\tNODE\\tNODE\\t X \\t0-63\\n' ;;
esac`;
    const compare = (text) => {
      const smi = tempFile(text, "nvidia-smi");
      Deno.chmodSync(smi, 0o755);
      // Nothing but the mock is on the PATH: the script needs only a shell.
      return run([
        `${ROOT}/scripts/compare_with_nvidia_smi.sh`,
        ...topo.argv,
        "--demo",
        "workstation",
      ], { env: { PATH: dirname(smi) } });
    };
    deepEqual(await compare(mock), {
      code: 0,
      signal: null,
      stdout: "45 fields compared, 0 differ, 0 could not be compared\n",
      stderr: "",
    });
    match(
      (await compare(mock.replace("96.00.99.00.01", "[N/A]").replace("topo)", "none)"))).stdout,
      /^GPU0 VBIOS: not compared[^]*\n35 fields compared, 0 differ, 10 could not be compared\n$/,
    );
    const { code, stdout } = await compare(mock.replace("8.6", "8.9").replace("NV4", "NV2"));
    equal(code, 1);
    match(
      stdout,
      /^GPU0 compute capability: topo says 8.6, nvidia-smi says 8.9\nGPU0 to GPU1: topo says NV4, nvidia-smi says NV2\n45 /,
    );
  },
);

testWith(
  STAND_INS,
  "the README's `deno install` gives a working topo, probe process included",
  async () => {
    const [folder, { args, env }] = [tempDir(), live(demo("dgx-1"))];
    const [, command] = /`deno (install .*?)`/.exec(Deno.readTextFileSync(`${ROOT}/README.md`));
    await output([Deno.execPath(), "install", "--root", folder, ...command.split(" ").slice(1)], {
      cwd: ROOT,
    });
    const PATH = `${dirname(Deno.execPath())}:/usr/bin:/bin`;
    const json = JSON.parse(
      await output([`${folder}/bin/topo`, "--json", ...args.split(" ")], { env: { ...env, PATH } }),
    );
    equal(json.paths[0].class, "NV1");
  },
);
