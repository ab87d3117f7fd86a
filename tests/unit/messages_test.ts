/** What holds for every row of the tables of messages. */
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { range, unique } from "../../lib/base/lists.ts";
import { PatternIndex } from "../../lib/base/pattern_index.ts";
import { MESSAGES } from "../../lib/catalog/messages/speakers.ts";
import { snapshotPart, topologyOf } from "../../lib/input/part.ts";
import { knownMessageIn } from "../../lib/snapshot/log_messages.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { SAMPLES } from "../messages/samples.ts";
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { fromText, hgx, toJson } from "../support/machines.ts";

const dmesg = (...texts) => texts.map((text, at) => `[${100 + at}.000000] ${text}\n`).join("");
const idsOf = ({ machine }) => unique(machine.messages.map(({ id }) => id));
const ofSnapshot = (snapshot) => topologyOf([snapshotPart("node", snapshot)]);
const alarmsOf = (topology) =>
  runChecks(topology).findings.filter(({ status }) => /fail|warn/.test(status));

/** A simulated node whose /dev/kmsg has these records, at the level of an error. */
const captured = (...texts) =>
  snapshotOf(
    hgx((it) => it.kernelLog = texts.map((text, at) => [100 + at, text.replaceAll("\n", "\\x0a")])),
  );

Deno.test("each row has an id of its own and one sample, and ends only rows that exist", () => {
  const ids = MESSAGES.map(({ id }) => id);
  deepEqual(ids.toSorted(), Object.keys(SAMPLES).sort());
  deepEqual(MESSAGES.flatMap(({ ends = [] }) => ends).filter((id) => !ids.includes(id)), []);
});

Deno.test("each sample is claimed by its own row, and by no other", () => {
  const index = new PatternIndex(MESSAGES);
  for (const { id } of MESSAGES) {
    const { text } = knownMessageIn(SAMPLES[id].split("\n")) ?? {};
    ok(text, `${id} does not match its sample`);
    deepEqual(MESSAGES.filter(({ pattern }) => pattern.test(text)).map(({ id }) => id), [id]);
    deepEqual(index.matches(text).map(({ row }) => row.id), [id]);
  }
});

Deno.test("each sample gives its row's finding, however its lines were written", () => {
  for (const { id, check, status, minCount = 1, isOnlyForJobDevices } of MESSAGES) {
    const sample = SAMPLES[id];
    const forms = [sample, sample.replaceAll("\n", "#012"), sample.split("\n")];
    for (const form of forms) {
      const topology = fromText(dmesg(...range(minCount).flatMap(() => form)));
      deepEqual(
        idsOf(topology).filter((it) => it !== "unknown" || status === "harmless"),
        status === "harmless" ? [] : [id],
      );
      if (status === "harmless") continue;
      for (const source of [topology, fromText(JSON.stringify(toJson(topology)))]) {
        const found = runChecks(source, { only: [check] }).findings.find((it) =>
          it.key?.startsWith(`${id} `)
        );
        ok(found, id);
        if (!isOnlyForJobDevices) equal(found.status, status, id);
        doesNotMatch(`${found.message} ${found.fix}`, /[{}]|(?:^| )\?/, id);
      }
    }
  }
});

Deno.test("a snapshot keeps each of the kernel's messages, also when it is redacted", async () => {
  const rows = MESSAGES.filter(({ status, speaker, ends }) =>
    status !== "harmless" && !speaker.isUserProgram && !ends
  );
  const snapshot = await captured(...rows.map(({ id }) => SAMPLES[id]));
  const kept = (it) =>
    ofSnapshot(it).machine.messages.map(({ id, busId }) => `${id} ${busId}`).sort();
  deepEqual(idsOf(ofSnapshot(snapshot)).sort(), rows.map(({ id }) => id).sort());
  deepEqual(kept(redact(snapshot)), kept(snapshot));
});

