/** The commands and their options. The parser, the help and the completions all read this. */

export interface Option {
  readonly name: string;
  readonly short?: string;
  /** What the help calls its value. A flag has none. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly repeats?: boolean;
  /** Its value is a file or a folder that the command reads, which `-o` must not overwrite. */
  readonly isInput?: boolean;
  readonly help: string;
}

export interface Command {
  /** Empty for `topo` by itself. */
  readonly name: string;
  readonly summary: string;
  readonly operands?: {
    readonly usage: string;
    readonly least: number;
    readonly most: number;
    readonly choices?: readonly string[];
    /** They are files or folders that the command reads. */
    readonly isInput?: boolean;
  };
  readonly options: readonly Option[];
  readonly readsMachine: boolean;
  readonly examples: readonly string[];
}

const flag = (name: string, help: string): Option => ({ name, help });
const valued = (name: string, value: string, help: string): Option => ({ name, value, help });
const repeated = (name: string, value: string, help: string): Option => ({
  name,
  value,
  help,
  repeats: true,
});
const input = (option: Option): Option => ({ ...option, isInput: true });

/** The first choice is the default. */
function oneOf(name: string, ...choices: string[]): Option {
  return {
    name,
    value: name.toUpperCase(),
    choices,
    help: `${choices[0]} (the default), ${choices.slice(1).join(", ")}`,
  };
}

export const MACHINE_OPTIONS: readonly Option[] = [
  input(repeated(
    "from",
    "PATH",
    "another machine: any input that `topo --help` lists; - is stdin; repeat to merge",
  )),
  valued("host", "NAME", "one of several hosts in --from"),
  valued("demo", "NAME", "a simulated machine; `--demo list` names them"),
  valued("root", "DIR", "this machine, with its sys and proc under DIR"),
  flag("cuda", "also ask libcudart, for CUDA ordinals and peer access"),
  flag(
    "sees-all-gpus",
    "no GPU is withheld from this container or job, so one that NVML omits is lost",
  ),
  flag("no-nvml", "do not ask NVML"),
  input(valued("nvml-lib", "PATH", "the NVML library to load")),
  input(valued("cudart-lib", "PATH", "the libcudart to load")),
  valued("timeout", "SECONDS", "the most that reading this machine may take"),
];

export const COMMON_OPTIONS: readonly Option[] = [
  flag("json", "print JSON"),
  { ...valued("output", "FILE", "write to FILE, whole or not at all"), short: "o" },
  { ...flag("help", "show this help"), short: "h" },
  { ...flag("version", "show the version"), short: "V" },
];

export const EXPORT_FORMATS = [
  "nccl-xml",
  "env",
  "gres",
  "prometheus",
  "nfd",
  "ansible",
  "policy",
] as const;

const POLICY = input(valued("policy", "FILE", "the site's policy (/etc/topo/policy.toml)"));

export const CHECK_OPTIONS = [
  POLICY,
  input(valued("expect", "FILE", "a good node's snapshot or report to compare with")),
  valued("expect-gpus", "N", "the number of GPUs that there should be"),
  valued("expect-nics", "N", "the number of compute NICs that there should be"),
  flag("strict", "let warnings fail the node"),
  repeated("only", "IDS", "run only these checks"),
  repeated("skip", "IDS", "leave these checks out"),
  repeated("require", "IDS", "exit 3 if these checks lack evidence"),
  repeated("fail", "IDS", "let the warnings of these checks fail the node"),
  repeated("warn", "IDS", "let the failures of these checks only warn"),
  valued("since", "TIME", "pass over older events in the kernel's log, such as 2h"),
];

const JOBS = valued("jobs", "N", "read with at most N processes, of about 150 MB each");

const SAVE = valued("save", "DIR", "keep a snapshot in DIR if the findings or parts have changed");

export const OVERVIEW: Command = {
  name: "",
  summary: "What is in this machine, and how is it connected?",
  options: [],
  readsMachine: true,
  examples: ["topo --demo hgx-h100", "topo --json", "topo --from node.json"],
};

