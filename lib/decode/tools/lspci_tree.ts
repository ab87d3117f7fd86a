/** `lspci -t`, with or without `-v` and `-nn`. It has no class codes, so kinds come from names. */
import { type BusId, packBusId, rootName } from "../../base/bus_id.ts";
import { LineError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { type DeviceKind, VENDOR } from "../../base/pci_ids.ts";
import { capabilityOfChipIn } from "../../catalog/capabilities.ts";
import { findGpuProduct, NVSWITCH_IDS } from "../../catalog/gpus.ts";
import { findNicProduct } from "../../catalog/nics.ts";
import type { FunctionFacts, GapFacts } from "../../model/source_facts.ts";
import type { Decoded, Format } from "../format.ts";
import { idsIn, modelIn } from "./lspci_block.ts";

/** Matches a root bus, or a function and the secondary bus behind it. */
const TOKEN =
  /\[([\da-f]{4,8}):([\da-f]{2})\]|([01][\da-f])\.([0-7])(?:-\[(?:[\da-f]{4}:)?([\da-f]{2})[\da-f-]{0,3}\])?/g;
const TREE_LINE = /^[\s|]*[-+\\]+(?:\[[\da-f]{4,8}:[\da-f]{2}\]|[01][\da-f]\.[0-7])/;

export const LSPCI_TREE: Format = {
  name: "lspci-tree",
  madeBy: "lspci -tv",
  topics: ["gpus"],
  uniqueKey: (line) => /^-[-+]*\[/.exec(line)?.[0].slice(0, 1),
  starts: (line) => TREE_LINE.test(line),
  decode,
};

/** A bus whose branch of the drawing is still open. */
interface Bus {
  readonly column: number;
  readonly domain: number;
  readonly number: number;
  readonly root: string | null;
  readonly bridge: BusId | null;
  /** The column at which its functions are drawn. */
  childColumn?: number;
}

const MAX_LINE = 1000;

interface Tree {
  readonly functions: ReadonlyMap<BusId, FunctionFacts>;
  /** The number of the first line whose indentation fits no bus. */
  readonly misplaced: number | undefined;
}

function readTree(lines: readonly string[]): Tree {
  const functions = new Map<BusId, FunctionFacts>();
  let buses: Bus[] = [];
  let lastDomain: number | null = null;
  let misplaced: number | undefined;
  lines.forEach((line, at) => {
    if (!TREE_LINE.test(line)) return;
    const [, tree = "", name = ""] = /^([\s|]*\S+)(.*)/.exec(line.slice(0, MAX_LINE)) ?? [];
    for (const match of tree.matchAll(TOKEN)) {
      const [token, domain, number, device, fn, secondaryBus] = match;
      const column = match.index;
      buses = buses.filter((bus) => bus.column < column);
      const bus = buses.at(-1);
      if (domain && number) {
        const place = { domain: parseInt(domain, 16), number: parseInt(number, 16) };
        lastDomain = place.domain;
        const root = bus?.root ?? rootName(packBusId(place.domain, place.number, 0, 0));
        buses.push({ ...place, column, root, bridge: bus?.bridge ?? null });
        continue;
      }
      if (!bus || (bus.childColumn ??= column) !== column) {
        // The function's own bus is unknown, but a bridge's secondary bus is printed.
        misplaced ??= at + 1;
        const number = parseInt(secondaryBus ?? "", 16);
        if (!secondaryBus || lastDomain === null) break;
        buses.push({ column, domain: lastDomain, number, root: null, bridge: null });
        continue;
      }
      const busId = packBusId(bus.domain, bus.number, parseInt(device ?? "", 16), Number(fn));
      if (functions.has(busId)) {
        throw new LineError(at + 1, "a second tree; keep one host's in each file");
      }
      const isLast = column + token.length === tree.length;
      functions.set(busId, {
        busId,
        root: bus.root,
        parent: bus.bridge,
        ...isLast && identify(name.trim(), fn === "0"),
      });
      enforce("PCI functions", functions.size);
      if (secondaryBus) {
        buses.push({
          column,
          domain: bus.domain,
          number: parseInt(secondaryBus, 16),
          root: bus.root,
          bridge: busId,
        });
      }
    }
  });
  return { functions, misplaced };
}

function decode(lines: readonly string[]): Decoded {
  const { functions, misplaced } = readTree(lines);
  const reason = "the tree has lost its start or its indentation; save `lspci -tv` again, whole";
  if (misplaced && functions.size === 0) throw new LineError(misplaced, reason);
  const hasNames = [...functions.values()].some((it) => it.vendorId || it.description);
  // A `|` or `+` at the start of the last line belongs to a branch that goes on below it.
  const lastTreeLine = lines.findLast((line) => TREE_LINE.test(line)) ?? "";
  const isClosed = !/^[^[\w]*[|+]/.test(lastTreeLine);
  const gap = (field: string, reason: string): GapFacts => ({
    subject: "devices",
    field,
    reason,
    closedBy: "bus",
  });
  return {
    sources: [{ name: LSPCI_TREE.name, status: "ok" }],
    coverage: hasNames && isClosed && !misplaced ? "bus" : undefined,
    functions: [...functions.values()],
    problems: misplaced ? [{ line: misplaced, topics: ["gpus"], reason }] : [],
    gaps: [
      ...hasNames ? [] : [{
        ...gap("kind", "`lspci -t` names no device; run `lspci -tv`"),
        cause: "unclassified" as const,
      }],
      ...isClosed ? [] : [gap("list", "the tree of `lspci -t` is cut short")],
    ],
  };
}

function identify(text: string, isFirstFunction: boolean): FunctionFacts {
  const [vendorId, deviceId] = idsIn(text);
  const description = text === "" ? null : modelIn(text, vendorId);
  const facts = { vendorId, deviceId, description };
  const kind = kindByName(facts, text, isFirstFunction);
  return { ...facts, kind, ...kind === "gpu" && { gpu: { capability: capabilityOfChipIn(text) } } };
}

function kindByName(
  facts: FunctionFacts,
  text: string,
  isFirstFunction: boolean,
): DeviceKind | null {
  const named = { ...facts, model: facts.description };
  if (/Audio|USB|UCSI|Management Interface|DMA/.test(text)) return null;
  if (facts.vendorId === VENDOR.nvidia) {
    if (/NVSwitch/.test(text) || NVSWITCH_IDS.includes(facts.deviceId ?? 0)) return "nvswitch";
    return isFirstFunction ? "gpu" : null;
  }
  if (facts.vendorId === VENDOR.amd) {
    return findGpuProduct(named) || /Instinct|Radeon/.test(text) ? "gpu" : null;
  }
  if (facts.vendorId === VENDOR.mellanox || findNicProduct(named)) return "nic";
  if (/Ethernet|Network|NetXtreme|Fabric Adapter/.test(text)) return "nic";
  return /NVM|\bSSD\b/.test(text) && !/VMD|Volume|RAID/.test(text) ? "nvme" : null;
}
