/**
 * A plain fact of a GPU, a NIC or the host is one row of a table. Its type in the model, its JSON
 * and schema, how it is asked for, its gap, its redaction and its comparison follow from that row.
 */
import { memoize } from "../base/lists.ts";
import type { Scalar, ValueType } from "./value_types.ts";

/**
 * How redaction and comparison treat a fact:
 * - `identity` is redacted, and two sources that disagree on it describe different devices.
 * - `shape`, `link` and `version` are reported as differences of that kind by `diff` and `fleet`.
 * - `label` and `reading` are never reported as differences. Only a reading changes while the node
 *   runs.
 */
export type Role = "identity" | "shape" | "link" | "version" | "label" | "reading";

export interface Fact<T extends Scalar = Scalar> {
  readonly type: ValueType<T>;
  readonly role: Role;
  readonly description: string;
  /** The fact's name in the JSON. The default is the row's key in snake case. */
  readonly json?: string;
  /** The fact's name in `diff` and `fleet`. The default is its name in the JSON. */
  readonly title?: string;
  /** Many devices lack this fact, so a `null` value is not reported as a gap. */
  readonly isOptional?: boolean;
  /** Returns 0 for a healthy value. When two sources disagree, the more severe value is kept. */
  severity?(value: T): number;
  readonly nvml?: NvmlQuestion<T>;
  /**
   * The file that holds the value. The path is relative to an AMD GPU's PCI folder, to the folder
   * of a NIC's RDMA device, or for the host to `/`.
   */
  readonly file?: string;
  /** The fact's keyword in a NIC's vital product data. */
  readonly vpd?: string;
  /** Where the value is in the DMI tables: dmidecode's type and field, and hwloc's name for it. */
  readonly dmi?: { readonly type: number; readonly field: string; readonly hwloc: string };
  readonly smi?: SmiQuery<T>;
  /** The name of the Prometheus gauge that exports the value. */
  readonly metric?: string;
}

export interface NvmlQuestion<T> {
  readonly call: string;
  /** The call's arguments after the GPU. */
  readonly args?: readonly number[];
  /** Computes the value from the call's outputs. The default is the first output. */
  read?(out: readonly number[]): T | null;
  /** Asked in the first round, which is all that some commands need. */
  readonly isBasic?: boolean;
}

export interface SmiQuery<T> {
  /** Matches the paths in `nvidia-smi -q`, as text or XML: `ecc_errors/volatile/dram_correctable`. */
  readonly path: RegExp;
  /** Computes the value from all the matching entries. The default is the first entry. */
  read?(values: readonly string[]): T | null;
}

export type FactTable = Readonly<Record<string, Fact>>;

/** The values of a table's facts. `null` is unknown. */
export type Values<Table extends FactTable> = {
  readonly [Key in keyof Table]: (Table[Key] extends Fact<infer T> ? T : never) | null;
};

export function fact<T extends Scalar>(
  type: ValueType<T>,
  role: Role,
  description: string,
  options: Omit<Fact<NoInfer<T>>, "type" | "role" | "description"> = {},
): Fact<T> {
  return { type, role, description, ...options };
}

export type Row<Table extends FactTable> = Fact & {
  readonly key: keyof Table & string;
  readonly json: string;
};

const rowsOfTable = memoize((table: FactTable) =>
  Object.entries(table).map(([key, row]) => ({
    ...row,
    key,
    json: row.json ?? key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
  }))
);

export function rowsOf<Table extends FactTable>(table: Table): readonly Row<Table>[] {
  return rowsOfTable(table);
}

/**
 * An object with `null` for every key of a table, to be copied and filled in. In V8, an object that
 * gets many keys one by one is slow to build and to read, and a copy is not.
 */
export const nullValuesOf = memoize((table: FactTable) =>
  Object.fromEntries(Object.keys(table).map((key) => [key, null]))
);

/** A value for every row. `read` must give each row a value of that row's own type. */
export function valuesOf<Table extends FactTable>(
  table: Table,
  read: (row: Row<Table>) => Scalar | null | undefined,
): Values<Table> {
  const values: Record<string, Scalar | null> = { ...nullValuesOf(table) };
  for (const row of rowsOf(table)) values[row.key] = read(row) ?? null;
  return values as Values<Table>;
}

export function factsToJson<Table extends FactTable>(
  table: Table,
  values: Values<Table>,
): Record<string, Scalar | null> {
  return Object.fromEntries(
    rowsOf(table).map(({ key, json, type }) => {
      const value = values[key];
      return [json, value === null ? null : type.toJson?.(value) ?? value];
    }),
  );
}

/** `document` has been validated against the schema of the same table. */
export function factsFromJson<Table extends FactTable>(
  table: Table,
  document: object,
): Values<Table> {
  return valuesOf(table, ({ json, type }) => {
    const value: Scalar | null = Reflect.get(document, json);
    return type.toJson && value !== null ? type.parse(String(value)) : value;
  });
}
