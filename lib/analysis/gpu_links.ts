/** NVLink and xGMI: the links between GPUs that bypass PCIe. */
import { leastKnown, sum } from "../base/lists.ts";
import { type NvlinkRate, nvlinkRate } from "../catalog/nvlink.ts";
import type { Device, Gpu, Nvlink } from "../model/machine.ts";

export interface GpuLink {
  readonly kind: "nvlink" | "nvswitch" | "xgmi";
  /** `NV18` or `XGMI`. */
  readonly label: string;
  /** 0 for xGMI, where the links are not counted. */
  readonly links: number;
  readonly gbytesPerSec: number | null;
}

export function rateOf({ capability, nvlink }: Gpu): NvlinkRate | null {
  return nvlinkRate(capability, nvlink?.reportedGbytesPerSec ?? null);
}

/** The payload rate of `links` of this GPU's NVLinks together. */
export function nvlinkGbytesPerSec(gpu: Gpu, links: number): number | null {
  const rate = rateOf(gpu);
  return links === 0 ? 0 : rate && rate.payload * links;
}

export function gpuLinkBetween(a: Device, b: Device): GpuLink | null {
  if (!a.gpu || !b.gpu) return null;
  const xgmi = a.gpu.xgmi?.find(({ peer }) => peer === b.name);
  const xgmiBack = b.gpu.xgmi?.find(({ peer }) => peer === a.name);
  if (xgmi || xgmiBack) {
    const gbytesPerSec = leastKnown([xgmi?.gbytesPerSec, xgmiBack?.gbytesPerSec]);
    return { kind: "xgmi", label: "XGMI", links: 0, gbytesPerSec };
  }

  const nvlinkA = a.gpu.nvlink;
  const nvlinkB = b.gpu.nvlink;
  const directTo = (nvlink: Nvlink | null, name: string) =>
    nvlink && (nvlink.direct.find(({ peer }) => peer === name)?.links ?? 0);
  // A GPU that cannot be asked, as in a container, is described by its peer.
  const direct = leastKnown([directTo(nvlinkA, b.name), directTo(nvlinkB, a.name)]) ?? 0;
  const switched = Math.min(nvlinkA?.toSwitch ?? 0, nvlinkB?.toSwitch ?? 0);
  const links = direct + switched;
  if (links === 0) return null;
  return {
    kind: switched > 0 ? "nvswitch" : "nvlink",
    label: `NV${links}`,
    links,
    gbytesPerSec: leastKnown([a.gpu, b.gpu].map((gpu) => nvlinkGbytesPerSec(gpu, links))),
  };
}

/** Whether the GPU has active NVLinks whose far end no source names. */
export function hasUnknownNvlinkPeers({ gpu }: Device): boolean {
  if (!gpu?.nvlink) return false;
  const { active, direct, toSwitch, toOther } = gpu.nvlink;
  return active > sum(direct.map(({ links }) => links)) + toSwitch + toOther;
}
