/** Reads a NIC's interfaces and RDMA ports. */
import { VENDOR } from "../base/pci_ids.ts";
import { rowsOf } from "../facts/fact.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import { CRC_ERRORS, isRoutableGid, PORT_COUNTERS } from "../snapshot/snapshot.ts";
import type { ClassifiedFunction } from "./classify.ts";
import type { RecordedFolder } from "./recorder.ts";

/** No real function has more interfaces or ports than this. */
const MAX_CHILDREN = 32;

/** How many GIDs to try. Each IP address takes two entries, and the table fills from the start. */
const MAX_GIDS = 32;

export function captureNic(
  { folder, vendor }: ClassifiedFunction,
  awake: boolean,
  withHealth: boolean,
) {
  const listChildren = (name: string, wanted?: RegExp) =>
    folder.list(name, wanted).slice(0, MAX_CHILDREN);
  let isRoce = false;
  for (const name of listChildren("infiniband")) {
    for (const { file } of rowsOf(NIC_FACTS)) if (file) folder.text(`infiniband/${name}/${file}`);
    for (const number of listChildren(`infiniband/${name}/ports`)) {
      const port = `infiniband/${name}/ports/${number}`;
      const isActive = folder.text(`${port}/state`)?.includes("ACTIVE");
      const isEthernet = folder.text(`${port}/link_layer`)?.startsWith("Ethernet") ?? false;
      folder.text(`${port}/rate`);
      isRoce ||= isEthernet;
      if (!withHealth || !awake) continue;
      if (isActive) {
        folder.texts(...PORT_COUNTERS.map((counter) => `${port}/counters/${counter}`));
        if (isEthernet) captureGids(folder, port);
      } else {
        folder.texts(`${port}/phys_state`, `${port}/counters/link_downed`);
      }
    }
  }
  const virtio = vendor === VENDOR.virtio ? listChildren("./", /^virtio\d+$/) : [];
  for (const net of ["net", ...virtio.map((name) => `${name}/net`)]) {
    for (const path of listChildren(net).map((name) => `${net}/${name}`)) {
      if (awake) folder.text(`${path}/speed`);
      folder.link(`${path}/master`);
      if (!withHealth || !isRoce) continue;
      folder.texts(`${path}/mtu`, `${path}/carrier_changes`);
      // Read twice: mlx5 answers from a cache, and the first read triggers a refresh.
      if (awake) folder.texts(`${path}/${CRC_ERRORS}`, `${path}/${CRC_ERRORS}`);
    }
  }
}

/** Stops at the first entry that NCCL could use. */
function captureGids(folder: RecordedFolder, port: string): void {
  for (let index = 0; index < MAX_GIDS; index++) {
    const readType = () => folder.text(`${port}/gid_attrs/types/${index}`);
    if (isRoutableGid(folder.text(`${port}/gids/${index}`), readType)) return;
  }
}
