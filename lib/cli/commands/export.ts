/** `topo export`: files for other programs. */
import { InputError } from "../../base/errors.ts";
import { parseAge } from "../../base/units.ts";
import { runChecks } from "../../analysis/checks/run.ts";
import type { Topology } from "../../analysis/topology.ts";
import { deadNics, isEfa, usableNics } from "../../analysis/usable_nics.ts";
import { ansibleExport } from "../../report/exports/ansible.ts";
import { envExport } from "../../report/exports/env.ts";
import { gresExport, hasSplitSockets } from "../../report/exports/gres.ts";
import { ncclXmlExport } from "../../report/exports/nccl_xml.ts";
import { nfdExport } from "../../report/exports/nfd.ts";
import { policyExport } from "../../report/exports/policy.ts";
import { prometheusExport } from "../../report/exports/prometheus.ts";
import type { Arguments } from "../arguments.ts";
import { checkOptionsOf } from "../check_options.ts";
import { EXIT } from "../exit_codes.ts";
import { loadAndRemark, saveIfAsked, sourceOf } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { remark } from "../streams.ts";
import { CHECK_OPTIONS, type EXPORT_FORMATS } from "../table.ts";

type Format = typeof EXPORT_FORMATS[number];

/** Only these formats run the checks, so a mistake in the policy stops no other format. */
const FORMATS_WITH_CHECKS: readonly Format[] = ["prometheus", "nfd", "ansible"];

/** The options that belong to one format. */
const FORMAT_OF_OPTION = { "node-name": "gres", cores: "gres", expires: "nfd" };

const MAX_LIFETIME_SECONDS = 365 * 86_400;

export async function run(args: Arguments): Promise<Outcome> {
  const format = args.operands[0] as Format;
  for (const [name, owner] of Object.entries(FORMAT_OF_OPTION)) {
    if (args.has(name) && format !== owner) throw new InputError(`--${name} is for ${owner}`);
  }
  const runsChecks = FORMATS_WITH_CHECKS.includes(format);
  const unused = runsChecks ? [] : [...CHECK_OPTIONS.map(({ name }) => name), "save"];
  for (const name of unused.filter((name) => args.has(name))) {
    remark(`--${name} is not used, because ${format} runs no check`);
  }
  const lifetimeSeconds = args.parsed("expires", "a time from 1s to 365d, such as 15m", (text) => {
    const seconds = parseAge(text) ?? 0;
    return seconds >= 1 && seconds <= MAX_LIFETIME_SECONDS ? seconds : null;
  });
  const options = runsChecks ? await checkOptionsOf(args) : {};
  const loaded = await loadAndRemark(
    sourceOf(args, { depth: args.has("save") ? "all" : "health" }),
  );
  const { topology } = loaded;
  const isSaved = !runsChecks || await saveIfAsked(args, loaded, options);
  const health = () => runChecks(topology, options);
  // The expiry counts from the capture, so that an old snapshot cannot renew the health label.
  const readAt = topology.machine.clock.takenAt ?? Date.now();
  const expiry = lifetimeSeconds === null ? undefined : new Date(readAt + lifetimeSeconds * 1000);
  const writers: Record<Format, () => string> = {
    "nccl-xml": () => ncclXmlExport(topology),
    env: () => envExport(topology),
    policy: () => policyExport(topology),
    gres: () =>
      gresExport(topology, {
        nodeName: args.text("node-name") ?? undefined,
        cores: args.text("cores") ?? undefined,
      }),
    prometheus: () => prometheusExport(topology, health()),
    nfd: () => nfdExport(topology, health(), expiry),
    ansible: () => ansibleExport(topology, health()),
  };
  const content = writers[format]();
  remarkOnExport(args, format, topology);
  return {
    output: format === "ansible" ? content : jsonOr(args, () => ({ format, content }), content),
    exitCode: isSaved ? EXIT.done : EXIT.badInput,
  };
}

/** Tells the user on stderr what the file leaves out, or where it may not suit their setup. */
function remarkOnExport(args: Arguments, format: Format, topology: Topology): void {
  if (format === "env" || format === "nccl-xml") {
    for (const { name } of deadNics(topology)) {
      remark(`${name} is down, and is left out; see \`topo check\``);
    }
  }
  if (format === "env" && usableNics(topology).some(isEfa)) {
    remark("NCCL reaches EFA through the plugin aws-ofi-nccl, which does not read NCCL_IB_HCA");
  }
  if (format === "gres" && !args.has("cores") && hasSplitSockets(topology.machine)) {
    remark(
      "Cores covers whole sockets, and these have several NUMA nodes each; " +
        "with AutoDetect, give --cores none, and with numa_node_as_socket, --cores numa",
    );
  }
}
