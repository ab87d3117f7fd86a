/** Finds and reads the policy that a command follows. */
import { validateCheckOptions } from "../analysis/checks/run.ts";
import { within } from "../base/errors.ts";
import { enforceSize } from "../base/limits.ts";
import { joinPieces, piecesOf } from "../input/open/read_file.ts";
import { decoderFor } from "../input/text.ts";
import type { Policy } from "../model/policy.ts";
import type { Arguments } from "./arguments.ts";

const DEFAULT_PATH = "etc/topo/policy.toml";
const MAX_BYTES = 2 ** 20;

export async function policyOf(args: Arguments): Promise<Policy | undefined> {
  const path = args.text("policy") ?? defaultPolicyPath(args);
  return path === null ? undefined : await within(path, () => readPolicy(path));
}

/** Only a live run has a default policy, because an input file may come from another site. */
function defaultPolicyPath(args: Arguments): string | null {
  if (!args.isLive) return null;
  const root = args.text("root")?.replace(/\/$/, "") ?? "";
  const path = `${root}/${DEFAULT_PATH}`;
  return isAbsent(path) ? null : path;
}

/**
 * A broken link or a denied folder counts as present, so that the unreadable policy is reported.
 */
function isAbsent(path: string): boolean {
  try {
    Deno.lstatSync(path);
    return false;
  } catch (error) {
    return !(error instanceof Deno.errors.PermissionDenied);
  }
}

async function readPolicy(path: string): Promise<Policy> {
  const pieces = [];
  let size = 0;
  for await (const piece of piecesOf(path)) {
    size += piece.length;
    enforceSize(size, MAX_BYTES, "a policy");
    pieces.push(piece);
  }
  const bytes = joinPieces(pieces);
  const { decodePolicy } = await import("../decode/policy.ts");
  const today = new Date().toISOString().slice(0, 10);
  const policy = decodePolicy(decoderFor(bytes).decode(bytes), path, today);
  for (const [at, rule] of policy.nodes.entries()) {
    await within(`nodes[${at + 1}]`, () => validateCheckOptions(rule));
  }
  for (const [at, { check }] of policy.silences.entries()) {
    await within(`silence[${at + 1}].check`, () => validateCheckOptions({ only: [check] }));
  }
  return policy;
}
