/** The tools that list RDMA devices: ibstat, ibv_devinfo and ibdev2netdev. None gives bus ids. */
import { enforce } from "../../base/limits.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import { compareNames } from "../../base/words.ts";
import { guid } from "../../facts/nic.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import type { RdmaPort } from "../../model/machine.ts";
import type { Decoded, Format, Problem } from "../format.ts";
import { fieldsOf } from "../snapshot/system.ts";
import { matchesIn } from "../text.ts";
import { isCompleteLinkLayer, parseLinkLayer, parsePortState, portRate } from "./rdma_port.ts";

type Field = (key: string) => string | null;

/** How one tool spells a device and its ports. */
interface Layout {
  readonly device: RegExp;
  readonly port: RegExp;
  identify(field: Field): FunctionFacts;
  portFields(field: Field): PortFields;
}

interface PortFields {
  readonly state: string | null;
  readonly gbits: number;
  readonly physical: string | null;
  readonly layer: string | null;
}

/** The lines of one device or one port, from its heading on. */
interface Block {
  readonly name: string;
  /** The index of the heading. */
  readonly at: number;
  readonly lines: readonly string[];
}

const mellanoxIds = (deviceId: number | null) =>
  deviceId && deviceId <= 0xffff ? { vendorId: VENDOR.mellanox, deviceId } : {};

const IBSTAT_LAYOUT: Layout = {
  device: /^\s*CA '([^']{1,64})'/,
  port: /^\s*Port (\d{1,3}):\s*$/,
  identify: (field) => ({
    ...mellanoxIds(parseCount(/^MT(\d+)$/.exec(field("CA type") ?? "")?.[1])),
    nic: { guid: guid.parse(field("Node GUID") ?? ""), firmware: field("Firmware version") },
  }),
  portFields: (field) => ({
    state: field("State"),
    gbits: parseFloat(field("Rate") ?? ""),
    physical: field("Physical state"),
    layer: field("Link layer"),
  }),
};

const DEVINFO_LAYOUT: Layout = {
  device: /^\s*hca_id:\s+(\S{1,64})/,
  port: /^\s*port:\s+(\d{1,3})\s*$/,
  identify: (field) => ({
    ...field("vendor_id") === "0x02c9" && mellanoxIds(parseCount(field("vendor_part_id"))),
    nic: {
      guid: guid.parse(field("node_guid") ?? ""),
      firmware: field("fw_ver"),
      boardId: field("board_id"),
    },
  }),
  portFields: (field) => ({
    state: field("state")?.replace("PORT_", "") ?? null,
    // The speed is that of one lane.
    gbits: parseInt(field("active_width") ?? "") * parseFloat(field("active_speed") ?? ""),
    physical: field("phys_state"),
    layer: field("link_layer"),
  }),
};

function blocksOf(lines: readonly string[], heading: RegExp): Block[] {
  const starts = lines.flatMap((line, at) => {
    const name = heading.exec(line)?.[1];
    return name === undefined ? [] : [{ name, at }];
  });
  enforce("listed devices", starts.length);
  return starts.map(({ name, at }, index) => ({
    name,
    at,
    lines: lines.slice(at, starts[index + 1]?.at),
  }));
}

function decodePort(
  device: string,
  block: Block,
  layout: Layout,
): { port: RdmaPort; isCut: boolean } {
  const { state: stateText, gbits, physical, layer } = layout.portFields(
    fieldsOf(block.lines.join("\n")),
  );
  const state = parsePortState(stateText);
  const port = { device, port: Number(block.name), state, linkLayer: null, gbitsPerSec: null };
  if (!state || !isCompleteLinkLayer(layer)) return { port, isCut: true };
  const physicalText = physical?.replace("_", "").toLowerCase();
  const physicalState = ["LinkUp", "Polling", "Disabled"]
    .find((name) => physicalText?.startsWith(name.toLowerCase()));
  const gbitsPerSec = portRate(state, gbits);
  return {
    port: { ...port, linkLayer: parseLinkLayer(layer), gbitsPerSec, physicalState },
    isCut: false,
  };
}

