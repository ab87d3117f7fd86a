/** iproute2's `rdma link`, which prints a line of names and values for each port, without a rate. */
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { present } from "../../base/lists.ts";
import { compareNames } from "../../base/words.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import type { RdmaPort } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { parsePortState } from "./rdma_port.ts";

/** `link mlx5_0/1 …`, or `1/1: mlx5_0/1: …` from older versions. */
const LINK = /^\s*(?:link|\d+\/\d+:) ([\w.-]{1,64})\/(\d{1,3}):? (?=(?:subnet_prefix|lid|state)\b)/;

const PHYSICAL_STATES = new Map([
  ["LINK_UP", "LinkUp"],
  ["POLLING", "Polling"],
  ["DISABLED", "Disabled"],
]);

function decodeLink(line: string, at: number): { port: RdmaPort; netdev?: string }[] {
  const [, device, port] = LINK.exec(line) ?? [];
  if (!device) return [];
  const [, stateText, physical = ""] = / state (\w+) physical_state (\w+)/.exec(line) ?? [];
  if (!stateText) throw cutShort(at + 1, `this port of ${device} lacks its state`);
  const netdev = / netdev (\S{1,64})/.exec(line)?.[1];
  let linkLayer: RdmaPort["linkLayer"] = netdev ? "Ethernet" : null;
  // Only an InfiniBand port has a LID.
  if (line.includes(" lid ")) linkLayer = "InfiniBand";
  return [{
    netdev,
    port: {
      device,
      port: Number(port),
      state: parsePortState(stateText),
      linkLayer,
      gbitsPerSec: null,
      physicalState: PHYSICAL_STATES.get(physical),
    },
  }];
}

export const RDMA_LINK: Format = {
  name: "rdma link",
  madeBy: "rdma link",
  command: /^rdma[ _](?:-d[ _])?link\b/,
  topics: ["nic-ports"],
  uniqueKey: (line) => LINK.exec(line)?.slice(1).join(),
  evidence: [[/\bstate [A-Z_]+ physical_state /, "nic-ports"]],
  starts: (line) => LINK.test(line),
  decode(lines) {
    const links = lines.flatMap(decodeLink);
    enforce("listed devices", links.length);
    const functions = [...Map.groupBy(links, ({ port }) => port.device)]
      .sort(([a], [b]) => compareNames(a, b))
      .map(([name, deviceLinks]): FunctionFacts => {
        const interfaces = present(deviceLinks.map(({ netdev }) => netdev))
          .map((name) => ({ name, mbitsPerSec: null, master: null }));
        const ports = deviceLinks.map(({ port }) => port);
        return { name, kind: "nic", nic: { rdma: true, ports, interfaces } };
      });
    return { sources: [{ name: RDMA_LINK.name, status: "ok" }], functions };
  },
};
