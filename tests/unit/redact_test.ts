import { snapshotOf } from "../../fixtures/simulate.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { deepEqual, doesNotMatch, equal } from "../support/assert.ts";
import { demo, fromText, ofKind, toJson } from "../support/machines.ts";

/** A machine called kestrel7, with something private in every place that can hold it. */
async function talkative() {
  const snapshot = await snapshotOf(demo("gb200", (it) => {
    it.hostname = "kestrel7.lab.example";
    it.kernel = "6.8.0-KESTREL7custom";
    it.cgroup = "/slurm/uid_4711/job_99181/step_0";
    it.gpus[3].gpu.hidden = true;
    it.nics[0].nic.vpd = "SN MT2318XZ0123 SMDL=SW_MNG";
    it.nics[1].nic.vpd = "SN MT2318XZ0456";
  }));
  Object.assign(snapshot.files["."], {
    "proc/1/cgroup": "0::/kubepods.slice/pod1f2e3d4c_aaaa_bbbb_cccc_0123456789ab.slice\n",
    "proc/driver/nvidia/version": "NVRM version: 570.133.20  Release Build  (alice@buildbox)\n",
    "sys/class/dmi/id/product_name": "Tray 3c:ec:ef:4a:91:b2\n",
  });
  Object.assign(snapshot.nvml, {
    library: "/scratch/alice/env/lib/libnvidia-ml.so.1",
    detail: "alice/lib/libnvidia-ml.so.1: no such file",
  });
  const text = formatSnapshot(snapshot).replaceAll("ib2", "kestrel7ib").replaceAll(
    "mlx5_3",
    "kestrel7_3",
  );
  return JSON.parse(text);
}

Deno.test("redaction leaves no host, user, job, pod, address or serial number", async () => {
  doesNotMatch(
    formatSnapshot(redact(await talkative())),
    /kestrel|lab\.example|alice|buildbox|4711|99181|1f2e3d4c|4a:91:b2|MT2318/i,
  );
});

Deno.test("redaction keeps what the answers depend on", async () => {
  const summary = (snapshot) => {
    const json = toJson(fromText(formatSnapshot(snapshot)));
    return [
      json.host.container,
      json.host.driver_version,
      ofKind(json, "gpu").map(({ gpu }) => gpu.state),
      ofKind(json, "nic").map((
        { nic },
      ) => [nic.role, nic.ports[0].state, nic.interfaces[0].mbits_per_s]),
    ];
  };
  const snapshot = await talkative();
  deepEqual(summary(redact(snapshot)), summary(snapshot));
  delete snapshot.files["."]["proc/1/cgroup"];
  deepEqual(summary(redact(snapshot)), summary(snapshot));
});

Deno.test("a host that is named like a part of sysfs does not damage the snapshot", async () => {
  for (const name of ["node", "net", "0", "ports"]) {
    const snapshot = await snapshotOf(demo("dgx-1", (it) => it.hostname = name));
    const json = toJson(fromText(formatSnapshot(redact(snapshot))));
    equal(json.paths.filter((it) => it.class === "PIX").length, 8, name);
  }
});
