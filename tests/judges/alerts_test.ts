/** The alert rules, run by promtool on what `topo export prometheus` writes. */
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { foldNames } from "../../lib/base/words.ts";
import { decodePolicy } from "../../lib/decode/policy.ts";
import { prometheusExport } from "../../lib/report/exports/prometheus.ts";
import { match } from "../support/assert.ts";
import { FAULTS, LOOK_ALIKES } from "../support/faults.ts";
import { output, ROOT, tempFile, testWith } from "../support/harness.ts";
import { demo, DEMO_NAMES, hgx, topology, unplug } from "../support/machines.ts";

const STEP_MINUTES = 5;

/** 90 minutes, which is longer than any rule waits. */
const STEPS = 18;

async function metricsOf(machine, policy = "", edit = undefined) {
  const found = await topology(machine, edit);
  const options = { policy: decodePolicy(policy, "policy.toml", "2027-01-01") };
  return prometheusExport(found, runChecks(found, options));
}

/** `metricsAt(step)` is the text that node_exporter serves. */
function seriesOf(metricsAt) {
  const all = new Map();
  for (let step = 0; step <= STEPS; step++) {
    for (
      const [, name, labels, value] of metricsAt(step).matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)
    ) {
      const series = `${name}{instance="n1",${labels ?? ""}}`;
      if (!all.has(series)) all.set(series, Array(STEPS + 1).fill("stale"));
      all.get(series)[step] = value;
    }
  }
  return [...all].map(([series, values]) => ({ series, values: values.join(" ") }));
}

/** Each of `firing` is `ALERT [CHECK [DEVICE]]`, and no other alert may fire. */
function scenario(name, metrics, firing, minute = STEPS * STEP_MINUTES) {
  const exp_samples = firing.map((text) => {
    const pairs = text.split(" ").map((it, at) =>
      `${["alertname", "check", "device"][at]}="${it}"`
    );
    return { labels: `{${pairs.filter((it) => !it.endsWith('""'))}}`, value: 1 };
  });
  const expr = 'count by (alertname, check, device) (ALERTS{alertstate="firing"})';
  return {
    interval: `${STEP_MINUTES}m`,
    input_series: seriesOf(typeof metrics === "string" ? () => metrics : metrics),
    // promtool quotes the expression of a test that fails.
    promql_expr_test: [{ expr: `${expr} # ${name}`, eval_time: `${minute}m`, exp_samples }],
  };
}

function promtool(tests) {
  const file = {
    rule_files: [`${ROOT}/scripts/alerts.yml`],
    evaluation_interval: `${STEP_MINUTES}m`,
    tests,
  };
  return output(["promtool", "test", "rules", tempFile(JSON.stringify(file))]);
}

const alertTest = (name, scenarios) =>
  testWith(["promtool"], name, async () => void await promtool(await scenarios()));

const silence = (check, more = "") =>
  `[[silence]]\ncheck = "${check}"\nreason = "known"\nuntil = 2027-01-31\n${more}\n`;

const OWN_ALERTS = {
  "fail gpu-memory": "TopoGpuMemoryErrors",
  "fail gpu-throttle": "TopoGpuSlowedDown",
};

/** From `fail nvlink GPU0,GPU1`, as the table of faults has it. */
function alertFor(alarm) {
  const [status, check, devices] = alarm.split(" ");
  const name = OWN_ALERTS[`${status} ${check}`] ??
    (status === "fail" ? "TopoCheckFails" : "TopoCheckWarns");
  return `${name} ${check} ${devices ? foldNames(devices.split(",")) : ""}`;
}

alertTest(
  "each planted fault fires one alert, which names its devices",
  () =>
    Promise.all(FAULTS.map(async ([name, base, plant, ...alarms]) => {
      const onePerPlace = Map.groupBy(alarms, (it) => it.replace(/ \S+ /, " ")).values();
      const firing = [...onePerPlace].map(([first]) => alertFor(first));
      return scenario(name, await metricsOf(demo(base, plant)), firing);
    })),
);

alertTest(
  "no silenced fault fires an alert",
  () =>
    Promise.all(FAULTS.map(async ([name, base, plant, ...alarms]) => {
      const policy = alarms.map((alarm) => silence(alarm.split(" ")[1])).join("");
      return scenario(name, await metricsOf(demo(base, plant), policy), []);
    })),
);

alertTest("no healthy demo and no look-alike of a fault fires an alert", () => {
  const healthy = DEMO_NAMES.filter((name) => !name.endsWith("-faults")).map((it) => [it, it]);
  return Promise.all(
    [...healthy, ...LOOK_ALIKES].map(async ([name, base, plant]) =>
      scenario(name, await metricsOf(demo(base, plant)), [])
    ),
  );
});

alertTest("a GPU with several faults fires once, and another GPU fires too", async () => {
  const others = [
    "TopoCheckFails nvlink GPU5",
    "TopoCheckFails nic-port mlx5_6",
    "TopoCheckWarns acs GPU1",
  ];
  const faulty = (policy) =>
    metricsOf(demo("hgx-h100-faults", (it) => it.gpus[3].gpu.pcieReplays = 1e9), policy);
  const narrow = (clockReasons) =>
    metricsOf(hgx(({ gpus: [part] }) => {
      [part.trained.width, part.gpu.clockReasons] = [8, clockReasons];
    }));
  const [cool, hot] = [await narrow(0), await narrow(0x48)];
  return [
    scenario("all", await faulty(""), ["TopoGpuMemoryErrors gpu-memory GPU3", ...others]),
    scenario("one silenced", await faulty(silence("gpu-memory", 'part = "GPU3"')), [
      "TopoCheckFails pcie-width GPU3",
      ...others,
    ]),
    scenario("hot at times", (step) => step % 2 ? hot : cool, ["TopoCheckFails pcie-width GPU0"]),
  ];
});

