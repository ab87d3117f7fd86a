import { InputError } from "../../base/errors.ts";
import { type Health, runChecks } from "../../analysis/checks/run.ts";
import type { Topology } from "../../analysis/topology.ts";
import { ansibleExport } from "../../report/exports/ansible.ts";
import { envExport } from "../../report/exports/env.ts";
import { gresExport } from "../../report/exports/gres.ts";
import { ncclXmlExport } from "../../report/exports/nccl_xml.ts";
import { nfdExport } from "../../report/exports/nfd.ts";
import { prometheusExport } from "../../report/exports/prometheus.ts";
import type { Arguments } from "../arguments.ts";
import { loadExpectation } from "../expectation.ts";
import { loadTopology } from "../load.ts";
import { jsonOr, type Outcome } from "../output.ts";
import type { EXPORT_FORMATS } from "../table.ts";

type Format = typeof EXPORT_FORMATS[number];

const WRITERS: Record<
  Format,
  (topology: Topology, health: () => Health, args: Arguments) => string
> = {
  "nccl-xml": ncclXmlExport,
  env: envExport,
  gres: (topology, _, args) => gresExport(topology, args.text("node-name") ?? undefined),
  prometheus: (topology, health) => prometheusExport(topology, health()),
  nfd: (topology, health) => nfdExport(topology, health()),
  ansible: (topology, health) => ansibleExport(topology, health()),
};

export async function run(args: Arguments): Promise<Outcome> {
  const format = args.operands[0] as Format;
  if (args.has("node-name") && format !== "gres") throw new InputError("--node-name is for gres");
  const expectation = await loadExpectation(args);
  const topology = await loadTopology(args);
  const content = WRITERS[format](topology, () => runChecks(topology, expectation), args);
  return {
    output: format === "ansible" ? content : jsonOr(args, () => ({ format, content }), content),
  };
}
