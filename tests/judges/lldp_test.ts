/** The real lldpd, on hosts and switches in network namespaces. */
import { range } from "../../lib/base/lists.ts";
import { deepEqual } from "../support/assert.ts";
import { testWith } from "../support/harness.ts";
import { folderOf, surveyLldp } from "../support/lldp_tables.ts";
import { LLDP_FORMATS, LLDPD, runLldpd } from "../support/lldpd.ts";

testWith(LLDPD, "the tables that lldpctl prints are the cables, in each format", async () => {
  const cables = range(4, 1).flatMap((node) =>
    ["eth0", "eth1", "eth2", "eth3", "eth4.port.7"].map((name, rail) => (
      { host: `n${node}`, interface: name, switch: `leaf${rail}`, port: `swp${node}` }
    ))
  );
  const printed = Object.entries(await runLldpd(cables));
  for (const format of LLDP_FORMATS) {
    const files = printed.map(([host, texts]) => [`${host}.${format}`, texts[format]]);
    const { lldp, unreadable } = await surveyLldp(folderOf(Object.fromEntries(files)));
    const found = lldp.flatMap(({ host, neighbours }) =>
      neighbours.map((it) => (
        { host, interface: it.interface, switch: it.systemName, port: it.portId }
      ))
    );
    deepEqual([found, unreadable], [cables, []], format);
  }
});
