/** Describes a probe that failed, for the report's `sources`. */
import type { Source } from "../../model/machine.ts";
import type { Probe } from "../../snapshot/snapshot.ts";
import { wasStillAnswering } from "./timeout.ts";

/** The source for a probe that did not run to its end; `null` for one that did. */
export function sourceIfUnfinished(name: "nvml" | "cudart", probe: Probe): Source | null {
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
