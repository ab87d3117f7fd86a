/** The PCI functions of a snapshot, and the bridges above them. */
import {
  type BusId,
  cardOf,
  formatBusId,
  parseBusId,
  parseKernelBusId,
} from "../../base/bus_id.ts";
import { enforce } from "../../base/limits.ts";
import { counted } from "../../base/words.ts";
import type { Draft, Facts, FunctionFacts, GapFacts } from "../../model/source_facts.ts";
import type { Source } from "../../model/machine.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import { type Folder, folderIn } from "../../snapshot/folder.ts";
import {
  PCI_DEVICES,
  PCI_SLOTS,
  SKIPPED_FUNCTIONS,
  type Snapshot,
  TOP,
} from "../../snapshot/snapshot.ts";
import { shareVpd } from "./nic.ts";
import { decodeBridge, decodeFunction } from "./pci_function.ts";

export function decodePci(
  snapshot: Snapshot,
  cpuCount: number,
  cache: SnapshotCache,
): Pick<Facts, "sources" | "functions" | "gaps"> {
  const listing = folderIn(snapshot, PCI_DEVICES);
  enforce("PCI functions", listing.list().length);
  const top = folderIn(snapshot, TOP);
  const functions = new Map<BusId, Draft<FunctionFacts>>();
  const gaps: GapFacts[] = [];

  for (const { name, busId, path } of cache.decodeFolder(snapshot, PCI_DEVICES, listFunctions)) {
    const { folder, isClassKnown, place, facts } = cache.decodeFolder(
      snapshot,
      path,
      decodeFunction,
    );
    if (isClassKnown && !facts) continue;
    if (busId === null || !facts) {
      const problem = folder.error("class") ?? (folder.has("class") ? "not a number" : "missing");
      const reason = busId === null ? "the name is not a bus id" : `its class file: ${problem}`;
      gaps.push({ subject: busId ?? name, field: "kind", reason, cause: "unclassified" });
      continue;
    }

    enforce("PCI functions", functions.size + (place?.bridges.length ?? 0));
    place?.bridges.forEach((id, depth) => {
      if (functions.has(id)) return;
      const bridge = cache.decodeFolder(snapshot, pathOf(formatBusId(id)), decodeBridge);
      const parent = place.bridges[depth - 1];
      functions.set(id, { ...bridge, busId: id, root: place.root, parent });
    });
    const device: Draft<FunctionFacts> = { ...facts, busId };
    // Without a NUMA node, the kernel usually lists every CPU as local, which means "unknown".
    const hasNoLocality = folder.text("numa_node") === "-1" &&
      (facts.cpus?.length ?? 0) >= cpuCount;
    if (hasNoLocality) device.cpus = null;
    const hasNoIommu = !folder.has("iommu_group") && top.has("sys/kernel/iommu_groups");
    if (device.gpu && hasNoIommu) device.iommu ??= "off";
    functions.set(busId, device);
    const linkError = folder.error("current_link_speed");
    if (linkError) gaps.push({ subject: busId, field: "link", reason: `unreadable: ${linkError}` });
  }

  const allFunctions = [...functions.values()];
  // Many copies of sysfs omit all `driver` links. A missing link then does not mean "unbound".
  const showsDrivers = top.has("sys/bus/pci/drivers") || allFunctions.some((facts) => facts.driver);
  const slots = cache.decodeFolder(snapshot, PCI_SLOTS, decodeSlots);
  for (const [busId, facts] of functions) {
    facts.unbound = showsDrivers && !facts.driver;
    facts.slot = slots.get(cardOf(busId));
  }
  gaps.push(...shareVpd(functions, (busId) => folderIn(snapshot, pathOf(formatBusId(busId)))));
  return { sources: [describeSource(listing, gaps)], functions: allFunctions, gaps };
}

const pathOf = (name: string) => `${PCI_DEVICES}/${name}`;

function listFunctions(listing: Folder) {
  const unread = new Set(listing.list(SKIPPED_FUNCTIONS));
  return listing.list().filter((name) => !unread.has(name))
    .map((name) => ({ name, busId: parseKernelBusId(name), path: pathOf(name) } as const));
}

function describeSource(listing: Folder, gaps: readonly GapFacts[]): Source {
  const name = "sysfs";
  const error = listing.error(".");
  if (error) return { name, status: "error", detail: `cannot list ${PCI_DEVICES}: ${error}` };
  if (!listing.has(".")) return { name, status: "absent", detail: `there is no ${PCI_DEVICES}` };
  const unread = gaps.filter((gap) => gap.field === "kind").length;
  if (unread === 0) return { name, status: "ok" };
  return {
    name,
    status: "partial",
    detail: `${counted(unread, "PCI function")} could not be read`,
  };
}

/** A slot's address has no function and, for some, no device number either. */
function decodeSlots(folder: Folder): ReadonlyMap<BusId | null, string> {
  return new Map(
    folder.list().map((name) => {
      const address = folder.text(`${name}/address`) ?? "";
      return [parseBusId(address.split(":").length === 2 ? `${address}:00` : address), name];
    }),
  );
}
