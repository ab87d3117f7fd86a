/** What `network` keeps of each captured node. It is plain data, for passing between processes. */
import { formatBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import { computeGpus, nicsOf } from "../../model/devices.ts";
import type { Machine } from "../../model/machine.ts";
import { isRedacted } from "../compare/capture_identity.ts";
import { partOf } from "../finding.ts";
import { roleOf, type Topology } from "../topology.ts";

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
  /** Its bus id and port number. Both ports of a bond have the position of the first. */
  readonly position: string | null;
}

/** The NICs and NVLink domains by which a node is attached to the cluster. */
export interface NicAttachments {
  /** The RDMA NICs. */
  readonly nics: readonly CapturedNic[];
  readonly interfaces: readonly CapturedInterface[];
  /** The GPU model and the server model. Nodes of one product should have the same cables. */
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
  const unlessRedacted = <T>(value: T) => isRedacted(machine) ? null : value;
  return {
    nics: nicsOf(machine).filter(({ nic }) => nic.rdma && !nic.managesSwitch).map((device) => {
      const { bus_id: busId, slot, serial } = partOf(machine, device.name);
      return {
        name: device.name,
        guid: unlessRedacted(device.nic.guid),
        busId,
        slot,
        serial: unlessRedacted(serial),
        isCompute: gpus.length === 0 || roleOf(topology, device) === "compute",
        linkLayer: device.nic.ports.find(({ state }) => state === "active")?.linkLayer ?? null,
      };
    }),
    interfaces: interfacesOf(machine),
    product: present([computeGpus(machine)[0]?.model, machine.host.product]).join(" in ") || null,
    domains: gpus.map(({ nvlinkDomain: it }) =>
      unlessRedacted(it && `${it.cluster_uuid}.${it.clique_id}`)
    ),
    chassis: unlessRedacted(present(gpus.map(({ chassisSerial }) => chassisSerial))[0] ?? null),
    isRackTray: gpus.some(({ product }) => product?.isRackTray),
    isRedacted: isRedacted(machine),
  };
}

function interfacesOf(machine: Machine): CapturedInterface[] {
  const ports = nicsOf(machine).flatMap((device) =>
    device.nic.interfaces.map(({ name, master }, portIndex) => ({
      name,
      master,
      device,
      portIndex,
    }))
  );
  return ports.map((port) => {
    // A bridge or a VRF is a master too, but it usually has one port or many.
    const members = ports.filter(({ master }) => master !== null && master === port.master);
    const isBond = members.length === 2;
    const [first = port] = isBond ? members : [];
    const rdma = [port, ...isBond ? members : []].find(({ device }) => device.nic.rdma);
    const { busId } = first.device;
    return {
      name: port.name,
      rdmaNic: rdma?.device.name ?? null,
      bond: isBond ? port.master : null,
      position: busId === null ? null : `${formatBusId(busId)} ${first.portIndex}`,
    };
  });
}
