/** The part of a survey that runs for each file, on the main thread or on one of its own. */
import { createHash } from "node:crypto";
import { type CheckOptions, type Health, runChecks } from "../analysis/checks/run.ts";
import { signatureOf } from "../analysis/compare/fleet.ts";
import { type Profile, profileOf } from "../analysis/compare/profile.ts";
import {
  type Capture,
  identitiesOf,
  type Inventory,
  inventoryOf,
  type Plugs,
  plugsOf,
} from "../analysis/compare/summary.ts";
import { type Node, nodesIn } from "../input/open/nodes.ts";

/** What to keep of each node. */
export interface Question {
  /** With these come its health and its profile. */
  readonly checks?: CheckOptions;
  readonly inventory?: boolean;
  readonly plugs?: boolean;
}

export interface Summary extends Capture {
  /** Of its profile. */
  readonly signature?: string;
  /** Without the checks that passed. */
  readonly health?: Health;
  readonly inventory?: Inventory;
  readonly plugs?: Plugs;
}

export interface Batch {
  readonly summaries: Summary[];
  /** Those that no earlier batch of this thread had. */
  readonly profiles: [signature: string, profile: Profile][];
  readonly unreadable: { path: string; reason: string }[];
}

export function summariser(question: Question): (paths: readonly string[]) => Promise<Batch> {
  const digests = new Map<string, string>();
  const judge = ({ topology }: Node, checks: CheckOptions, batch: Batch) => {
    const profile = profileOf(topology);
    const text = signatureOf(profile);
    const signature = digests.get(text) ?? createHash("sha1").update(text).digest("base64");
    if (!digests.has(text)) batch.profiles.push([signature, profile]);
    digests.set(text, signature);
    const health = runChecks(topology, checks);
    const findings = health.findings.filter(({ status }) => status !== "pass");
    return { signature, health: { ...health, findings } };
  };

  return async (paths) => {
    const batch: Batch = { summaries: [], profiles: [], unreadable: [] };
    for (const path of paths) {
      const note = (path: string, reason: string) => batch.unreadable.push({ path, reason });
      for (const node of await nodesIn(path, note)) {
        const { name, isNamed, savedAt, topology, topology: { machine } } = node;
        // A copy holds on to none of the file's text.
        batch.summaries.push(structuredClone({
          path,
          name,
          isNamed,
          takenAt: machine.clock.takenAt,
          savedAt,
          identities: identitiesOf(machine),
          ...question.checks && judge(node, question.checks, batch),
          inventory: question.inventory ? inventoryOf(machine) : undefined,
          plugs: question.plugs ? plugsOf(topology) : undefined,
        }));
      }
    }
    return batch;
  };
}

/** A thread's name is its question, and each message is a list of paths. */
export function serve(thread: Worker & { name: string }): void {
  const read = summariser(JSON.parse(thread.name));
  thread.onmessage = async ({ data }) => thread.postMessage(await read(data));
}
