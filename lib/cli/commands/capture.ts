import { InputError } from "../../base/errors.ts";
import { escapeJson } from "../../report/json/format.ts";
import { redact } from "../../snapshot/redact.ts";
import { formatSnapshot } from "../../snapshot/snapshot.ts";
import type { Arguments } from "../arguments.ts";
import { loadInputs } from "../load.ts";
import type { Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const [input, another] = await loadInputs(args);
  if (!input || another || !("snapshot" in input)) {
    throw new InputError(
      "a snapshot is taken of one machine, sysfs folder or snapshot; save other inputs with `topo --json`",
    );
  }
  const snapshot = args.has("redact") ? redact(input.snapshot) : input.snapshot;
  return { output: escapeJson(formatSnapshot(snapshot)) };
}
