/** A NIC's port and the switch port that it is plugged into, and how a finding names the two. */
import { fullNames } from "../../base/host_list.ts";
import { commonest, unique } from "../../base/lists.ts";
import type { Cable, FabricNode } from "../../model/fabric.ts";
import type { CapturedNic, NicAttachments } from "./node_attachments.ts";

/** A node of which there is a capture. */
export interface ClusterNode {
  readonly name: string;
  readonly attachments: NicAttachments;
}

export interface Attachment {
  /** `null` where neither a capture nor the adapter's description names one. */
  readonly host: string | null;
  /** The NIC's name in its host's capture; without one, the same as `label`. */
  readonly nic: string;
  /** The port's name in the map: the device in an adapter's description, or an interface. */
  readonly label: string;
  /** Two keys that match this port with the same port of other hosts. A bond's ports share them. */
  readonly position: { readonly byLabel: string; readonly byBusId: string | null };
  readonly captured?: CapturedNic;
  /** False for a management or storage port, and for every port of such a host. */
  readonly isCompute: boolean;
  readonly switch: FabricNode;
  readonly port: string;
  /** Only for InfiniBand. */
  readonly cable?: Cable;
}

/** Returns a function that gives each host one name: that of its capture, if it has one. */
export function hostNamer(
  nodes: readonly ClusterNode[],
  others: readonly string[],
): (name: string) => string {
  const fullName = fullNames([...nodes.map(({ name }) => name), ...others]);
  const captured = new Map(nodes.map(({ name }) => [fullName(name), name]));
  return (name) => captured.get(fullName(name)) ?? fullName(name);
}

/** Equal for `dgx01` and `dgx17`, and for `eth0` and `eth4`. */
export const nameFamily = (name: string): string => name.replace(/\d+/g, "#");

/**
 * `MF0;leaf1:MQM9701/U1` is `leaf1`, and a director's board `MF0;core:CS7500/L03/U1` is `core/L03`.
 * Unmanaged switches all have one description, so they go by their GUID.
 */
export function switchName({ description, guid }: FabricNode): string {
  const [, chassis, board = ""] = /^MF\d;([^:]+):(?:[^/]*(\/[LS]\d+))?/.exec(description) ?? [];
  const name = chassis ? chassis + board : description;
  return name === "" || /Mellanox Technologies/.test(name) ? `switch ${guid}` : name;
}

export const portName = ({ switch: node, port }: Pick<Attachment, "switch" | "port">): string =>
  `${switchName(node)} port ${port}`;

const namesOfNic = ({ nic, label, cable }: Attachment) => cable ? [nic] : unique([nic, label]);

/** `n2 mlx5_3`, or on Ethernet `n2 mlx5_3 (eth4)`. */
export function nicTitle(attachment: Attachment): string {
  const [name, other] = namesOfNic(attachment);
  return `${attachment.host ?? "adapter"} ${name}${other ? ` (${other})` : ""}`;
}

/** The fields that say which NIC a finding is about. */
export function nicFields(attachment: Attachment) {
  const { host, nic, captured, switch: { guid } } = attachment;
  const { busId = null, slot = null, serial = null } = captured ?? {};
  return {
    hosts: host === null ? [] : [host],
    subject: nic,
    affects: namesOfNic(attachment),
    parts: [{ name: nic, bus_id: busId, slot, serial, module_id: null }],
    switches: [guid],
  };
}

/**
 * Clears `isCompute` on the ports of management and storage hosts. Such a host has at most half the
 * usual number of ports, was not captured, and is not named like the compute hosts.
 */
export function markServiceHosts(attachments: readonly Attachment[]): Attachment[] {
  const byHost = Map.groupBy(
    attachments.filter((it) => it.host && it.isCompute),
    ({ host }) => host ?? "",
  );
  const usualCount = commonest([...byHost.values()].map(({ length }) => length)) ?? 0;
  const computeFamilies = new Set(
    [...byHost].filter(([, { length }]) => length > usualCount / 2).map(([host]) =>
      nameFamily(host)
    ),
  );
  return attachments.map((attachment) => {
    const { captured, host } = attachment;
    const isServiceHost = !captured && host !== null && !computeFamilies.has(nameFamily(host));
    return isServiceHost ? { ...attachment, isCompute: false } : attachment;
  });
}
