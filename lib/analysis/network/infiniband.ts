/** Joins the adapters of an InfiniBand fabric to the captured nodes, by GUID or else by name. */
import { present } from "../../base/lists.ts";
import type { Cable } from "../../model/fabric.ts";
import { type Attachment, type ClusterNode, hostNamer, markServiceHosts } from "./attachment.ts";

/** What an adapter's description starts with when its host has not set a name. */
const NO_NAME = /^(?:MT\d+|localhost|ubuntu|debian|Mellanox|NVIDIA|ConnectX\S*|\(none\))(?:\.|$)/i;

/** An adapter describes itself as `n1 mlx5_0`. */
function parseDescription({ ends: [, { node }] }: Cable) {
  const [, host = "", device = ""] = /^(\S+) +(\S+)$/.exec(node.description.trim()) ?? [];
  return host === "" || NO_NAME.test(host) ? null : { host, device };
}

export function infinibandAttachments(
  nodes: readonly ClusterNode[],
  allCables: readonly Cable[],
): Attachment[] {
  const cables = allCables.filter(({ ends: [near, far] }) =>
    near.node.kind === "switch" && far.node.kind === "adapter"
  );
  const byGuid = new Map(
    nodes.flatMap(({ name, attachments }) =>
      attachments.nics.map((nic) => [nic.guid, { name, nic }])
    ),
  );
  const byName = new Map(nodes.map(({ name, attachments }) => [name, attachments]));
  const nameHost = hostNamer(nodes, present(cables.map((it) => parseDescription(it)?.host)));
  return markServiceHosts(cables.map((cable) => {
    const [near, { node: { guid }, port }] = cable.ends;
    const described = parseDescription(cable);
    const host = byGuid.get(guid)?.name ?? (described && nameHost(described.host));
    // A capture from before GUIDs were recorded has only its names.
    const captured = byGuid.get(guid)?.nic ??
      byName.get(host ?? "")?.nics.find((it) => it.guid === null && it.name === described?.device);
    const withPort = (name: string) => port > 1 ? `${name}:${port}` : name;
    const nic = withPort(captured?.name ?? described?.device ?? guid);
    const label = described ? withPort(described.device) : nic;
    return {
      host,
      nic,
      label,
      position: { byLabel: label, byBusId: captured?.busId ? withPort(captured.busId) : null },
      captured,
      isCompute: captured?.isCompute ?? true,
      switch: near.node,
      port: String(near.port),
      cable,
    };
  }));
}
