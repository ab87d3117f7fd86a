/**
 * The cluster as a grid for each group of hosts: a column for each host, a row for each leaf, and a
 * cell for each cable. Lines between boxes would be a tangle beyond a dozen nodes.
 */
import { type Finding, type Judgement, type Verdict, worstFirst } from "../../analysis/finding.ts";
import { type Attachment, switchName } from "../../analysis/network/attachment.ts";
import type { Leaf } from "../../analysis/network/cluster.ts";
import type { Network } from "../../analysis/network/network.ts";
import { minBy, present, range, unique } from "../../base/lists.ts";
import { counted, foldNames } from "../../base/words.ts";
import { colourOf, COLOURS, label, lettersIn, page, rectangle } from "../draw/svg.ts";
import { element, type Markup } from "../markup.ts";
import { plainText, wrap } from "../text/lines.ts";
import { networkSummary } from "./answer.ts";

// Lengths are in pixels.
const MARGIN = 24;
const GAP = 16;
const MIN_PAGE_WIDTH = 900;
const PAGE_WIDTH = 1500;
const CELL = 18;
const ROW_NAME_WIDTH = 210;
const LETTER_WIDTH = 6.4;

const MAX_HOST_LETTERS = 28;
const MAX_COLUMNS = 64;
const MAX_FINDINGS_SHOWN = 40;
const LEFT_ALIGNED = { anchor: "start", size: 11 } as const;

const HEALTH_COLOURS: Record<Verdict, string> = {
  pass: COLOURS.gpuLink,
  warn: COLOURS.warning,
  unknown: COLOURS.pcie,
  fail: COLOURS.fault,
};

/** The health of each host that has a capture, by the host's name. */
export type NodeHealths = ReadonlyMap<string, Judgement>;

interface Panel {
  readonly hosts: readonly string[];
  readonly leaves: readonly Leaf[];
  readonly domains: readonly Network["domains"][number][];
}

export function networkSvg(network: Network, healths: NodeHealths): string {
  const { findings, spines } = network;
  const failing = [...healths.values()].filter(({ verdict }) => verdict === "fail").length;
  const subtitle = present([
    healths.size > 0 && `Health: ${failing} of ${counted(healths.size, "node")} failed.`,
    spines.length > 0 && `Spines: ${foldNames(spines.map(switchName))}`,
    !network.seesSpines && "LLDP on hosts cannot see the spines.",
  ]).join(" ");
  const namesHeight = 12 +
    LETTER_WIDTH *
      Math.min(MAX_HOST_LETTERS, network.hosts.reduce((a, b) => Math.max(a, b.length), 0));
  const byHost = Map.groupBy(network.attachments, ({ host }) => host);
  const healthRows = healths.size > 0 ? 1 : 0;
  const content: Markup[] = [];
  let x = MARGIN;
  let y = subtitle === "" ? 56 : 76;
  let rowHeight = 0;
  let width = MIN_PAGE_WIDTH;
  for (const panel of panelsOf(network)) {
    const size = {
      width: ROW_NAME_WIDTH + CELL * panel.hosts.length + 24,
      height: namesHeight + CELL * (panel.leaves.length + panel.domains.length + healthRows) + 20,
    };
    if (x > MARGIN && x + size.width > PAGE_WIDTH) {
      x = MARGIN;
      y += rowHeight + GAP;
      rowHeight = 0;
    }
    content.push(
      rectangle({ x, y, ...size }, "region"),
      ...drawPanel(panel, findings, healths, byHost, x + 12, y + 8 + namesHeight),
    );
    x += size.width + GAP;
    rowHeight = Math.max(rowHeight, size.height);
    width = Math.max(width, x - GAP + MARGIN);
  }

  const top = y + rowHeight + 2 * GAP;
  const room = width - 2 * MARGIN;
  const notes = notesOf(findings, healths).flatMap(({ text, fill }) =>
    wrap(text, lettersIn(room, LEFT_ALIGNED)).map((line) => ({ text: plainText(line), fill }))
  );
  const title = networkSummary(network);
  return page(title, width, top + notes.length * CELL, [
    label(title, MARGIN, 36, room, { anchor: "start", size: 16, bold: true, fill: COLOURS.ink }),
    ...subtitle === "" ? [] : [label(subtitle, MARGIN, 58, room, LEFT_ALIGNED)],
    ...content,
    ...notes.map(({ text, fill }, at) =>
      label(text, MARGIN, top + at * CELL, room, { ...LEFT_ALIGNED, fill })
    ),
  ]);
}

/** The network's findings, the worst finding of each node that fails or warns, and the legend. */
function notesOf(findings: readonly Finding[], healths: NodeHealths) {
  const ofNodes = [...healths].flatMap(([host, { verdict, findings: [worst] }]) => {
    const isFaulty = verdict === "fail" || verdict === "warn";
    return isFaulty && worst ? [{ ...worst, message: `${host}: ${worst.message}` }] : [];
  });
  const faults = worstFirst([...findings, ...ofNodes]);
  return [
    ...faults.slice(0, MAX_FINDINGS_SHOWN).map((it) => (
      { text: `${it.check}: ${it.message}`, fill: colourOf(it) }
    )),
    ...present([
      faults.length > MAX_FINDINGS_SHOWN && `and ${faults.length - MAX_FINDINGS_SHOWN} more`,
      "Blue: a cable from that host to that leaf, or a tray in that NVLink domain. ↑: uplinks.",
      healths.size > 0 &&
      "Health, as topo check gives it: green passes, orange warns, red fails, and grey is unknown.",
    ]).map((text) => ({ text, fill: COLOURS.faint })),
  ];
}

