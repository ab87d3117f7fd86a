/** The real Kubernetes API server takes the labels and the manifests. It has no node and runs no pod. */
import { guidOf } from "../../fixtures/pci_files.ts";
import { kubernetesLabels } from "../../lib/report/network/schedulers/kubernetes.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { dumpOf, switchNamed } from "../support/fabric.ts";
import { folderOf, node } from "../support/fleets.ts";
import { output, ROOT, tempDir, testWith } from "../support/harness.ts";
import { HOSTILE, hostile, snapshotText } from "../support/machines.ts";
import { CLUSTER_UUID, withUnseenSpines } from "../support/racks.ts";

const ISOLATION = "bwrap --dev-bind / / --unshare-net --unshare-pid --die-with-parent --proc /proc";

const START = `export PATH=${ROOT}/.tools/kubernetes/bin:$PATH HOME=$PWD KUBECONFIG=$PWD/config
token=$(openssl rand -hex 16)
echo "$token,admin,admin,system:masters" >tokens.csv
openssl genrsa -out accounts.key 2048 2>/dev/null
etcd --data-dir etcd --listen-peer-urls http://127.0.0.1:2380 \
  --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 2>etcd.log &
kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --token-auth-file tokens.csv \
  --bind-address 127.0.0.1 --advertise-address 127.0.0.1 --endpoint-reconciler-type none \
  --service-account-key-file accounts.key --service-account-signing-key-file accounts.key \
  --service-account-issuer test --service-cluster-ip-range 192.0.2.0/24 --allow-privileged 2>server.log &
cat >config <<END
clusters: [{name: test, cluster: {server: "https://127.0.0.1:6443", certificate-authority: certs/apiserver.crt}}]
users: [{name: test, user: {token: "$token"}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
END
ready() { kubectl get --raw /readyz && kubectl get namespace kube-system; }
for _ in $(seq 120); do ready >/dev/null 2>&1 && break; sleep 0.5; done
ready >/dev/null || { tail server.log >&2; exit 1; }
`;

/** The lines of the manual's section that call kubectl. */
const MANUAL = Deno.readTextFileSync(`${ROOT}/docs/recipes.md`)
  .match(/^(?:kubectl|topo network .*\| xargs) .*/gm).join("\n");

/** What the patch needs of node-problem-detector's own DaemonSet. */
const DETECTOR = {
  apiVersion: "apps/v1",
  kind: "DaemonSet",
  metadata: { name: "node-problem-detector", namespace: "kube-system" },
  spec: {
    selector: { matchLabels: { app: "detector" } },
    template: {
      metadata: { labels: { app: "detector" } },
      spec: { containers: [{ name: "node-problem-detector", image: "detector" }] },
    },
  },
};

const TRAYS = ["GPU-07", "n1.rack1", "n1.rack2", "10.0.0.7", "stray", "gpu_8"];
const NODES = [
  "gpu-07",
  "n1.rack1",
  "n1.rack2",
  "10.0.0.7",
  "stray",
  "n1",
  "n2",
  "n3",
  "n4",
  "nfd",
];
const SWITCH_IDS = ["0c:42:a1:00:00:01", HOSTILE, `${"long".repeat(20)}1`, `${"long".repeat(20)}2`];

const trayNamed = (name) =>
  node(name, (it) => it.gpus[0].gpu.fabric.clique = name === "stray" ? 9 : 2, "gb200");

const LEAVES = [0, 1].map((n) => switchNamed(`leaf${n}`, n));

/** Three trays share a leaf. */
const cablesOf = (tray, at) =>
  tray.nics.map((nic, n) => ({
    near: LEAVES[Math.floor(at / 3)],
    port: at * tray.nics.length + n + 1,
    far: { type: "Ca", description: "adapter", guid: guidOf(tray, nic).replaceAll(":", "") },
    farPort: 1,
    rate: "4xNDR",
  }));

testWith(
  ["bwrap", "openssl", ".tools/kubernetes"],
  "the API server takes what the manual's commands give it, and refuses a bad label",
  async (topo) => {
    const cwd = tempDir();
    const nodes = NODES.map((name) => ({ apiVersion: "v1", kind: "Node", metadata: { name } }));
    const files = {
      "objects.json": JSON.stringify({
        apiVersion: "v1",
        kind: "List",
        items: [...nodes, DETECTOR],
      }),
      "fabric.txt": dumpOf({ cables: TRAYS.map(trayNamed).flatMap(cablesOf) }),
      "lldp.labels": kubernetesLabels(withUnseenSpines(SWITCH_IDS)).content,
      "nfd.labels": await topo.text("export nfd --from -", {
        input: await snapshotText(hostile()),
      }),
    };
    for (const name in files) Deno.writeTextFileSync(`${cwd}/${name}`, files[name]);
    const trays = Object.fromEntries(TRAYS.map((name) => [`${name}.json`, trayNamed(name)]));
    Deno.symlinkSync(await folderOf(trays), `${cwd}/snapshots`);
    Deno.symlinkSync(`${ROOT}/deploy`, `${cwd}/deploy`);

    const script = `${START}
      kubectl create -f objects.json
      { ${MANUAL}; } 2>remarks
      xargs -L 1 kubectl label node <lldp.labels
      grep -v '^#' nfd.labels | xargs kubectl label node nfd
      kubectl patch node n1 -p '{"metadata": {"labels": {"leaf": "${
      SWITCH_IDS[0]
    }"}}}' 2>refusals || true
      kubectl get nodes,daemonsets -A -o json >stored.json`;
    await output([...ISOLATION.split(" "), "sh", "-ec", script], { cwd, env: topo.env() });

    const read = (name) => Deno.readTextFileSync(`${cwd}/${name}`);
    const stored = Object.fromEntries(
      JSON.parse(read("stored.json")).items.map((it) => [it.metadata.name, it]),
    );
    const values = (names, key) => names.map((it) => stored[it].metadata.labels[key]);
    const distinct = (names) => new Set(values(names, "fabric.topograph.run/tier-0")).size;
    deepEqual(values(NODES.slice(0, 5), "accelerator.topograph.run/domain"), [
      ...Array(4).fill(`${CLUSTER_UUID}.2`),
      undefined,
    ]);
    deepEqual([distinct(NODES.slice(0, 5)), distinct(NODES.slice(5, 9))], [2, 4]);
    match(read("remarks"), /left out .*: gpu_8\n/);
    deepEqual(values(["nfd"], "topo.feature.node.kubernetes.io/gpu.count"), ["8"]);
    match(read("refusals"), /The Node "n1" is invalid: metadata.labels/);

    equal(stored.topo.spec.template.spec.containers[0].securityContext.privileged, true);
    const [patched, another] = stored["node-problem-detector"].spec.template.spec.containers;
    deepEqual([patched.image, patched.volumeMounts.length, another], ["detector", 3, undefined]);
  },
);
