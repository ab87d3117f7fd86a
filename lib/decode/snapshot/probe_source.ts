import type { Source } from "../../model/machine.ts";
import type { Probe } from "../../snapshot/snapshot.ts";
import { wasStillAnswering } from "./timeout.ts";

/** How a probe that did not run to its end is reported; `null` for one that did. */
export function unfinished(name: "nvml" | "cudart", probe: Probe): Source | null {
  const { outcome, detail } = probe;
  const source = (status: Source["status"], fix: string): Source => (
    { name, status, ...detail === undefined ? {} : { detail }, fix }
  );
  const install = name === "nvml" ? "install NVIDIA's driver" : "install the CUDA toolkit";
  switch (outcome) {
    case "finished":
      return null;
    case "skipped":
      return { name, status: "skipped" };
    case "absent":
      return source("absent", `${install}, or give --${name}-lib`);
    case "unloadable":
      return source("error", `${install} again, or give --${name}-lib`);
    case "timeout":
      if (wasStillAnswering(probe)) {
        return {
          ...source("timeout", "raise --timeout, and turn on persistence mode"),
          cause: "slow",
          detail: "the time ran out while the driver was still answering",
        };
      }
      return source(
        "timeout",
        "look for Xid errors in dmesg; if the driver is only slow to start, turn on " +
          "persistence mode or raise --timeout",
      );
    case "crashed":
      return source("crashed", "look for Xid errors in dmesg, and reinstall the driver");
  }
}

/** NVML and CUDA both write 12.4 as 12040. */
export function cudaVersion(number: number | null): string | null {
  return number ? `${Math.floor(number / 1000)}.${Math.floor(number % 1000 / 10)}` : null;
}

/** From a major and a minor that may be missing or absurd. */
export function capabilityOf(major?: number | null, minor?: number | null): number | null {
  if (!major || typeof minor !== "number") return null;
  return /^\d\d?\.\d$/.test(`${major}.${minor}`) ? major * 10 + minor : null;
}
