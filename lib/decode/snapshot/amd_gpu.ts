/** Decodes amdgpu's sysfs files for one GPU. */
import { present, sum } from "../../base/lists.ts";
import { parseCount } from "../../base/units.ts";
import { valuesOf } from "../../facts/fact.ts";
import { GPU_FACTS } from "../../facts/gpu.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import { BAD_PAGES, RAS_COUNTS, xgmiLinkStates } from "../../snapshot/amd_files.ts";
import type { Folder } from "../../snapshot/folder.ts";

type GpuFacts = FunctionFacts["gpu"];

/** amdgpu's RAS blocks for the memory controller and for the links between GPUs. */
const [MEMORY_BLOCK, XGMI_BLOCK] = ["umc", "xgmi_wafl"];

export function decodeAmdGpu(folder: Folder): GpuFacts {
  const microwatts = parseCount(folder.text(`hwmon/${folder.list("hwmon")[0]}/power1_cap`));
  const links = xgmiLinkStates(folder.bytes("gpu_metrics"));
  return {
    ...valuesOf(GPU_FACTS, ({ file, type }) => file && type.parse(folder.text(file) ?? "")),
    ...decodeErrorCounts(folder),
    ...decodeBadPages(folder.text(BAD_PAGES)),
    // The second die of an MI250 reports a limit of 0.
    powerLimitWatts: Math.floor((microwatts ?? 0) / 1e6) || null,
    xgmiLinksUp: links?.up,
    xgmiLinksDown: links?.down,
  };
}

function decodeErrorCounts(folder: Folder): GpuFacts {
  const files = folder.names.flatMap((name) => {
    if (!name.startsWith("ras/")) return [];
    const [, inOldName, inNewName] = RAS_COUNTS.exec(name.slice("ras/".length)) ?? [];
    const block = inOldName ?? inNewName;
    return block ? [{ block, text: folder.text(name) ?? "" }] : [];
  });
  const blocks = Map.groupBy(files, ({ block }) => block);
  // A block can have both files, which count the same errors.
  const countOf = (block: string, kind: string) => {
    const line = RegExp(`^${kind}: (\\d+)`, "m");
    const counts = present(
      (blocks.get(block) ?? []).map(({ text }) => parseCount(line.exec(text)?.[1])),
    );
    return counts.length === 0 ? null : Math.max(...counts);
  };
  const onChipBlocks = [...blocks.keys()].filter((block) => block !== XGMI_BLOCK).sort();
  // A sum of 0 is unknown while the memory's count is unreadable, as it is during a reset.
  const total = (kind: string) =>
    sum(onChipBlocks.map((block) => countOf(block, kind) ?? 0)) || countOf(MEMORY_BLOCK, kind);
  return {
    eccEnabled: blocks.has(MEMORY_BLOCK) || null,
    eccUncorrected: total("ue"),
    eccCorrected: total("ce"),
    eccDeferred: total("de"),
    uncorrectedBlocks: onChipBlocks.filter((block) => countOf(block, "ue")).join(", ") || null,
    xgmiUncorrected: countOf(XGMI_BLOCK, "ue"),
  };
}

/**
 * Each bad page has a state. R: reserved, and so out of use. P: pending, until its buffer is freed.
 * F: the reservation failed, so the page can still be allocated. Source: amdgpu_vram_mgr.c.
 */
function decodeBadPages(pages: string | null): GpuFacts {
  if (pages === null) return {};
  return {
    retiredPages: pages.match(/: R$/gm)?.length ?? 0,
    retirementPending: /: P$/m.test(pages),
    remapFailed: /: F$/m.test(pages),
  };
}
