/** The port fields that ibstat, ibv_devinfo, ibstatus and `rdma link` print in nearly the same way. */
import type { PortState, RdmaPort } from "../../model/machine.ts";

const STATES = ["down", "init", "armed", "active"] as const;

/** A higher rate comes from a damaged line. */
const MAX_GBITS_PER_SEC = 1e6;

/** Reads `Active`, `ACTIVE_DEFER`, `Initializing` and so on. */
export function parsePortState(text: string | null | undefined): PortState | null {
  return STATES.find((state) => text?.toLowerCase().startsWith(state)) ?? null;
}

/** The link layer is a port's last field, so any other value means that the text was cut. */
export function isCompleteLinkLayer(text: string | null): boolean {
  return /^(?:InfiniBand|IB|Ethernet|Unspecified|Unknown)$/.test(text ?? "");
}

export function parseLinkLayer(text: string | null): RdmaPort["linkLayer"] {
  if (text === "InfiniBand" || text === "IB") return "InfiniBand";
  return text === "Ethernet" ? text : null;
}

/** `null` for a port that is down, which shows a default rate. */
export function portRate(state: PortState | null, gbitsPerSec: number): number | null {
  const isValid = gbitsPerSec > 0 && gbitsPerSec < MAX_GBITS_PER_SEC;
  return state !== "down" && isValid ? gbitsPerSec : null;
}
