/** Finds the PCI functions that topo lists, with as few reads as possible. */
import { isKernelBusId } from "../base/bus_id.ts";
import { enforce } from "../base/limits.ts";
import { memoize } from "../base/lists.ts";
import { type DeviceKind, isUncore, kindOf } from "../base/pci_ids.ts";
import { parseHex } from "../base/units.ts";
import { PCI_DEVICES, SKIPPED_FUNCTIONS } from "../snapshot/snapshot.ts";
import type { RecordedFolder, Recorder } from "./recorder.ts";

export interface ClassifiedFunction {
  readonly folder: RecordedFolder;
  readonly kind: DeviceKind;
  readonly vendor: number | null;
}

export function classify(recorder: Recorder): ClassifiedFunction[] {
  const listing = recorder.folder(PCI_DEVICES);
  const names = listing.list();
  enforce("PCI functions", names.length);
  const visible = new Set(names);
  const devices: ClassifiedFunction[] = [];
  const unread: string[] = [];
  const uncoreBusClasses = new Set<string>();
  let uncoreCard: string | null = null;

  for (const name of names) {
    const card = name.slice(0, -".0".length);
    if (card === uncoreCard) unread.push(name);
    if (card === uncoreCard || !isKernelBusId(name)) continue;
    const folder = recorder.folder(`${PCI_DEVICES}/${name}`);
    const classCode = parseHex(folder.text("class"));
    if (classCode === null) continue;
    const readId = memoize((which: string) => parseHex(folder.text(which)));

    // A CPU fills whole buses with functions of one class, so only the first one's vendor is read.
    const busAndClass = `${card.slice(0, -"00".length)}${classCode}`;
    if (uncoreBusClasses.has(busAndClass) || isUncore(classCode >>> 8, () => readId("vendor"))) {
      uncoreBusClasses.add(busAndClass);
      uncoreCard = card;
      continue;
    }
    const kind = kindOf(classCode >>> 8, readId);
    if (kind === null) continue;
    // A virtual function is listed only where its physical function is not visible, as in a guest.
    if (visible.has(folder.link("physfn")?.split("/").at(-1) ?? "")) continue;
    // Reading the device id records it in the snapshot.
    readId("device");
    devices.push({ folder, kind, vendor: readId("vendor") });
    enforce("listed devices", devices.length);
  }
  listing.keep(SKIPPED_FUNCTIONS, { list: unread });
  return devices;
}
