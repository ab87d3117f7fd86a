/** The part of a survey that runs for each file, in this process or in one of its own. */
import { createHash } from "node:crypto";
import { type CheckOptions, type Health, runChecks } from "../analysis/checks/run.ts";
import { signatureOf } from "../analysis/compare/fleet.ts";
import { type Inventory, inventoryOf } from "../analysis/compare/inventory.ts";
import { type Profile, profileOf, withoutSilencedLinks } from "../analysis/compare/profile.ts";
import { type Capture, identitiesOf } from "../analysis/compare/summary.ts";
import { stateOf } from "../analysis/history/state.ts";
import { attachmentsOf, type NicAttachments } from "../analysis/network/node_attachments.ts";
import type { Topology } from "../analysis/topology.ts";
import { memoizeLast } from "../base/lists.ts";
import { type FoundTable, tablesOf } from "../input/lldp_names.ts";
import { loadOrReport, type Node, nodesOf } from "../input/open/nodes.ts";
import type { Subnet } from "../model/fabric.ts";
import { SnapshotCache } from "../snapshot/cache.ts";
import { writeAll } from "./streams.ts";

/** What to keep of each node. */
export interface Question {
  /** When set, the checks are run and the profile is built. */
  readonly checks?: CheckOptions;
  readonly inventory?: boolean;
  /** A picture of each node that fails the checks. */
  readonly pictures?: boolean;
  /** Where its NICs and NVLinks lead. Maps of the network and LLDP tables are then read too. */
  readonly attachments?: boolean;
  /** When set, its parts and its failures under these options. */
  readonly state?: CheckOptions;
}

export interface Summary extends Capture {
  /** Of its profile. */
  readonly signature?: string;
  /** Without the checks that passed. */
  readonly health?: Health;
  readonly inventory?: Inventory;
  /** As SVG. */
  readonly picture?: string;
  readonly attachments?: NicAttachments;
  /** A `NodeState`. As text, it is quick to pass on and to compare. */
  readonly stateJson?: string;
}

export interface FileResult {
  readonly subnets: Subnet[];
  readonly lldp: FoundTable[];
  readonly summaries: Summary[];
  /** Those that no earlier file of this process had. */
  readonly profiles: [signature: string, profile: Profile][];
  readonly unreadable: { path: string; reason: string }[];
}

export async function* surveyFiles(
  paths: readonly string[],
  question: Question,
): AsyncGenerator<FileResult> {
  const cache = new SnapshotCache();
  const draw = question.pictures ? await loadDrawing() : null;
  const signatures = new Set<string>();
  const digestOf = memoizeLast((text: string) => createHash("sha1").update(text).digest("base64"));
  const judge = ({ topology }: Node, checks: CheckOptions, { profiles }: FileResult) => {
    const health = runChecks(topology, checks);
    const profile = withoutSilencedLinks(profileOf(topology), health.findings);
    const signature = digestOf(signatureOf(profile));
    if (!signatures.has(signature)) profiles.push([signature, profile]);
    signatures.add(signature);
    const findings = health.findings.filter(({ status }) => status !== "pass");
    const picture = health.verdict === "fail" ? draw?.(topology, health) : undefined;
    return { signature, health: { ...health, findings }, picture };
  };

  for (const path of paths) {
    const result: FileResult = {
      subnets: [],
      lldp: [],
      summaries: [],
      profiles: [],
      unreadable: [],
    };
    const note = (path: string, reason: string) => result.unreadable.push({ path, reason });
    const wanted = question.attachments
      ? ["parts", "fabrics", "lldp"] as const
      : ["parts"] as const;
    const { parts, fabrics, lldp } = await loadOrReport(path, wanted, note, cache);
    for (const { nodes, cables } of fabrics) {
      result.subnets.push({ path, nodes: [...nodes.values()], cables });
    }
    for (const table of tablesOf(lldp, parts, note)) result.lldp.push(table);
    for (const node of nodesOf(path, parts, note)) {
      const { name, isNamed, topology, topology: { machine } } = node;
      result.summaries.push({
        path,
        name,
        isNamed,
        takenAt: machine.clock.takenAt,
        savedAt: path === "-" ? null : Deno.statSync(path).mtime?.getTime() ?? null,
        identities: identitiesOf(machine),
        ...question.checks && judge(node, question.checks, result),
        inventory: question.inventory ? inventoryOf(machine) : undefined,
        attachments: question.attachments ? attachmentsOf(topology) : undefined,
        stateJson: question.state && JSON.stringify(stateOf(topology, question.state)),
      });
    }
    // A piece of a string keeps all of it alive. A copy holds on to none of the file's text.
    yield structuredClone(result);
  }
}

async function loadDrawing() {
  const { sceneOf } = await import("../report/draw/scene.ts");
  const { drawSvg } = await import("../report/draw/svg.ts");
  return (topology: Topology, health: Health) => drawSvg(sceneOf(topology, health));
}

/** Takes the paths and the question on stdin, and writes a line for each file. */
export async function serve(): Promise<void> {
  const [paths, question] = await new Response(Deno.stdin.readable).json();
  for await (const result of surveyFiles(paths, question)) {
    writeAll(Deno.stdout, new TextEncoder().encode(`${JSON.stringify(result)}\n`));
  }
}
