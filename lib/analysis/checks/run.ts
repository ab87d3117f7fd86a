/** The table of checks, and the verdict that they add up to. */
import { InputError, quote } from "../../base/errors.ts";
import { sortBy } from "../../base/lists.ts";
import { didYouMean } from "../../base/suggest.ts";
import type { Topology } from "../topology.ts";
import { checkDriver, checkGpuLost } from "./driver.ts";
import { checkExpect, type Expectation } from "./expect.ts";
import { checkFabric } from "./fabric.ts";
import { type Finding, STATUSES, type Verdict } from "./finding.ts";
import { checkNicPort } from "./nic_port.ts";
import { checkNvlink } from "./nvlink.ts";
import { checkSlot, checkSpeed, checkWidth } from "./pcie.ts";
import { checkErrors } from "./pcie_errors.ts";
import { checkAcs, checkBar1, checkIommu, checkNuma } from "./settings.ts";

interface Check {
  readonly id: string;
  /** The worst that it can find. */
  readonly worst: "fail" | "warn";
  readonly run: (topology: Topology, expectation: Expectation) => Verdict[];
}

const CHECKS: readonly Check[] = [
  { id: "driver", worst: "fail", run: checkDriver },
  { id: "gpu-lost", worst: "fail", run: checkGpuLost },
  { id: "pcie-width", worst: "fail", run: checkWidth },
  { id: "pcie-speed", worst: "fail", run: checkSpeed },
  { id: "pcie-slot", worst: "warn", run: checkSlot },
  { id: "pcie-errors", worst: "fail", run: checkErrors },
  { id: "nvlink", worst: "fail", run: checkNvlink },
  { id: "fabric", worst: "fail", run: checkFabric },
  { id: "nic-port", worst: "fail", run: checkNicPort },
  { id: "acs", worst: "warn", run: checkAcs },
  { id: "iommu", worst: "warn", run: checkIommu },
  { id: "bar1", worst: "warn", run: checkBar1 },
  { id: "numa", worst: "warn", run: checkNuma },
  { id: "expect", worst: "fail", run: checkExpect },
];

export const CHECK_IDS: readonly string[] = CHECKS.map(({ id }) => id);

export interface CheckOptions extends Expectation {
  readonly only?: readonly string[];
  readonly skip?: readonly string[];
  /** Warnings fail the node. */
  readonly strict?: boolean;
}

export interface Health {
  /** `unknown`: nothing failed, but a check that could have failed the node could not run. */
  readonly verdict: "pass" | "warn" | "unknown" | "fail";
  readonly strict: boolean;
  /** The worst first. */
  readonly findings: readonly Finding[];
}

export function runChecks(topology: Topology, options: CheckOptions = {}): Health {
  const { only = [], skip = [], strict = false } = options;
  for (const id of [...only, ...skip].filter((id) => !CHECK_IDS.includes(id))) {
    const known = `The checks are ${CHECK_IDS.join(", ")}`;
    throw new InputError(`no check ${quote(id)}${didYouMean(id, CHECK_IDS)} ${known}`);
  }
  const chosen = CHECKS.filter(({ id }) =>
    (only.length === 0 || only.includes(id)) && !skip.includes(id)
  );
  const findings = chosen.flatMap(({ id, run }) =>
    run(topology, options).map((verdict) => ({ check: id, ...verdict }))
  );
  const canFail = (id: string) =>
    strict || chosen.some((it) => it.id === id && it.worst === "fail");
  const has = (status: string) => findings.some((finding) => finding.status === status);
  const isBlind = findings.some(({ check, status }) => status === "unknown" && canFail(check));
  const isFailed = has("fail") || (strict && has("warn"));
  return {
    verdict: isFailed ? "fail" : isBlind ? "unknown" : has("warn") ? "warn" : "pass",
    strict,
    findings: sortBy(findings, ({ status }) => [STATUSES.indexOf(status)]),
  };
}
