/** The errors that `nvidia-smi` prints in place of its usual output. */
import { parseBusId } from "../../base/bus_id.ts";
import { unique } from "../../base/lists.ts";
import { VENDOR } from "../../base/pci_ids.ts";
import type { FunctionFacts } from "../../model/source_facts.ts";
import type { GpuState, Source } from "../../model/machine.ts";
import type { Decoded, Format, Problem } from "../format.ts";

const NO_HANDLE =
  /^\s*Unable to determine the device handle for GPU(?:(\d{1,4}): )? ?([\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d): *(.{0,200})/i;

const START_OF_NO_HANDLE = /Unable to determine the(?: dev|$)/;

const FAILURES: readonly (readonly [RegExp, Omit<Source, "name" | "status">])[] = [
  [/^\s*Failed to initialize NVML: Driver\/library version mismatch/, {
    cause: "mismatch",
    detail: "driver and library versions differ",
    fix: "reboot, or reload the nvidia modules",
  }],
  [
    /^\s*(?:NVIDIA-SMI has failed because it couldn.t|Failed to initialize NVML: Driver Not Loaded)/i,
    {
      cause: "no-driver",
      detail: "the driver is not loaded",
      fix: "run `modprobe nvidia` and read dmesg",
    },
  ],
  [/^\s*Failed to initialize NVML: GPU access blocked/, {
    detail: "the operating system blocks access to the GPU",
    fix: "under WSL, update Windows and its NVIDIA driver; elsewhere, allow access to /dev/nvidia*",
  }],
  [
    /^\s*(?:Failed to initialize NVML: Insufficient Perm|NVIDIA-SMI has failed because you are not)/i,
    {
      cause: "denied",
      detail: "no permission",
      fix: "give this user access to /dev/nvidia*",
    },
  ],
  [
    /^\s*(?:NVIDIA-SMI couldn.t find (?:libnvidia-ml|nvml)|Failed to initialize NVML: .{0,40}(?:Not Found|load NVML))/i,
    {
      detail: "nvidia-smi cannot find an NVML library that it can use",
      fix: "install the driver's libnvidia-ml.so.1, and run `ldconfig`",
    },
  ],
  [/^\s*Failed to initialize NVML: \S/, {
    detail: "nvidia-smi could not start NVML",
    fix: "read dmesg; in a container, restart it to get /dev/nvidia* back",
  }],
  [/^\s*No devices were found\s*$/, {
    cause: "no-device",
    detail: "nvidia-smi found no GPU",
    fix: "look for RmInitAdapter in dmesg",
  }],
];

export const SMI_ERRORS: Format = {
  name: "nvidia-smi",
  madeBy: "nvidia-smi",
  topics: ["driver", "gpus"],
  evidence: [[START_OF_NO_HANDLE, "gpus"]],
  starts: (line) => NO_HANDLE.test(line) || FAILURES.some(([pattern]) => pattern.test(line)),
  decode,
};

function stateFor(error: string): GpuState {
  if (/Permission|blocked/i.test(error)) return "hidden";
  return /reset/i.test(error) ? "needs-reset" : "lost";
}

function decode(lines: readonly string[]): Decoded {
  const functions = unique(lines).flatMap((line): FunctionFacts[] => {
    const [, index, address = "", error = ""] = NO_HANDLE.exec(line) ?? [];
    const busId = parseBusId(address);
    const gpu = { state: stateFor(error), index: index === undefined ? null : Number(index) };
    return busId === null ? [] : [{ busId, kind: "gpu", vendorId: VENDOR.nvidia, gpu }];
  });
  const [, failure] = FAILURES.find(([pattern]) => lines.some((it) => pattern.test(it))) ?? [];
  // Newer drivers add "No devices were found" to the line of a lost GPU.
  const source: Source = failure && functions.length === 0
    ? { name: "nvml", status: "error", ...failure }
    : { name: SMI_ERRORS.name, status: "ok" };
  const problems = lines.flatMap((text, at): Problem[] =>
    START_OF_NO_HANDLE.test(text) && !NO_HANDLE.test(text)
      ? [{ line: at + 1, topics: ["gpus"] }]
      : []
  );
  return { sources: [source], functions, problems };
}
