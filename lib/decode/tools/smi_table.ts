/** Plain `nvidia-smi`. Only a GPU's row has a bus id, so MIG devices and processes are skipped. */
import { parseBusId } from "../../base/bus_id.ts";
import { cutShort } from "../../base/errors.ts";
import { UNSUPPORTED_GAP } from "../../base/evidence.ts";
import { enforce } from "../../base/limits.ts";
import { present } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import { parseCount, parseSize } from "../../base/units.ts";
import { foldNames } from "../../base/words.ts";
import { flag } from "../../facts/value_types.ts";
import type { FunctionFacts, GapFacts, Ref } from "../../model/source_facts.ts";
import type { Decoded, Format, Problem } from "../format.ts";
import { lastLine } from "../text.ts";

const BANNER = /^\s*\| *NVIDIA-SMI /;
const GPU_ROW =
  /^\s*\| *(\d{1,4}) +(\S[^|]{0,80}?) +(?:On|Off|WDDM|TCC|N\/A) *\| *([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d)[^|]*\|([^|]*)/i;

export const SMI_TABLE: Format = {
  name: "nvidia-smi",
  madeBy: "nvidia-smi",
  command: /^nvidia-smi\b/,
  topics: ["driver", "gpus", "gpu-memory"],
  uniqueKey: (line) => BANNER.test(line) ? "banner" : GPU_ROW.exec(line)?.[3],
  starts: (line) => BANNER.test(line) || GPU_ROW.test(line),
  decode,
};

/** The ECC column has `Off`, `N/A`, or the count of uncorrected errors. */
function isEccEnabled(cell: string | undefined): boolean | null {
  if (cell?.trim() === "Off") return false;
  return parseCount(cell) === null ? null : true;
}

function decode(allLines: readonly string[]): Decoded {
  const lines = allLines.map((text, at) => ({ text, number: at + 1 })).filter(({ text }) =>
    text.trim()
  );
  const gpus = new Map<number, FunctionFacts>();
  const withoutEcc: Ref[] = [];
  const problems: Problem[] = [];
  const withErrors: string[] = [];
  lines.forEach(({ text, number }, at) => {
    const [, index, name = "", address = "", ecc] = GPU_ROW.exec(text) ?? [];
    const busId = parseBusId(address);
    if (busId === null) return;
    const [, power = "", memory = ""] = lines[at + 1]?.text.split("|") ?? [];
    if (memory === "") {
      problems.push({
        line: number,
        topics: ["gpus"],
        reason: `the input is cut short: GPU ${index} has only one line`,
      });
    }
    if (ecc?.trim() === "N/A") withoutEcc.push(busId);
    if (power.includes("ERR!")) withErrors.push(`GPU${index}`);
    gpus.set(busId, {
      busId,
      kind: "gpu",
      vendorId: VENDOR.nvidia,
      ...name.endsWith("...") ? { description: name } : { model: name },
      gpu: {
        index: Number(index),
        // ERR! for the fan alone is harmless. ERR! for the performance state means that the GPU
        // needs a reset.
        state: /^ *\S+ +\S+ +ERR!/.test(power) ? "needs-reset" : "ok",
        performanceState: parseCount(/\bP(\d+)\b/.exec(power)?.[1]),
        powerLimitWatts: parseCount(/\/ *(\d+)W/.exec(power)?.[1]),
        memoryBytes: parseSize(/\/ *(\d+MiB)/.exec(memory)?.[1] ?? ""),
        eccEnabled: isEccEnabled(ecc),
        eccUncorrected: parseCount(ecc),
        mig: flag.parse(lines[at + 2]?.text.split("|")[3]?.trim() ?? ""),
      },
    });
    enforce("listed devices", gpus.size);
  });
  if (gpus.size === 0) throw cutShort(lastLine(allLines), "the table lists no GPU");
  const banner = allLines.find((line) => BANNER.test(line)) ?? "";
  const listsAllGpus = banner !== "" &&
    allLines.some((line) => /^\s*\| *(?:Processes|MIG devices):/.test(line));
  const gaps = present<GapFacts>([
    ...withoutEcc.map((subject) => ({ subject, field: "gpu.ecc_uncorrected", ...UNSUPPORTED_GAP })),
    !listsAllGpus && {
      subject: "devices",
      field: "list",
      reason: "the table of nvidia-smi may have been cut, since it does not go on to the processes",
      closedBy: "gpus",
    },
    withErrors.length > 0 && {
      subject: "devices",
      field: "readings",
      reason: `nvidia-smi shows ERR! for the fan, the temperature or the power of ${
        foldNames(withErrors)
      }`,
    },
  ]);
  return {
    sources: [{ name: SMI_TABLE.name, status: "ok" }],
    coverage: listsAllGpus ? "gpus" : undefined,
    host: {
      driverVersion: /(?:Driver|KMD) Version: *([\d.]+)/.exec(banner)?.[1],
      cudaVersion: /CUDA (?:UMD )?Version: *([\d.]+)/.exec(banner)?.[1],
    },
    functions: [...gpus.values()],
    gaps,
    problems,
  };
}