/** Hosts on no known leaf are grouped by their NVLink domain. */
function panelsOf({ groups, hosts, domains }: Network): Panel[] {
  const placed = new Set(groups.flatMap(({ hosts }) => hosts));
  const domainsOf = Map.groupBy(
    domains.flatMap((domain) => domain.hosts.map((host) => ({ host, domain }))),
    (it) => it.host,
  );
  const unplacedByDomain = Map.groupBy(
    hosts.filter((it) => !placed.has(it)),
    (it) => domainsOf.get(it)?.[0]?.domain,
  );
  const unplacedGroups = [...unplacedByDomain.values()].map((hosts) => ({ hosts, leaves: [] }));
  return [...groups, ...unplacedGroups].flatMap(({ hosts, leaves }) =>
    range(Math.ceil(hosts.length / MAX_COLUMNS) || 1).map((at) => {
      const columns = hosts.slice(at * MAX_COLUMNS, (at + 1) * MAX_COLUMNS);
      const memberships = columns.flatMap((host) => domainsOf.get(host) ?? []);
      return { hosts: columns, leaves, domains: unique(memberships.map(({ domain }) => domain)) };
    })
  );
}

/** `top` is the y of the first row. The hosts' names are written above it. */
function drawPanel(
  { hosts, leaves, domains }: Panel,
  findings: readonly Finding[],
  healths: NodeHealths,
  byHost: ReadonlyMap<string | null, readonly Attachment[]>,
  left: number,
  top: number,
): Markup[] {
  const isAbout = ({ hosts = [] }: Finding, host: string) => hosts.includes(host);
  const isAt = ({ switches = [] }: Finding, { guid }: Leaf["node"]) => switches.includes(guid);
  const worst = (isWanted: (finding: Finding) => boolean) =>
    minBy(
      findings.filter((it) => it.status !== "unknown" && isWanted(it)),
      ({ status }) => [status === "fail" ? 0 : 1],
    );
  const styleFor = (fault?: Finding) =>
    fault ? { fill: colourOf(fault), bold: true } : { fill: COLOURS.ink };
  const columnOf = (at: number) => left + ROW_NAME_WIDTH + at * CELL;
  const cell = (column: number, row: number) => ({
    x: columnOf(column) + 2,
    y: top + row * CELL + 2,
    width: CELL - 4,
    height: CELL - 4,
  });
  const rowName = (text: string, row: number, fault?: Finding) =>
    label(text, left, top + row * CELL + 13, ROW_NAME_WIDTH, {
      anchor: "start",
      ...styleFor(fault),
    });

  const names = hosts.map((host, at) =>
    label(host, columnOf(at) + 13, top - 4, 200, {
      anchor: "start",
      turned: true,
      ...styleFor(worst((it) => isAbout(it, host))),
    })
  );
  const cables = leaves.flatMap(({ node, name, uplinks }, row) => [
    rowName(
      name.slice(-22) + (node.isEthernet ? "" : ` ↑${uplinks.length}`),
      row,
      worst((it) => !it.hosts?.length && isAt(it, node)),
    ),
    ...hosts.flatMap((host, column) => {
      const isCabled = byHost.get(host)?.some((it) => it.switch === node);
      const fault = worst((it) => isAbout(it, host) && isAt(it, node));
      // A cable that is missing is drawn as an empty box.
      if (fault && !isCabled) return [rectangle(cell(column, row), "switch", fault)];
      if (fault) return [element("rect", { ...cell(column, row), rx: 3, fill: colourOf(fault) })];
      return isCabled ? [rectangle(cell(column, row), "nic")] : [];
    }),
  ]);
  const trays = domains.flatMap(({ id, hosts: members, gpus }, at) => [
    rowName(`NVLink ${id.replace(/-.*\./, "….")}, ${counted(gpus, "GPU")}`, leaves.length + at),
    ...hosts.flatMap((host, column) => {
      const fault = worst((it) => isAbout(it, host) && it.check === "nvlink-domain");
      return members.includes(host)
        ? [rectangle(cell(column, leaves.length + at), "nic", fault)]
        : [];
    }),
  ]);
  const lastRow = leaves.length + domains.length;
  const health = hosts.flatMap((host, column) => {
    const verdict = healths.get(host)?.verdict;
    if (!verdict) return [];
    return element("rect", { ...cell(column, lastRow), rx: 7, fill: HEALTH_COLOURS[verdict] });
  });
  return [
    ...names,
    ...cables,
    ...trays,
    ...health.length > 0 ? [rowName("Health", lastRow)] : [],
    ...health,
  ];
}
