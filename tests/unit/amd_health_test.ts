/** The health of AMD GPUs, from sysfs and from the kernel's log. */
import { filesOf, snapshotOf } from "../../fixtures/simulate.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { pickGpus } from "../../lib/analysis/placement/pick.ts";
import { readFiles } from "../../lib/capture/files.ts";
import { memoryTree } from "../../lib/capture/memory_tree.ts";
import { AMDGPU } from "../../lib/catalog/messages/amdgpu.ts";
import { computeGpus } from "../../lib/model/devices.ts";
import { knownMessageIn } from "../../lib/snapshot/log_messages.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { formatSnapshot, KFD_NODES } from "../../lib/snapshot/snapshot.ts";
import { SAMPLES } from "../messages/amdgpu.ts";
import { AMD_FAULTS, gpu1, logged } from "../support/amd_faults.ts";
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { demo, device, fromText, report, toJson, topology } from "../support/machines.ts";

const mi300x = (change) => demo("mi300x", change);
const alarmsOf = (node, options) =>
  runChecks(node, options).findings.filter(({ status }) => /fail|warn/.test(status));
const brief = (node) => alarmsOf(node).map((it) => `${it.status} ${it.check} ${it.action}`);
const dmesg = (...texts) =>
  fromText(texts.map((it, at) => `[${100 + at}.000000] ${it}\n`).join(""));
const fromCase = (name) =>
  fromText(Deno.readFileSync(new URL(`../cases/${name}`, import.meta.url)));
const failuresOf = (name) =>
  alarmsOf(fromCase(name)).filter(({ status }) => status === "fail")
    .map(({ subject, action, message }) => `${subject} ${action} ${message}`).join("\n");

Deno.test("a log with an uncorrectable error and a failed reset fails for both", () => {
  match(failuresOf("dmesg-amdgpu-ras.log"), /^0000:08:00.0 .*uncorrectable memory error/m);
  match(failuresOf("dmesg-amdgpu-ras.log"), /^0000:08:00.0 .*reset failed/m);
  match(failuresOf("amd-uncorrectable.log"), /^0000:85:00.0 .*uncorrectable hardware error/m);
});

Deno.test("a hang whose reset failed is one failure, which asks for a reboot", () => {
  match(failuresOf("amd-hang.log"), /^0000:43:00.0 reboot .*hung, and its reset failed/);
  deepEqual(brief(fromCase("amd-hang.log")), ["fail gpu-hang reboot"]);
});

Deno.test("a GPU that ROCm skipped fails only when strict", () => {
  const node = fromCase("amd-skipped.log");
  equal(runChecks(node, { strict: true }).verdict, "fail");
  deepEqual(brief(node), ["warn driver configure"]);
  match(`${alarmsOf(node)[0].message} ${alarmsOf(node)[0].fix}`, /1002:67ef.*atomics.*CPU/);
});

Deno.test("each message has its row's status on an AMD node, and raises no alarm from a CPU's graphics", async () => {
  const address = device(await report(mi300x()), "GPU1").bus_id;
  const graphics = (it) => {
    const part = it.nics[0];
    Object.assign(part, { classCode: 0x0300, ids: [0x1002, 0x164e], nic: undefined });
    it.nics.shift();
    return part.path.split("/").at(-1);
  };
  const rows = AMDGPU.messages.filter(({ status }) => status !== "harmless");
  const log = (rows, address) =>
    rows.flatMap(({ id, minCount = 1 }) => Array(minCount).fill(SAMPLES[id]))
      .map((text, at) => [100 + at, text.replace("0000:19:00.0", address)]);
  for (const row of rows) {
    const { findings } = runChecks(
      await topology(mi300x((it) => it.kernelLog = log([row], address))),
    );
    equal(findings.find(({ key }) => key?.startsWith(`${row.id} `))?.status, row.status, row.id);
  }
  const standing = rows.filter(({ ends }) => !ends);
  const node = await topology(demo("hgx-h100", (it) => it.kernelLog = log(standing, graphics(it))));
  equal(node.machine.messages.length, standing.length);
  deepEqual(alarmsOf(node, { skip: ["missing-part"] }), []);
});

