/** `lspci` at any verbosity, whole or in part. Cuts it into blocks, and rebuilds the PCI tree. */
import {
  type BusId,
  busOf,
  domainOf,
  formatBusId,
  packBusId,
  parseBusId,
  rootName,
} from "../../base/bus_id.ts";
import { cutShort, LineError } from "../../base/errors.ts";
import type { Topic } from "../../base/evidence.ts";
import { enforce } from "../../base/limits.ts";
import { present, unique } from "../../base/lists.ts";
import { CLASS } from "../../base/pci_ids.ts";
import { isEmulatedBridge } from "../../catalog/bridges.ts";
import { type FunctionFacts, type GapFacts, kindFrom } from "../../model/source_facts.ts";
import type { Decoded, Format, Problem } from "../format.ts";
import { type Block, decodeBlock, type LspciFunction } from "./lspci_block.ts";

/** With `-P` or `-PP`, the address is a path from the root port: `10:00.0/11:00.0/00.0`. */
const LSPCI_HEADING =
  /^\s*((?:[\da-f]{4,8}:)?[\da-f]{2}:[01][\da-f]\.[0-7](?:\/[\da-f:]{2,14}\.[0-7]){0,64})\s+([A-Za-z\d][^:]{1,80}): ?(.*)/;

/** No line that is decoded is longer than this, and no block has more lines. */
const MAX_LINE = 500;
const MAX_BLOCK_LINES = 2000;

export const LSPCI: Format = {
  name: "lspci",
  madeBy: "sudo lspci -vvv",
  command: /^lspci\b/,
  topics: ["gpus", "pcie-links"],
  // A plain listing, followed by the details of some of its devices, is one run.
  uniqueKey: (line, next) => /^\s*Control:/.test(next) ? LSPCI_HEADING.exec(line)?.[1] : undefined,
  evidence: [[/LnkSta:\s/, "pcie-links"], [/\(rev ff\)|Unknown header type 7f/, "gpus"]],
  starts: (line) => LSPCI_HEADING.test(line),
  keeps: /^\s*ACSCtl:/,
  decode: decodeLspci,
};

function decodeLspci(lines: readonly string[], command: string): Decoded {
  const blocks = readBlocks(lines);
  const functions = blocks.map(decodeBlock);
  checkNotCut(blocks, functions, lines);
  buildTree(functions, blocks.some(({ body }) => /^(?:Control|Flags|Bus):/m.test(body)));
  restoreGpuSpeeds(functions);

  const allFacts = functions.map(({ facts }) => facts);
  const showsDrivers = blocks.some((block) => /^Kernel (?:driver|modules)/m.test(block.body));
  for (const facts of allFacts) facts.unbound = showsDrivers && !facts.driver;
  const gaps = functions.filter(({ isAccessDenied, facts }) => isAccessDenied && kindFrom(facts))
    .map(({ busId }): GapFacts => (
      { subject: busId, field: "link", reason: "lspci ran without root; run `sudo lspci -vvv`" }
    ));
  gaps.push(...blocks.flatMap(narrowLinkOfUnknownDevice));
  const isGuest = allFacts.some(isEmulatedBridge) ||
    blocks.some((block) => /QEMU|Hyper-V|VMware|Amazon\.com/.test(block.description + block.body));
  return {
    sources: [{ name: "lspci", status: "ok" }],
    coverage: isFullListing(functions) && !/\|| -[sd] /.test(command) ? "bus" : undefined,
    host: { virtualized: isGuest || null },
    numaNodes: unique(present(allFacts.map((facts) => facts.numaNode)))
      .map((id) => ({ id, cpus: null, memoryBytes: null, distances: null })),
    functions: allFacts,
    gaps,
    problems: blocks.flatMap((block, at) => problemsOf(block, allFacts[at] ?? {})),
  };
}

/**
 * A GPU's driver lowers `LnkCap` to the slot's speed, while `LnkCap2` keeps the card's. This
 * restores the card's speed, but only where the slot's block is in the input. Otherwise the lowered
 * value is the only evidence of the slot's limit.
 */
function restoreGpuSpeeds(functions: readonly LspciFunction[]): void {
  const withSpeed = new Set(
    functions.filter(({ facts }) => facts.link?.maxGeneration).map(({ busId }) => busId),
  );
  for (const { facts, supportedGeneration } of functions) {
    const showsSlot = typeof facts.parent === "number" && withSpeed.has(facts.parent);
    if (facts.link && supportedGeneration && showsSlot && kindFrom(facts) === "gpu") {
      const maxGeneration = Math.max(supportedGeneration, facts.link.maxGeneration ?? 0);
      facts.link = { ...facts.link, maxGeneration };
    }
  }
}

