/** The messages of torchrun, Slurm and mpirun. Sources: their logs, and Slurm's source code. */
import { ECHO, type JobMessageRow, READING } from "./job_message.ts";

const STOPPED = { role: "stop", origin: "scheduler", action: "rerun-job" } as const;

/** The origin is unknown, because the OOM killer is only one possible sender of SIGKILL. */
const KILLED = {
  role: "signal",
  origin: "unknown",
  meaning: "it was killed (SIGKILL), and not by its launcher",
  fix: "look for the OOM killer in the host's dmesg, and at the job's memory limit",
} as const;
const CRASHED = {
  role: "signal",
  origin: "program",
  meaning: "it crashed ({signal})",
  fix: "read its last output or its core; after a bus error, see whether /dev/shm is full",
} as const;
const EXITED = {
  role: "exit",
  origin: "program",
  meaning: "it ended with code {code}",
  fix: "read its last output, which should say why",
} as const;
const HOST_MEMORY = {
  role: "cause",
  origin: "program",
  meaning: "it used more of the host's memory than the job may",
  fix: "ask for more with --mem, or use less",
} as const;

const TASK = /srun: error: (?<host>[\w.-]+): tasks? (?<task>\d+)[\d,-]*: /;
const srunTaskLine = ({ source }: RegExp) => RegExp(TASK.source + source);

/** torchrun's line for a failed worker. `JobLogReader` rewrites the entries of its summary to match. */
const WORKER =
  /failed \(exitcode: (?<code>CODE)\) local_rank: (?<localRank>\d+) \(pid: (?<pid>\d+)\)(?: rank (?<rank>\d+) on (?<host>\S+))?/;
const workerExitLine = ({ source }: RegExp) => RegExp(WORKER.source.replace("CODE", source));

const MPI_SIGNAL =
  /noticed that process rank (?<rank>\d+) with PID \d+ on node (?<host>\S+) exited on signal /;
const mpiSignalLine = ({ source }: RegExp) => RegExp(MPI_SIGNAL.source + source);

const PALS_SIGNAL = /(?<host>[\w.-]+): rank (?<rank>\d+) died from signal /;
const palsSignalLine = ({ source }: RegExp) => RegExp(PALS_SIGNAL.source + source);