Deno.test("an error that no row knows is quoted once, up to a bound, and redaction removes its text", async () => {
  const error = (word, n) => `amdgpu 0000:19:00.0: amdgpu: ${word} of alice failed with ${n}`;
  const words = range(60).map((n) => `step${"x".repeat(n)}`);
  const snapshot = await captured(
    error("polishing", 1),
    error("polishing", 2),
    ...words.map((it) => error(it, 0)),
  );
  const topology = ofSnapshot(snapshot);
  equal(topology.machine.messages.length, 20);
  const { verdict, findings } = runChecks(topology);
  const notes = findings.filter(({ check }) => check === "driver-messages");
  deepEqual([verdict, notes.length], ["pass", 6]);
  match(notes[0].message, /polishing of alice failed with 2, 2 times/);
  doesNotMatch(JSON.stringify(redact(snapshot)), /alice|polishing/);
  deepEqual(idsOf(ofSnapshot(redact(snapshot))), ["unknown"]);
});

Deno.test("the reason why a GPU did not start is the one failure, with its own fix", () => {
  const failed = "NVRM: GPU 0000:19:00.0: RmInitAdapter failed! (0x22:0x56:884)";
  const alarms = alarmsOf(fromText(dmesg(SAMPLES["needs-open-module"], failed)));
  deepEqual(alarms.map(({ check, action }) => [check, action]), [["driver", "configure"]]);
  doesNotMatch(JSON.stringify(alarms), /Xid 79|reseat|replace/);
  doesNotMatch(alarmsOf(fromText(dmesg(failed)))[0].fix, /reseat|replace/);
});

Deno.test("a fault that came back after a reboot warns, with its count and its last time", () => {
  const boot = (hour) => `Jul 07 ${hour}:00:05 n1 kernel: Linux version 6.11.0-29-generic\n`;
  const fault = (hour) =>
    `Jul 07 ${hour}:48:09 n1 kernel: NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.\n`;
  const [first, second] = [12, 13].map((hour) => boot(hour) + fault(hour));
  deepEqual(alarmsOf(fromText(first + boot(14))), []);
  // The same fault in two logs is one fault.
  deepEqual(
    alarmsOf(
      fromText(
        first + boot(14),
        first.replaceAll("Jul 07 ", "2025-07-07T") + boot(14).replace("Jul 07 ", "2025-07-07T"),
      ),
    ),
    [],
  );
  for (const logs of [[first + second + boot(14)], [second, boot(14), first]]) {
    const [{ status, message }, ...others] = alarmsOf(fromText(...logs));
    deepEqual([status, others], ["warn", []]);
    match(message, /Xid 79.* 2 times with a restart after each, last at Jul 07 13:48:09/);
  }
});

Deno.test("a fall off the bus without its Xid is not called an Xid", () => {
  const [{ message }] = alarmsOf(
    fromText(dmesg("NVRM: GPU 0000:19:00.0: GPU has fallen off the bus.")),
  );
  match(message, /fallen off the bus/);
  doesNotMatch(message, /Xid 79/);
});

Deno.test("a hang that names no GPU counts until a reset, and not for graphics in the CPU", async () => {
  const hang =
    "[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring gfx_0.0.0 timeout, signaled seq=6, emitted seq=8";
  const checksOf = (topology) => alarmsOf(topology).map(({ check }) => check);
  deepEqual(checksOf(fromText(dmesg(hang))), ["gpu-hang"]);
  deepEqual(checksOf(fromText(dmesg(hang, SAMPLES["amd-reset-succeeded"]))), []);
  deepEqual(checksOf(fromText(dmesg(hang, SAMPLES["amd-ring-timeout"]))), ["gpu-hang"]);
  deepEqual(checksOf(ofSnapshot(await captured(hang))), []);
});

Deno.test("a vGPU's licence is read from its own piece of nvidia-smi -q", () => {
  const piece = "vGPU Software Licensed Product\n    License Status    : Unlicensed (Restricted)\n";
  match(alarmsOf(fromText(piece))[0].message, /no licence/);
});

Deno.test("without time stamps, a recovery ends only a fault that stands before it", () => {
  const [begun, done] = [SAMPLES["amd-reset-begun"], SAMPLES["amd-reset-resuming"]];
  const counts = [[begun, done], [done, begun], [done, begun, done]]
    .map((lines) => alarmsOf(fromText(lines.join("\n"))).length);
  deepEqual(counts, [0, 1, 1]);
});

Deno.test("a snapshot on one line is not taken for a line of the kernel's log", async () => {
  const snapshot = await captured("NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.");
  deepEqual(toJson(fromText(JSON.stringify(snapshot))), toJson(ofSnapshot(snapshot)));
});