/**
 * Some pastes have `LnkCap` and `LnkSta` right after the address, in place of the device's name.
 */
function narrowLinkOfUnknownDevice({ busId, className, description, body }: Block): GapFacts[] {
  const text = `${className}: ${description}\n${body}`;
  const widthIn = (field: string) => Number(RegExp(`${field}:.*?Width x(\\d+)`).exec(text)?.[1]);
  const maxWidth = widthIn("LnkCap");
  const width = widthIn("LnkSta");
  if (!className.startsWith("Lnk") || !width || !maxWidth || width >= maxWidth) return [];
  const reason = `the link of ${formatBusId(busId)} is at x${width} of x${maxWidth}; ` +
    "the input shows neither the device nor its slot";
  return [{ subject: busId, field: "link.max_width", reason, cause: "narrow-link" }];
}

function problemsOf(
  { busId, body, description, lastLine: line }: Block,
  { gpu, vendorId }: FunctionFacts,
): Problem[] {
  const problem = (topic: Topic, what: string) => ({
    line,
    topics: [topic],
    reason: `${formatBusId(busId)} ${what}`,
  });
  return present([
    gpu?.state === "lost" && !vendorId &&
    problem("gpus", "does not answer, and its heading does not say whose it is"),
    description === "" && problem("gpus", "has a heading that is cut short"),
    /^Lnk(?:Sta|Cap):(?!.*Width x\d)/m.test(body) &&
    problem("pcie-links", "has a link whose line is cut short"),
  ]);
}

/** A full listing starts at 00:00.0, and has more functions than one device can. */
const isFullListing = (functions: readonly LspciFunction[]) =>
  functions[0]?.busId === 0 && functions.length > 8;

/** Drops the unindented text after a block, unless the paste has lost all its indentation. */
function linesOfBlock(lines: readonly string[]): readonly string[] {
  if (!/^\s/.test(lines.find((line) => line.trim()) ?? "")) return lines;
  const last = lines.findLastIndex((line) => /^\s+\S/.test(line));
  const end = lines.findIndex((line, at) =>
    /^\S/.test(line) && (at > last || !lines[at - 1]?.trim())
  );
  const isAnotherBlock = /^\s+Control: I\/O/m.test(lines.slice(end).join("\n"));
  return end < 0 || isAnotherBlock ? lines : lines.slice(0, end);
}

function readBlocks(lines: readonly string[]): Block[] {
  const headings: { heading: RegExpExecArray; at: number }[] = [];
  lines.forEach((line, at) => {
    const heading = LSPCI_HEADING.exec(line.slice(0, MAX_LINE));
    if (heading) enforce("PCI functions", headings.push({ heading, at }));
  });
  const bodies = new Map<string, string>();

  const blocks = new Map<BusId, Block>();
  headings.forEach(({ heading: [, path = "", className = "", description = ""], at }, index) => {
    const end = Math.min(headings[index + 1]?.at ?? lines.length, at + MAX_BLOCK_LINES);
    const bodyLines = linesOfBlock(lines.slice(at + 1, end)).map((line) =>
      line.slice(0, MAX_LINE).trim()
    );
    const body = bodyLines.filter(Boolean).map((line) => line.replace(/\s+/g, " ")).join("\n");
    if ((body.match(/^Control: I\/O/gm)?.length ?? 0) > 1) {
      throw new LineError(
        at + 1,
        `a device after this one has no heading that topo can read; ` +
          "run `sudo lspci -vvv` again, and save it unedited",
      );
    }
    bodies.set(path, body);
    const busId = busIdAt(path, bodies);
    if (busId === null) {
      throw new LineError(
        at + 1,
        `the bus of ${path} is not given; run \`sudo lspci -vvv\` without -P`,
      );
    }
    const earlier = blocks.get(busId);
    if (earlier && earlier.body.length >= body.length) return;
    const lastLine = at + 2 + bodyLines.findLastIndex(Boolean);
    blocks.set(busId, { busId, className, description: description.trim(), body, lastLine });
  });
  return [...blocks.values()];
}

/**
 * `-P` prints only the first bus of a path, so the bus comes from the block of the bridge above.
 */
