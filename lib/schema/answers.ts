/** The schemas of `--json` for every command except `topo` itself and `topo capture`. */
import * as v from "valibot";
import { ACTIONS } from "../base/actions.ts";
import { ORIGINS } from "../base/origins.ts";
import { amount, count, described, names, schema_version, text } from "./common.ts";
import { linkSchema, pathSchema } from "./report.ts";

const rate = v.nullable(amount);
const document = <Entries extends v.ObjectEntries>(entries: Entries) =>
  v.object({ schema_version, ...entries });

const finding = v.object({
  check: v.string(),
  status: v.picklist(["pass", "info", "warn", "fail", "unknown"]),
  subject: v.string(),
  affects: described(
    names,
    "The name of the faulty device, or the names of the devices behind the faulty link.",
  ),
  message: v.string(),
  fix: text,
  action: v.picklist(ACTIONS),
  parts: v.array(v.object({
    name: v.string(),
    bus_id: text,
    slot: text,
    serial: text,
    module_id: v.nullable(count),
  })),
  symptom_of: described(
    v.optional(v.string()),
    "Another check whose failure has the same cause. This finding is a symptom of that one.",
  ),
  silenced: described(
    v.optional(v.object({ reason: v.string(), until: v.string() })),
    "Present when the policy has silenced this finding, which makes its status `info`.",
  ),
});

const cause = v.object({
  ...finding.entries,
  origin: described(v.picklist(ORIGINS), "Where the fault lies."),
  hosts: names,
  lines: described(names, "The lines of the log that are evidence for this finding."),
  places: described(names, "The position of each of `lines`, as FILE:NUMBER."),
});

const policy = described(v.optional(v.string()), "The path of the policy file that was applied.");

const notChecked = v.array(v.object({ check: v.string(), reason: v.string(), fix: text }));

const verdict = v.picklist(["pass", "warn", "unknown", "fail"]);

const change = v.object({
  kind: v.picklist(["shape", "link", "version"]),
  subject: v.string(),
  field: v.string(),
  before: described(
    text,
    "The value in the node that is compared with, or null when that node lacks the device.",
  ),
  after: text,
});

const solFields = {
  collective: v.string(),
  ranks: count,
  nodes: described(
    v.nullable(count),
    "The number of nodes. null for a bare table of results whose machine is unknown.",
  ),
  peak_gbytes_per_s: described(
    rate,
    "The ceiling, as nccl-tests' busbw, one way. null when the ceiling of a log is unknown.",
  ),
  peak_bidirectional_gbytes_per_s: rate,
  bottleneck: text,
  typical_gbytes_per_s: v.nullable(v.object({ low: amount, high: amount })),
  nvls_limit_gbytes_per_s: rate,
  size_bytes: v.optional(count),
  min_time_us: v.optional(rate),
  time_us: v.optional(amount),
  algbw_gbytes_per_s: v.optional(amount),
  busbw_gbytes_per_s: v.optional(amount),
  sol_percent: v.optional(rate),
  impossible: v.optional(v.boolean()),
  below_typical: v.optional(v.boolean()),
  upper_bound: described(
    v.optional(v.boolean()),
    "True when only the GPU model is known. The peak is then the best that this model can reach.",
  ),
  notes: names,
};

const solOfLog = v.object({
  ...solFields,
  hosts: names,
  file: v.string(),
  wrong_values: amount,
  crashed: v.boolean(),
  collapsed_sizes: v.array(count),
  causes: described(
    v.array(cause),
    "What `topo explain` finds for a slow or failed run. It needs NCCL's debug lines in the log.",
  ),
  sizes: v.array(v.object({ size_bytes: count, time_us: amount, busbw_gbytes_per_s: amount })),
});

const copy = v.object({
  kind: v.picklist(["host-to-gpu", "gpu-to-host", "gpu-to-gpu", "gpu-both-ways"]),
  gpu: v.string(),
  peer: text,
  gbytes_per_s: rate,
  ceiling_gbytes_per_s: rate,
  percent: rate,
  low: v.boolean(),
  problem: text,
  note: text,
});

