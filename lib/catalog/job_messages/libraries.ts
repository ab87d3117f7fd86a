/** PyTorch, Gloo, nccl-tests and ncclras. Sources: ProcessGroupNCCL.cpp, NCCLUtils.cpp, common.h, ras/. */
import { ECHO, type JobMessageRow, READING } from "./job_message.ts";

const RENDEZVOUS_FAILED = {
  role: "error",
  origin: "setup",
  fix: "see that every node started with the same address, port and number of nodes, and can " +
    "reach the first one",
} as const;

export const LIBRARY_MESSAGES: readonly JobMessageRow[] = [
  {
    ...READING,
    id: "collective-timeout",
    pattern:
      /Rank (?<groupRank>\d+)\] Watchdog caught collective operation timeout: WorkNCCL\((?:SeqNum=(?<number>\d+), )?OpType=(?<kind>\w+)(?:, NumelIn=(?<size>\d+))?/,
  },
  {
    ...READING,
    id: "collective-progress",
    pattern:
      /\[PG (?:ID \d+ PG GUID )?(?<group>\w+)\S* Rank (?<groupRank>\d+)\].{0,400}? enqueued (?:NCCL )?work: (?<enqueued>-?\d+), last completed (?:NCCL )?work: (?<completed>-?\d+)/,
  },
  {
    ...READING,
    id: "build-targets",
    pattern: /PyTorch install supports CUDA capabilities (?<targets>[\w ]+)/,
  },
  {
    id: "watchdog-stuck",
    pattern: /\bwatchdog got stuck for (?<seconds>\d+) seconds/,
    role: "error",
    origin: "unknown",
    meaning: "a call to CUDA or NCCL did not return for {seconds} s",
    fix: "run `sudo topo check` on its host; if that passes, look for a deadlock in the program",
  },
  {
    id: "ranks-disagree",
    pattern: /\bDetected mismatch between collectives on ranks/,
    role: "cause",
    origin: "program",
    meaning: "the ranks made different collective calls, which is a bug in the program",
    fix: "make every rank of the group call the same collectives, in the same order",
  },
  {
    id: "port-in-use",
    pattern: /(?:Error:|what\(\):) .{0,300}\b[Aa]ddress already in use/,
    role: "cause",
    origin: "setup",
    meaning: "the port on which the ranks meet is in use",
    fix: "choose another --master-port, or end the job that holds it",
  },
  {
    id: "port-may-be-in-use",
    pattern: /\[c10d\] The server socket has failed to bind to (?<port>\S+) \(errno: 98/,
    role: "warning",
    origin: "setup",
    meaning: "the port {port} is in use, which ends the job unless its own launcher holds it",
    fix: "choose another --master-port, or end the job that holds it",
  },
  {
    id: "bad-arguments",
    pattern:
      /\berror: (?<text>(?:unrecognized arguments|the following arguments are required|argument -\S+): [^`]{1,200})/,
    role: "cause",
    origin: "program",
    meaning: "the program refused its command line: {text}",
    fix: "correct the command; a launcher may add --local-rank, which torchrun does not",
  },
  {
    ...RENDEZVOUS_FAILED,
    id: "rendezvous-incomplete",
    pattern: /waiting for clients\. (?<joined>\d+)\/(?<wanted>\d+) clients joined/,
    meaning: "only {joined} of {wanted} joined the rendezvous",
  },
  {
    ...RENDEZVOUS_FAILED,
    id: "rendezvous-timeout",
    pattern: /(?<!raise |except )\bRendezvousTimeoutError\b/,
    meaning: "the rendezvous timed out, as not every node joined",
  },
  {
    ...RENDEZVOUS_FAILED,
    id: "rendezvous-unreachable",
    pattern:
      /client socket has timed out after \w+ while trying to connect to \((?<peer>[^)]{1,300})\)/,
    meaning: "it could not reach the rendezvous at ({peer})",
  },
  {
    ...ECHO,
    id: "peer-not-started",
    pattern: /\bretrieving ncclUniqueId from \[(?<peer>\d+)\]/,
    meaning: "it waited in vain for rank {peer} of its group to set up NCCL",
  },
  {
    ...ECHO,
    id: "store-timeout",
    pattern: /\bwait timeout after \d+ms, keys/,
    meaning: "it waited in vain for another rank to set up a process group",
  },
  {
    ...ECHO,
    id: "peer-gone",
    pattern: /\bConnection (?:closed|reset) by (?:remote )?peer/,
    meaning: "a peer went away, and this log does not show why",
  },
  {
    ...ECHO,
    id: "peer-silent",
    pattern: /Timed out waiting \d+ms for \w+ operation to complete/,
    meaning: "it waited in vain for a peer",
  },
  {
    ...ECHO,
    id: "peer-failed",
    pattern: /NCCL (?:error.{0,200}?remote process exited|communicator was aborted)/,
    meaning: "a peer went away or the network failed, and this log does not show which",
  },
  {
    ...READING,
    id: "local-rank-left",
    pattern: /\[Service thread\] Connection closed by localRank (?<left>\d+)/,
  },
  {
    id: "nccl-raised",
    pattern:
      /NCCL error(?: in:? \S+,| \d+:|:) (?<result>unhandled \w+ error|internal error|invalid \w+)/,
    role: "error",
    origin: "unknown",
    meaning: "the job ended with an NCCL error ({result})",
    fix: "run it again with NCCL_DEBUG=INFO, which prints the reason",
  },
  {
    id: "test-failed",
    pattern:
      /(?<host>[\w.-]+): Test (?<library>CUDA|NCCL|HIP) failure \S+ '(?<result>[^'/(]*[^'/( ])[^'/]*(?:\/ (?<quoted>.*)')?/,
    role: "error",
    origin: "unknown",
    meaning: "the test ended with a {library} error ({result})",
    fix: "run it again with NCCL_DEBUG=INFO, which prints the reason",
  },
  {
    id: "python-crashed",
    pattern: /Fatal Python error: (?<signal>[\w ]{1,60})/,
    role: "signal",
    origin: "program",
    meaning: "a process crashed ({signal})",
    fix: "read the stack below that line",
  },
  {
    id: "ras-out-of-step",
    pattern:
      /Rank (?<rank>\d+) has launched up to operation (?<number>\d+) -- GPU (?<gpu>\d+) managed by process \d+ on node (?<host>\S+)/,
    role: "warning",
    origin: "unknown",
    meaning: "it is at operation {number}",
    fix: "run ncclras again; if the counts have not moved, look at that process's stack",
  },
  {
    ...READING,
    id: "ras-majority",
    pattern: /(?<count>\d+) ranks have launched up to operation (?<number>\d+)/,
  },
  {
    id: "ras-missing",
    pattern: /Rank (?<rank>\d+) -- GPU (?<gpu>\d+) managed by process \d+ on node (?<host>\S+)/,
    role: "warning",
    origin: "unknown",
    meaning: "ncclras lists it among the ranks that gave no data or have another state",
    fix: "see whether that process still runs, and run `sudo topo check` on its host",
  },
  {
    id: "ras-dead",
    pattern: /job process(?: is|es are) considered dead/,
    role: "error",
    origin: "unknown",
    meaning: "ncclras can no longer reach some of the job's processes",
    fix: "look at the processes and hosts that it lists below that line",
  },
];
