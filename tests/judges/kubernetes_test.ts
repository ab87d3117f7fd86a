/** What runs in a pod, run here with a real chroot into a copy of this machine's root. */
import { DaemonSet } from "kubernetes-models/apps/v1";
import { deepEqual, doesNotMatch, equal, match, ok, throws } from "../support/assert.ts";
import { cliTest, output, ROOT, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { hgx, snapshotText } from "../support/machines.ts";

// Ansible brings Python's YAML parser.
const POD = ["root", "bwrap", "ansible"];

async function readYaml(name) {
  const read = "import json, sys, yaml; print(json.dumps(yaml.safe_load(open(sys.argv[1]))))";
  return JSON.parse(await output(["/usr/bin/python3", "-c", read, `${ROOT}/deploy/${name}`]));
}

/** Only the node, which is at /host, has a policy. */
const inPod = (policy, command, env) =>
  run([
    ..."bwrap --unshare-net --ro-bind /usr /usr --dev-bind / /host --tmpfs /host/etc".split(" "),
    ...["bin", "lib", "lib64"].flatMap((it) => ["--symlink", `usr/${it}`, `/${it}`]),
    ...["--ro-bind", tempFile(policy), "/host/etc/topo/policy.toml", "--chdir", "/"],
    ...command,
  ], { env });

const TOO_MANY_GPUS = "[[nodes]]\ngpus = 99\n";

testWith(
  POD,
  "the DaemonSet fits Kubernetes' schema, and follows the node's policy",
  async (topo) => {
    const manifest = await readYaml("daemonset.yaml");
    new DaemonSet(manifest).validate();
    throws(() =>
      new DaemonSet({ ...manifest, spec: { ...manifest.spec, selector: 1 } }).validate()
    );

    const [{ command, args: [script] }] = manifest.spec.template.spec.containers;
    const folder = tempDir();
    const env = { ...topo.env(), LABELS_DIR: `${folder}/a`, METRICS_DIR: `${folder}/b` };
    const once = async (policy, TOPO_OPTIONS = "") => ({
      ...await inPod(policy, [...command, `sleep() { exit; }\n${script}`], {
        ...env,
        TOPO_OPTIONS,
      }),
      labels: Deno.readTextFileSync(`${folder}/a/topo`),
      metrics: Deno.readTextFileSync(`${folder}/b/topo.prom`),
    });
    const failed = await once(TOO_MANY_GPUS);
    match(failed.labels, /^# policy: \/etc\/topo\/policy.toml\n[^]*\/health=fail\n$/);
    match(failed.metrics, /^topo_problem\{check="expect",status="fail"\} 1$/m);

    const passed = await once("", "--demo hgx-h100");
    match(passed.labels, /gpu\.count=8\n[^]*^# \+expiry-time=.*\n.*\/health=pass\n$/m);
    match(passed.metrics, /^topo_gpus 8$/m);

    const mistaken = await once("[[nodes]]\ngpu = 8\n");
    match(mistaken.stderr, /unknown key nodes\[1\]\.gpu/);
    deepEqual([mistaken.code, mistaken.labels], [1, passed.labels.replace("=pass", "=unknown")]);
  },
);

const MONITOR = JSON.parse(Deno.readTextFileSync(`${ROOT}/deploy/npd-monitor.json`));

cliTest("the monitor's rule runs, and sets a condition that the monitor declares", async (topo) => {
  const { conditions, rules: [{ args, condition }] } = MONITOR;
  ok(conditions.some(({ type }) => type === condition));
  equal((await topo([...args, "--demo", "hgx-h100-faults"])).code, 1);
});

testWith(
  POD,
  "the detector's patch gives the rule its path, which runs the node's topo",
  async (topo) => {
    const { spec } = await readYaml("npd-patch.yaml");
    new DaemonSet({ spec: { ...spec, selector: {} } }).validate();
    const [{ path, args }] = MONITOR.rules;
    const { subPath } = spec.template.spec.containers[0].volumeMounts
      .find(({ mountPath }) => mountPath === path);
    const rule = ["sh", "-c", Deno.readTextFileSync(`${ROOT}/deploy/${subPath}`), path, ...args];
    const { code, stdout } = await inPod(TOO_MANY_GPUS, rule, topo.env());
    match(stdout, /^expect: found \d+ GPUs?, expected 99/);
    equal(code, 1);
    equal((await inPod("", rule, { PATH: "/usr/sbin:/usr/bin" })).code, 127, "a node without topo");
  },
);

cliTest("only the health label expires, when asked, counted from the capture", async (topo) => {
  const snapshot = { ...JSON.parse(await snapshotText(hgx())), taken_at: "2027-01-31T23:50:00.5Z" };
  const from = `--from ${tempFile(JSON.stringify(snapshot))}`;
  match(
    await topo.text(`export nfd ${from} --expires 15m`),
    /^(?:topo.*\n){8,}# \+expiry-time=2027-02-01T00:05:00Z\ntopo\S+\/health=pass\n$/,
  );
  for (const source of [from, ""]) doesNotMatch(await topo.text(`export nfd ${source}`), /expiry/);

  const started = Date.now();
  const [, time] = /expiry-time=(.*)/.exec(await topo.text("export nfd --expires 1h"));
  const readAt = Date.parse(time) - 3_600_000;
  ok(readAt > started - 1000 && readAt <= Date.now(), time);
  for (const args of ["nfd --expires 0s", "nfd --expires 9999999d", "ansible --expires 1h"]) {
    equal((await topo(`export ${args} ${from}`)).code, 2, args);
  }
});
