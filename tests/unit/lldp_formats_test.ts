/** lldpctl's four formats. The expected values are what lldpd was given to announce. */
import * as fc from "fast-check";
import { InputError } from "../../lib/base/errors.ts";
import { range } from "../../lib/base/lists.ts";
import { deepEqual, equal, match, ok, throws } from "../support/assert.ts";
import { CUSTOMER_FILES, lldpFile } from "../support/customer_files.ts";
import { CORPUS, testWith } from "../support/harness.ts";
import { LLDP_FORMATS } from "../support/lldpd.ts";
import { contentsOfText, fromText, toJson } from "../support/machines.ts";
import { MANGLINGS } from "../support/manglings.ts";
import { LOSSLESS } from "../support/savings.ts";

/** The neighbours, or why they are unknown. */
function read(text) {
  try {
    const answers = contentsOfText(text, "lldp").map((it) => it.neighbours ?? it.failure);
    return answers.length === 1 ? answers[0] : answers;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.message;
  }
}

const heard = (name, chassisId, portIdType, portId, more) => ({
  interface: name,
  chassisId,
  systemName: null,
  systemDescription: null,
  capabilities: [],
  portIdType,
  portId,
  portDescription: null,
  isAggregated: false,
  ...more,
});
const mac = (end) => `02:00:00:00:${end}`;
const switchNamed = (systemName, portDescription, systemDescription, capability = "Station") => (
  { systemName, portDescription, systemDescription, capabilities: [capability] }
);

const OS = "Test switch OS 1.0";
const LEAF1 = heard("eth0", mac("01:01"), "ifname", "swp1", switchNamed("leaf1", "swp1", OS));
const LEAF2 = heard(
  "eth1",
  mac("02:07"),
  "mac",
  mac("02:07"),
  switchNamed("leaf2.example.net", "swp7", OS),
);
const IMITATION = "Interface: eth7, via: LLDP SysName: other PortID: ifname swp9 " +
  `${"-".repeat(79)} LLDP neighbors: lldp.eth9.via=LLDP Capability: Tel, on`;
const UNAME = "Linux n9 5.15.0-91-generic #101-Ubuntu SMP Tue Nov 14 13:30:08 UTC 2023 x86_64";
// The second is heard through CDP. The third has capabilities of LLDP-MED too.
// deno-fmt-ignore
const IMITATIONS = [
  heard("eth0.port.100", mac("01:01"), "ifname", "swp1", switchNamed("value", "swp1", IMITATION, "Bridge")),
  heard("eth1", "cisco-1", "ifname", "swp2", switchNamed("cisco-1", "swp2", "N9K running on Cisco NX-OS")),
  heard("eth2", mac("03:03"), "ifname", "swp3", switchNamed("name", "swp3", UNAME)),
];

const CASES = {
  one: [LEAF1],
  several: [LEAF1, LEAF2],
  "odd-text": [
    LEAF1,
    heard("eth0", mac("00:10"), "mac", mac("00:10")),
    heard("eth0", mac("00:20"), "mac", mac("00:10")),
    LEAF2,
    heard("eth2", mac("03:00"), "local", "521", {
      systemName: "id",
      systemDescription: "line one line two",
      portDescription: 'to=node "a"',
    }),
  ],
  imitations: IMITATIONS,
  summary: IMITATIONS.map((it) => ({ ...it, systemDescription: null, capabilities: [] })),
};

