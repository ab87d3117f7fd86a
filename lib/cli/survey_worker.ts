/** Summarises the nodes in each file of a survey. It runs in the main process or in a child. */
import { createHash } from "node:crypto";
import { type CheckOptions, type Health, runChecks } from "../analysis/checks/run.ts";
import { signatureOf } from "../analysis/compare/fleet.ts";
import { type Inventory, inventoryOf } from "../analysis/compare/inventory.ts";
import { type Profile, profileOf, withoutSilencedLinks } from "../analysis/compare/profile.ts";
import { type Capture, identitiesOf } from "../analysis/compare/capture_identity.ts";
import { stateOf } from "../analysis/history/state.ts";
import { attachmentsOf, type NicAttachments } from "../analysis/network/node_attachments.ts";
import type { Topology } from "../analysis/topology.ts";
import { memoizeLast } from "../base/lists.ts";
import { type FoundTable, tablesOf } from "../input/lldp_names.ts";
import { loadOrReport, type Node, nodesOf } from "../input/open/load_nodes.ts";
import type { Subnet } from "../model/fabric.ts";
import { SnapshotCache } from "../snapshot/cache.ts";
import { writeAll } from "./streams.ts";

/** What each node's summary should hold. */
export interface SurveyRequest {
  /** When set, the checks are run and the profile is built. */
  readonly checks?: CheckOptions;
  readonly inventory?: boolean;
  /** Draw each node that fails the checks. */
  readonly pictures?: boolean;
  /** Record where the NICs and NVLinks lead, and also read fabric dumps and LLDP tables. */
  readonly attachments?: boolean;
  /** When set, record the node's parts and its failures under these options, for `history`. */
  readonly state?: CheckOptions;
}

export interface NodeSummary extends Capture {
  /** A hash of the node's profile. Nodes with the same signature do not differ. */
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
  readonly summaries: NodeSummary[];
  /** Only the profiles that this process has not sent with an earlier file. */
  readonly profiles: [signature: string, profile: Profile][];
  readonly unreadable: { path: string; reason: string }[];
}

export async function* surveyFiles(
  paths: readonly string[],
  request: SurveyRequest,
): AsyncGenerator<FileResult> {
  const cache = new SnapshotCache();
  const draw = request.pictures ? await loadDrawing() : null;
  const signatures = new Set<string>();
  const digestOf = memoizeLast((text: string) => createHash("sha1").update(text).digest("base64"));
  const checkNode = ({ topology }: Node, checks: CheckOptions, { profiles }: FileResult) => {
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
    const onUnreadable = (path: string, reason: string) => result.unreadable.push({ path, reason });
    const wanted = request.attachments ? ["parts", "fabrics", "lldp"] as const : ["parts"] as const;
    const { parts, fabrics, lldp } = await loadOrReport(path, wanted, onUnreadable, cache);
    for (const { nodes, cables } of fabrics) {
      result.subnets.push({ path, nodes: [...nodes.values()], cables });
    }
    for (const table of tablesOf(lldp, parts, onUnreadable)) result.lldp.push(table);
    for (const node of nodesOf(path, parts, onUnreadable)) {
      const { name, isNamed, topology, topology: { machine } } = node;
      result.summaries.push({
        path,
        name,
        isNamed,
        takenAt: machine.clock.takenAt,
        savedAt: path === "-" ? null : Deno.statSync(path).mtime?.getTime() ?? null,
        identities: identitiesOf(machine),
        ...request.checks && checkNode(node, request.checks, result),
        inventory: request.inventory ? inventoryOf(machine) : undefined,
        attachments: request.attachments ? attachmentsOf(topology) : undefined,
        stateJson: request.state && JSON.stringify(stateOf(topology, request.state)),
      });
    }
    // In V8 a substring keeps its whole parent string alive. Cloning lets the file's text be freed.
    yield structuredClone(result);
  }
}

async function loadDrawing() {
  const { sceneOf } = await import("../report/draw/scene.ts");
  const { drawSvg } = await import("../report/draw/svg.ts");
  return (topology: Topology, health: Health) => drawSvg(sceneOf(topology, health));
}

/**
 * The child process: reads the paths and the request from stdin, and writes a line for each file.
 */
export async function serveSurvey(): Promise<void> {
  const [paths, request] = await new Response(Deno.stdin.readable).json();
  for await (const result of surveyFiles(paths, request)) {
    writeAll(Deno.stdout, new TextEncoder().encode(`${JSON.stringify(result)}\n`));
  }
}
