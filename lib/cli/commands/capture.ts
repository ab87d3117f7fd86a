/** `topo capture`: a snapshot of the machine. */
import { InputError } from "../../base/errors.ts";
import { escapeJson } from "../../report/json/format.ts";
import { redact } from "../../snapshot/redact.ts";
import { formatSnapshot } from "../../snapshot/snapshot.ts";
import type { Arguments } from "../arguments.ts";
import { loadAndRemark, sourceOf } from "../machine_options.ts";
import type { Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const { snapshot } = await loadAndRemark(sourceOf(args, { depth: "all" }));
  if (!snapshot) {
    throw new InputError(
      "a snapshot is taken of one machine, sysfs folder or snapshot; save other inputs with `topo --json`",
    );
  }
  return { output: escapeJson(formatSnapshot(args.has("redact") ? redact(snapshot) : snapshot)) };
}
