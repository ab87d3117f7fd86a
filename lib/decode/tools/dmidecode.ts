/** `dmidecode`, of which only the firmware's description of the machine is read. */
import { PLACEHOLDER_GAP } from "../../base/evidence.ts";
import { type Fact, rowsOf, valuesOf } from "../../facts/fact.ts";
import { HOST_FACTS } from "../../facts/host.ts";
import type { Format } from "../format.ts";
import { fieldsOf } from "../snapshot/system.ts";

const HANDLE = /^\s*Handle 0x[\dA-F]{4}, DMI type (\d{1,3})\b/;

export const DMIDECODE: Format = {
  name: "dmidecode",
  madeBy: "sudo dmidecode",
  command: /^dmidecode$/,
  topics: [],
  starts: (line) => HANDLE.test(line),
  decode(lines) {
    const starts = lines.flatMap((line, at) => HANDLE.test(line) ? [at] : []);
    const tableOfType = (type: number) => {
      const at = starts.findIndex((it) => HANDLE.exec(lines[it] ?? "")?.[1] === String(type));
      // The last table is read without its last line, which may have been cut within a value.
      return fieldsOf(at < 0 ? "" : lines.slice(starts[at], starts[at + 1] ?? -1).join("\n"));
    };
    const textOf = ({ dmi }: Fact) => dmi ? tableOfType(dmi.type)(dmi.field) : null;
    const host = valuesOf(HOST_FACTS, (row) => row.type.parse(textOf(row) ?? ""));
    const gaps = rowsOf(HOST_FACTS)
      .filter((row) => !row.isOptional && host[row.key] === null && textOf(row) !== null)
      .map(({ json }) => ({ subject: "host", field: json, ...PLACEHOLDER_GAP }));
    return { sources: [{ name: DMIDECODE.name, status: "ok" }], functions: [], host, gaps };
  },
};
