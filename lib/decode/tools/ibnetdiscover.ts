/** The output of `ibnetdiscover`. Source: rdma-core's ibnetdiscover.c. */
import { cutShort } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import type { Cable, Fabric, FabricNode } from "../../model/fabric.ts";
import { lastLine } from "../text.ts";

const RECORD = /^(Switch|Ca|Rt)\s+\d+\s+"[SHR]-([\da-f]{16})"[^#]{0,80}#\s*"(.*)"/;
const PORT = /^\[(\d{1,3})\](?:\[ext \d+\])?(?:\(\w+\))?\s+"[SHR]-([\da-f]{16})"\[(\d{1,3})\]/;
const RATE = /\s(\d{1,2}x|\?\?)([A-Z]DR(?:10)?|\?\?\?)(?: [^"]*)?$/;

const MAX_LINE = 500;

/** One end of a link, as the dump lists it under its node. */
interface PortLine {
  readonly node: FabricNode;
  /** The groups of `PORT`: the port, the far node's GUID and the far port. */
  readonly fields: readonly string[];
  /** The groups of `RATE`: the width and the speed. */
  readonly rate: readonly string[];
  readonly line: number;
}

const KINDS = { Switch: "switch", Ca: "adapter", Rt: "router" } as const;

/**
 * The dumps of several subnets may follow each other, and make one fabric. Other text gives none.
 */
export function decodeIbnetdiscover(lines: readonly string[]): Fabric[] {
  const nodes = new Map<string, FabricNode>();
  const ports = new Map<string, PortLine>();
  let deviceId = "";
  let node: FabricNode | undefined;
  lines.forEach((text, at) => {
    const line = text.slice(0, MAX_LINE).trim();
    deviceId = /^devid=(0x\w+)/.exec(line)?.[1] ?? deviceId;
    const [, type, guid = "", description = ""] = RECORD.exec(line) ?? [];
    if (type) {
      const isAggregator = /Aggregation Node$/.test(description);
      const kind = isAggregator ? "aggregator" : KINDS[type as keyof typeof KINDS];
      node = { guid, kind, description, deviceId };
      enforce("hosts", nodes.set(guid, node).size);
    }
    const fields = PORT.exec(line)?.slice(1);
    if (!fields || !node) return;
    const rate = RATE.exec(line)?.slice(1);
    if (!rate) throw cutShort(at + 1, "this link has no rate");
    ports.set(`${node.guid} ${fields[0]}`, { node, fields, rate, line: at + 1 });
  });
  if (nodes.size === 0) return [];

  const cables = [...ports.values()].flatMap(({ node, fields, rate, line }): Cable[] => {
    const [port = "", farGuid = "", farPort = ""] = fields;
    const far = nodes.get(farGuid);
    // Every link is listed at both of its ends.
    if (!far || !ports.has(`${farGuid} ${farPort}`)) {
      throw cutShort(lastLine(lines), `the far end of the link in line ${line} is missing`);
    }
    // The cable is made from only one of its two lines, that of the switch if there is one.
    const order = (end: FabricNode, port: string) =>
      `${end.kind === "switch" ? 0 : 1} ${end.guid} ${port}`;
    if (order(node, port) > order(far, farPort)) return [];
    const [width = "", speed = ""] = rate;
    return [{
      ends: [{ node, port: Number(port) }, { node: far, port: Number(farPort) }],
      width: parseInt(width) || null,
      speed: speed === "???" ? null : speed,
    }];
  });
  return [{ nodes, cables }];
}
