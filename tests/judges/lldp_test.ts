/** The real lldpd, on hosts and switches in network namespaces. */
import { range } from "../../lib/base/lists.ts";
import { deepEqual, match } from "../support/assert.ts";
import { tempFile, testWith } from "../support/harness.ts";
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

testWith(LLDPD, "two cables that are swapped in a rail fabric are both named", async (topo) => {
  const cables = range(4, 1).flatMap((node) =>
    ["oob", "leaf0", "leaf1", "leaf2", "leaf3"].map((name, at) => (
      { host: `n${node}`, interface: `eth${at}`, switch: name, port: `swp${node}` }
    ))
  );
  const [a, b] = cables.filter(({ host }) => host === "n3").slice(2);
  [a.interface, b.interface] = [b.interface, a.interface];
  const printed = Object.entries(await runLldpd(cables));
  const labelled = (label, format) =>
    printed.map(([host, texts], at) => texts[format].replace(/^(?=.)/gm, `${label(host, at)}: `))
      .join("");
  const inputs = LLDP_FORMATS.flatMap((format) => [
    folderOf(Object.fromEntries(printed.map(([host, texts]) => [`${host}.txt`, texts[format]]))),
    tempFile(labelled((host) => host, format)),
  ]);
  for (const input of inputs) {
    const { verdict, findings, leaves, spines } = await topo.json(`network ${input}`);
    deepEqual([verdict, leaves.length, spines], ["fail", 4, []]);
    deepEqual(findings.map(({ message }) => message), [
      "n3 eth2 is on leaf2 port swp3, but belongs on leaf1 port swp3",
      "n3 eth3 is on leaf1 port swp3, but belongs on leaf2 port swp3",
    ]);
  }

  const write = (format, input = inputs[1]) => topo(`network ${input} --format ${format}`);
  match((await write("slurm-tree")).stdout, /^SwitchName=leaf0 Nodes=n\[1-4\]\n$/m);
  match((await write("labels")).stdout, /^n4 .*tier-0=leaf-[\da-f-]{17}$/m);
  match((await write("svg")).stdout, /cannot see the spines/);
  const byTask = await write("slurm-tree", tempFile(labelled((_, at) => at, "json0")));
  deepEqual([byTask.code, byTask.stdout], [1, ""]);
  const ofAnotherHost = tempFile(printed[1][1].json, "n1.json");
  match(
    (await topo(`network ${inputs[0]} ${ofAnotherHost}`)).stderr,
    /n1: its LLDP tables disagree/,
  );
});
