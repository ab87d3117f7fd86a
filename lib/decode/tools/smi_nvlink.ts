/** `nvidia-smi nvlink -s`: each link's rate, but not where it leads. */
import { cutShort, LineError } from "../../base/errors.ts";
import { enforce } from "../../base/limits.ts";
import { commonest, present } from "../../base/lists.ts";
import { findGpuProduct } from "../../catalog/gpus.ts";
import { type Facts, type FunctionFacts, nvlinkWith } from "../../model/facts.ts";

import type { Format } from "../format.ts";

const NVLINK_LINE = /^\s*(?:Link \d+: (?:[\d.]+ GB\/s|<inactive>)|NVML: Unable to .*NVLink)/i;

const GPU_HEADING = /^\s*GPU (\d{1,4}): (.{1,200}) \(UUID: ([^)]{1,100})\)\s*$/;
const LINK = /^\s*Link (\d{1,3}): (?:(\d{1,6}(?:\.\d+)?) GB\/s|<inactive>|<?sleep>?)\s*$/i;

interface Block {
  readonly index: number;
  readonly model: string;
  readonly uuid: string;
  /** Each link's rate: `null` when it is inactive, 0 when it is only asleep. */
  readonly links: Map<number, number | null>;
  allInactive: boolean;
  lastLine: number;
}

export const SMI_NVLINK: Format = {
  name: "nvidia-smi-nvlink",
  madeBy: "nvidia-smi nvlink -s",
  starts: (line) => GPU_HEADING.test(line) || NVLINK_LINE.test(line),
  signature: NVLINK_LINE,
  decode: decodeSmiNvlink,
};

function decodeSmiNvlink(lines: readonly string[]): Facts {
  const blocks = readBlocks(lines);
  const last = blocks.at(-1);
  if (last && !last.allInactive) {
    const siblings = blocks.filter((block) => block !== last && block.model === last.model);
    const usual = Math.min(...siblings.map((block) => block.links.size));
    const { by, links } = findGpuProduct(last)?.nvlink ?? {};
    // Inactive links are listed too, so a short list is a cut, not a fault.
    const expected = siblings.length > 0 ? usual : by === "board" ? links ?? 0 : 0;
    if (last.links.size < expected) {
      throw cutShort(
        last.lastLine,
        `GPU ${last.index} has ${last.links.size} of ${expected} links`,
      );
    }
  }
  return { sources: [{ name: "nvidia-smi-nvlink", status: "ok" }], functions: blocks.map(gpuOf) };
}

function readBlocks(lines: readonly string[]): Block[] {
  const blocks: Block[] = [];
  lines.forEach((line, at) => {
    const [, index, model = "", uuid = ""] = GPU_HEADING.exec(line) ?? [];
    const block = blocks.at(-1);
    if (index !== undefined) {
      if (blocks.some((block) => block.index === Number(index))) {
        throw new LineError(at + 1, `GPU ${index} again; keep one host's in each file`);
      }
      enforce("listed devices", blocks.length + 1);
      const links = new Map<number, number | null>();
      blocks.push({
        index: Number(index),
        model,
        uuid,
        links,
        allInactive: false,
        lastLine: at + 1,
      });
    } else if (/^\s*(?:Link \d|GPU \d+:|NVML: Unable to .*NVLink)/i.test(line)) {
      const [, link, rate] = LINK.exec(line) ?? [];
      if (!block) throw cutShort(at + 1, "this line belongs to a GPU whose heading is missing");
      if (link) block.links.set(Number(link), /inactive/i.test(line) ? null : Number(rate ?? 0));
      else if (line.includes("NVML")) block.allInactive = true;
      else throw cutShort(at + 1, "this is neither a whole GPU heading nor a whole link");
      block.lastLine = at + 1;
    }
  });
  return blocks;
}

function gpuOf({ index, model, uuid, links, allInactive }: Block): FunctionFacts {
  const rates = present([...links.values()]);
  const nvlink = nvlinkWith({
    active: rates.length,
    total: allInactive ? null : links.size,
    inactive: [...links].filter(([, rate]) => rate === null).map(([link]) => link),
    reportedGbytesPerSec: commonest(rates.filter(Boolean)),
  });
  return { name: `GPU${index}`, kind: "gpu", model, gpu: { index, uuid, nvlink } };
}
