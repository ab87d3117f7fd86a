/** Reads one file of text, and finds what a command wants in it. */
import { DamagedFile } from "../../base/errors.ts";
import { enforce, enforceSize, MAX_INPUT_BYTES, MAX_REPORT_BYTES } from "../../base/limits.ts";
import type { Line } from "../../decode/line.ts";
import type { SnapshotCache } from "../../snapshot/cache.ts";
import {
  type Contents,
  contentsOf,
  NO_CONTENTS,
  NothingWanted,
  ownJsonContents,
  startsAsOwnJson,
  toNumberedLines,
  type Wanted,
  withDamage,
} from "../contents.ts";
import { messageLines } from "../lines/json_records.ts";
import type { Section } from "../section.ts";
import { decoderFor, lineBatches } from "../text.ts";
import { joinPieces, type Pieces } from "./read_file.ts";

interface LineReceiver {
  add(file: string, number: number, line: string): void;
}

export interface Request {
  readonly wanted: Wanted;
  /** Receives every line as it is read. When `wanted` is empty, a file may have any size. */
  readonly jobLog?: LineReceiver;
  /** Called with the size in bytes of each piece of text. */
  readonly onRead?: (bytes: number) => void;
  /** Given by a reader of many nodes. Without a cache, each snapshot is decoded in full. */
  readonly cache?: SnapshotCache;
}

export interface TextFile extends Omit<Section, "lines"> {
  /** If set, only the lines that match are kept, and the others count towards no limit. */
  readonly lineFilter?: RegExp;
}

/** In a job's log, a longer line is split. */
const MAX_LOG_LINE_LENGTH = 64 * 1024;

const REPORT_START = /^\{\s*"schema_version": ?\d+,\s*"host"/;

export async function readText(
  file: TextFile,
  start: Uint8Array,
  pieces: Pieces,
  request: Request,
): Promise<Contents> {
  const { wanted, jobLog, onRead } = request;
  const decoder = decoderFor(start);
  const beginning = new TextDecoder(decoder.encoding).decode(start.subarray(0, 64));
  const keepsLines = wanted.length > 0;
  const limit = REPORT_START.test(beginning) ? MAX_REPORT_BYTES : MAX_INPUT_BYTES;
  let damage: DamagedFile | undefined;
  async function* checkedPieces() {
    let size = 0;
    try {
      for await (const piece of pieces) {
        if (keepsLines && !file.lineFilter) enforceSize(size += piece.length, limit, "one input");
        if (!file.lineFilter) onRead?.(piece.length);
        yield piece;
      }
    } catch (error) {
      // The start of a damaged file is still evidence about a machine. Logs and tables must be
      // whole.
      if (!(error instanceof DamagedFile) || !wanted.includes("parts")) throw error;
      damage = error;
    }
  }

  async function* decodedPieces() {
    for await (const piece of checkedPieces()) yield decoder.decode(piece, { stream: true });
  }

  let texts: AsyncIterable<string> | string[] = decodedPieces();
  if (wanted.includes("parts") && startsAsOwnJson(beginning)) {
    texts = [decoder.decode(joinPieces(await Array.fromAsync(checkedPieces())))];
    const contents = damage ? null : ownJsonContents(file, texts[0] ?? "", request.cache);
    if (contents) return contents;
  }

  const lines: Line[] = [];
  let number = 1;
  for await (const batch of lineBatches(texts, keepsLines ? Infinity : MAX_LOG_LINE_LENGTH)) {
    if (jobLog) addToLog(jobLog, file.origin, number, batch);
    for (const line of keepsLines ? toNumberedLines(batch, number) : []) {
      if (file.lineFilter && !file.lineFilter.test(line.text)) continue;
      lines.push(line);
      enforce("lines", lines.length);
    }
    number += batch.length;
  }
  if (!keepsLines) return NO_CONTENTS;
  try {
    const contents = contentsOf({ ...file, lines }, wanted);
    return damage ? withDamage(contents, file, damage) : contents;
  } catch (error) {
    throw error instanceof NothingWanted && damage ? damage : error;
  }
}

function addToLog(log: LineReceiver, file: string, firstNumber: number, lines: string[]): void {
  for (const [at, line] of lines.entries()) {
    const unwrapped = line[0] === "{" ? messageLines(line) : null;
    if (unwrapped) {
      for (const text of unwrapped) log.add(file, firstNumber + at, text);
    } else {
      log.add(file, firstNumber + at, line);
    }
  }
}
