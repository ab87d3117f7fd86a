/** `--save`: keeps a node's snapshots in a folder, one for each change. */
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { CheckOptions } from "../analysis/checks/run.ts";
import { changeFingerprintOf } from "../analysis/history/state.ts";
import { InputError } from "../base/errors.ts";
import { sortBy } from "../base/lists.ts";
import { orInputError } from "../base/system_errors.ts";
import { type LoadedMachine, loadMachine } from "../input/open/load_machine.ts";
import { escapeJson } from "../report/json/format.ts";
import { formatSnapshot } from "../snapshot/snapshot.ts";
import { remark } from "./streams.ts";
import { writeFile } from "./write_file.ts";

/** For each host. Older snapshots are deleted. */
const MAX_KEPT = 200;

/** A snapshot has the kernel's lines and the serials, which only root may read on most nodes. */
const FOLDER_MODE = 0o750;

/**
 * `n1-000017-20270131T120000Z-3fa9c2d1.json`. The number gives the order, even when the clock has
 * been set back. The checksum tells a file that topo wrote from one that was copied or edited.
 */
const FILE_NAME = /^(?<stem>(?<host>.+)-(?<number>\d{6,})-\d{8}T\d{6}Z)-(?<checksum>\w{8})\.json$/;

/** Returns false instead of throwing, so that the command still answers when the disk is full. */
export async function saveIfChanged(
  folder: string,
  loaded: LoadedMachine,
  options: CheckOptions,
): Promise<boolean> {
  try {
    await save(folder, loaded, options);
    return true;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    remark(`--save: ${error.message}`);
    return false;
  }
}

async function save(
  folder: string,
  { topology, snapshot }: LoadedMachine,
  options: CheckOptions,
): Promise<void> {
  if (!snapshot) throw new InputError("only a live node or a snapshot can be saved");
  const { host, clock } = topology.machine;
  const hostLabel = (host.name ?? "unnamed").replace(/^\.|[^\w.-]/g, "_").slice(0, 100);
  const earlier = orInputError(`cannot use ${folder}`, () => {
    Deno.mkdirSync(folder, { recursive: true, mode: FOLDER_MODE });
    return filesOf(hostLabel, folder);
  });
  const newest = earlier.findLast(hasValidChecksum);
  const last = newest && await loadMachine({ paths: [newest.path] });
  if (
    last && changeFingerprintOf(last.topology, options) === changeFingerprintOf(topology, options)
  ) return;

  const bytes = new TextEncoder().encode(escapeJson(formatSnapshot(snapshot)));
  const number = String((earlier.at(-1)?.number ?? 0) + 1).padStart(6, "0");
  const time = new Date(clock.takenAt ?? Date.now()).toISOString().replace(/[-:]|\.\d+/g, "");
  const stem = `${hostLabel}-${number}-${time}`;
  await writeFile(join(folder, `${stem}-${checksumOf(stem, bytes)}.json`), bytes);
  if (earlier.length < MAX_KEPT) return;
  for (const { path } of earlier.filter(hasValidChecksum).slice(0, -(MAX_KEPT - 1))) {
    orInputError(`cannot delete ${path}`, () => rmSync(path, { force: true }));
  }
}

interface SavedFile {
  readonly path: string;
  readonly stem: string;
  readonly number: number;
  readonly checksum: string;
}

/** The snapshots of one host, the oldest first. Several hosts may share the folder. */
function filesOf(hostLabel: string, folder: string): SavedFile[] {
  const files = [...Deno.readDirSync(folder)].flatMap(({ name, isFile }) => {
    const { host, stem = "", number, checksum = "" } = FILE_NAME.exec(name)?.groups ?? {};
    const file = { path: join(folder, name), stem, number: Number(number), checksum };
    return isFile && host === hostLabel ? [file] : [];
  });
  return sortBy(files, ({ number }) => [number]);
}

function hasValidChecksum({ path, stem, checksum }: SavedFile): boolean {
  try {
    return checksumOf(stem, Deno.readFileSync(path)) === checksum;
  } catch {
    // Another run has deleted the file, or it belongs to another user.
    return false;
  }
}

const checksumOf = (stem: string, bytes: Uint8Array) =>
  createHash("sha256").update(stem).update(bytes).digest("hex").slice(0, 8);
