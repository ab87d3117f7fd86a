import * as v from "valibot";
import { type FactTable, rowsOf } from "../facts/fact.ts";
import { SCHEMA_VERSION } from "./version.ts";

export const text = v.nullable(v.string());
export const amount = v.pipe(v.number(), v.minValue(0), v.maxValue(2 ** 64));
export const count = v.pipe(amount, v.integer());
export const names = v.array(v.string());
export const schema_version = v.literal(SCHEMA_VERSION);

/** `null` when unknown. A document that leaves it out is read the same way. */
export function maybe<Schema extends v.GenericSchema>(schema: Schema) {
  return v.optional(v.nullable(schema), null);
}

export function described<Schema extends v.GenericSchema>(schema: Schema, description: string) {
  return v.pipe(schema, v.description(description));
}

const SCALARS = { string: v.string(), count, boolean: v.boolean() };

/** The fields that hold a table's facts. */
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
