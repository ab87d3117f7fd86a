/** rdma-core's `ibstatus`, which prints a block of sysfs files for each port. */
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { compareNames } from "../../base/words.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import type { RdmaPort } from "../../model/machine.ts";
import type { Format } from "../format.ts";
import { fieldsOf } from "../snapshot/system.ts";
import { isCompleteLinkLayer, parseLinkLayer, parsePortState, portRate } from "./rdma_port.ts";

const HEADING = /^\s*Infiniband device '([^']{1,64})' port (\d{1,3}) status:/;

/** `line` is the number of the block's heading. A file that could not be read shows as `unknown`. */
function decodePort(block: readonly string[], line: number): RdmaPort {
  const [, device = "", port] = HEADING.exec(block[0] ?? "") ?? [];
  const field = fieldsOf(block.join("\n"));
  const stateText = /^(?:\d: )?(\w+)/.exec(field("state") ?? "")?.[1];
  const layer = field("link_layer");
  if (!stateText || !isCompleteLinkLayer(layer)) {
    throw cutShort(line, `this port of ${device} lacks its state or its link layer`);
  }
  const state = parsePortState(stateText);
  return {
    device,
    port: Number(port),
    state,
    linkLayer: parseLinkLayer(layer),
    gbitsPerSec: portRate(state, parseFloat(field("rate") ?? "")),
    physicalState: /^\d+: (\w{1,64})/.exec(field("phys state") ?? "")?.[1],
  };
}

export const IBSTATUS: Format = {
  name: "ibstatus",
  madeBy: "ibstatus",
  command: /^ibstatus\b/,
  topics: ["nic-ports"],
  uniqueKey: (line) => HEADING.exec(line)?.slice(1).join(),
  evidence: [[/^\s*phys state:\s+\d+: /, "nic-ports"]],
  starts: (line) => HEADING.test(line),
  decode(lines) {
    const starts = lines.flatMap((line, at) => HEADING.test(line) ? [at] : []);
    enforce("listed devices", starts.length);
    const allPorts = starts.map((at, index) =>
      decodePort(lines.slice(at, starts[index + 1]), at + 1)
    );
    const functions = [...Map.groupBy(allPorts, ({ device }) => device)]
      .sort(([a], [b]) => compareNames(a, b))
      .map(([name, ports]): FunctionFacts => ({ name, kind: "nic", nic: { rdma: true, ports } }));
    return { sources: [{ name: IBSTATUS.name, status: "ok" }], functions };
  },
};