export const COMMANDS: readonly Command[] = [
  {
    name: "matrix",
    summary: "The path class or the bandwidth of every pair",
    options: [
      oneOf("by", "class", "bandwidth", "p2p"),
      flag("pcie", "leave NVLink and xGMI out"),
      oneOf("format", "table", "nvidia-smi"),
    ],
    readsMachine: true,
    examples: ["topo matrix --by bandwidth --pcie", "topo matrix --format nvidia-smi"],
  },
  {
    name: "tree",
    summary: "The PCIe tree, with every link's generation and width",
    options: [],
    readsMachine: true,
    examples: ["topo tree", "topo tree --from lspci.txt"],
  },
  {
    name: "path",
    summary: "One route, hop by hop, and its bottleneck",
    operands: { usage: "A B", least: 2, most: 2 },
    options: [],
    readsMachine: true,
    examples: ["topo path GPU0 mlx5_2", "topo path 19:00.0 GPU7"],
  },
  {
    name: "draw",
    summary: "A picture of the machine",
    options: [oneOf("format", "svg", "dot"), POLICY],
    readsMachine: true,
    examples: ["topo draw -o node.svg", "topo draw --format dot"],
  },
  {
    name: "capture",
    summary: "A snapshot, to replay anywhere with --from",
    options: [flag("redact", "replace host names, UUIDs, serial numbers and addresses")],
    readsMachine: true,
    examples: ["topo capture -o node.json", "topo capture --redact -o ticket.json.gz"],
  },
  {
    name: "check",
    summary: "Is this node healthy?",
    options: [
      ...CHECK_OPTIONS,
      input(
        valued("baseline", "FILE", "an earlier snapshot of this node; counters count from there"),
      ),
      valued("gpus", "LIST", "only what concerns these GPUs, such as a job's"),
      SAVE,
      oneOf("format", "text", "ticket", "nagios", "junit", "npd"),
    ],
    readsMachine: true,
    examples: ["topo check --expect-gpus 8", "topo check --expect good.json --skip acs,iommu"],
  },
  {
    name: "diff",
    summary: "How do two nodes differ?",
    operands: { usage: "A B", least: 2, most: 2, isInput: true },
    options: [],
    readsMachine: false,
    examples: ["topo diff good.json node.json"],
  },
  {
    name: "fleet",
    summary: "Which of these nodes is different, unhealthy or missing?",
    operands: { usage: "PATH...", least: 1, most: Infinity, isInput: true },
    options: [
      flag("check", "also exit 3 for a node of unknown health; check's options imply it"),
      repeated("hosts", "LIST", "the nodes that there should be, such as 'n[1-32]'"),
      oneOf("format", "text", "html", "xlsx", "csv", "hosts"),
      ...CHECK_OPTIONS,
      JOBS,
    ],
    readsMachine: false,
    examples: [
      "topo fleet snapshots/ --check --hosts 'n[1-32]'",
      "topo fleet snapshots/ --format html -o acceptance.html",
      "topo fleet snapshots/ --format csv",
    ],
  },
  {
    name: "history",
    summary: "Which part has failed again and again, and what was replaced when?",
    operands: { usage: "PATH...", least: 1, most: Infinity, isInput: true },
    options: [...CHECK_OPTIONS, JOBS],
    readsMachine: false,
    examples: ["topo history /var/lib/topo", "topo history nodes/ --policy policy.toml --json"],
  },
  {
    name: "network",
    summary: "How are these nodes connected, and are they cabled right?",
    operands: { usage: "PATH...", least: 1, most: Infinity, isInput: true },
    options: [oneOf("format", "text", "slurm-tree", "slurm-block", "labels", "svg"), {
      ...POLICY,
      help: "svg: the policy by which each node's health is judged",
    }, JOBS],
    readsMachine: false,
    examples: [
      "topo network snapshots/ ibnetdiscover.txt",
      "topo network snapshots/ --format slurm-block",
    ],
  },
  {
    name: "arch",
    summary: "Which CUDA targets should I compile for?",
    operands: { usage: "[TARGET...]", least: 0, most: Infinity },
    options: [
      oneOf("format", "sm", "gencode", "torch", "cmake", "cap"),
      flag("portable", "add no a or f suffix"),
      flag("ptx", "add plain PTX for the highest target"),
      valued("cuda-version", "X.Y", "use only what this toolkit has"),
      valued("file", "NAME", "the source file that the overrides are matched against"),
      repeated(
        "override",
        "GLOB=TARGETS",
        "targets for the files that match; the first match wins",
      ),
    ],
    readsMachine: true,
    examples: [
      "topo arch --format gencode",
      "topo arch sm_120 8.6 compute_100 --cuda-version 12.8",
      "topo arch --file sm90_gemm.cu --override 'sm90_*.cu=90'",
    ],
  },
  {
    name: "sol",
    summary: "How fast could a collective go, and how near did mine come?",
    options: [
      valued("collective", "NAME", "any test of nccl-tests (all-reduce)"),
      valued("gpus", "LIST", "only these GPUs, such as 0,1,2,3"),
      valued("nodes", "N", "N such nodes, joined by their NICs"),
      valued("size", "BYTES", "the size of the message; 1G is 2^30"),
      valued("time", "TIME", "a measured time to grade, such as 5ms"),
      input(repeated("log", "FILE", "nccl-tests, nvbandwidth or p2pBandwidthLatencyTest output")),
      valued("min-percent", "P", "exit 1 below this share of the ceiling"),
      flag("strict", "exit 1 if a log's speed collapses, or a copy is low"),
      oneOf("format", "text", "svg"),
    ],
    readsMachine: true,
    examples: ["topo sol --size 1G --time 5ms", "topo sol --log all_reduce.log --min-percent 70"],
  },
  {
    name: "explain",
    summary: "Why is my job slow, or why did it die? Reads the job's output",
    operands: { usage: "LOG...", least: 1, most: Infinity, isInput: true },
    options: [oneOf("format", "text", "hosts")],
    readsMachine: true,
    examples: ["topo explain job.log", "topo explain logs/ --from snapshots/"],
  },
  {
    name: "bench",
    summary: "Measure copies to, from and between this machine's GPUs",
    options: [
      valued("gpus", "LIST", "only these GPUs"),
      valued("size", "BYTES", "the size of each copy (256M)"),
      valued("runs", "N", "how many copies each median is taken from (5)"),
      valued("deadline", "SECONDS", "when to give up (120)"),
    ],
    readsMachine: true,
    examples: ["topo bench", "topo bench --gpus 0,1 --size 1G"],
  },
  {
    name: "pick",
    summary: "Which GPUs, NICs and CPUs should a job use?",
    options: [
      { ...valued("count", "K", "how many GPUs"), short: "n" },
      valued("groups", "G", "G such sets, with the worst as good as it can be"),
      valued("among", "LIST", "choose only from these"),
      POLICY,
    ],
    readsMachine: true,
    examples: [
      "topo pick -n 4",
      "topo pick -n 2 --groups 4",
      "topo pick -n 2 --among 1,2,5 --json",
    ],
  },
  {
    name: "pin",
    summary: "Run a command on the CPUs, memory and NICs near its GPUs",
    operands: { usage: "-- COMMAND...", least: 0, most: Infinity },
    options: [
      valued("gpu", "LIST", "the GPUs; without this, the launcher's local rank chooses one"),
      flag("all-gpus", "leave every GPU visible, for programs that choose by local rank"),
      flag("dry-run", "show what would be done"),
    ],
    readsMachine: true,
    examples: [
      "topo pin --gpu 3 --dry-run -- python train.py",
      "mpirun --bind-to none topo pin -- ./app",
    ],
  },
  {
    name: "export",
    summary: "Configuration for NCCL, Slurm, Prometheus, Kubernetes and Ansible",
    operands: { usage: "FORMAT", least: 1, most: 1, choices: EXPORT_FORMATS },
    options: [
      valued("node-name", "NAME", "gres: start each line with this NodeName"),
      {
        ...oneOf("cores", "socket", "numa", "none"),
        help: "gres: let Cores cover the GPU's socket (the default), its numa node, or none",
      },
      valued("expires", "TIME", "nfd: the label of the node's health lasts this long, such as 15m"),
      ...CHECK_OPTIONS,
      SAVE,
    ],
    readsMachine: true,
    examples: ["topo export nccl-xml -o topo.xml", "topo export gres --node-name 'gpu[1-64]'"],
  },
  {
    name: "schema",
    summary: "The JSON Schema of one document, or of all",
    operands: { usage: "[DOCUMENT]", least: 0, most: 1 },
    options: [],
    readsMachine: false,
    examples: ["topo schema", "topo schema check"],
  },
  {
    name: "completions",
    summary: "Completion for a shell",
    operands: { usage: "SHELL", least: 1, most: 1, choices: ["bash", "zsh", "fish"] },
    options: [],
    readsMachine: false,
    examples: ["topo completions bash -o topo.bash"],
  },
];

export function optionsOf({ options, readsMachine }: Command): Option[] {
  return [...options, ...readsMachine ? MACHINE_OPTIONS : [], ...COMMON_OPTIONS];
}
