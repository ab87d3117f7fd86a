/** Why a snapshot lacks a fact that the firmware holds. */
import { PLACEHOLDER_GAP } from "../../base/evidence.ts";
import type { GapFacts } from "../../model/source_facts.ts";
import type { Folder } from "../../snapshot/folder.ts";

/** Explains an unknown fact. `null` when the snapshot does not have the fact's file. */
export function whyNotInFirmware(
  folder: Folder,
  file: string,
): Pick<GapFacts, "reason" | "cause"> | null {
  if (folder.isDenied(file)) return { reason: "only root may read it", cause: "needs-root" };
  if (!folder.has(file)) return null;
  const error = folder.error(file);
  return error ? { reason: `unreadable: ${error}` } : PLACEHOLDER_GAP;
}
