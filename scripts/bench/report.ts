/** `topo --json` beside lstopo, lspci and the release, on simulated machines written to disk. */
import { largeServer } from "../../fixtures/machines/large.ts";
import { writeTree } from "../../fixtures/on_disk.ts";
import { run } from "../build/tools.ts";
import { peakMegabytes, race, show } from "./measure.ts";
import type { Setup } from "./setup.ts";

export function benchReport({ work, topo, release, empty: emptyProgram }: Setup): void {
  const empty = { argv: [emptyProgram] };
  for (const [boards, rounds] of [[1, 101], [10, 41]] as const) {
    const machine = largeServer(boards);
    const root = writeTree(machine, `${work}/tree-${boards}`);
    run("sync", []);
    const args = ["--json", "--no-nvml", "--root", root];
    const programs = {
      "an empty compiled program": empty,
      "lstopo --of xml": {
        argv: ["lstopo-no-graphics", "--of", "xml", "-"],
        env: { HWLOC_FSROOT: root, HWLOC_COMPONENTS: "linux,stop", HWLOC_THISSYSTEM: "0" },
      },
      "lspci -vv": {
        argv: ["lspci", "-vv", "-A", "linux-sysfs", "-O", `sysfs.path=${root}/sys/bus/pci`],
      },
      "topo --json, 0.2.0": { argv: [`${release}/dist/topo`, ...args] },
      "topo --json": { argv: [topo, ...args] },
    };
    console.log(
      `${machine.gpus.length} GPUs, ${machine.parts.length} PCI functions, no NVML; medians of ${rounds}`,
    );
    const times = race(programs, rounds);
    for (const [name, time] of Object.entries(times)) show(name, time, "ms");
    const now = times["topo --json"];
    show("topo / (lstopo + lspci)", now / (times["lstopo --of xml"] + times["lspci -vv"]), "");
    show("topo / release 0.2.0", now / times["topo --json, 0.2.0"], "", 1.15);
    show(
      "peak memory above the empty program's",
      peakMegabytes(programs["topo --json"]) - peakMegabytes(empty),
      "MB",
    );
  }
}
