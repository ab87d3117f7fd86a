/** Compares the node with what the user says it should be. */
import { counted } from "../../base/words.ts";
import { computeGpus } from "../../model/devices.ts";
import { describeChange, diffProfiles } from "../compare/diff.ts";
import { type Profile, profileOf } from "../compare/profile.ts";
import type { Topology } from "../topology.ts";
import { orPass, type Verdict, verdict } from "./finding.ts";

export interface Expectation {
  readonly like?: Profile;
  readonly gpus?: number;
}

export function checkExpect(topology: Topology, { like, gpus }: Expectation): Verdict[] {
  if (like === undefined && gpus === undefined) return [];
  const { devices } = topology.machine;
  const found = computeGpus(topology.machine).length;
  const changes = like ? diffProfiles(like, profileOf(topology)) : [];
  const verdicts = changes.map((change): Verdict => ({
    status: change.kind === "version" ? "warn" : "fail",
    subject: change.subject,
    affects: devices.some(({ name }) => name === change.subject) || change.after === null
      ? [change.subject]
      : [],
    message: describeChange(change, "expected"),
    fix: "bring the node in line with the good one, or save a newer --expect file",
  }));
  if (gpus !== undefined && gpus !== found) {
    const fix = "look for the missing GPU in dmesg and the BMC's log, then power-cycle the node";
    const message = `found ${counted(found, "GPU")}, expected ${gpus}`;
    verdicts.unshift(verdict("fail", [], message, found < gpus ? fix : "correct --expect-gpus"));
  }
  return orPass(
    verdicts,
    like ? "the same as the expected node" : `${counted(found, "GPU")}, as expected`,
  );
}