function decodeDevices(source: string, layout: Layout, lines: readonly string[]): Decoded {
  const problems: Problem[] = [];
  const functions = blocksOf(lines, layout.device).map((device): FunctionFacts => {
    const { name } = device;
    const ports = blocksOf(device.lines, layout.port).map((block) => {
      const { port, isCut } = decodePort(name, block, layout);
      if (isCut) {
        const reason =
          `the input is cut short: this port of ${name} lacks its state or its link layer`;
        problems.push({ line: device.at + block.at + 1, topics: ["nic-ports"], reason });
      }
      return port;
    });
    const facts = layout.identify(fieldsOf(device.lines.join("\n")));
    return { ...facts, name, kind: "nic", nic: { ...facts.nic, rdma: true, ports } };
  });
  const gaps = matchesIn(lines, /ibpanic: .*stat of IB device '([^']{1,64})' failed/)
    .map(([, name = ""]) => ({
      subject: "devices",
      field: "list",
      reason: `ibstat stopped at ${name}, which it could not read`,
    }));
  return {
    sources: [{ name: source, status: "ok" }],
    functions: sortedByName(functions),
    gaps,
    problems,
  };
}

const sortedByName = (functions: FunctionFacts[]) =>
  functions.sort((a, b) => compareNames(a.name ?? "", b.name ?? ""));

export const IBSTAT: Format = {
  name: "ibstat",
  madeBy: "ibstat",
  command: /^ibstat\b/,
  topics: ["nic-ports"],
  uniqueKey: (line) => IBSTAT_LAYOUT.device.exec(line)?.[1],
  evidence: [[/^\s*Physical state: /, "nic-ports"]],
  starts: (line) => IBSTAT_LAYOUT.device.test(line) || line.startsWith("ibpanic: "),
  signature: /CA '|ibpanic: /,
  decode: (lines) => decodeDevices(IBSTAT.name, IBSTAT_LAYOUT, lines),
};

export const IBV_DEVINFO: Format = {
  name: "ibv_devinfo",
  madeBy: "ibv_devinfo",
  command: /^ibv.devinfo\b/,
  topics: ["nic-ports"],
  uniqueKey: (line) => DEVINFO_LAYOUT.device.exec(line)?.[1],
  evidence: [[/^\s*state:\s+PORT_/, "nic-ports"]],
  starts: (line) => DEVINFO_LAYOUT.device.test(line),
  decode: (lines) => decodeDevices(IBV_DEVINFO.name, DEVINFO_LAYOUT, lines),
};

const MAX_INTERFACES = 32;

/**
 * A line of ibdev2netdev. With `-v`, a bus id comes first, and the model and firmware precede the
 * port.
 */
const PAIRING =
  /^\s*(?:[\da-f:.]{12}\s+)?([\w.-]{1,64})\s+(?:\(.{0,300} )?port\s+(\d{1,3})(?:\s+\(\w+ *\))?\s+==>\s+(\S{1,64})\s+\((Up|Down)\)/;

export const IBDEV2NETDEV: Format = {
  name: "ibdev2netdev",
  madeBy: "ibdev2netdev",
  command: /^ibdev2netdev\b/,
  topics: ["nic-ports"],
  uniqueKey: (line) => PAIRING.exec(line)?.slice(1, 4).join(),
  starts: (line) => line.includes("==>") && PAIRING.test(line),
  decode(lines) {
    const byDevice = Map.groupBy(matchesIn(lines, PAIRING), ([, name = ""]) => name);
    enforce("listed devices", byDevice.size);
    const functions = [...byDevice].map(([name, rows]): FunctionFacts => {
      const ports = [...Map.groupBy(rows, (row) => Number(row[2]))].map(
        ([port, portRows]): RdmaPort => {
          const state = portRows.some((row) => row[4] === "Up") ? "active" : "down";
          return { device: name, port, state, linkLayer: null, gbitsPerSec: null };
        },
      );
      const interfaces = rows.slice(0, MAX_INTERFACES).map((row) => ({
        name: row[3] ?? "",
        mbitsPerSec: null,
        master: null,
      }));
      return { name, kind: "nic", nic: { rdma: true, ports, interfaces } };
    });
    return {
      sources: [{ name: IBDEV2NETDEV.name, status: "ok" }],
      functions: sortedByName(functions),
    };
  },
};