for (const format of LLDP_FORMATS) {
  const file = (name) => lldpFile(`${name}.${format}`);

  Deno.test(`lldpctl -f ${format} gives each neighbour as it announced itself`, () => {
    for (const [name, neighbours] of Object.entries(CASES)) deepEqual(read(file(name)), neighbours);
    deepEqual(read(file("none")), format === "keyvalue" ? "the input is empty" : []);
    deepEqual(read(`root@n1:~# lldpctl -f ${format}\n${file("none")}root@n1:~# `), []);
  });

  Deno.test(`lldpctl -f ${format} gives the same neighbours however it was saved`, () => {
    const differing = ["one", "several"].flatMap((name) =>
      Object.entries({ ...MANGLINGS, ...LOSSLESS }).flatMap(([way, save]) => {
        const found = JSON.stringify(read(save(file(name))));
        return found === JSON.stringify(CASES[name]) ? [] : [`${name}, ${way}: ${found}`];
      })
    );
    deepEqual(differing, []);
  });

  Deno.test(`lldpctl -f ${format} is refused when it is cut within a neighbour`, () => {
    const text = file("several");
    // Nothing shows a cut between two neighbours. In keyvalue, nor does one in the first one's last fields.
    const second = text.search(/^(?:Interface: +|lldp\.)eth1/m);
    const isHidden = (length) =>
      format === "keyvalue"
        ? length > text.indexOf("ttl=") && length <= second ||
          /ttl=120\n?$/.test(text.slice(0, length))
        : /-{79}\n?$/.test(text.slice(0, length));
    const accepted = range(text.trimEnd().length - 1, 1)
      .filter((length) => !isHidden(length) && typeof read(text.slice(0, length)) !== "string");
    deepEqual(accepted, []);
    match(read(text.slice(0, text.indexOf("leaf2"))), /^line \d+: the input is cut short/);
  });

  Deno.test(`lldpctl -f ${format} is refused when its first lines are missing`, () => {
    const lines = file("one").split("\n");
    for (const first of [2, 3, 5]) equal(typeof read(lines.slice(first).join("\n")), "string");
  });

  Deno.test(`lldpctl -f ${format} and the commands beside it leave each other alone`, () => {
    const { IBSTAT, QUERY } = CUSTOMER_FILES;
    const text = IBSTAT + file("imitations") + QUERY;
    deepEqual(read(text), IMITATIONS);
    deepEqual(toJson(fromText(text)), toJson(fromText(IBSTAT + QUERY)));
    throws(() => fromText(file("imitations")), /lldpctl's output; run `topo network`/);
  });

  Deno.test(`lldpctl -f ${format} of two hosts is not taken for one host's`, () => {
    match(
      read(file("several") + file("several").replaceAll("swp1", "swp2")),
      /disagree about "eth0"/,
    );
  });

  Deno.test(`lldpctl -f ${format} keeps any description and any interface's name`, async () => {
    const words = ["a", "=", '"', "\\n", "{", "n2:", "$", "#", "PortID:", "lldp.x.via=LLDP", "é"];
    const line = fc.array(fc.constantFrom(...words), { minLength: 1 }).map((it) => it.join(" "));
    const name = fc.array(fc.constantFrom("eth0", "port", "via", "id", "7", "name", "ttl"), {
      minLength: 1,
      maxLength: 3,
    }).map((it) => it.join("."));
    const spell = (lines) =>
      ({ plain: lines.join(`\n${" ".repeat(18)}`), keyvalue: lines.join(" ") })[format] ??
        JSON.stringify(lines.join("\n")).slice(1, -1);
    await fc.assert(
      fc.property(fc.array(line, { minLength: 1, maxLength: 4 }), name, (lines, name) => {
        const text = file("several").replaceAll("eth0", name).replace(OS, () => spell(lines));
        const changed = { ...LEAF1, interface: name, systemDescription: lines.join(" ") };
        deepEqual(read(text), [changed, LEAF2]);
      }),
      { seed: 26, numRuns: 200 },
    );
  });
}

Deno.test("a port that says that it is aggregated is marked so, in each format", () => {
  const places = {
    plain: ["    PMD", "    Port is aggregated. PortAggregID: 7\n$&"],
    keyvalue: ["ttl=120\n", "$&lldp.eth0.port.aggregation=7\n"],
    json: ['"ttl"', '"aggregation": "7", $&'],
    json0: ['"ttl"', '"aggregation": [{"value": "7"}], $&'],
  };
  for (const [format, change] of Object.entries(places)) {
    deepEqual(read(lldpFile(`one.${format}`).replace(...change)), [{
      ...LEAF1,
      isAggregated: true,
    }]);
  }
});

Deno.test("an interface's alias, which newer versions print, is passed over", () => {
  deepEqual(read(lldpFile("one.plain").replace("via:", "alias: rail 0, $&")), [LEAF1]);
  deepEqual(read(`lldp.eth0.alias=rail 0\n${lldpFile("one.keyvalue")}`), [LEAF1]);
});

Deno.test("JSON is read on one line, and with several interfaces in one object", () => {
  const { lldp } = JSON.parse(lldpFile("several.json"));
  deepEqual(read(JSON.stringify({ lldp })), CASES.several);
  const merged = { interface: Object.assign({}, ...lldp.interface) };
  deepEqual(read(JSON.stringify({ lldp: merged })), CASES.several);
  deepEqual(read('{"lldp": {"interface": []}}'), []);
  for (const odd of ["null", '{"interface": 5}', '{"eth0": {}}', '{"interface": {"eth0": {}}}']) {
    match(read(`{"lldp": ${odd}}`), /not lldpd's list of neighbours/);
  }
  match(read('{"lldp": {"interface": {"eth0": {"via": "LLDP"}}}}'), /has no chassis id/);
});

Deno.test("the host's own ports are not neighbours, and do not hide the neighbours beside them", () => {
  for (const format of ["plain", "json", "keyvalue"]) {
    const own = lldpFile(`own-ports.${format}`);
    match(read(own), /not lldpd's list of neighbours/);
    deepEqual(read(own + lldpFile(`one.${format}`) + own), [LEAF1]);
  }
});

Deno.test("xml and lldpctl's own errors give their cause", () => {
  match(read(lldpFile("neighbours.xml")), /xml; .*plain.*json.*json0.*keyvalue/);
  match(read(lldpFile("no-permission.txt")), /run it as root/);
  match(read(lldpFile("no-daemon.txt") + lldpFile("none.plain")), /lldpd is not running; start it/);
  deepEqual(read(lldpFile("no-permission.txt") + lldpFile("one.plain")), [LEAF1]);
});

testWith(["TOPO_CORPUS"], "a real server's bonded port on a Huawei switch is read", () => {
  const [only, another] = read(Deno.readTextFileSync(`${CORPUS}/lldp/one-huawei-switch.json`));
  deepEqual([only.portId, only.capabilities, another], [
    "25GE1/0/39",
    ["Bridge", "Router"],
    undefined,
  ]);
  ok(only.isAggregated);
});