Deno.test("the wordings of older and newer drivers reach the same rows", () => {
  const wordings = {
    "GPU reset(3) failed": "amd-reset-failed",
    "amdgpu: ASIC reset failed with error, -62 for drm dev, 0000:19:00.0": "amd-reset-failed",
    "[drm] *ERROR* GPU Recovery Failed: -19": "amd-reset-failed",
    "amdgpu: GPU reset end with ret = 0": undefined,
    "MES(1) failed to respond to msg=MISC (WAIT_REG_MEM)": "amd-scheduler-hung",
    "amdgpu: socket: 1, die: 0 2 uncorrectable hardware errors detected in sdma block":
      "amd-uncorrectable",
    "{7}socket: 1, die: 0, 2 uncorrectable hardware errors detected in total in umc block":
      "amd-uncorrectable-memory",
    "{7}socket: 1, die: 0, 0 uncorrectable hardware errors detected in total in umc block":
      "amd-corrected",
    "amdgpu: 10 correctable hardware errors detected in xgmi_wafl block": "amd-corrected",
    "firmware: failed to load amdgpu/aldebaran_sos.bin (-2)": "amd-firmware-missing",
    "amdgpu: WARN: GPU is throttled, expect performance decrease. PPT.": undefined,
  };
  for (const [text, id] of Object.entries(wordings)) {
    equal(knownMessageIn([`amdgpu 0000:19:00.0: ${text}`])?.id, id, text);
  }
});

Deno.test("a recovery ends only its own GPU's hang, and no uncorrectable error", () => {
  const [failed, succeeded] = [SAMPLES["amd-reset-failed"], SAMPLES["amd-reset-succeeded"]];
  deepEqual(brief(dmesg(failed, succeeded)), []);
  deepEqual(brief(dmesg(failed, succeeded.replace(":19:", ":29:"))), ["fail gpu-hang reboot"]);
  deepEqual(brief(dmesg(SAMPLES["amd-uncorrectable"], succeeded)), ["fail gpu-memory reboot"]);
  deepEqual(brief(dmesg(SAMPLES["amd-init-failed"], SAMPLES["amd-started"])), []);
  deepEqual(brief(dmesg(SAMPLES["amd-bad-page-limit"], SAMPLES["amd-started"])), [
    "fail gpu-memory replace",
  ]);
});

Deno.test("a recovery still counts in a redacted snapshot", async () => {
  const hang = ["ring sdma0 timeout, signaled seq=1, emitted seq=2", "GPU reset begin!"];
  const alarms = async (...texts) =>
    brief(fromText(formatSnapshot(redact(await snapshotOf(mi300x(logged(...texts)))))));
  equal((await alarms(...hang)).length, 2);
  deepEqual(await alarms(...hang, "GPU reset succeeded, trying to resume"), []);
});

Deno.test("errors are added up over the blocks, and once for a block with two files", async () => {
  const errors = { umc: { ue: 2, ce: 5, de: 1 }, sdma: { ue: 1, ce: 1 }, xgmi_wafl: { ue: 4 } };
  const files = { "ras/aca_umc": "ue: 2\nce: 5\nde: 1\n" };
  const { gpu } = device(await report(mi300x(gpu1({ errors, files, badPages: "RRP" }))), "GPU1");
  deepEqual([gpu.ecc_uncorrected, gpu.ecc_corrected, gpu.ecc_deferred], [3, 6, 1]);
  deepEqual([gpu.uncorrected_blocks, gpu.xgmi_uncorrected], ["sdma, umc", 4]);
  deepEqual([gpu.retired_pages, gpu.retirement_pending, gpu.remap_failed], [2, true, false]);
});

Deno.test("a bad page in use warns, and one that is not reserved asks for a reboot", async () => {
  const alarms = async (badPages) => brief(await topology(mi300x(gpu1({ badPages }))));
  deepEqual(await alarms("RP"), ["warn gpu-memory rerun-job"]);
  deepEqual(await alarms("RF"), ["fail gpu-memory reboot"]);
});

