/** What has to follow from every row of the fact tables. */
import { NVML_SYMBOLS } from "../../ffi/nvml_symbols.ts";
import { snapshotOf } from "../../fixtures/simulate.ts";
import { rowsOf } from "../../lib/facts/fact.ts";
import { GPU_FACTS } from "../../lib/facts/gpu.ts";
import { HOST_FACTS } from "../../lib/facts/host.ts";
import { NIC_FACTS } from "../../lib/facts/nic.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { deepEqual, ok } from "../support/assert.ts";
import { device, fromText, gap, hgx, report, toJson } from "../support/machines.ts";
import { PASTES } from "../support/samples.ts";

const factsOf = (json) => [
  ["host", "", HOST_FACTS, json.host],
  ...json.devices.filter((it) => it.gpu).map((it) => [it.name, "gpu.", GPU_FACTS, it.gpu]),
  ...json.devices.filter((it) => it.nic?.rdma).map((it) => [it.name, "nic.", NIC_FACTS, it.nic]),
];

Deno.test("every call that a row names has a binding", () => {
  const calls = [GPU_FACTS, HOST_FACTS].flatMap(rowsOf).flatMap(({ nvml }) => nvml?.call ?? []);
  ok(calls.length > 10);
  deepEqual(calls.filter((call) => !(call in NVML_SYMBOLS)), []);
});

Deno.test("a fact has a gap if it is unknown, and only then", async () => {
  const reports = [
    await report(hgx()),
    await report(hgx((it) => it.nvmlStatus = null)),
    await report(hgx((it) => it.gpus[0].lost = true)),
    ...Object.values(PASTES).map((text) => toJson(fromText(text))),
  ];
  for (const json of reports) {
    for (const [subject, prefix, table, values] of factsOf(json)) {
      for (const row of rowsOf(table).filter(({ isOptional }) => !isOptional)) {
        const hasGap = gap(json, subject, prefix + row.json) !== undefined;
        deepEqual([row.json, hasGap], [row.json, values[row.json] === null]);
      }
    }
  }
});

Deno.test("every identity is redacted, and stays different from its siblings'", async () => {
  const snapshot = await snapshotOf(hgx());
  const [plain, hidden] = [snapshot, redact(snapshot)]
    .map((it) => toJson(fromText(JSON.stringify(it))));
  for (const [, , table, values] of factsOf(plain)) {
    for (const { json } of rowsOf(table).filter((it) => it.role === "identity" && !it.isOptional)) {
      ok(values[json] && !JSON.stringify(redact(snapshot)).includes(values[json]), json);
    }
  }
  ok(device(hidden, "GPU0").gpu.uuid !== device(hidden, "GPU1").gpu.uuid);
});
