import type { Finding } from "../checks/finding.ts";
import { type Attachment, switchName } from "./cluster.ts";

export interface NetworkFinding extends Finding {
  readonly check: "rail" | "cable" | "uplink" | "nvlink-domain";
  readonly status: "fail" | "warn";
  /** `null` for a fault between switches. */
  readonly host: string | null;
  /** The GUID of the switch, and the port, where a picture marks it. */
  readonly places: readonly { readonly guid: string; readonly port: number | null }[];
}

export const portName = ({ switch: node, port }: Pick<Attachment, "switch" | "port">): string =>
  `${switchName(node)} port ${port}`;

/** The fields that say which NIC a finding is about. */
export function aboutNic({ host, nic, captured, switch: { guid }, port }: Attachment) {
  const [bus_id = null, slot = null] = [captured?.busId, captured?.slot];
  return {
    host,
    subject: nic,
    affects: [nic],
    parts: [{ name: nic, bus_id, slot, serial: null, module_id: null }],
    places: [{ guid, port }],
  };
}
