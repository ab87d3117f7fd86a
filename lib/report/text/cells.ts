/** Short descriptions of links and devices, shared by the text views and the picture. */
import { formatBusId } from "../../base/bus_id.ts";
import { present } from "../../base/lists.ts";
import { formatRate } from "../../base/units.ts";
import {
  awakeLanes,
  formatLanes,
  isDegraded,
  isKnownPhysicalLink,
  type Link,
} from "../../analysis/links.ts";
import { vendorName } from "../../catalog/vendors.ts";
import type { Device, Host, NicDevice } from "../../model/machine.ts";
import { dim, type Span, styled } from "./lines.ts";

/** `Gen5 x16`, `Gen5 x8 (of x16)` or `Gen4 x16 (idle)`; `null` when nothing is known. */
export function describeLink(link: Link): string | null {
  if (link.nature === "tunnel") return "tunnel, rate unknown";
  if (link.nature !== "wire") return link.nature === "c2c" ? "C2C" : link.nature;
  if (!isKnownPhysicalLink(link)) return null;
  const { maxGeneration, maxWidth, gbytesPerSec } = link;
  const lanes = awakeLanes(link);
  if (isDegraded(link)) {
    const best = formatLanes(link.isSlow ? maxGeneration : null, link.isNarrow ? maxWidth : null);
    return `${lanes} (of ${best}${link.isIdle ? ", idle" : ""})`;
  }
  if (lanes === "") return gbytesPerSec === null ? null : formatRate(gbytesPerSec);
  return link.isIdle ? `${lanes} (idle)` : lanes;
}

export function linkCell(link: Link): Span | null {
  const text = describeLink(link);
  if (text === null) return null;
  return link.nature === "wire" ? styled(isDegraded(link) ? "red" : null, text) : dim(text);
}

/** `400 Gb/s InfiniBand`, `down`, or `up` when no more is known. */
export function portCell({ nic }: NicDevice): Span | null {
  const port = nic.ports.find(({ state }) => state === "active") ?? nic.ports[0];
  if (port?.state && port.state !== "active") return styled("yellow", port.state);
  const gbits = port?.gbitsPerSec ?? (nic.interfaces[0]?.mbitsPerSec ?? 0) / 1000;
  return present([gbits > 0 && `${gbits} Gb/s`, port?.linkLayer]).join(" ") ||
    (port?.state === "active" ? "up" : null);
}

/** The model without the maker's name, unless only a PCI id or a single letter would remain. */
export function shortModel({ model }: Device): string | null {
  const maker = /^(?:NVIDIA|AMD|Tesla) (?![\da-f]{4}:)(?:GeForce |Instinct )?(?=\w{2})/;
  return model?.replace(maker, "") ?? null;
}

export function switchModel({ lower }: Link): string {
  return present([vendorName(lower.vendorId), "switch"]).join(" ");
}

export function describeSwitch(link: Link): string {
  const { busId } = link.lower;
  return present([switchModel(link), busId !== null && formatBusId(busId)]).join(" ");
}

export function hostTitle({ name, simulated }: Host): string {
  return (name ?? "Unnamed machine") + (simulated === null ? "" : ` (simulated: ${simulated})`);
}
