/** `topo check` for people and for scripts. */
import type { Health } from "../analysis/checks/run.ts";
import type { Judgement } from "../analysis/finding.ts";
import type { Host } from "../model/machine.ts";
import type { Answer } from "../schema/answers.ts";
import { findingJson, judgementText, STATUS_INDENT, tally } from "./findings.ts";
import { hostTitle } from "./text/cells.ts";
import { type Line, wrap } from "./text/lines.ts";

export const healthSummary = (health: Judgement): string => tally(health) || "no check applies";

export function healthText(host: Host, health: Health, width: number): Line[] {
  const headline = `${hostTitle(host)}: ${healthSummary(health)}`;
  const top = health.policy && wrap(`policy ${health.policy.path}`, width, STATUS_INDENT, "dim");
  return judgementText(health, { headline, top }, width);
}

export function healthJson(
  host: Host,
  { verdict, findings, notChecked, policy }: Health,
): Answer<"check"> {
  return {
    host: host.name,
    simulated: host.simulated,
    policy: policy?.path,
    verdict,
    findings: findings.map(findingJson),
    not_checked: [...notChecked],
  };
}
