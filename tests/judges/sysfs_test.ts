/** lspci, lstopo and UCX read the same trees as topo, and have to agree with it. */
import { deepEqual, equal, ok } from "../support/assert.ts";
import {
  corpusFiles,
  output,
  ROOT,
  run,
  tempDir,
  testWith,
  UCX,
  unpack,
} from "../support/harness.ts";
import {
  classesByBusId,
  demo,
  DEMO_NAMES,
  fromText,
  onDisk,
  report,
  toJson,
} from "../support/machines.ts";

const lspci = (root, ...flags) =>
  run(["lspci", "-A", "linux-sysfs", "-O", `sysfs.path=${root}/sys/bus/pci`, ...flags]);
const lstopo = (root) =>
  run(["lstopo-no-graphics", "--whole-io", "--of", "xml", "-"], {
    env: {
      HWLOC_FSROOT: root,
      HWLOC_COMPONENTS: "linux,stop",
      HWLOC_THISSYSTEM: "0",
      HWLOC_HIDE_ERRORS: "2",
    },
  });

const facts = (json, read) => Object.fromEntries(json.devices.map((it) => [it.bus_id, read(it)]));
const identity = ({ kind, pci }) => [kind, pci.vendor_id, pci.device_id, pci.parent];

for (const name of DEMO_NAMES) {
  testWith(
    ["lspci"],
    `${name}: what lspci prints gives the same devices, links and classes`,
    async () => {
      const [root, ours] = [
        onDisk(demo(name)),
        await report(demo(name, (it) => it.nvmlStatus = null)),
      ];
      for (const flags of [["-vvv", "-D", "-nn"], ["-vv"], ["-vv", "-P"], ["-vvv", "-PP", "-D"]]) {
        const theirs = toJson(fromText((await lspci(root, ...flags)).stdout));
        const read = (
          it,
        ) => [
          it.kind,
          it.pci.parent,
          it.link?.width,
          it.link?.max_generation,
          it.gpu?.bar1_bytes,
          flags.includes("-nn") && identity(it),
        ];
        // Without ids or a name from pci.ids, nothing says that a GPU's link is a placeholder.
        if (name !== "gb200" || flags.includes("-nn")) {
          deepEqual(facts(theirs, read), facts(ours, read));
        }
        // lspci shows no node on a machine that has only one.
        if (name !== "workstation") {
          deepEqual(classesByBusId(theirs), classesByBusId(ours));
        }
        deepEqual(
          theirs.bridges.filter((it) => it.acs_redirects).length,
          name.endsWith("faults") ? 1 : 0,
        );
      }
    },
  );

  testWith(
    ["lstopo-no-graphics"],
    `${name}: what lstopo prints gives the same devices, CPUs and classes`,
    async () => {
      const [theirs, ours] = [
        toJson(fromText((await lstopo(onDisk(demo(name)))).stdout)),
        await report(demo(name)),
      ];
      const read = (it) => [...identity(it), it.numa_node, it.cpus, it.link?.gbytes_per_s];
      deepEqual(facts(theirs, read), facts(ours, read));
      deepEqual(classesByBusId(theirs), classesByBusId(ours));
      deepEqual(theirs.sockets, ours.sockets);
    },
  );
}

testWith(
  ["TOPO_CORPUS", "lspci", "lstopo-no-graphics", "bzip2"],
  "on real sysfs dumps, lspci and lstopo agree on all that they see",
  async (topo) => {
    const agreed = { lspci: 0, lstopo: 0 };
    for (
      const archive of ["ghw", "hwloc", "nfd"].flatMap((from) =>
        corpusFiles(`sysfs/${from}`, /\.tar\./)
      )
    ) {
      const folder = await unpack(archive);
      const root = (await output([
        "find",
        folder,
        "-maxdepth",
        "2",
        "-name",
        "sys",
        "-not",
        "-path",
        "*/proc/*",
      ])).trim().slice(0, -4);
      const ours = await topo.json(`--from ${folder}`);

      const listing = await lspci(root, "-Dn");
      for (const { bus_id, pci } of listing.code === 0 ? ours.devices : []) {
        ok(
          listing.stdout.includes(`${bus_id} ${pci.class}: ${pci.vendor_id}:${pci.device_id}`),
          `${archive} ${bus_id}`,
        );
        agreed.lspci++;
      }
      const listed = listing.code === 0
        ? listing.stdout.match(/^\S+(?= (02..|0108):)/gm) ?? []
        : [];
      const folded = ours.devices.reduce(
        (count, it) => count + (/nic|nvme/.test(it.kind) ? 1 + it.virtual_functions : 0),
        0,
      );
      ok(listed.length <= folded, archive);

      // lstopo builds its tree from configuration space, which only hwloc's own dumps have.
      if (!archive.includes("/hwloc/") || archive.includes("nvidiagpu")) continue;
      const [theirs, classes] = [
        toJson(fromText((await lstopo(root)).stdout)),
        classesByBusId(ours),
      ];
      for (const socket of theirs.sockets) {
        deepEqual(ours.sockets.find(({ id }) => id === socket.id), socket, archive);
      }
      deepEqual(theirs.numa_nodes.map((it) => it.id), ours.numa_nodes.map((it) => it.id), archive);
      for (
        const [pair, theirClass] of Object.entries(classesByBusId(theirs)).filter(([, it]) => it)
      ) {
        equal(classes[pair], theirClass, `${archive} ${pair}`);
        agreed.lstopo++;
      }
    }
    ok(agreed.lspci > 40 && agreed.lstopo > 70, JSON.stringify(agreed));
  },
);

testWith(["cc", "bwrap", ".tools/ucx"], "UCX's own library gives the same distances", async () => {
  const program = `${tempDir()}/ucx_distances`;
  await output([
    "cc",
    `${ROOT}/tests/standins/ucx_distances.c`,
    `-I${UCX}/include`,
    `-L${UCX}/lib`,
    `-Wl,-rpath,${UCX}/lib`,
    "-lucs",
    "-o",
    program,
  ]);
  const seen = new Set();
  const noLocality = demo("hgx-h100", (it) => it.gpus[5].node = -1);
  for (const machine of [...DEMO_NAMES.map((name) => demo(name)), noLocality]) {
    const ours = await report(machine);
    const ids = new Map(ours.devices.map(({ name, bus_id }) => [name, bus_id]));
    const sandbox = [
      "bwrap",
      "--dev-bind",
      "/",
      "/",
      "--ro-bind",
      `${onDisk(machine)}/sys`,
      "/sys",
    ];
    // UCX's configuration file gives some CPUs a figure of their own, which is not the default's.
    const env = { UCX_DISTANCE_BW: "auto", UCX_LOG_LEVEL: "fatal" };
    const lines = new Set(
      (await output([...sandbox, program, ...ids.values()], { env })).split("\n"),
    );
    for (const { a, b, ucx } of ours.paths) {
      const distance = `${ucx.latency_ns} ${ucx.mbytes_per_s ?? "inf"}`;
      ok(
        lines.has(`${ids.get(a)} ${ids.get(b)} ${distance}`),
        `${machine.product} ${a} ${b}: ${distance}`,
      );
      seen.add(distance);
    }
  }
  ok(seen.size >= 4, [...seen].join());
});
