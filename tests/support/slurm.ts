/** The real Slurm, in namespaces that end with the script. */
import { output, ROOT, tempDir } from "./harness.ts";

export const SLURM = ["root", "bwrap", "slurmctld", "slurmd", "srun", "munged"];
export const SLURM_24_11 = [...SLURM, ".tools/slurm"];

const configuration = (folder) =>
  `ClusterName=test
SlurmctldHost=localhost
SlurmUser=root
AuthInfo=socket=${folder}/munge.socket
StateSaveLocation=${folder}
SlurmdSpoolDir=${folder}/spool
SlurmctldPidFile=${folder}/slurmctld.pid
SlurmdPidFile=${folder}/slurmd.pid
SlurmctldLogFile=${folder}/slurmctld.log
SlurmdLogFile=${folder}/slurmd.log
ProctrackType=proctrack/pgid
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
SelectType=select/cons_tres
PartitionName=all Nodes=ALL Default=YES
`;

const ONE_NODE = `GresTypes=gpu
NodeName=n1 NodeAddr=127.0.0.1 NodeHostname=localhost CPUs=4 Gres=gpu:1
`;

const START = `head -c 64 /dev/urandom >munge.key && chmod 600 munge.key && mkdir spool
munged -f --socket=$PWD/munge.socket --key-file=$PWD/munge.key --pid-file=$PWD/munge.pid \
  --log-file=$PWD/munge.log --seed-file=$PWD/munge.seed 2>/dev/null
export SLURM_CONF=$PWD/slurm.conf
ip address add 192.0.2.1/32 dev lo
state() { sinfo -h -N -o '%T %E' 2>/dev/null; }
await() { for _ in $(seq 150); do state | grep -q "$1" && break; sleep 0.2; done; }
`;

const ISOLATION =
  "--dev-bind / / --tmpfs /etc/default --unshare-net --unshare-pid --die-with-parent --proc /proc";

function inNamespaces(script, settings, files) {
  const folder = tempDir();
  const all = { ...files, "slurm.conf": configuration(folder) + settings };
  for (const name in all) Deno.writeTextFileSync(`${folder}/${name}`, all[name]);
  return output(["bwrap", ...ISOLATION.split(" "), "sh", "-ec", script], { cwd: folder });
}

/**
 * Runs slurmctld and one slurmd. `settings` are more lines of slurm.conf. The script can call
 * `state` and `await PATTERN`.
 */
export function withSlurm(script, settings = "", before = "") {
  return inNamespaces(
    `${before}\n${START}slurmctld && slurmd -N n1\nawait '^idle '\n${script}`,
    ONE_NODE + settings,
    { "gres.conf": "Name=gpu File=/dev/zero\n" },
  );
}

/**
 * Runs slurmctld alone, with `topology` as its topology.conf and the plugin that the file's first
 * line names. The nodes count as powered down, so it plans jobs for them and never contacts them.
 * The script can call `fits OPTIONS`, which prints the nodes that a job would get, or `refused`.
 */
export function withController(script, nodes, topology = "", { isNewer = false } = {}) {
  const newer = `mount -t overlay overlay -o lowerdir=${ROOT}/.tools/slurm/usr:/usr /usr`;
  const settings = [
    /TopologyPlugin=.*/.exec(topology)?.[0] ?? "",
    "SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=600\nPrivateData=cloud",
    ...nodes.map((name, at) => `NodeName=${name} NodeAddr=127.0.0.${at + 2} State=CLOUD`),
  ];
  return inNamespaces(
    `${isNewer ? newer : ""}
    ${START}
    fits() {
      answer=$(sbatch --test-only --wrap true "$@" 2>&1) || { echo refused; return; }
      echo "$answer" | sed -n 's/.* on nodes \\([^ ]*\\) .*/\\1/p'
    }
    slurmctld
    for _ in $(seq 100); do grep -qE 'fatal|Running as primary' slurmctld.log && break; sleep 0.1; done
    if grep fatal slurmctld.log >&2; then exit 1; fi
    ${script}`,
    `${settings.join("\n")}\n`,
    { "topology.conf": topology },
  );
}
