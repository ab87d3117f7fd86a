/** `topo schema`: the JSON Schema of the documents that topo writes. */
import { toJsonSchema } from "@valibot/to-json-schema";
import type { GenericSchema } from "valibot";
import { formatJson } from "../../report/json/format.ts";
import { ANSWERS } from "../../schema/answers.ts";
import { reportSchema } from "../../schema/report.ts";
import { SCHEMA_VERSION } from "../../schema/version.ts";
import { snapshotSchema } from "../../snapshot/validate_snapshot.ts";
import type { Arguments } from "../arguments.ts";
import type { Outcome } from "../output.ts";
import { checkChoice } from "../parse.ts";

const DOCUMENTS: Record<string, GenericSchema> = {
  report: reportSchema,
  snapshot: snapshotSchema,
  ...ANSWERS,
};

function schemaOf(name: string): object {
  const schema = DOCUMENTS[name];
  return { title: `topo ${name}, version ${SCHEMA_VERSION}`, ...schema && toJsonSchema(schema) };
}

/**
 * Without a name, it prints one schema that accepts any document, with each under `definitions`.
 */
export function run({ operands: [wanted] }: Arguments): Outcome {
  const names = Object.keys(DOCUMENTS);
  if (wanted !== undefined) {
    return { output: formatJson(schemaOf(checkChoice("document", wanted, names))) };
  }
  return {
    output: formatJson({
      $schema: "http://json-schema.org/draft-07/schema#",
      title: `topo, version ${SCHEMA_VERSION}`,
      anyOf: names.map((name) => ({ $ref: `#/definitions/${name}` })),
      definitions: Object.fromEntries(
        names.map((name) => [name, { ...schemaOf(name), $schema: undefined }]),
      ),
    }),
  };
}