export const LAUNCHER_MESSAGES: readonly JobMessageRow[] = [
  { ...KILLED, id: "worker-killed", pattern: workerExitLine(/-9/) },
  {
    ...ECHO,
    id: "worker-ended",
    pattern: workerExitLine(/-15/),
    meaning: "it was ended with SIGTERM",
  },
  { ...CRASHED, id: "worker-crashed", pattern: workerExitLine(/-(?<signal>(?!9\b|15\b)\d+)/) },
  { ...EXITED, id: "worker-exited", pattern: workerExitLine(/\d+/) },
  { ...READING, id: "worker-signalled", pattern: /Sending process (?<pid>\d+) closing signal/ },
  {
    ...STOPPED,
    id: "launcher-signalled",
    pattern: /SignalException: Process \d+ got signal: (?<signal>\d+)/,
    meaning: "torchrun was stopped from outside ({signal})",
    fix: "after SIGHUP, start it in tmux or under a scheduler, since nohup does not protect it",
  },
  {
    ...KILLED,
    id: "subprocess-killed",
    pattern: /\bwith (?:return code = -9\b|<Signals\.SIGKILL|signal SIGKILL)/,
  },
  {
    ...CRASHED,
    id: "subprocess-crashed",
    pattern:
      /\bwith (?:return code = -|<Signals\.|signal )(?<signal>(?:[4678]|11|SIG(?:SEGV|ABRT|BUS|ILL|FPE))\b)/,
  },
  { ...EXITED, id: "subprocess-exited", pattern: /\] exits with return code = (?<code>[1-9]\d*)/ },
  {
    id: "node-failed",
    pattern: /srun: error: Node failure on (?<host>[\w.-]+)/,
    role: "cause",
    origin: "machine",
    excludesHost: true,
    action: "reboot",
    meaning: "Slurm lost the node, or it was set down",
    fix: "`scontrol show node {host}` has the reason",
  },
  {
    id: "task-not-launched",
    pattern: /Task launch for \S+ failed on node (?<host>[\w.-]+): (?<why>.{1,200})/,
    role: "cause",
    origin: "setup",
    meaning: "Slurm could not start its tasks: {why}",
    fix: "read slurmd's log there; an expired credential means a slow prolog or a wrong clock",
  },
  {
    ...STOPPED,
    id: "job-lost-a-node",
    pattern: /CANCELLED AT \S+ DUE TO NODE FAILURE/,
    role: "error",
    origin: "machine",
    meaning: "one of the job's nodes failed; the line names the first node, and not that one",
    fix: "`sinfo -R` and slurmctld's log name it",
  },
  {
    ...STOPPED,
    id: "job-time-limit",
    pattern: /CANCELLED AT \S+ DUE TO TIME LIMIT/,
    meaning: "Slurm ended the job at its time limit",
    fix: "ask for more with --time; if the output had stopped long before, the job hung",
  },
  {
    ...STOPPED,
    id: "job-preempted",
    pattern: /CANCELLED AT \S+ DUE TO (?:PREEMPTION|JOB REQUEUE)/,
    meaning: "Slurm preempted or requeued the job",
    fix: "run it again from its last checkpoint",
  },
  {
    ...STOPPED,
    id: "job-cancelled",
    pattern: /CANCELLED AT \S+ (?:\*\*\*|DUE to SIGNAL)/,
    meaning: "the job was cancelled, as with scancel",
    fix: "`sacct` shows who did it",
  },
  {
    ...ECHO,
    id: "job-lost-a-task",
    pattern: /CANCELLED AT \S+ DUE TO TASK FAILURE/,
    meaning: "Slurm ended the job because a task had failed",
  },
  { ...HOST_MEMORY, id: "task-out-of-memory", pattern: srunTaskLine(/Out Of Memory/) },
  { ...HOST_MEMORY, id: "step-out-of-memory", pattern: /Detected \d+ oom[-_]kill event/ },
  { ...KILLED, id: "task-killed", pattern: srunTaskLine(/Killed/) },
  {
    ...CRASHED,
    id: "task-crashed",
    pattern: srunTaskLine(
      /(?<signal>Segmentation fault|Aborted|Bus error|Illegal instruction|Floating point exception)/,
    ),
  },
  { ...EXITED, id: "task-exited", pattern: srunTaskLine(/Exited with exit code (?<code>\d+)/) },
  {
    ...ECHO,
    id: "task-ended",
    pattern: srunTaskLine(/Terminated/),
    meaning: "it was ended with SIGTERM",
  },
  { ...KILLED, id: "mpi-rank-killed", pattern: mpiSignalLine(/9\b/) },
  { ...CRASHED, id: "mpi-rank-crashed", pattern: mpiSignalLine(/(?<signal>(?!9\b)\d+)/) },
  {
    ...CRASHED,
    id: "mpi-signal-handler",
    pattern: /\[(?<host>[\w.-]+):\d+\] Signal: [A-Z][\w ]+ \((?<signal>\d+)\)/,
  },
  { ...CRASHED, id: "ucx-signal-handler", pattern: /\bCaught signal (?<signal>[4678]|11) \(/ },
  {
    ...CRASHED,
    id: "shell-saw-crash",
    pattern:
      /(?<!tasks? [\d,-]+: )\b(?<signal>Segmentation fault|Aborted|Bus error) +\(core dumped\)/,
  },
  { ...KILLED, id: "pals-rank-killed", pattern: palsSignalLine(/9\b/) },
  { ...CRASHED, id: "pals-rank-crashed", pattern: palsSignalLine(/(?<signal>[4678]|11)\b/) },
  {
    ...EXITED,
    id: "hydra-rank-ended",
    pattern: /BAD TERMINATION OF ONE OF YOUR APPLICATION PROCESSES/,
    meaning: "one of the job's processes ended badly",
  },
  {
    id: "mpi-daemon-not-found",
    pattern: /(?:orted|prted): (?:command )?not found/,
    role: "cause",
    origin: "setup",
    meaning: "a remote host cannot find Open MPI's daemon",
    fix: "install Open MPI at the same path on every host, and give mpirun --prefix",
  },
  {
    id: "mpi-daemon-not-started",
    pattern: /RTE was unable to reliably start/,
    role: "error",
    origin: "setup",
    meaning: "mpirun could not start its daemon on a host",
    fix: "check ssh without a password, the paths and the firewall on every host",
  },
  {
    id: "mpi-daemon-lost",
    pattern: /RTE has lost communication with/,
    role: "error",
    origin: "unknown",
    meaning: "mpirun lost its daemon on the host that it names below that line",
    fix: "see whether that host is up and can be reached, and run `sudo topo check` there",
  },
  {
    ...EXITED,
    id: "mpi-abort",
    pattern: /MPI_ABORT was invoked on rank (?<rank>\d+)/,
    meaning: "it called MPI_Abort",
  },
  {
    ...EXITED,
    id: "mpi-rank-exited",
    pattern: /Process name: \[(?:\[\d+,\d+\]|\S+@\d+),(?<rank>\d+)\]/,
    meaning: "it was the first to end with an error",
  },
  {
    ...ECHO,
    id: "mpi-job-aborted",
    pattern: /Primary job +terminated normally, but \d+ process/,
    meaning: "mpirun ended the job because a process had failed",
  },
];
