/** Unwraps logs with one JSON object per line: Docker, journalctl, collectors, `ansible --tree`. */
import * as v from "valibot";
import { SMALL_TEXT } from "../../decode/json.ts";
import type { Line } from "../../decode/line.ts";
import { textsInResult } from "../containers/ansible.ts";
import { linesOf } from "../text.ts";
import { isSpecificHostName, type Unwrapped } from "./known_prefixes.ts";

const MESSAGE_KEYS = ["log", "MESSAGE", "message", "msg", "textPayload", "line"];
const HOST_KEYS = ["_HOSTNAME", "hostname", "host"];
const TIME_KEYS = ["time", "timestamp", "@timestamp"];

const recordSchema = v.record(v.string(), v.unknown());
type JsonRecord = v.InferOutput<typeof recordSchema>;

/** journalctl writes a message with control characters as a list of bytes. */
const bytesSchema = v.array(v.number());

function recordIn(text: string): JsonRecord | null {
  if (text.length > SMALL_TEXT || !/^\{ ?"/.test(text)) return null;
  try {
    return v.parse(recordSchema, JSON.parse(text));
  } catch {
    return null;
  }
}

function textAt(record: JsonRecord, keys: readonly string[]): string | undefined {
  const value = keys.map((key) => record[key]).find((it) => it !== undefined);
  if (v.is(bytesSchema, value)) return new TextDecoder().decode(Uint8Array.from(value));
  return typeof value === "string" ? value : undefined;
}

/** The lines of a record's message; `null` for a line that is not such a record. */
export function messageLines(text: string, record = recordIn(text)): string[] | null {
  if (!record) return null;
  const isAnsibleResult = "stdout" in record && "rc" in record;
  const message = isAnsibleResult ? textsInResult(record).join("\n") : textAt(record, MESSAGE_KEYS);
  return message === undefined ? null : linesOf(message.replace(/\r?\n$|\0/g, ""));
}

/** `null` when no line is a record. */
export function unwrapJsonRecords(lines: readonly Line[]): Unwrapped[] | null {
  if (!lines.some(({ text }) => messageLines(text))) return null;
  return lines.flatMap((line): Unwrapped[] => {
    const record = recordIn(line.text);
    const texts = messageLines(line.text, record);
    if (!record || !texts) return [{ line }];
    const host = textAt(record, HOST_KEYS);
    const sender = host && isSpecificHostName(host) ? { loggedHost: host } : undefined;
    const stamp = stampOf(record);
    return texts.map((text) => ({ line: { ...line, ...stamp, text }, sender }));
  });
}

function stampOf(record: JsonRecord): Pick<Line, "wallTime" | "uptime" | "writer"> {
  const microseconds = (key: string) => Number(/^\d{1,17}$/.exec(`${record[key]}`)?.[0] ?? NaN);
  const realTime = microseconds("__REALTIME_TIMESTAMP");
  const uptime = microseconds("__MONOTONIC_TIMESTAMP");
  const isKernel = record._TRANSPORT === "kernel";
  return {
    wallTime: realTime >= 0
      ? new Date(realTime / 1000).toISOString()
      : textAt(record, TIME_KEYS) ?? null,
    uptime: isKernel && uptime >= 0 ? uptime / 1e6 : null,
    writer: isKernel ? "kernel" : null,
  };
}