alertTest("a GPU that leaves the bus fires once, with its bus id", async () => {
  const expects = "[[nodes]]\ngpus = 8\n";
  const whole = await metricsOf(hgx(), expects);
  const leaving = async (policy, kernelLog = []) => {
    const machine = hgx((it) => [it.kernelLog] = [kernelLog, unplug(it, it.gpus[1])]);
    const short = await metricsOf(machine, policy);
    return (step) => step < 2 ? whole : short;
  };
  const xid79 = [[1000, "NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus."]];
  const exp_alerts = [{
    exp_labels: { instance: "n1", severity: "critical" },
    exp_annotations: { summary: "n1 has only 7 GPUs left; missing: 0000:3b:00.0" },
  }];
  return [
    {
      ...scenario("quietly", await leaving(expects), ["TopoGpuVanished"]),
      alert_rule_test: [{ alertname: "TopoGpuVanished", eval_time: "30m", exp_alerts }],
    },
    scenario("with an Xid", await leaving(expects, xid79), ["TopoGpuVanished"]),
    scenario("silenced", await leaving(silence("missing-part")), []),
  ];
});

alertTest("an unknown check fires only when it lasts and stands in the way of a pass", async () => {
  const hideLog = ({ files }) => files["."]["dev/kmsg"] = { error: "EPERM" };
  const noLog = await metricsOf(hgx(), "", hideLog);
  const [, base, hideAddress] = LOOK_ALIKES.find(([name]) => name.startsWith("roce: a container"));
  const optional = await metricsOf(demo(base, hideAddress));
  match(optional, /^topo_check_not_checked\{check="roce"\} 1$/m);
  const required = await metricsOf(demo(base, hideAddress), '[[nodes]]\nrequire = ["roce"]');
  const noEcc = hgx((it) => it.gpus[2].gpu.ecc = { off: true });
  const minor = await metricsOf(noEcc, '[[nodes]]\nwarn = ["xid"]', hideLog);
  match(minor, /^topo_check_status\{check="xid",status="unknown"\} 1$/m);
  const twoGpus = hgx(({ gpus }) => [gpus[5].lost, gpus[2].gpu.ecc] = [true, { off: true }]);
  return [
    scenario("no log", noLog, ["TopoCheckUnknown xid"]),
    scenario("no log, for a short time", noLog, [], 20),
    scenario("optional", optional, []),
    scenario("required", required, ["TopoCheckUnknown roce mlx5_2"]),
    scenario("xid could only warn", minor, ["TopoCheckUnknown gpu-memory GPU2"]),
    scenario("beside a silenced GPU", await metricsOf(twoGpus, silence("gpu-lost")), [
      "TopoCheckUnknown gpu-memory GPU2",
    ]),
  ];
});

alertTest("rising counters fire once, and not when they are silenced", async () => {
  const rising = async (plant, policy) => {
    const texts = await Promise.all(
      Array.from(
        { length: STEPS + 1 },
        (_, step) => metricsOf(hgx((it) => plant(it, step)), policy),
      ),
    );
    return (step) => texts[step];
  };
  const nvlink = (it, step) => it.gpus[4].gpu.nvlinkErrors = { recovery: step };
  const nic = (it, step) => it.nics[3].nic.portFiles = { "counters/link_downed": `${40 * step}` };
  const [links, port] = [await rising(nvlink), await rising(nic)];
  return [
    scenario("NVLink, early", links, ["TopoNvlinkErrorsRise  GPU4"], 30),
    scenario("NVLink, late", links, ["TopoCheckWarns nvlink GPU4"]),
    scenario("NVLink, silenced", await rising(nvlink, silence("nvlink")), []),
    scenario("NIC, early", port, ["TopoNicFlaps  mlx5_2"], 30),
    scenario("NIC, late", port, ["TopoCheckWarns nic-errors mlx5_2"]),
    scenario("NIC, silenced", await rising(nic, silence("nic-errors")), []),
  ];
});

alertTest("metrics that are old, gone or from an older topo fire an alert", async () => {
  const metrics = await metricsOf(hgx());
  const writtenAt = (step) =>
    `${metrics}node_textfile_mtime_seconds{file="/var/lib/node_exporter/topo.prom"} ${
      step * STEP_MINUTES * 60
    }\n`;
  return [
    scenario("fresh", writtenAt, []),
    scenario("old", writtenAt(0), ["TopoMetricsStale"]),
    scenario("gone", (step) => step < 3 ? writtenAt(step) : "", ["TopoMetricsMissing"]),
    scenario("a reboot", (step) => step > 14 ? "" : writtenAt(step), []),
    scenario("0.2.0", metrics.replace(/^topo_verdict.*/gm, ""), ["TopoMetricsMissing"]),
  ];
});
