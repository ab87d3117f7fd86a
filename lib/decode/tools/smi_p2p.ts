/** `nvidia-smi topo -p2p r`, which may be followed by the table of `-p2p w`. */
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import type { Facts } from "../../model/source_facts.ts";
import type { Format } from "../format.ts";

const HEADING = /^[\s|]*GPU\d+(?:[\s|]+GPU\d+){1,1024}[\s|]*$/;
const ROW = /^[\s|]*GPU\d+[\s|]+X[\s|]+(?:OK|[CGT]?NS|DR|U)\b/;

export const isPeerTable = (line: string, next: string): boolean =>
  HEADING.test(line) && ROW.test(next);

export const SMI_P2P: Format = {
  name: "nvidia-smi-p2p",
  madeBy: "nvidia-smi topo -p2p r",
  topics: ["driver", "peer-access"],
  // The tables of `-p2p a`, `n` and `p` look the same, but do not show peer access.
  starts: (line, next, command) =>
    isPeerTable(line, next) && !/-p2p(?:status)? +[anp]\b/.test(command),
  decode,
};

function decode(lines: readonly string[]): Facts {
  const rows = lines.map((line, at) => ({ words: line.match(/[^\s|]+/g) ?? [], line: at + 1 }))
    .filter(({ words }) => words.length > 0);
  const names = rows[0]?.words ?? [];
  enforce("listed devices", names.length);
  const starts = rows.flatMap(({ words }, at) => words.join() === names.join() ? [at] : []);
  const tables = starts.slice(0, 2).map((start) =>
    names.map((name, at) => {
      const row = rows[start + 1 + at];
      const [label, ...cells] = row?.words ?? [];
      if (label !== name || cells.length < names.length) {
        throw cutShort((row ?? rows.at(-1))?.line ?? 1, `no whole row for ${name}`);
      }
      return cells;
    })
  );
  const functions = names.map((name, row) => {
    const cellsTo = (column: number) => tables.map((table) => table[row]?.[column]);
    const isKnown = names.every((_, column) => !cellsTo(column).includes("U"));
    const peers = names.filter((_, column) => cellsTo(column).every((cell) => cell === "OK"));
    return {
      name,
      kind: "gpu",
      gpu: { index: Number(name.slice(3)), peerAccess: isKnown ? peers : null },
    } as const;
  });
  return { sources: [{ name: SMI_P2P.name, status: "ok" }], coverage: "gpus", functions };
}
