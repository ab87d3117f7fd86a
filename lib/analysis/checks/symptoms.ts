/** Turns observations into findings, so that one fault gives one failure. */
import type { Action } from "../../base/actions.ts";
import type { Machine } from "../../model/machine.ts";
import { type Finding, partOf } from "../finding.ts";
import type { Observation } from "./observation.ts";

/** An observation with the id of its check, and with its final status and action. */
export type CheckResult = Observation & { readonly check: string; readonly action: Action };

/** A symptom of another failure becomes a note, and its message is added to that failure's. */
export function foldSymptoms(results: readonly CheckResult[], machine: Machine): Finding[] {
  const causeOf = findCauses(results);
  return results.map((result) => {
    const { check, causes: _, isFailedStart: _failed, explainsStart: _explains, ...fields } =
      result;
    const finding = { ...fields, check, parts: fields.affects.map((it) => partOf(machine, it)) };
    const cause = causeOf.get(result);
    if (cause) {
      return { ...finding, status: "info", action: "none", fix: null, symptomOf: cause.check };
    }
    const symptoms = results.filter((it) => causeOf.get(it) === result && it.check !== "expect");
    if (symptoms.length === 0) return finding;
    const folded = [result, ...symptoms];
    return {
      ...finding,
      message: folded.map((it) => it.message).join("; "),
      key: folded.map((it) => it.key ?? it.message).join(),
    };
  });
}

/** Maps each result that is a symptom to the failure that causes it. */
function findCauses(results: readonly CheckResult[]): Map<CheckResult, CheckResult> {
  const causeOf = new Map<CheckResult, CheckResult>();
  const failures = results.filter(({ status }) => status === "fail");

  // Two results can list each other's check as a cause. Going backwards makes the later one the symptom.
  for (const symptom of results.filter((it) => it.causes && it.affects.length > 0).reverse()) {
    const cause = failures.find((failure) =>
      symptom.causes?.includes(failure.check) && causeOf.get(failure) !== symptom &&
      symptom.affects.every((name) => failure.affects.includes(name))
    );
    if (cause) causeOf.set(symptom, cause);
  }

  // A failed start is a symptom only if each of its GPUs has an explanation.
  const explanations = failures.filter(({ explainsStart }) => explainsStart);
  const explainedGpus = explanations.flatMap(({ affects }) => affects);
  for (const symptom of results.filter(({ isFailedStart }) => isFailedStart)) {
    const [firstGpu] = symptom.affects;
    const cause = explanations.find(({ affects }) =>
      firstGpu === undefined || affects.includes(firstGpu)
    );
    if (cause && symptom.affects.every((name) => explainedGpus.includes(name))) {
      causeOf.set(symptom, cause);
    }
  }
  return causeOf;
}
