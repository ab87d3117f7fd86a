/** Reads the rows of a fact table from NVML's answers. */
import { UNSUPPORTED_GAP } from "../../base/evidence.ts";
import { type FactTable, type Values, valuesOf } from "../../facts/fact.ts";
import type { Gap } from "../../model/machine.ts";
import { type Answers, countsIn } from "../../snapshot/answers.ts";
import { describeNvmlStatus, NVML } from "../../snapshot/nvml_codes.ts";

interface NvmlFacts<Table extends FactTable> {
  readonly values: Values<Table>;
  /** One for each row whose call failed. `field` is the row's name in the JSON. */
  readonly errors: readonly Omit<Gap, "subject">[];
}

/** `subject` is a GPU's index, or nothing for the host. */
export function factsFromNvml<Table extends FactTable>(
  table: Table,
  answers: Answers,
  ...subject: number[]
): NvmlFacts<Table> {
  const errors: Omit<Gap, "subject">[] = [];
  const values = valuesOf(table, ({ json, type, nvml }) => {
    const call = nvml && answers.all(nvml.call, ...subject, ...nvml.args ?? [])[0];
    if (!call) return null;
    const [, , callStatus, out] = call;
    const numbers = countsIn(out);
    // Each field has a status of its own, which comes before its value.
    const fieldStatus = nvml.call === "nvmlDeviceGetFieldValues" ? numbers[0] : undefined;
    const status = callStatus || fieldStatus;
    if (status === NVML.notSupported) errors.push({ field: json, ...UNSUPPORTED_GAP });
    else if (status) errors.push({ field: json, reason: describeNvmlStatus(status) });
    if (callStatus !== NVML.success) return null;
    if (typeof out[0] === "string" && out[0] !== "") return type.parse(out[0]);
    if (numbers[0] === undefined) return null;
    return nvml.read ? nvml.read(numbers) : type.fromNumber?.(numbers[0]);
  });
  return { values, errors };
}