function busIdAt(path: string, bodies: ReadonlyMap<string, string>): BusId | null {
  const cut = path.lastIndexOf("/");
  if (cut < 0) return parseBusId(path);
  const domain = /^[\da-f]{4,8}:/.exec(path)?.[0] ?? "";
  const address = path.slice(cut + 1).split(":").slice(-2);
  if (address.length === 2) return parseBusId(domain + address.join(":"));
  const bus = /secondary=([\da-f]{2})/.exec(bodies.get(path.slice(0, cut)) ?? "")?.[1];
  return bus ? parseBusId(`${domain}${bus}:${address}`) : null;
}

/**
 * Throws if the last block was cut. lspci prints no end marker, so this looks for required lines.
 */
function checkNotCut(
  blocks: readonly Block[],
  functions: readonly LspciFunction[],
  lines: readonly string[],
): void {
  const last = blocks.at(-1);
  const detailed = blocks.filter(({ body }) => /^Control:/m.test(body));
  // A plain listing may stand beside the details of a few devices.
  if (!last || detailed.length === 0 || (last.body === "" && detailed.length < blocks.length - 1)) {
    return;
  }
  const has = (pattern: RegExp) => pattern.test(last.body);
  const cutError = (what: string) => cutShort(last.lastLine, `${formatBusId(last.busId)} ${what}`);
  if (!has(/^Status: .*INTx[+-]|^Status: .*<PERR[+-]$|^!!! /m)) throw cutError("has no status");
  if (has(/^Status: Cap\+/m) && !has(/^Capabilities:/m)) throw cutError("has no capabilities");
  if (
    has(/^Capabilities: \S+ Express .{0,8}(?:Endpoint|Legacy|\w+ Port)/m) &&
    !has(/^LnkSta: .*Width x\d/m)
  ) {
    throw cutError("has no link status");
  }
  const finalLine = last.body.slice(last.body.lastIndexOf("\n") + 1);
  const isUnterminated = last.lastLine === lines.length && /^\s/.test(lines.at(-1) ?? "");
  if (
    isUnterminated &&
    !/^(?:Kernel \w+.*: \S|NUMA node: \d|IOMMU)|(?:[-+\])>]| [\da-f]{8})$/.test(finalLine)
  ) {
    throw cutError("stops in the middle of a line");
  }
  // A whole listing is in bus order, so it cannot end before the bus behind a link that is up.
  const bridgeWithoutChildren = isFullListing(functions) &&
    functions.find(({ busId, buses, hasDeviceBehind }) =>
      hasDeviceBehind && buses && packBusId(domainOf(busId), buses[0], 0, 0) > last.busId
    );
  if (bridgeWithoutChildren) {
    throw cutShort(
      last.lastLine,
      `the devices behind ${formatBusId(bridgeWithoutChildren.busId)} are missing`,
    );
  }
}

/**
 * Sets each function's parent and root. The parent is the bridge with the narrowest bus range that
 * contains the function's bus.
 */
function buildTree(functions: readonly LspciFunction[], showsBuses: boolean): void {
  const bridgeOfBus = new Map<BusId, LspciFunction>();
  const span = ({ buses }: LspciFunction) => buses ? buses[1] - buses[0] : -1;
  const busKey = (id: BusId, bus = busOf(id)) => packBusId(domainOf(id), bus, 0, 0);
  for (const bridge of functions.toSorted((a, b) => span(b) - span(a))) {
    const [first = 0, last = -1] = bridge.buses ?? [];
    if (first <= busOf(bridge.busId)) continue;
    for (let bus = first; bus <= last; bus++) bridgeOfBus.set(busKey(bridge.busId, bus), bridge);
  }
  const showsRootBus = showsBuses &&
    functions.some(({ busId, facts }) =>
      busOf(busId) === 0 || facts.classCode === CLASS.hostBridge
    );

  const byId = new Map(functions.map((it) => [it.busId, it]));
  // Parents have lower bus numbers than their children.
  for (const child of functions.toSorted((a, b) => a.busId - b.busId)) {
    const { busId, facts, buses, virtualFunctionOffsets } = child;
    const parent = bridgeOfBus.get(busKey(busId));
    const isOnRootBus = busOf(busId) === 0 || facts.port === "root" ||
      (!facts.port && (showsRootBus || buses !== null));
    facts.parent = parent?.busId;
    if (parent) facts.root = parent.facts.root;
    else facts.root = isOnRootBus ? rootName(busId) : null;
    for (const offset of virtualFunctionOffsets) {
      const virtual = byId.get((busId + offset) as BusId);
      if (virtual) virtual.facts.physicalFunction = busId;
    }
  }
}
