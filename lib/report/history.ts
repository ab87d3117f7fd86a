/** `topo history` for people and for scripts. */
import type { Judgement } from "../analysis/finding.ts";
import type { Incident, Stay } from "../analysis/history/follow_node.ts";
import type { History } from "../analysis/history/history.ts";
import { nameOf, type Unreadable } from "../analysis/history/judge.ts";
import { sortBy, sum, unique } from "../base/lists.ts";
import { formatDay } from "../base/units.ts";
import { counted } from "../base/words.ts";
import type { Answer } from "../schema/answers.ts";
import { findingJson, judgementText, STATUS_INDENT } from "./findings.ts";
import { type Line, wrap } from "./text/lines.ts";
import { table } from "./text/table.ts";

export interface HistoryAnswer extends History, Judgement {
  readonly policy?: string;
  readonly unreadable: readonly Unreadable[];
}

const timestamp = (time: number) => new Date(time).toISOString();
const minute = (time: number) => timestamp(time).slice(0, 16).replace("T", " ");

export function historyText(answer: HistoryAnswer, width: number): Line[] {
  const { nodes, policy } = answer;
  const rows = sortBy<{ incident: Incident; stay?: Stay }>(
    nodes.flatMap(({ stays, incidents }) => [
      ...stays.flatMap((stay) => stay.incidents.map((incident) => ({ incident, stay }))),
      ...incidents.map((incident) => ({ incident })),
    ]),
    ({ incident }) => [incident.firstSeen],
  );
  const first = formatDay(nodes.reduce((time, it) => Math.min(time, it.firstSeen), Infinity));
  const last = formatDay(nodes.reduce((time, it) => Math.max(time, it.lastSeen), 0));
  const headline = `${counted(sum(nodes.map(({ captures }) => captures)), "capture")} of ` +
    `${counted(nodes.length, "node")}, ${unique([first, last]).join(" to ")}: ` +
    (rows.length > 0 ? counted(rows.length, "incident") : "no incident");
  const incidents = table(rows, [
    { heading: "Began (UTC)", cell: ({ incident }) => minute(incident.firstSeen) },
    {
      heading: "Ended",
      cell: ({ incident: { endedAt } }) => endedAt === null ? "not yet" : minute(endedAt),
    },
    { heading: "Host", cell: ({ incident }) => incident.host },
    { heading: "Part", cell: ({ stay }) => stay ? nameOf(stay) : "the node" },
    { heading: "Serial", cell: ({ stay }) => stay?.identity?.serial ?? null, priority: 2 },
    { heading: "Check", cell: ({ incident }) => [...incident.checks].join(" ") },
    { heading: "Finding", cell: ({ incident }) => incident.failure.message, priority: 1 },
  ], width);
  const top = policy ? wrap(`policy ${policy}`, width, STATUS_INDENT, "dim") : [];
  return judgementText(answer, { headline, top, details: [incidents] }, width);
}

function incidentJson({ failure, checks, host, firstSeen, lastSeen, endedAt, path }: Incident) {
  return {
    check: failure.check,
    checks: [...checks],
    host,
    first_seen: timestamp(firstSeen),
    last_seen: timestamp(lastSeen),
    ended_by: endedAt === null ? null : timestamp(endedAt),
    message: failure.message,
    path,
  };
}

function kindOfChange(before: Stay | null | undefined, after: Stay | null | undefined) {
  if (!before) return "added";
  return after ? "replaced" : "removed";
}

export function historyJson(answer: HistoryAnswer): Answer<"history"> {
  const { verdict, policy, nodes, parts, findings, unreadable } = answer;
  return {
    verdict,
    policy,
    nodes: nodes.map(({ host, captures, firstSeen, lastSeen, incidents }) => ({
      host,
      captures,
      first_seen: timestamp(firstSeen),
      last_seen: timestamp(lastSeen),
      incidents: incidents.map(incidentJson),
    })),
    parts: parts.map(({ stays, latest, incidents }) => ({
      kind: latest.devices[0].kind,
      serial: latest.identity?.serial ?? null,
      id: latest.identity?.id ?? null,
      name: nameOf(latest),
      hosts: unique(stays.map(({ host }) => host)),
      in_service: latest.removedAt === null,
      incidents: incidents.map(incidentJson),
    })),
    changes: sortBy(nodes.flatMap(({ changes }) => changes), ({ time }) => [time])
      .flatMap(({ time, before, after }) => {
        const stay = after ?? before;
        if (!stay) return [];
        return {
          host: stay.host,
          name: nameOf(stay),
          seen_at: timestamp(time),
          change: kindOfChange(before, after),
          before: before?.identity?.id ?? null,
          after: after?.identity?.id ?? null,
        };
      }),
    findings: findings.map((it) => ({ ...findingJson(it), host: it.hosts?.[0] ?? null })),
    unreadable: [...unreadable],
  };
}
