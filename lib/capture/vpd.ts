/**
 * Reads the NICs' vital product data. It comes over a slow serial interface, four bytes at a time,
 * and only root may read it.
 */
import { VENDOR } from "../base/pci_ids.ts";
import { rowsOf } from "../facts/fact.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import type { ReadBytes } from "../snapshot/folder.ts";
import { SWITCH_MANAGEMENT_MARK } from "../snapshot/snapshot.ts";
import { textOfHex, VPD_LENGTH, vpdEntry, vpdFields } from "../snapshot/vpd.ts";
import type { FoundDevice } from "./pci.ts";
import type { RecordedFolder } from "./recorder.ts";

/** Only RDMA NICs are read, because on some other cards a VPD read hangs or returns garbage. */
export function captureVpd(devices: readonly FoundDevice[], withSerials: boolean): void {
  // An HGX B200 manages its NVSwitches through ConnectX functions, which only their VPD identifies.
  const mayHideSwitches = !devices.some(({ kind }) => kind === "nvswitch") &&
    devices.some(({ kind, vendor }) => kind === "gpu" && vendor === VENDOR.nvidia);
  const keywords = withSerials ? rowsOf(NIC_FACTS).flatMap(({ vpd }) => vpd ?? []) : [];
  const nics = devices.filter(({ kind, awake, vendor, folder }) =>
    kind === "nic" && awake && (vendor === VENDOR.mellanox || folder.has("infiniband"))
  );
  const cards = Map.groupBy(nics, ({ folder }) => folder.path.slice(0, -".0".length));
  for (const card of cards.values()) {
    card.forEach(({ folder, vendor }, at) => {
      const findsSwitchMark = mayHideSwitches && vendor === VENDOR.mellanox;
      // The functions of a card share its serial and part number, so only the first is read.
      const wanted = at === 0 ? keywords : [];
      if (findsSwitchMark || wanted.length > 0) captureFunction(folder, wanted, findsSwitchMark);
    });
  }
}

function captureFunction(
  folder: RecordedFolder,
  keywords: readonly string[],
  findsSwitchMark: boolean,
) {
  const failure = folder.open("vpd", (read) => {
    const whole = findsSwitchMark ? read(0, VPD_LENGTH) ?? "" : null;
    const readPiece: ReadBytes = whole === null
      ? read
      : (offset, length) => whole.slice(offset * 2, (offset + length) * 2);
    const hasMark = textOfHex(whole ?? "").includes(SWITCH_MANAGEMENT_MARK);
    folder.keep("vpd", hasMark ? SWITCH_MANAGEMENT_MARK : "");
    vpdFields(readPiece, keywords).forEach((text, name) => folder.keep(vpdEntry(name), text));
  });
  if (failure) folder.keep("vpd", failure);
}
