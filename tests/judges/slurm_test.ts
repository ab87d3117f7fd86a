/** `topo explain` and the two scripts, under the real Slurm. */
import { deepEqual, equal, match } from "../support/assert.ts";
import { ROOT, testWith } from "../support/harness.ts";
import { hgx, saved } from "../support/machines.ts";
import { SLURM, withSlurm } from "../support/slurm.ts";

testWith(SLURM, "explain names the task that died under srun", async (topo) => {
  const input = await withSlurm(
    "timeout 60 srun -n4 -l -K sh -c '[ $SLURM_PROCID = 2 ] && kill -KILL $$; sleep 30' 2>&1 || true",
  );
  const { verdict, suspects } = await topo.json("explain -", { input });
  deepEqual(
    [verdict, suspects.map(({ host, rank }) => [host, rank])],
    ["fail", [["n1", 2]]],
    input,
  );
});

/** Defines `simulate OPTIONS`, which makes the scripts check that machine. */
const simulated = (topo, first = "--demo hgx-h100") =>
  `simulate() {
    echo "export SLURM_CONF=$PWD/slurm.conf PATH=$PATH HOME=$HOME DENO_DIR=$DENO_DIR
      TOPO=${topo.folder()}/topo TOPO_HISTORY_DIR=$PWD/history
      TOPO_OPTIONS='$1 --policy $PWD/policy.toml'" >/etc/default/topo.new
    mv /etc/default/topo.new /etc/default/topo
  }
  touch policy.toml && simulate '${first}'`;

testWith(
  SLURM,
  "the health check drains with the finding, and keeps another's reason",
  async (topo) => {
    const states = await withSlurm(
      `simulate '--demo hgx-h100-faults' && await '^drained topo' && state
    simulate '--demo hgx-h100' && sleep 3
    scontrol update NodeName=n1 State=drain Reason='new riser on Monday'
    simulate '--demo hgx-h100-faults'
    SLURMD_NODENAME=n1 ${ROOT}/scripts/slurm_health_check.sh || state`,
      `HealthCheckProgram=${ROOT}/scripts/slurm_health_check.sh\nHealthCheckInterval=2\n`,
      simulated(topo),
    );
    match(states, /^drained topo: gpu-memory: GPU3 .*\ndrained new riser on Monday\n$/);
  },
);

testWith(
  SLURM,
  "the prolog lets a job run on a healthy node, and drains a faulty one",
  async (topo) => {
    const [ran, state] = (await withSlurm(
      `timeout 60 srun --gres=gpu:1 echo ran 2>/dev/null
    await '^idle ' && simulate '--demo hgx-h100-faults'
    sbatch --quiet --gres=gpu:1 --wrap true
    await '^drain' && sleep 1 && state`,
      `Prolog=${ROOT}/scripts/slurm_prolog.sh\n`,
      simulated(topo),
    )).split("\n");
    equal(ran, "ran");
    match(state, /^drain\w+ topo: gpu-memory: GPU3 /);
  },
);

testWith(SLURM, "with resume, a node returns when topo drained it, and only then", async (topo) => {
  const check = `SLURMD_NODENAME=n1 ${ROOT}/scripts/slurm_health_check.sh || true; state`;
  const states = await withSlurm(
    `simulate '--demo hgx-h100-faults'; ${check}
    simulate '--demo hgx-h100'; ${check}
    printf '[slurm]\\nresume = true\\n' >policy.toml; ${check}
    scontrol update NodeName=n1 State=drain Reason=riser; ${check}`,
    "",
    simulated(topo),
  );
  match(states, /^drained topo: .*\ndrained topo: .*\nidle\*? none\ndrained\*? riser\n$/);
});

testWith(
  SLURM,
  "a fault's whole life: drained, kept, silenced, repaired and remembered",
  async (topo) => {
    const withGpu3 = (serial, ecc) =>
      saved(hgx((it) => Object.assign(it.gpus[3].gpu, { serial, ecc })));
    const [good, faulty, repaired] = [
      await withGpu3("OLD", {}),
      await withGpu3("OLD", { uncorrected: 2 }),
      await withGpu3("NEW", {}),
    ];
    const silence = '[[silence]]\ncheck = "gpu-memory"\npart = "OLD"\nreason = "on order"\n';
    const check = `SLURMD_NODENAME=n1 ${ROOT}/scripts/slurm_health_check.sh || true; state`;
    const lines = (await withSlurm(
      `policy() { printf '[slurm]\\nresume = true\\n%s' "$1" >policy.new && mv policy.new policy.toml; }
    policy ''; (${check}) >/dev/null
    simulate '--from ${faulty}' && await '^drained topo' && state
    scontrol update NodeName=n1 State=drain Reason='ticket 4711'; ${check}
    policy '${silence}until = 2999-01-01'; ${check}
    sleep 3 && scontrol update NodeName=n1 State=resume; ${check}
    policy '${silence}until = 2020-01-01' && await '^drained topo' && state
    simulate '--from ${repaired}' && await '^idle' && state
    ${topo.folder()}/topo history history --json`,
      `HealthCheckProgram=${ROOT}/scripts/slurm_health_check.sh\nHealthCheckInterval=2\n`,
      simulated(topo, `--from ${good}`),
    )).split("\n");
    const states = lines.slice(0, 6).map((it) => it.replace("*", "").split(" GPU3")[0]);
    deepEqual(states, [
      "drained topo: gpu-memory:",
      "drained ticket 4711",
      "drained ticket 4711",
      "idle none",
      "drained topo: gpu-memory:",
      "idle none",
    ]);
    const { parts, changes } = JSON.parse(lines.slice(6).join("\n"));
    deepEqual(
      parts.flatMap(({ serial, incidents }) => incidents.map(({ check }) => [serial, check])),
      [["OLD", "gpu-memory"]],
    );
    deepEqual(changes.map(({ before, after }) => [before, after]), [["OLD", "NEW"]]);
  },
);
