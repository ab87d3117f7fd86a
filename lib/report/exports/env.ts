/** Variables for a job script to `eval`. */
import { NoAnswer } from "../../base/errors.ts";
import { foldNames } from "../../base/words.ts";
import { nicVariables } from "../../analysis/placement/environment.ts";
import { computeNics, type Topology } from "../../analysis/topology.ts";
import { usableNics } from "../../analysis/usable_nics.ts";
import { printable } from "../printable.ts";

/**
 * Quotes text as one word for any POSIX shell. zsh would expand a bare word that starts with `=`.
 */
export function shellWord(text: string): string {
  return /^[\w./:,+-]+$/.test(text) ? text : `'${printable(text).replaceAll("'", "'\\''")}'`;
}

export function envExport(topology: Topology): string {
  if (computeNics(topology).length === 0) {
    throw new NoAnswer("this machine has no RDMA NIC beside a GPU to list");
  }
  const nics = usableNics(topology);
  if (nics.length === 0) {
    throw new NoAnswer("no compute NIC has a port that is up; see `topo check`");
  }
  const unnamed = nics.filter(({ nic }) => nic.ports.length === 0).map(({ name }) => name);
  if (unnamed.length > 0) {
    throw new NoAnswer(
      `the RDMA device of ${foldNames(unnamed)} is unknown; it needs the NIC's driver`,
    );
  }
  return Object.entries(nicVariables(nics))
    .map(([name, value]) => `export ${name}=${shellWord(value)}\n`).join("");
}
