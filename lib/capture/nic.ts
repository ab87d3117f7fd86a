/** Reads a NIC's interfaces and RDMA ports. */
import { range } from "../base/lists.ts";
import { VENDOR } from "../base/pci_ids.ts";
import { rowsOf } from "../facts/fact.ts";
import { NIC_FACTS } from "../facts/nic.ts";
import { CRC_ERRORS, isRoutableGid, PORT_COUNTERS } from "../snapshot/snapshot.ts";
import type { Classified } from "./classify.ts";
import type { RecordedFolder } from "./recorder.ts";

/** No real function has more interfaces or ports than this. */
const MAX_CHILDREN = 32;

/** Each address takes two entries of the table, which fills from its start. */
const MAX_GIDS = 32;

export function captureNic({ folder, vendor }: Classified, awake: boolean, withHealth: boolean) {
  const few = (name: string, wanted?: RegExp) => folder.list(name, wanted).slice(0, MAX_CHILDREN);
  let isRoce = false;
  for (const name of few("infiniband")) {
    for (const { file } of rowsOf(NIC_FACTS)) if (file) folder.text(`infiniband/${name}/${file}`);
    for (const number of few(`infiniband/${name}/ports`)) {
      const port = `infiniband/${name}/ports/${number}`;
      const isActive = folder.text(`${port}/state`)?.includes("ACTIVE");
      const isEthernet = folder.text(`${port}/link_layer`)?.startsWith("Ethernet") ?? false;
      folder.text(`${port}/rate`);
      isRoce ||= isEthernet;
      if (!withHealth || !awake) continue;
      if (!isActive) folder.texts(`${port}/phys_state`, `${port}/counters/link_downed`);
      else folder.texts(...PORT_COUNTERS.map((counter) => `${port}/counters/${counter}`));
      if (isActive && isEthernet) captureGids(folder, port);
    }
  }
  const virtio = vendor === VENDOR.virtio ? few("./", /^virtio\d+$/) : [];
  for (const net of ["net", ...virtio.map((name) => `${name}/net`)]) {
    for (const path of few(net).map((name) => `${net}/${name}`)) {
      if (awake) folder.text(`${path}/speed`);
      folder.link(`${path}/master`);
      if (!withHealth || !isRoce) continue;
      folder.texts(`${path}/mtu`, `${path}/carrier_changes`);
      // mlx5 answers from a cache, which a read makes it refresh.
      if (awake) folder.texts(`${path}/${CRC_ERRORS}`, `${path}/${CRC_ERRORS}`);
    }
  }
}

/** Stops at the first entry that NCCL could use. */
function captureGids(folder: RecordedFolder, port: string): void {
  range(MAX_GIDS).some((index) =>
    isRoutableGid(
      folder.text(`${port}/gids/${index}`),
      () => folder.text(`${port}/gid_attrs/types/${index}`),
    )
  );
}
