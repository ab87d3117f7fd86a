/** The commands and their options. The parser, the help and the completions all read this. */

export interface Option {
  readonly name: string;
  readonly short?: string;
  /** The placeholder for the option's value in the help, such as `FILE`. A flag has none. */
  readonly value?: string;
  readonly choices?: readonly string[];
  readonly repeats?: boolean;
  /** The value is a file or a folder that the command reads, which `-o` must not overwrite. */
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
    /** The operands are files or folders that the command reads. */
    readonly isInput?: boolean;
  };
  readonly options: readonly Option[];
  /** The command looks at one machine, and so takes `MACHINE_OPTIONS`. */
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

const oneOf = (name: string, choices: readonly string[], help: string): Option => ({
  name,
  value: name.toUpperCase(),
  choices,
  help,
});

export const MACHINE_OPTIONS: readonly Option[] = [
  input(repeated(
    "from",
    "PATH",
    "read the machine from a file or folder (see Inputs in `topo --help`), or from stdin with -; " +
      "repeat it to merge several files of one machine",
  )),
  valued("host", "NAME", "choose this host when --from holds several"),
  valued("demo", "NAME", "use a simulated machine; `--demo list` names them"),
  valued("root", "DIR", "read this machine's sys and proc under DIR, as in a container"),
  flag("cuda", "also ask libcudart for CUDA's device numbers and peer access"),
  flag(
    "sees-all-gpus",
    "state that this container or job can see every GPU, so that a GPU that NVML does not list " +
      "counts as lost",
  ),
  flag("no-nvml", "do not load NVML, NVIDIA's management library"),
  input(valued("nvml-lib", "PATH", "load NVML from this file")),
  input(valued("cudart-lib", "PATH", "load libcudart from this file")),
  valued(
    "timeout",
    "SECONDS",
    "stop reading this machine after this time, and report what is known",
  ),
];

