/** What makes Deno itself fail must neither stop a job nor pass for a failed node. */
import { deepEqual, doesNotMatch, equal, match } from "../support/assert.ts";
import { cliTest, ROOT, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { hgx } from "../support/machines.ts";
import { library, live, STAND_INS } from "../support/standins.ts";

const bash = (topo, line, env = {}) =>
  run(["bash", "-c", line], { env: { ...topo.env(), ...env }, cwd: tempDir() });

const PIN = "pin --demo hgx-h100 --gpu 0";
const IN_DELETED_FOLDER = "mkdir gone; cd gone; rmdir ../gone;";

function program(text, name) {
  const path = tempFile(`#!/bin/sh\n${text}\n`, name);
  Deno.chmodSync(path, 0o755);
  return path;
}

cliTest("pin passes on variables that are not UTF-8, byte for byte", async (topo) => {
  const { stdout } = await bash(
    topo,
    String.raw`X=$'a\xff' NCCL_IB_HCA=$'\xfd' topo ${PIN} -- env | cat -v`,
  );
  for (const line of ["X=aM-^?", "NCCL_IB_HCA=M-}", "UCX_NET_DEVICES=mlx5_0:1"]) {
    equal(stdout.split("\n").filter((it) => it === line).length, 1, line);
  }
}, ["bash"]);

// `/bin/sh` may drop such a variable, so this runs neither through the launcher nor from the PATH.
testWith(["bash"], "pin passes on a variable whose name is not UTF-8", async (topo) => {
  const command = String.raw`env $'\xfe=1' ${topo.argv.join(" ")} ${PIN} -- env | cat -v`;
  match((await bash(topo, command)).stdout, /^M-~=1$/m);
});

cliTest("pin passes on arguments that are not UTF-8, byte for byte", async (topo) => {
  const command = String.raw`printf '[%s]' $'a\xff' '' $'\xfe\xc3' é $'\xef\xbf\xbd' $'a\xfe'`;
  equal(
    (await bash(topo, `topo ${PIN} -- ${command} | od -An -tx1`)).stdout,
    (await bash(topo, `${command} | od -An -tx1`)).stdout,
  );
}, ["bash"]);

cliTest("the variables that topo reads may hold any bytes", async (topo) => {
  const { root, env } = live(hgx());
  const folder = tempDir();
  Deno.copyFileSync(library("nvml"), `${folder}/libnvidia-ml.so.1`);
  const { code, stdout, stderr } = await bash(
    topo,
    String.raw`export {X,COLUMNS,CUDA_HOME,TMPDIR}=$'\xff' LD_LIBRARY_PATH=$'/\xff':${folder}
      topo pick -n 1 --cuda --root ${root}`,
    env,
  );
  equal(code, 0, stderr);
  // Only NVML gives a GPU's UUID.
  match(stdout, /CUDA_VISIBLE_DEVICES=GPU-/);
}, ["bash", ...STAND_INS]);

testWith(["bash", "TOPO_BINARY"], "the binary needs no TMPDIR or working folder", async (topo) => {
  for (const setup of ["TMPDIR=", "TMPDIR=relative", IN_DELETED_FOLDER]) {
    equal((await bash(topo, `${setup} topo ${PIN} -- echo ran`)).stdout, "ran\n", setup);
  }
  const { code, stderr } = await bash(topo, `${IN_DELETED_FOLDER} topo --from etc/passwd`);
  equal(code, 2);
  match(stderr, /no such file/);
});

testWith(["bash", "TOPO_BINARY"], "a panic of the binary's runtime is exit 70", async (topo) => {
  const { code, stderr } = await bash(topo, `ulimit -n 6; ${topo.argv} check --demo hgx-h100`);
  match(stderr, /panicked/);
  equal(code, 70);
});

testWith(["bash"], "the archive's launcher refuses a deleted working folder", async (topo) => {
  const { code, stderr } = await bash(topo, `${IN_DELETED_FOLDER} sh ${ROOT}/deploy/launcher.sh`);
  equal(code, 2);
  match(stderr, /working folder has been deleted/);
});

/** Whether the health check and the prolog drain the node, and what they say. */
async function slurmScripts(topo, setup, variables) {
  const scontrol = program('echo "$@"', "scontrol");
  const env = {
    SLURMD_NODENAME: "n1",
    SLURM_JOB_GPUS: "3",
    TOPO_HISTORY_DIR: tempDir(),
    ...variables,
  };
  const script = (name) =>
    bash(topo, `PATH=$(dirname ${scontrol}):$PATH; ${setup} ${ROOT}/scripts/${name}.sh`, env);
  const [health, prolog] = [await script("slurm_health_check"), await script("slurm_prolog")];
  return {
    drains: [health.stdout.includes("State=drain"), prolog.code !== 0],
    remarks: [health.stderr, prolog.stderr],
  };
}

cliTest("the Slurm scripts check a node from a deleted folder, under a limit", async (topo) => {
  for (const [demo, isFaulty] of [["hgx-h100", false], ["hgx-h100-faults", true]]) {
    const { drains, remarks } = await slurmScripts(
      topo,
      `${IN_DELETED_FOLDER} ulimit -S -v 4000000;`,
      { TOPO: `${topo.folder()}/topo`, TOPO_OPTIONS: `--demo ${demo}` },
    );
    deepEqual(drains, [isFaulty, isFaulty]);
    doesNotMatch(remarks.join(), /crashed|did not run/);
  }
}, ["bash"]);

testWith(["bash"], "the Slurm scripts drain for a missing topo, and for no crash", async (topo) => {
  for (const crash of ["echo 'Deno has panicked.' >&2; exit 1", "exit 70", "kill -KILL $$"]) {
    const { drains, remarks } = await slurmScripts(topo, "", { TOPO: program(crash, "topo") });
    deepEqual(drains, [false, false], crash);
    for (const remark of remarks) match(remark, /topo check crashed/);
  }
  deepEqual((await slurmScripts(topo, "", { TOPO: "/nowhere/topo" })).drains, [true, true]);
});
