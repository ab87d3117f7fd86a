/** Several outputs in one file. */
import * as fc from "fast-check";
import { expandHostList } from "../../lib/base/host_list.ts";
import { foldNames } from "../../lib/base/words.ts";
import { decodeFile } from "../../lib/input/decode_text.ts";
import { groupByHost, topologyOf } from "../../lib/input/part.ts";
import { deepEqual, equal, match, throws } from "../support/assert.ts";
import { device, fromText, ofKind, source, toJson } from "../support/machines.ts";
import { LSPCI, SMI_NVLINK, SMI_TOPO } from "../support/samples.ts";

const read = (...texts) => toJson(fromText(...texts));
const label = (host, text) => text.replace(/^(?=.*\n)/gm, `${host}: `);

Deno.test("outputs in one file, in any order and any wrapping, read as separate files do", () => {
  const texts = [LSPCI, SMI_TOPO, SMI_NVLINK];
  const wrapping = fc.constantFrom(
    (text) => text,
    (text) => `$ some command\n${text}`,
    (text) => `[me@n1 ~]$ ls\nnotes.txt\n[me@n1 ~]$ show\n${text}\n`,
    (text) => `Here:\n{code:bash}\n${text}{code}\n`,
    (text) => `{noformat}${text.trimEnd()}{noformat}\n`,
    (text) => `\`\`\`console\n${text}\`\`\`\nThanks.\n`,
    (text) => text.replace(/^(?=.)/gm, "> "),
  );
  fc.assert(
    fc.property(
      fc.shuffledSubarray(texts, { minLength: 3 }),
      fc.array(wrapping, { minLength: 3, maxLength: 3 }),
      (order, wraps) =>
        deepEqual(read(order.map((text, at) => wraps[at](text)).join("")), read(...texts)),
    ),
    { seed: 12, numRuns: 60 },
  );
});

Deno.test("a damaged section costs only itself, and is named with its line", () => {
  const json = read(LSPCI + SMI_TOPO.slice(0, 130));
  deepEqual(json.devices, read(LSPCI).devices);
  const { status, detail } = source(json, "nvidia-smi-topo");
  equal(status, "error");
  match(detail, new RegExp(`line ${LSPCI.split("\n").length + 3}: the input is cut short`));
});

Deno.test("a report and a matrix in one file both count", () => {
  const json = read(`${JSON.stringify(read(LSPCI), null, 2)}\n${SMI_TOPO}`);
  deepEqual([json.paths[0].class, device(json, "GPU0").bus_id], ["NV4", "0000:01:00.0"]);
});

Deno.test("another command's NUMA node is not given to lspci's last device", () => {
  const bare = LSPCI.replace(/.*NUMA node.*\n/g, "");
  for (const text of [bare, bare.replace(/^\s+/gm, "")]) {
    const json = read(`${text}\nNUMA node: 1\n`);
    deepEqual(ofKind(json, "gpu").map((it) => it.numa_node), [null, null]);
  }
});

Deno.test("the hosts of pdsh and of clush -b are told apart", () => {
  const narrow = LSPCI.replaceAll("x8", "x4");
  const heading = (hosts) => `---------------\n${hosts}\n---------------\n`;
  const texts = [
    label("n1", LSPCI) + label("n2", LSPCI) + label("n3", narrow),
    heading("n[1-2] (2)") + LSPCI + heading("n3") + narrow,
  ];
  for (const text of texts) {
    const hosts = groupByHost(decodeFile("all", new TextEncoder().encode(text)))
      .map(({ parts }) => toJson(topologyOf(parts)))
      .map((json) => [json.host.name, device(json, "GPU1").link.width]);
    deepEqual(hosts, [["n1", 8], ["n2", 8], ["n3", 4]]);
  }
});

Deno.test("a list of hosts unfolds to the names that it was folded from", () => {
  const name = fc.tuple(fc.constantFrom("n", "gpu-0", "r1c"), fc.nat(40)).map((it) => it.join(""));
  fc.assert(
    fc.property(
      fc.uniqueArray(name, { minLength: 1 }),
      (names) => deepEqual(expandHostList(foldNames(names)).sort(), names.toSorted()),
    ),
    { seed: 3 },
  );
  throws(() => expandHostList("n[1-999999999]"), /past the limit/);
  throws(() => expandHostList("n[1-"), /not a list of hosts/);
});