export const COMMON_OPTIONS: readonly Option[] = [
  flag("json", "print JSON"),
  { ...valued("output", "FILE", "write to FILE, which is replaced atomically"), short: "o" },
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

const POLICY = input(valued(
  "policy",
  "FILE",
  "apply this policy to the checks; a live run uses /etc/topo/policy.toml by default",
));

export const CHECK_OPTIONS = [
  POLICY,
  input(valued("expect", "FILE", "compare with this snapshot or report of a good node")),
  valued("expect-gpus", "N", "the number of GPUs that a node should have"),
  valued("expect-nics", "N", "the number of compute NICs that a node should have"),
  flag("strict", "treat every warning as a failure"),
  repeated("only", "IDS", "run only these checks, such as xid,nvlink"),
  repeated("skip", "IDS", "do not run these checks"),
  repeated("require", "IDS", "exit 3 if these checks lack the evidence to run"),
  repeated("fail", "IDS", "treat the warnings of these checks as failures"),
  repeated("warn", "IDS", "treat the failures of these checks as warnings"),
  valued("since", "TIME", "ignore events in the kernel's log that are older than TIME, such as 2h"),
];

const JOBS = valued("jobs", "N", "read the files with at most N processes, of about 150 MB each");

const SAVE = valued(
  "save",
  "DIR",
  "also save a snapshot in DIR, if the findings or parts have changed since the last one there",
);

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
    summary: "Show how each pair of devices is connected, or how fast",
    options: [
      oneOf(
        "by",
        ["class", "bandwidth", "p2p"],
        "what each cell shows: class (the default; NV18, PIX, SYS and so on), " +
          "bandwidth, or p2p for peer access",
      ),
      flag("pcie", "show the PCIe routes, ignoring NVLink and xGMI"),
      oneOf(
        "format",
        ["table", "nvidia-smi"],
        "table (the default), or nvidia-smi for the layout of `nvidia-smi topo -m`",
      ),
    ],
    readsMachine: true,
    examples: ["topo matrix --by bandwidth --pcie", "topo matrix --format nvidia-smi"],
  },
  {
    name: "tree",
    summary: "Show the PCIe tree, with every link's generation and width",
    options: [],
    readsMachine: true,
    examples: ["topo tree", "topo tree --from lspci.txt"],
  },
  {
    name: "path",
    summary: "Show the route between two devices, and its bottleneck",
    operands: { usage: "A B", least: 2, most: 2 },
    options: [],
    readsMachine: true,
    examples: ["topo path GPU0 mlx5_2", "topo path 19:00.0 GPU7"],
  },
  {
    name: "draw",
    summary: "Draw the machine as a picture, with its faults marked",
    options: [oneOf("format", ["svg", "dot"], "svg (the default), or dot for Graphviz"), POLICY],
    readsMachine: true,
    examples: ["topo draw -o node.svg", "topo draw --format dot"],
  },
  {
    name: "capture",
    summary: "Save a snapshot of the machine, to read anywhere with --from",
    options: [
      flag("redact", "replace host names, UUIDs, serial numbers and addresses with made-up ones"),
    ],
    readsMachine: true,
    examples: ["topo capture -o node.json", "topo capture --redact -o ticket.json.gz"],
  },
  {
    name: "check",
    summary: "Is this node healthy?",
    options: [
      ...CHECK_OPTIONS,
      input(
        valued("baseline", "FILE", "count only the errors since this earlier snapshot of the node"),
      ),
      valued("gpus", "LIST", "report only what affects these GPUs, such as 0,1 or 0-3"),
      SAVE,
      oneOf(
        "format",
        ["text", "ticket", "nagios", "junit", "npd"],
        "text (the default), ticket (Markdown for the vendor), nagios, junit, " +
          "or npd for Kubernetes' node-problem-detector",
      ),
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
      flag(
        "check",
        "also exit 3 if a node's health is unknown; any option of `topo check` implies this",
      ),
      repeated("hosts", "LIST", "report which of these hosts are missing, such as 'n[1-32]'"),
      oneOf(
        "format",
        ["text", "html", "xlsx", "csv", "hosts"],
        "text (the default), html (an acceptance record), xlsx or csv (an inventory of parts), " +
          "or hosts (a Slurm list of the nodes that passed or only warned)",
      ),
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
    summary: "Which parts keep failing, and when were parts replaced?",
    operands: { usage: "PATH...", least: 1, most: Infinity, isInput: true },
    options: [...CHECK_OPTIONS, JOBS],
    readsMachine: false,
    examples: ["topo history /var/lib/topo", "topo history nodes/ --policy policy.toml --json"],
  },
  {
    name: "network",
    summary: "How are these nodes connected, and are they cabled right?",
    operands: { usage: "PATH...", least: 1, most: Infinity, isInput: true },
    options: [
      oneOf(
        "format",
        ["text", "slurm-tree", "slurm-block", "labels", "svg"],
        "text (the default), slurm-tree or slurm-block (Slurm's topology.conf), " +
          "labels (for Kubernetes nodes), or svg",
      ),
      { ...POLICY, help: "with --format svg, judge each node's health by this policy" },
      JOBS,
    ],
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
      oneOf(
        "format",
        ["sm", "gencode", "torch", "cmake", "cap"],
        "sm (the default), gencode (nvcc's flags), torch (TORCH_CUDA_ARCH_LIST), " +
          "cmake (CMAKE_CUDA_ARCHITECTURES), or cap (compute capabilities)",
      ),
      flag(
        "portable",
        "do not add the suffix a or f, as in sm_90a, which ties code to certain GPUs",
      ),
      flag("ptx", "also build PTX for the highest target, so that newer GPUs can run the code"),
      valued("cuda-version", "X.Y", "use only targets that this CUDA toolkit supports"),
      valued("file", "NAME", "the source file being compiled, for --override"),
      repeated(
        "override",
        "GLOB=TARGETS",
        "use TARGETS if --file matches GLOB; the first match wins",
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
      valued("collective", "NAME", "the collective, as nccl-tests names it (default: all-reduce)"),
      valued("gpus", "LIST", "use only these GPUs, such as 0,1 or 0-3"),
      valued("nodes", "N", "assume N nodes like this one, connected by their NICs"),
      valued("size", "BYTES", "the message size, such as 256M or 1G (2^30 bytes)"),
      valued("time", "TIME", "grade this measured time for --size, such as 5ms"),
      input(
        repeated(
          "log",
          "FILE",
          "grade this output of nccl-tests, nvbandwidth or p2pBandwidthLatencyTest",
        ),
      ),
      valued("min-percent", "P", "exit 1 if a result is below P percent of the hardware's ceiling"),
      flag(
        "strict",
        "with --log, exit 1 for a crash, wrong values, a sharp drop in speed at large sizes, " +
          "or a copy that is far slower than similar ones",
      ),
      oneOf("format", ["text", "svg"], "text (the default), or svg to plot each --log"),
    ],
    readsMachine: true,
    examples: ["topo sol --size 1G --time 5ms", "topo sol --log all_reduce.log --min-percent 70"],
  },
  {
    name: "explain",
    summary: "Why did my job die, or why is it slow? Reads the job's output",
    operands: { usage: "LOG...", least: 1, most: Infinity, isInput: true },
    options: [
      oneOf(
        "format",
        ["text", "hosts"],
        "text (the default), or hosts for a Slurm list of the hosts to exclude from the next run",
      ),
    ],
    readsMachine: true,
    examples: ["topo explain job.log", "topo explain logs/ --from snapshots/"],
  },
  {
    name: "bench",
    summary: "Measure copies to, from and between this machine's GPUs",
    options: [
      valued("gpus", "LIST", "measure only these GPUs, such as 0,1 or 0-3"),
      valued("size", "BYTES", "the size of each copy (default: 256M)"),
      valued("runs", "N", "time each copy N times, and report the median (default: 5)"),
      valued(
        "deadline",
        "SECONDS",
        "stop after this time, and report what was measured (default: 120)",
      ),
    ],
    readsMachine: true,
    examples: ["topo bench", "topo bench --gpus 0,1 --size 1G"],
  },
  {
    name: "pick",
    summary: "Which GPUs, NICs and CPUs should a job use?",
    options: [
      { ...valued("count", "K", "the number of GPUs to pick"), short: "n" },
      valued(
        "groups",
        "G",
        "pick G separate sets of K GPUs, making the worst set as good as possible",
      ),
      valued("among", "LIST", "pick only from these GPUs, such as 0,1 or 0-3"),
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
      valued(
        "gpu",
        "LIST",
        "the GPUs to use; by default, the local rank from torchrun, MPI or Slurm chooses one",
      ),
      flag("all-gpus", "leave every GPU visible, for programs that choose their GPU by local rank"),
      flag("dry-run", "show the CPUs, memory and variables, and do not run the command"),
    ],
    readsMachine: true,
    examples: [
      "topo pin --gpu 3 --dry-run -- python train.py",
      "mpirun --bind-to none topo pin -- ./app",
    ],
  },
  {
    name: "export",
    summary: "Write files for NCCL, Slurm, Prometheus, Kubernetes or Ansible",
    operands: { usage: "FORMAT", least: 1, most: 1, choices: EXPORT_FORMATS },
    options: [
      valued("node-name", "NAME", "for gres, start each line with this NodeName"),
      oneOf(
        "cores",
        ["socket", "numa", "none"],
        "for gres, what Cores lists for each GPU: socket (the default), numa, or none to omit it",
      ),
      valued("expires", "TIME", "for nfd, let the health label expire after TIME, such as 15m"),
      ...CHECK_OPTIONS,
      SAVE,
    ],
    readsMachine: true,
    examples: ["topo export nccl-xml -o topo.xml", "topo export gres --node-name 'gpu[1-64]'"],
  },
  {
    name: "schema",
    summary: "Print the JSON Schema of one command's output, or of all",
    operands: { usage: "[DOCUMENT]", least: 0, most: 1 },
    options: [],
    readsMachine: false,
    examples: ["topo schema", "topo schema check"],
  },
  {
    name: "completions",
    summary: "Print the completion script for a shell",
    operands: { usage: "SHELL", least: 1, most: 1, choices: ["bash", "zsh", "fish"] },
    options: [],
    readsMachine: false,
    examples: ["topo completions bash -o topo.bash"],
  },
];

export function optionsOf({ options, readsMachine }: Command): Option[] {
  return [...options, ...readsMachine ? MACHINE_OPTIONS : [], ...COMMON_OPTIONS];
}
