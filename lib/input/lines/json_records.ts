/** One JSON object for each line: the logs of Docker, journalctl and collectors, and `ansible --tree`. */
import * as v from "valibot";
import { SMALL_TEXT } from "../../decode/json.ts";
import type { Line } from "../../decode/line.ts";
import { textsInResult } from "../containers/ansible.ts";
import { linesOf } from "../text.ts";
import { isHostName, type Unwrapped } from "./known_prefixes.ts";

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
  const isAnsibleResult = record && "stdout" in record && "rc" in record;
  const message = isAnsibleResult
    ? textsInResult(record).join("\n")
    : record && textAt(record, MESSAGE_KEYS);
  return typeof message === "string" ? linesOf(message.replace(/\r?\n$|\0/g, "")) : null;
}

/** `null` when no line is a record. */
export function unwrapJsonRecords(lines: readonly Line[]): Unwrapped[] | null {
  if (!lines.some(({ text }) => messageLines(text))) return null;
  return lines.flatMap((line): Unwrapped[] => {
    const record = recordIn(line.text);
    const texts = messageLines(line.text, record);
    if (!record || !texts) return [{ line }];
    const host = textAt(record, HOST_KEYS);
    const sender = host && isHostName(host) ? { loggedHost: host } : undefined;
    const stamp = stampOf(record);
    return texts.map((text) => ({ line: { ...line, ...stamp, text }, sender }));
  });
}

function stampOf(record: JsonRecord): Pick<Line, "wallTime" | "uptime" | "writer"> {
  const microseconds = (key: string) => Number(/^\d{1,17}$/.exec(`${record[key]}`)?.[0] ?? NaN);
  const [now, uptime] = [
    microseconds("__REALTIME_TIMESTAMP"),
    microseconds("__MONOTONIC_TIMESTAMP"),
  ];
  const isKernel = record._TRANSPORT === "kernel";
  return {
    wallTime: now >= 0 ? new Date(now / 1000).toISOString() : textAt(record, TIME_KEYS) ?? null,
    uptime: isKernel && uptime >= 0 ? uptime / 1e6 : null,
    writer: isKernel ? "kernel" : null,
  };
}