Deno.test("a GPU that does not give its counts does not pass", async () => {
  const files = { "ras/umc_err_count": "Query currently inaccessible\n" };
  equal(runChecks(await topology(mi300x(gpu1({ files })))).verdict, "unknown");
});

Deno.test("an older snapshot, which has two of the files, is still judged", async () => {
  const newer =
    /^(?:ras$|ras\/(?!umc_err|gpu_vram)|hwmon|xgmi_|gpu_metrics|\w+_(?:number|partition|version)$)/;
  const older = (change) =>
    topology(mi300x(change), ({ files }) => {
      for (const folder of Object.values(files).filter((it) => it.ras)) {
        Object.keys(folder).filter((name) => newer.test(name)).forEach((name) =>
          delete folder[name]
        );
      }
    });
  const { verdict, notChecked } = runChecks(await older());
  deepEqual([verdict, notChecked.some(({ check }) => check === "xgmi")], ["pass", true]);
  deepEqual(brief(await older(gpu1({ errors: { umc: { ue: 1 } } }))), ["fail gpu-memory reboot"]);
});

Deno.test("the links' states are not taken from a version of gpu_metrics that is unknown", async () => {
  const linksOf = async (version) => {
    const gpu_metrics = new Uint8Array(400);
    gpu_metrics.set([1, version], 2);
    gpu_metrics.set([1, 0, 0xff, 0xff], 264);
    const { gpu } = device(await report(mi300x(gpu1({ files: { gpu_metrics } }))), "GPU1");
    return [gpu.xgmi_links_up, gpu.xgmi_links_down];
  };
  deepEqual(await Promise.all([5, 8, 9].map(linksOf)), [[null, null], [1, 6], [null, null]]);
});

Deno.test("a GPU that is outside its board's mesh fails", async () => {
  const node = await topology(mi300x(), ({ files }) => {
    const nodes = files[KFD_NODES];
    for (const [name, text] of Object.entries(nodes)) {
      if (
        /^1\/io_links\/\d/.test(name) || /^node_to 1$/m.test(typeof text === "string" ? text : "")
      ) delete nodes[name];
    }
  });
  deepEqual(alarmsOf(node).map(({ check, affects }) => [check, affects]), [["xgmi", ["GPU1"]]]);
});

Deno.test("the serial, the VBIOS, the partitions and the power cap are reported, and the serial is redacted", async () => {
  const snapshot = await snapshotOf(mi300x((it) => it.gpus[1].gpu.serial = "692251001124"));
  const { gpu } = device(toJson(fromText(JSON.stringify(snapshot))), "GPU1");
  deepEqual(
    [gpu.serial, gpu.vbios, gpu.compute_partition, gpu.memory_partition, gpu.power_limit_watts],
    ["692251001124", "113-M3000100-102", "spx", "nps1", 750],
  );
  doesNotMatch(JSON.stringify(redact(snapshot)), /692251001124|PCB/);
});

Deno.test("xgmi_error is never opened, since reading clears it", () => {
  const tree = memoryTree(filesOf(mi300x()));
  const paths = [];
  const watched = Object.fromEntries(
    Object.entries(tree).map(([name, read]) => [name, (path, ...rest) => {
      paths.push(path);
      return read(path, ...rest);
    }]),
  );
  readFiles(watched, { round: "first", depth: "all" });
  const metrics = paths.find((path) => path.endsWith("/gpu_metrics"));
  equal(tree.text(metrics.replace("gpu_metrics", "xgmi_error"), 10), "0\n");
  deepEqual(paths.filter((path) => path.includes("xgmi_error")), []);
});

Deno.test("pick leaves out an AMD GPU that fails", async () => {
  const picked = async (plant) => {
    const node = await topology(mi300x(plant));
    return JSON.stringify(
      pickGpus(node, computeGpus(node.machine), 7, []).gpus.map(({ name }) => name),
    );
  };
  ok((await picked()).includes("GPU1"));
  for (const [what, , plant] of AMD_FAULTS.filter(([, , , found]) => found.startsWith("fail"))) {
    doesNotMatch(await picked(plant), /GPU1/, what);
  }
});