const copyRuns = v.array(v.object({
  tool: v.string(),
  file: v.string(),
  matrices: v.array(v.object({
    name: v.string(),
    staged: described(
      v.boolean(),
      "True when P2P was off, so that the copies went through host memory. They are not graded.",
    ),
    slower_than_staged: v.boolean(),
    results: v.array(copy),
  })),
  impossible: v.boolean(),
  notes: names,
}));

const pickFields = {
  gpus: names,
  nics: names,
  cpus: text,
  numa_nodes: v.array(count),
  gbytes_per_s: rate,
  bottleneck: text,
  reason: v.string(),
  exact: v.boolean(),
  env: v.record(v.string(), v.string()),
};

const hop = v.object({
  name: v.string(),
  bus_id: text,
  link: v.nullable(linkSchema),
  ceiling_gbytes_per_s: rate,
});

const incidents = v.array(v.object({
  check: described(v.string(), "The first entry of `checks`."),
  checks: described(names, "The checks that failed, in the order in which they first failed."),
  host: v.string(),
  first_seen: v.string(),
  last_seen: v.string(),
  ended_by: described(
    text,
    "The time of the first capture in which the part was healthy again or was gone.",
  ),
  message: described(v.string(), "The message of the incident's first failure."),
  path: described(v.string(), "The path of the capture that shows the first failure."),
}));

