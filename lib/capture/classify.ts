/** Finds the PCI functions that are worth listing, with as few reads as it can. */
import { isKernelBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { memoize } from "../base/lists.ts";
import { type DeviceKind, isUncore, kindOf } from "../base/pci_ids.ts";
import { parseHex } from "../base/units.ts";
import { PCI_DEVICES, UNREAD } from "../snapshot/snapshot.ts";
import type { RecordedFolder, Recorder } from "./recorder.ts";

export interface Classified {
  readonly folder: RecordedFolder;
  readonly kind: DeviceKind;
  readonly vendor: number | null;
}

export function classify(recorder: Recorder): Classified[] {
  const listing = recorder.folder(PCI_DEVICES);
  const names = listing.list();
  enforce("PCI functions", names.length);
  const visible = new Set(names);
  const found: Classified[] = [];
  const unread: string[] = [];
  const uncoreFamilies = new Set<string>();
  let uncoreCard: string | null = null;

  for (const name of names) {
    const card = name.slice(0, -".0".length);
    if (card === uncoreCard) unread.push(name);
    if (card === uncoreCard || !isKernelBusId(name)) continue;
    const folder = recorder.folder(`${PCI_DEVICES}/${name}`);
    const classCode = parseHex(folder.text("class"));
    if (classCode === null) continue;
    const id = memoize((which: string) => parseHex(folder.text(which)));

    // A CPU fills whole buses with functions of one class, so the first one's vendor settles it.
    const family = `${card.slice(0, -"00".length)}${classCode}`;
    if (uncoreFamilies.has(family) || isUncore(classCode >>> 8, () => id("vendor"))) {
      uncoreFamilies.add(family);
      uncoreCard = card;
      continue;
    }
    const kind = kindOf(classCode >>> 8, id);
    if (kind === null || visible.has(folder.link("physfn")?.split("/").at(-1) ?? "")) continue;
    id("device");
    found.push({ folder, kind, vendor: id("vendor") });
    enforce("listed devices", found.length);
  }
  listing.keep(UNREAD, { list: unread });
  return found;
}
