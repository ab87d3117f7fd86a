/** The building blocks of the schemas. */
import * as v from "valibot";
import { type FactTable, rowsOf } from "../facts/fact.ts";
import { SCHEMA_VERSION } from "./version.ts";

/** A string, or `null` when unknown. */
export const text = v.nullable(v.string());
export const amount = v.pipe(v.number(), v.minValue(0), v.maxValue(2 ** 64));
export const count = v.pipe(amount, v.integer());
export const names = v.array(v.string());
export const schema_version = v.literal(SCHEMA_VERSION);

/**
 * A field that is `null` when unknown. It may be absent, as in older reports, and is then `null`.
 */
export function maybe<Schema extends v.GenericSchema>(schema: Schema) {
  return v.optional(v.nullable(schema), null);
}

export function described<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.pipe(schema, v.description(description));
}

const SCALARS = { string: v.string(), count, boolean: v.boolean() };

/** One field for each row of a fact table. */
export function factFields(table: FactTable): v.ObjectEntries {
  return Object.fromEntries(
    rowsOf(table).map(({ json, type: { schema }, description }) => [
      json,
      described(
        maybe(typeof schema === "string" ? SCALARS[schema] : v.picklist(schema)),
        description,
      ),
    ]),
  );
}
