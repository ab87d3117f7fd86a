/** Reads the rows of a fact table from NVML's answers. */
import { type FactTable, rowsOf, type Values, valuesOf } from "../../facts/fact.ts";
import type { Answers } from "../../snapshot/answers.ts";
import { describeNvmlStatus } from "../../snapshot/nvml_codes.ts";

/** `subject` is a GPU's index, or nothing for the host. */
export function factsFromNvml<Table extends FactTable>(
  table: Table,
  answers: Answers,
  ...subject: number[]
): Values<Table> {
  return valuesOf(table, ({ type, nvml }) => {
    if (!nvml) return null;
    const args = [...subject, ...nvml.args ?? []];
    const text = answers.text(nvml.call, ...args);
    if (text !== null) return type.parse(text);
    const numbers = answers.numbers(nvml.call, ...args);
    if (numbers[0] === undefined) return null;
    return nvml.read ? nvml.read(numbers) : type.fromNumber?.(numbers[0]);
  });
}

/** The error of each row's call that failed, by the row's name in the JSON. */
export function nvmlErrors(
  table: FactTable,
  answers: Answers,
  ...subject: number[]
): [field: string, reason: string][] {
  return rowsOf(table).flatMap(({ json, nvml }) => {
    if (!nvml) return [];
    const args = [...subject, ...nvml.args ?? []];
    // Each field has a status of its own, which comes before its value.
    const isField = nvml.call === "nvmlDeviceGetFieldValues";
    const status = answers.status(nvml.call, ...args) ||
      (isField && answers.number(nvml.call, ...args));
    return status ? [[json, describeNvmlStatus(status)]] : [];
  });
}
