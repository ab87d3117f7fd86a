/** One function's block of `lspci -vv`, with names, numbers (`-n`) or both (`-nn`). */
import type { BusId } from "../../base/bus_id.ts";
import { range } from "../../base/lists.ts";
import { CLASS, VENDOR } from "../../base/pci_ids.ts";
import { parseCount, parseHex, parseSize } from "../../base/units.ts";
import { capabilityOfChipIn } from "../../catalog/capabilities.ts";
import { vendorIdInDescription } from "../../catalog/vendors.ts";
import { valuesOf } from "../../facts/fact.ts";
import { NIC_FACTS } from "../../facts/nic.ts";
import type { Draft, FunctionFacts } from "../../model/source_facts.ts";
import type { PortType } from "../../model/machine.ts";
import { parseLinkSpeed, parseLinkWidth } from "../link_speed.ts";

export interface Block {
  readonly busId: BusId;
  readonly className: string;
  readonly description: string;
  /** The lines under the heading, trimmed, with single spaces. */
  readonly body: string;
  readonly lastLine: number;
}

export interface LspciFunction {
  readonly busId: BusId;
  readonly facts: Draft<FunctionFacts>;
  /** A bridge's secondary and subordinate bus. */
  readonly buses: readonly [number, number] | null;
  /** Set for a bridge whose link or port type shows that a device is behind it. */
  readonly hasDeviceBehind: boolean;
  /** The bus ids of its virtual functions, relative to its own. */
  readonly virtualFunctionOffsets: readonly number[];
  readonly isAccessDenied: boolean;
  /** The best generation in `LnkCap2`, which no driver changes. */
  readonly supportedGeneration: number | null;
}

/** As pci.ids names them. */
const CLASSES = new Map<string, number>([
  ["Non-Volatile memory controller", CLASS.nvme],
  ["Ethernet controller", CLASS.ethernet],
  ["Infiniband controller", CLASS.infiniband],
  ["Fabric controller", CLASS.fabric],
  ["Network controller", 0x0280],
  ["VGA compatible controller", CLASS.vga],
  ["3D controller", CLASS.threeD],
  ["Display controller", CLASS.display],
  ["Host bridge", CLASS.hostBridge],
  ["PCI bridge", CLASS.bridge],
  ["Bridge", CLASS.otherBridge],
  ["System peripheral", CLASS.otherSystem],
  ["Co-processor", CLASS.coprocessor],
  ["InfiniBand", CLASS.serialInfiniband],
  ["Processing accelerators", CLASS.accelerator],
]);

/** The device ids that topo needs, for output in which lspci prints only the chip's name. */
const NAMED_CHIPS: readonly (readonly [RegExp, number])[] = [
  [/PEX880xx/, 0xc010],
  [/PEX890xx/, 0xc030],
  [/XIO3130.*Upstream/, 0x8232],
  [/XIO3130.*Downstream/, 0x8233],
  [/\[AMD\] Matisse Switch Upstream/, 0x57ad],
  [/X370 Series Chipset PCIe Upstream/, 0x43b0],
  [/X399 Series Chipset PCIe Bridge/, 0x43b1],
  [/400 Series Chipset PCIe Bridge/, 0x43c6],
  [/500 Series Chipset Switch Upstream/, 0x43e9],
  [/600 Series Chipset PCIe Switch Upstream/, 0x43f4],
  [/Vega 10 PCIe Bridge/, 0x1470],
  [/\bES1000\b/, 0x515e],
  [/Rage XL/, 0x4752],
  [/mlx5Gen Virtual Function/, 0x101e],
];

const PORTS: Readonly<Record<string, PortType>> = {
  Root: "root",
  Upstream: "upstream",
  Downstream: "downstream",
};

