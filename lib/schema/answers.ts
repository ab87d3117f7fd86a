/** The JSON of every command but `topo` itself and `topo capture`. */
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
  affects: described(names, "The faulty device, or those behind the faulty link."),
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
  symptom_of: described(v.optional(v.string()), "The check whose failure has the same cause."),
  silenced: described(
    v.optional(v.object({ reason: v.string(), until: v.string() })),
    "The policy has made a note of it.",
  ),
});

const cause = v.object({
  ...finding.entries,
  origin: described(v.picklist(ORIGINS), "Whose fault it is."),
  hosts: names,
  lines: described(names, "The lines of the log that show it."),
  places: described(names, "FILE:NUMBER of each of those."),
});

const policy = described(v.optional(v.string()), "The policy file that applied.");

const notChecked = v.array(v.object({ check: v.string(), reason: v.string(), fix: text }));

const verdict = v.picklist(["pass", "warn", "unknown", "fail"]);

const change = v.object({
  kind: v.picklist(["shape", "link", "version"]),
  subject: v.string(),
  field: v.string(),
  before: described(text, "null where the node lacks the device."),
  after: text,
});

const sol = {
  collective: v.string(),
  ranks: count,
  nodes: described(v.nullable(count), "null only for a table alone, without a machine."),
  peak_gbytes_per_s: described(rate, "null only for a log whose ceiling is unknown."),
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
    "The peak is only the best of the log's product.",
  ),
  notes: names,
};

const solOfLog = v.object({
  ...sol,
  hosts: names,
  file: v.string(),
  wrong_values: amount,
  crashed: v.boolean(),
  collapsed_sizes: v.array(count),
  causes: described(v.array(cause), "For a slow or failed run whose log has NCCL's own lines."),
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
    staged: described(v.boolean(), "P2P was turned off. Such a matrix is not graded."),
    slower_than_staged: v.boolean(),
    results: v.array(copy),
  })),
  impossible: v.boolean(),
  notes: names,
}));

const choice = {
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
  check: described(v.string(), "The first of checks."),
  checks: described(names, "Those that failed, in the order in which they did."),
  host: v.string(),
  first_seen: v.string(),
  last_seen: v.string(),
  ended_by: described(text, "The first capture in which the part was healthy again, or was gone."),
  message: described(v.string(), "Of its first failure."),
  path: described(v.string(), "The capture that has its first failure."),
}));

export const ANSWERS = {
  matrix: document({
    devices: names,
    paths: v.array(v.object({
      ...pathSchema.entries,
      peer_access: described(v.nullable(v.boolean()), "Between two GPUs, where it is known."),
    })),
  }),
  tree: document({
    nodes: v.array(v.object({
      ...hop.entries,
      parent: described(text, "The switch above; null below a root complex."),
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
      "Between two captures of one node. They are no difference.",
    ),
  }),
  fleet: document({
    policy,
    nodes: count,
    products: described(
      v.array(v.object({ name: v.string(), count, hosts: names })),
      "A node is compared only with those of its own product. The largest first.",
    ),
    groups: v.array(v.object({
      count,
      hosts: names,
      changes: described(v.array(change), "Against the standard group of its product."),
      product: v.string(),
      is_standard: described(v.boolean(), "Whether it is the largest group of its product."),
    })),
    unreadable: v.array(v.object({ path: v.string(), reason: v.string() })),
    health: v.array(v.object({
      host: v.string(),
      verdict,
      findings: described(v.array(finding), "All but the passes."),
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
      incidents: described(incidents, "Those that are no fault of any one part."),
    })),
    parts: v.array(v.object({
      kind: v.string(),
      serial: text,
      id: described(text, "What it is followed by: its serial, or else its UUID or GUID."),
      name: described(v.string(), "In the last of its hosts."),
      hosts: described(names, "In the order in which it came to them."),
      in_service: v.boolean(),
      incidents,
    })),
    changes: v.array(v.object({
      host: v.string(),
      name: v.string(),
      seen_at: v.string(),
      change: v.picklist(["replaced", "added", "removed"]),
      before: described(text, "The id of the part that is out."),
      after: described(text, "The id of the part that is in."),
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
        guid: described(v.string(), "On Ethernet, its LLDP chassis id."),
        hosts: names,
        uplinks: described(v.nullable(count), "null on Ethernet."),
      }),
    ),
    spines: v.array(v.object({ name: v.string(), guid: v.string() })),
    findings: v.array(
      v.object({ ...finding.entries, host: described(text, "The first of hosts."), hosts: names }),
    ),
    not_checked: notChecked,
  }),
  arch: document({
    targets: names,
    ptx: text,
    flags: described(v.string(), "The targets in the chosen format."),
    min_cuda_version: described(text, "The oldest toolkit that builds them all."),
  }),
  sol: document({
    ...sol,
    results: v.optional(v.array(solOfLog)),
    copy_runs: v.optional(copyRuns),
  }),
  sol_copies: described(
    document({ copy_runs: copyRuns }),
    "sol, when its logs hold only benchmarks of copies.",
  ),
  bench: document({
    size_bytes: count,
    runs: count,
    results: v.array(copy),
    skipped: v.array(v.object({ gpu: v.string(), reason: v.string() })),
    interrupted: described(text, "Why the benchmark did not reach its end."),
  }),
  explain: document({
    verdict,
    job: v.object({
      nccl_version: described(text, "The newest of nccl_versions."),
      nccl_versions: names,
      ranks: described(v.nullable(count), "Of the largest communicator, else the most seen."),
      nodes: count,
      hosts: names,
      network: described(text, "What NCCL chose, even where no traffic needs it."),
      nics: names,
      gpudirect: v.nullable(v.picklist(["on", "off", "partly"])),
      transports_inside: names,
    }),
    findings: v.array(cause),
    suspects: described(
      v.array(v.object({ host: text, rank: v.nullable(count), gpu: text, reason: text })),
      "Where it began, the likeliest first.",
    ),
    not_checked: notChecked,
  }),
  pick: document({ ...choice, policy, groups: v.optional(v.array(v.object(choice))) }),
  pin: document({
    gpu: described(v.string(), "The first of gpus."),
    nic: text,
    gpus: names,
    nics: names,
    cpus: text,
    memory_numa_node: v.nullable(count),
    env: v.record(v.string(), v.string()),
    command: names,
  }),
  file: described(document({ format: v.string(), content: v.string() }), "draw and export."),
};

export type Answer<Name extends keyof typeof ANSWERS> = Omit<
  v.InferOutput<typeof ANSWERS[Name]>,
  "schema_version"
>;
export type FindingJson = v.InferOutput<typeof finding>;
export type HopJson = v.InferOutput<typeof hop>;
export type SolJson = Omit<Answer<"sol">, "results" | "copy_runs">;
