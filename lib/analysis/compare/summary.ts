/** What `fleet` and `network` keep of each node. It is small, and can cross between processes. */
import { formatBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import { REDACTED_HOST } from "../../facts/host.ts";
import { computeGpus, nicsOf } from "../../model/devices.ts";
import type { Device, Machine } from "../../model/machine.ts";
import { partOf } from "../finding.ts";
import { roleOf, type Topology } from "../topology.ts";

/** One reading of one node. */
export interface Capture {
  readonly path: string;
  readonly name: string;
  /** Otherwise the name is only that of its file. */
  readonly isNamed: boolean;
  /** Milliseconds since 1970: by the snapshot, and by the file. */
  readonly takenAt: number | null;
  readonly savedAt: number | null;
  /** A few of its UUIDs and GUIDs. */
  readonly identities: readonly string[];
}

/** A redacted node has the same replacement identities as any other. */
export const isRedacted = ({ host }: Machine): boolean => host.name === REDACTED_HOST;

export const identityOf = ({ gpu, nic }: Device): string | null =>
  gpu?.uuid ?? gpu?.serial ?? nic?.guid ?? null;

export function identitiesOf(machine: Machine): string[] {
  const ends = (devices: readonly Device[]) => present([devices[0], devices.at(-1)]);
  const some = [...ends(computeGpus(machine)), ...ends(nicsOf(machine).filter(identityOf))];
  return isRedacted(machine) ? [] : present(some.map(identityOf));
}

/** A row for each part. The keys are the columns of the CSV, in order. */
export function inventoryOf(machine: Machine) {
  return machine.devices.map(({ kind, name, model, gpu, nic }) => {
    const { bus_id, serial, slot, module_id } = partOf(machine, name);
    return {
      kind,
      name,
      bus_id,
      model,
      serial,
      part_number: gpu?.partNumber ?? nic?.boardId ?? null,
      firmware: gpu?.vbios ?? nic?.firmware ?? null,
      slot,
      module_id,
      guid: nic?.guid ?? null,
      uuid: gpu?.uuid ?? null,
    };
  });
}

export type Inventory = ReturnType<typeof inventoryOf>;

export interface CapturedNic {
  readonly name: string;
  readonly guid: string | null;
  readonly busId: string | null;
  readonly slot: string | null;
  readonly serial: string | null;
  readonly isCompute: boolean;
  /** `null` unless its port is up. */
  readonly linkLayer: string | null;
}

export interface CapturedInterface {
  readonly name: string;
  /** The RDMA NIC whose traffic it carries. Of a bond's two functions, often only one has RDMA. */
  readonly rdmaNic: string | null;
  readonly bond: string | null;
  /** Its place on the bus. The two ports of a bond have that of the first. */
  readonly position: string | null;
}

/** The NICs and NVLink domains by which a node is attached to the cluster. */
export interface NicAttachments {
  /** Those with RDMA. */
  readonly nics: readonly CapturedNic[];
  readonly interfaces: readonly CapturedInterface[];
  /** Its GPUs' model and the server's. Nodes of one product have the same cables. */
  readonly product: string | null;
  /** For each GPU, its cluster UUID and clique as Kubernetes writes them; `null` if it has none. */
  readonly domains: readonly (string | null)[];
  readonly chassis: string | null;
  /** Whether its GPUs are of a kind that is meant to be in a domain. */
  readonly isRackTray: boolean;
  readonly isRedacted: boolean;
}

export function attachmentsOf(topology: Topology): NicAttachments {
  const { machine } = topology;
  const gpus = computeGpus(machine).map(({ gpu }) => gpu);
  const known = <T>(value: T) => isRedacted(machine) ? null : value;
  return {
    nics: nicsOf(machine).filter(({ nic }) => nic.rdma && !nic.managesSwitch).map((device) => {
      const { bus_id: busId, slot, serial } = partOf(machine, device.name);
      return {
        name: device.name,
        guid: known(device.nic.guid),
        busId,
        slot,
        serial: known(serial),
        isCompute: gpus.length === 0 || roleOf(topology, device) === "compute",
        linkLayer: device.nic.ports.find(({ state }) => state === "active")?.linkLayer ?? null,
      };
    }),
    interfaces: interfacesOf(machine),
    product: present([computeGpus(machine)[0]?.model, machine.host.product]).join(" in ") || null,
    domains: gpus.map(({ nvlinkDomain: it }) => known(it && `${it.cluster_uuid}.${it.clique_id}`)),
    chassis: known(present(gpus.map(({ chassisSerial }) => chassisSerial))[0] ?? null),
    isRackTray: gpus.some(({ product }) => product?.isRackTray),
    isRedacted: isRedacted(machine),
  };
}

function interfacesOf(machine: Machine): CapturedInterface[] {
  const all = nicsOf(machine).flatMap((device) =>
    device.nic.interfaces.map(({ name, master }, at) => ({ name, master, device, at }))
  );
  return all.map((port) => {
    // A bridge or a VRF is a master too, but of one port or of many.
    const members = all.filter(({ master }) => master !== null && master === port.master);
    const isBond = members.length === 2;
    const [first = port] = isBond ? members : [];
    const rdma = [port, ...isBond ? members : []].find(({ device }) => device.nic.rdma);
    const { busId } = first.device;
    return {
      name: port.name,
      rdmaNic: rdma?.device.name ?? null,
      bond: isBond ? port.master : null,
      position: busId === null ? null : `${formatBusId(busId)} ${first.at}`,
    };
  });
}