export function decodeBlock({ busId, className, description, body }: Block): LspciFunction {
  const find = (pattern: RegExp) => pattern.exec(body)?.slice(1) ?? [];
  // The function's own node and BARs come before its capabilities, where SR-IOV lists more.
  const header = body.split(/^(?:Capabilities:|Kernel )/m, 1)[0] ?? "";
  const [vendorId, deviceId] = idsIn(description);
  const [subVendorId, subDeviceId] = idsIn(
    find(/^(?:Capabilities: \S+ )?Subsystem: (.*)/m)[0] ?? "",
  );
  const [maxSpeed, maxWidth] = find(/^LnkCap: .*?Speed ([^,]+), Width x(\d+)/m);
  const [speed, lanes] = find(/^LnkSta: Speed ([^,]+), Width x(\d+)/m);
  const [first, last] = find(/^Bus: .*?secondary=([\da-f]{2}), subordinate=([\da-f]{2})/m);
  const [acs] = find(/^ACSCtl: (.*)/m);
  const port = PORTS[find(/^Capabilities: \S+ Express \(v\d\) (Root|\w+stream) Port/m)[0] ?? ""];
  const width = parseLinkWidth(lanes);
  const showsExtendedCapabilities = /^Capabilities: \[[\da-f]{3}/m.test(body);
  // ACS is an extended capability, so its absence shows only where those are listed.
  const withoutAcsLine = showsExtendedCapabilities ? false : null;
  const isLost = /\(rev ff\)/.test(description) || /^!!! Unknown header type 7f/m.test(body);
  const classNumber = /(?:^|\[|Class )([\da-f]{4})\]?$/.exec(className)?.[1];

  const facts: FunctionFacts = {
    busId,
    classCode: parseHex(classNumber) ?? CLASSES.get(className),
    vendorId,
    deviceId,
    subVendorId,
    subDeviceId,
    description: modelIn(description, vendorId),
    port,
    link: {
      generation: width && parseLinkSpeed(speed),
      width,
      maxGeneration: parseLinkSpeed(maxSpeed),
      maxWidth: parseLinkWidth(maxWidth),
    },
    slot: find(/^Physical Slot: (.*)/m)[0],
    driver: find(/^Kernel driver in use: (\S+)/m)[0],
    numaNode: parseCount(/^(?:NUMA node:|Flags: .*NUMA node) (\d{1,4})\b/m.exec(header)?.[1]),
    acsRedirects: acs ? acsRedirects(acs) : withoutAcsLine,
    gpu: {
      state: isLost ? "lost" : null,
      bar1Bytes: memoryRegions(header)[1],
      capability: capabilityOfChipIn(description),
    },
    nic: body.includes("Vital Product Data")
      ? valuesOf(
        NIC_FACTS,
        ({ vpd, type }) =>
          vpd && type.parse(find(RegExp(`^\\[${vpd}\\] [^:\\n]+: (.*)`, "m"))[0] ?? ""),
      )
      : undefined,
  };
  const [count, offset = 0, stride = 0] = find(
    /Number of VFs: (\d{1,4}).*\nVF offset: (\d+), stride: (\d+)/,
  )
    .map(Number);
  return {
    busId,
    facts,
    buses: first && last ? [parseInt(first, 16), parseInt(last, 16)] : null,
    hasDeviceBehind: port === "upstream" || (width !== null && body.includes("DLActive+")),
    virtualFunctionOffsets: offset > 0
      ? range(count ?? 0).map((index) => offset + index * stride)
      : [],
    isAccessDenied: body.includes("<access denied>"),
    supportedGeneration: parseLinkSpeed(
      find(/^LnkCap2: Supported Link Speeds: (?:[\d.]+-)?([\d.]+GT\/s)/m)[0],
    ),
  };
}

/** Whether the flags after `ACSCtl:` send peer-to-peer traffic up to the root complex. */
export const acsRedirects = (bits: string): boolean => /(?:Req|Cmplt)Redir\+/.test(bits);

export function idsIn(description: string): [vendor: number | null, device: number | null] {
  const [, vendor, device] = /(?:^|\[|Device )([\da-f]{4}):([\da-f]{4})\b/.exec(description) ?? [];
  if (vendor) return [parseHex(vendor), parseHex(device)];
  const unnamed = parseHex(/\bDevice ([\da-f]{4})\b/.exec(description)?.[1]);
  const named = NAMED_CHIPS.find(([pattern]) => pattern.test(description))?.[1];
  return [vendorIdInDescription(description), unnamed ?? named ?? null];
}

/** The model in a device's description; `null` where lspci printed only ids. */
export function modelIn(description: string, vendorId: number | null): string | null {
  const name = description.replace(/ \((?:rev|prog-if) .*| \[[\da-f]{4}:[\da-f]{4}\].*/, "");
  if (/^[\da-f]{4}:|(?:^| )Device(?: [\da-f:]{4,9})?$/.test(name)) return null;
  const product = vendorId === VENDOR.nvidia && /\[(.*)\]$/.exec(name)?.[1];
  return product ? `NVIDIA ${product}` : name;
}

function memoryRegions(header: string): (number | null)[] {
  return [...header.matchAll(/^(?:Region \d: )?(?:\[\w+\] )?Memory at .*\[size=(\w+)\]/gm)]
    .map(([, size = ""]) => parseSize(size));
}