export const ANSWERS = {
  matrix: document({
    devices: names,
    paths: v.array(v.object({
      ...pathSchema.entries,
      peer_access: described(
        v.nullable(v.boolean()),
        "Whether two GPUs can access each other's memory. null when unknown or not two GPUs.",
      ),
    })),
  }),
  tree: document({
    nodes: v.array(v.object({
      ...hop.entries,
      parent: described(
        text,
        "The name of the switch above, or null directly below a root complex.",
      ),
      root: text,
      numa_node: v.nullable(count),
    })),
  }),
  path: document({
    ...pathSchema.entries,
    bottleneck: text,
    staged: v.boolean(),
    hops: v.array(hop),
  }),
  check: document({
    host: text,
    simulated: text,
    policy,
    verdict,
    findings: v.array(finding),
    not_checked: notChecked,
  }),
  diff: document({
    same: v.boolean(),
    changes: v.array(change),
    parts: described(
      v.array(
        v.object({
          change: v.picklist(["replaced", "moved"]),
          subject: v.string(),
          before: v.string(),
          after: v.string(),
        }),
      ),
      "The parts that were replaced or moved between two captures of one node. " +
        "They do not affect `same`.",
    ),
  }),
  fleet: document({
    policy,
    nodes: count,
    products: described(
      v.array(v.object({ name: v.string(), count, hosts: names })),
      "The kinds of server, the most common first. A node is compared only within its own product.",
    ),
    groups: v.array(v.object({
      count,
      hosts: names,
      changes: described(
        v.array(change),
        "How this group differs from the standard group of its product.",
      ),
      product: v.string(),
      is_standard: described(
        v.boolean(),
        "Whether this is the largest group of its product, with which the others are compared.",
      ),
    })),
    unreadable: v.array(v.object({ path: v.string(), reason: v.string() })),
    health: v.array(v.object({
      host: v.string(),
      verdict,
      findings: described(v.array(finding), "The node's findings, except those that passed."),
      not_checked: notChecked,
    })),
    missing: names,
    duplicates: v.array(v.object({ host: v.string(), kept: v.string(), ignored: names })),
    stale: v.array(v.object({ host: v.string(), taken_at: v.string() })),
  }),
  history: document({
    verdict,
    policy,
    nodes: v.array(v.object({
      host: v.string(),
      captures: count,
      first_seen: v.string(),
      last_seen: v.string(),
      incidents: described(incidents, "The node's incidents that cannot be traced to one part."),
    })),
    parts: v.array(v.object({
      kind: v.string(),
      serial: text,
      id: described(
        text,
        "What identifies the part across captures: its serial, or else its UUID or GUID.",
      ),
      name: described(v.string(), "The part's name, such as GPU3, in its most recent host."),
      hosts: described(names, "The hosts that the part has been in, the earliest first."),
      in_service: v.boolean(),
      incidents,
    })),
    changes: v.array(v.object({
      host: v.string(),
      name: v.string(),
      seen_at: v.string(),
      change: v.picklist(["replaced", "added", "removed"]),
      before: described(text, "The id of the part that was taken out."),
      after: described(text, "The id of the part that was put in."),
    })),
    findings: v.array(v.object({ ...finding.entries, host: text })),
    unreadable: v.array(v.object({ path: v.string(), reason: v.string() })),
  }),
  network: document({
    verdict,
    hosts: names,
    nvlink_domains: v.array(v.object({ id: v.string(), hosts: names, gpus: count })),
    leaves: v.array(
      v.object({
        name: v.string(),
        guid: described(
          v.string(),
          "The switch's GUID on InfiniBand, or its LLDP chassis id on Ethernet.",
        ),
        hosts: names,
        uplinks: described(
          v.nullable(count),
          "The number of uplinks. null on Ethernet, where the hosts cannot see them.",
        ),
      }),
    ),
    spines: v.array(v.object({ name: v.string(), guid: v.string() })),
    findings: v.array(
      v.object({
        ...finding.entries,
        host: described(text, "The first entry of `hosts`."),
        hosts: names,
      }),
    ),
    not_checked: notChecked,
  }),
  arch: document({
    targets: names,
    ptx: text,
    flags: described(v.string(), "The targets in the chosen format."),
    min_cuda_version: described(text, "The oldest CUDA toolkit that can build all the targets."),
  }),
  sol: document({
    ...solFields,
    results: v.optional(v.array(solOfLog)),
    copy_runs: v.optional(copyRuns),
  }),
  sol_copies: described(
    document({ copy_runs: copyRuns }),
    "The output of `topo sol` when its logs hold only copy benchmarks, such as nvbandwidth.",
  ),
  bench: document({
    size_bytes: count,
    runs: count,
    results: v.array(copy),
    skipped: v.array(v.object({ gpu: v.string(), reason: v.string() })),
    interrupted: described(text, "Why the benchmark stopped early, or null when it finished."),
  }),
  explain: document({
    verdict,
    job: v.object({
      nccl_version: described(text, "The newest entry of `nccl_versions`."),
      nccl_versions: names,
      ranks: described(
        v.nullable(count),
        "The size of the largest communicator, or else the most ranks that the log shows.",
      ),
      nodes: count,
      hosts: names,
      network: described(
        text,
        "The network that NCCL chose, even for a job that sends nothing over it.",
      ),
      nics: names,
      gpudirect: v.nullable(v.picklist(["on", "off", "partly"])),
      transports_inside: names,
    }),
    findings: v.array(cause),
    suspects: described(
      v.array(v.object({ host: text, rank: v.nullable(count), gpu: text, reason: text })),
      "Where the failure may have begun, the likeliest place first.",
    ),
    not_checked: notChecked,
  }),
  pick: document({ ...pickFields, policy, groups: v.optional(v.array(v.object(pickFields))) }),
  pin: document({
    gpu: described(v.string(), "The first entry of `gpus`."),
    nic: text,
    gpus: names,
    nics: names,
    cpus: text,
    memory_numa_node: v.nullable(count),
    env: v.record(v.string(), v.string()),
    command: names,
  }),
  file: described(
    document({ format: v.string(), content: v.string() }),
    "The output of `topo draw` and `topo export` with --json. `content` is the file.",
  ),
};

export type Answer<Name extends keyof typeof ANSWERS> = Omit<
  v.InferOutput<typeof ANSWERS[Name]>,
  "schema_version"
>;
export type FindingJson = v.InferOutput<typeof finding>;
export type HopJson = v.InferOutput<typeof hop>;
export type SolJson = Omit<Answer<"sol">, "results" | "copy_runs">;
