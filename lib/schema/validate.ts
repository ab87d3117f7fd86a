/** Validates JSON that topo reads, and turns a mismatch into an error for the user. */
import * as v from "valibot";
import { InputError } from "../base/errors.ts";

/** Call this before `validate`, so that a document from a newer topo is not reported as damaged. */
export function checkVersion(document: string, version: unknown, supported: number): void {
  if (typeof version === "number" && version > supported) {
    throw new InputError(
      `${document} version ${version} is newer than version ${supported}, which this topo reads; ` +
        `upgrade topo`,
    );
  }
}

export function validate<Schema extends v.GenericSchema>(
  document: string,
  schema: Schema,
  json: unknown,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, json, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const place = v.getDotPath(issue)?.slice(0, 200) ?? "the top";
  const problem = issue.input === undefined ? "it is missing" : issue.message.slice(0, 200);
  throw new InputError(
    `this ${document} is damaged at ${place}: ${problem}; save it again`,
  );
}
