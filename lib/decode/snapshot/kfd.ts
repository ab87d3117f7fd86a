/** AMD GPUs and their xGMI links. Formats: the kernel's kfd_topology.c. */
import { type BusId, packBusId } from "../../base/bus_id.ts";
import { enforce } from "../../base/limits.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount } from "../../base/units.ts";
import type { Facts, FunctionFacts } from "../../model/source_facts.ts";
import { folderIn } from "../../snapshot/folder.ts";
import { KFD_NODES, type Snapshot } from "../../snapshot/snapshot.ts";

const XGMI_LINK_TYPE = 11;

const MAX_LINKS = 1000;

type Properties = (key: string) => number | null;

export function decodeKfd(snapshot: Snapshot): Facts {
  const folder = folderIn(snapshot, KFD_NODES);
  enforce("listed devices", folder.list().length);
  const propertiesAt = (path: string): Properties => {
    const text = folder.text(`${path}/properties`) ?? "";
    return (key) => parseCount(new RegExp(`^${key} (\\d+)`, "m").exec(text)?.[1]);
  };
  // The nodes without SIMD units are CPUs.
  const nodes = folder.list().map((name) => ({ name, property: propertiesAt(name) }))
    .filter(({ property }) => property("simd_count"));
  const busIds = new Map(nodes.map(({ name, property }) => [parseCount(name), busIdOf(property)]));

  const functions = [...Map.groupBy(nodes, ({ property }) => busIdOf(property))]
    .map(([busId, partitions]): FunctionFacts => {
      const rates = new Map<BusId, number | null>();
      for (const { name } of partitions) {
        for (const number of folder.list(`${name}/io_links`).slice(0, MAX_LINKS)) {
          const link = propertiesAt(`${name}/io_links/${number}`);
          const peer = busIds.get(link("node_to"));
          if (link("type") !== XGMI_LINK_TYPE || peer === undefined || peer === busId) continue;
          // 0 means that the driver does not know.
          rates.set(peer, rates.get(peer) ?? ((link("max_bandwidth") ?? 0) / 1000 || null));
        }
      }
      const property: Properties = (key) => partitions[0]?.property(key) ?? null;
      return {
        busId,
        kind: "gpu",
        vendorId: VENDOR.amd,
        deviceId: (property("device_id") ?? 0) & 0xffff || null,
        gpu: {
          renderMinor: partitions.length === 1 ? property("drm_render_minor") : null,
          gfx: gfxName(property("gfx_target_version")),
          xgmi: [...rates].map(([peer, gbytesPerSec]) => ({ peer, gbytesPerSec })),
        },
      };
    });
  return { sources: functions.length > 0 ? [{ name: "kfd", status: "ok" }] : [], functions };
}

/** KFD puts a partition's number in the function bits, so the function is taken as 0. */
function busIdOf(property: Properties): BusId {
  const location = property("location_id") ?? 0;
  return packBusId(
    (property("domain") ?? 0) >>> 0,
    (location >> 8) & 0xff,
    (location >> 3) & 31,
    0,
  );
}

/** 90010 is `gfx90a`: a major, then a minor and a stepping of one hex digit each. */
function gfxName(version: number | null): string | null {
  if (!version) return null;
  const digit = (value: number) => (Math.floor(value) % 100).toString(16);
  return `gfx${Math.floor(version / 10000)}${digit(version / 100)}${digit(version)}`;
}
