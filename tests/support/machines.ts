/** Simulated machines and saved inputs, taken through the product's own pipeline. */
import { DEMOS } from "../../fixtures/demos.ts";
import { writeTree } from "../../fixtures/on_disk.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { JobLogReader } from "../../lib/decode/job_log.ts";
import { contentsOf, toNumberedLines } from "../../lib/input/contents.ts";
import { selectHost } from "../../lib/input/hosts.ts";
import { snapshotPart, topologyOf } from "../../lib/input/part.ts";
import { UNKNOWN_SENDER } from "../../lib/input/section.ts";
import { decoderFor, linesOf } from "../../lib/input/text.ts";
import { reportJson } from "../../lib/report/json/report.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { tempDir, tempFile } from "./harness.ts";

export const DEMO_NAMES = DEMOS.map(({ name }) => name);

/** A demo with one thing changed. */
export function demo(name, change = (_machine) => {}) {
  const machine = DEMOS.find((demo) => demo.name === name).build();
  change(machine);
  return machine;
}

export const hgx = (change) => demo("hgx-h100", change);

/** `edit` gets the snapshot, for what the descriptions cannot say. */
export async function topology(machine, edit = (_snapshot) => {}) {
  const snapshot = await snapshotOf(machine);
  edit(snapshot);
  return topologyOf([snapshotPart("fixture", snapshot)]);
}

/** What the loader finds in a text or in its bytes, without a file. */
export function contentsOfText(text, wanted = "parts", origin = "input") {
  const bytes = typeof text === "string" ? new TextEncoder().encode(text) : text;
  const lines = toNumberedLines(linesOf(decoderFor(bytes).decode(bytes)), 1);
  return contentsOf({ ...UNKNOWN_SENDER, origin, command: "", lines }, [wanted])[wanted];
}

export function fromText(...texts) {
  const all = texts.flatMap((text, at) => contentsOfText(text, "parts", `input ${at + 1}`));
  return topologyOf(selectHost(all, null).parts);
}

export function readLog(text) {
  const log = new JobLogReader();
  linesOf(text).forEach((line, at) => log.add("log", at + 1, line));
  return log;
}

export const toJson = (topology) => JSON.parse(JSON.stringify(reportJson(topology)));
export const report = async (machine, edit) => toJson(await topology(machine, edit));
export const reportOfFiles = (...paths) =>
  toJson(fromText(...paths.map((path) => Deno.readFileSync(path))));

export const onDisk = (machine) => writeTree(machine, tempDir());
export const snapshotText = async (machine) => formatSnapshot(await snapshotOf(machine));
export const saved = async (machine) => tempFile(await snapshotText(machine), "node.json");

export const device = (report, name) => report.devices.find((it) => it.name === name);
export const ofKind = (report, kind) => report.devices.filter((it) => it.kind === kind);
export const source = (report, name) => report.sources.find((it) => it.name === name);
export const gap = (report, subject, field) =>
  report.gaps.find((it) => it.subject === subject && it.field === field)?.reason;

export function path(report, a, b) {
  return report.paths.find((it) => it.a === a && it.b === b || it.a === b && it.b === a);
}

/** Each pair's PCIe class by bus id, which every source spells alike. */
export function classesByBusId(report) {
  const ids = new Map(report.devices.map(({ name, bus_id }) => [name, bus_id]));
  return Object.fromEntries(
    report.paths.map((it) => [[ids.get(it.a), ids.get(it.b)].sort().join(" "), it.pcie_class]),
  );
}

/** Takes a card out before the machine is captured. */
export function unplug(machine, part) {
  for (const list of [machine.parts, machine.gpus, machine.nics]) {
    if (list.includes(part)) list.splice(list.indexOf(part), 1);
  }
  part.parent.cards = [];
  for (const { gpu } of machine.gpus) gpu.links = gpu.links.map((far) => far === part ? null : far);
}

export const HOSTILE = "a\"b'c\\d\n$(touch pwned) `id` <x>&amp; | {{ 6*7 }} \x1b[31m\x07\x9b\u202e";

/** Hostile text wherever a machine can put some. */
export const hostile = () =>
  hgx((machine) => {
    machine.hostname = machine.kernel = HOSTILE;
    machine.product = [HOSTILE, HOSTILE];
    for (const part of machine.parts) {
      if (part.gpu) part.gpu.name = HOSTILE;
      if (part.disk) part.disk = HOSTILE;
    }
    machine.gpus[0].trained.width = 8;
    machine.gpus[0].slot = HOSTILE.replace("/", "");
  });
