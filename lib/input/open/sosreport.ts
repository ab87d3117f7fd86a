/** A sosreport, which has one file for each command, and a copy of a part of `sys` and `proc`. */
import { captureDump } from "../../capture/capture.ts";
import { isFailure, type Tree } from "../../capture/tree.ts";
import { isKnownCommand } from "../../decode/formats.ts";
import { type Part, snapshotPart } from "../part.ts";
import type { TextFile } from "./read_text.ts";

export const SOS_COMMANDS = "sos_commands";

/** A journal can have gigabytes, nearly all from other programs. */
const KERNEL_IN_JOURNAL = / kernel: |^\s+NVRM: |^-- /;

/** How to read the file at a path within a sosreport; `null` when it is of no interest. */
export function sosCommandAt(
  path: string,
): Pick<TextFile, "command" | "isVerbatim" | "lineFilter"> | null {
  const [top, , file = "", deeper] = path.split("/");
  const command = file.replaceAll("_", " ");
  if (top !== SOS_COMMANDS || deeper || !isKnownCommand(command)) return null;
  return {
    command,
    isVerbatim: true,
    lineFilter: command.startsWith("journalctl") ? KERNEL_IN_JOURNAL : undefined,
  };
}

/** The files of a sosreport that hold the output of a command that topo reads. */
export function sosCommandFiles(tree: Tree): string[] {
  const pathsIn = (folder: string) => {
    const names = tree.list(folder);
    return isFailure(names) ? [] : names.sort().map((name) => `${folder}/${name}`);
  };
  return pathsIn(SOS_COMMANDS).flatMap(pathsIn).filter(sosCommandAt);
}

/**
 * Reads a sosreport's `sys` and `proc`. They seldom include the PCI devices. In that case the part
 * makes no claim to list the bus, and has no gaps.
 */
export function sosSystemPart(name: string, tree: Tree): Part {
  const { facts, ...part } = snapshotPart(name, captureDump(tree));
  const hasDevices = Boolean(facts[0]?.functions.length);
  const source = { name: "sosreport", status: "ok" } as const;
  const hostFacts = facts.map((it, at) => ({
    ...it,
    sources: at === 0 ? [source] : [],
    coverage: undefined,
    gaps: [],
    allNumaNodes: Boolean(it.numaNodes?.length),
  }));
  return { ...part, snapshot: undefined, facts: hasDevices ? facts : hostFacts };
}
