/**
 * A plain fact of a GPU, a NIC or the host is one row of a table. Its type in the model, its JSON
 * and schema, how it is asked for, its gap, its redaction and its comparison follow from that row.
 */
import { memoize } from "../base/lists.ts";
import type { Scalar, ValueType } from "./value_types.ts";

/**
 * - `identity` is redacted, and two sources that disagree on it describe different devices.
 * - `shape`, `link` and `version` are differences of that kind in `diff` and `fleet`.
 * - `label` and `reading` are never a difference. Only a reading changes while the node runs.
 */
export type Role = "identity" | "shape" | "link" | "version" | "label" | "reading";

export interface Fact<T extends Scalar = Scalar> {
  readonly type: ValueType<T>;
  readonly role: Role;
  readonly description: string;
  /** Its name in the JSON, where that is not the row's name in snake case. */
  readonly json?: string;
  /** Its name in `diff` and `fleet`, where that is not the JSON's. */
  readonly title?: string;
  /** `null` means that there is no such thing, and so has no gap. */
  readonly isOptional?: boolean;
  /** 0 for a healthy value. When two sources disagree, the higher one is kept. */
  severity?(value: T): number;
  readonly nvml?: NvmlQuestion<T>;
  /** The file that holds it: in the PCI folder of an AMD GPU, or that of a NIC's RDMA device. */
  readonly file?: string;
  /** Its keyword in a NIC's vital product data. */
  readonly vpd?: string;
  /** Its place in the firmware's tables: as dmidecode prints it, and as hwloc names it. */
  readonly dmi?: { readonly type: number; readonly field: string; readonly hwloc: string };
  readonly smi?: SmiQuery<T>;
  /** A Prometheus gauge of this name carries it. */
  readonly metric?: string;
}

export interface NvmlQuestion<T> {
  readonly call: string;
  /** The inputs that follow the GPU. */
  readonly args?: readonly number[];
  /** Takes the fact from the numbers that the call wrote, where it is not simply the first. */
  read?(out: readonly number[]): T | null;
  /** Asked in the first round, which is all that some commands need. */
  readonly isBasic?: boolean;
}

export interface SmiQuery<T> {
  /** Matches the paths in `nvidia-smi -q`, as text or XML: `ecc_errors/volatile/dram_correctable`. */
  readonly path: RegExp;
  /** Takes the fact from all the values that match, where it is not simply the first. */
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
  more: Omit<Fact<NoInfer<T>>, "type" | "role" | "description"> = {},
): Fact<T> {
  return { type, role, description, ...more };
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

/** An object that gets its many keys one by one is slow to make and to read. A copy is not. */
export const blankOf = memoize((table: FactTable) =>
  Object.fromEntries(Object.keys(table).map((key) => [key, null]))
);

/** A value for every row. `read` must give each row a value of that row's own type. */
export function valuesOf<Table extends FactTable>(
  table: Table,
  read: (row: Row<Table>) => Scalar | null | undefined,
): Values<Table> {
  const values: Record<string, Scalar | null> = { ...blankOf(table) };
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
