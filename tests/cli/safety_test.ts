import { deepEqual, doesNotMatch, equal, match, notEqual, ok } from "../support/assert.ts";
import { gzipSync } from "node:zlib";
import { range } from "../../lib/base/lists.ts";
import { BINARY, cliTest, output, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import {
  DEMO_NAMES,
  device,
  hgx,
  HOSTILE,
  hostile,
  ofKind,
  onDisk,
  saved,
  snapshotText,
} from "../support/machines.ts";
import { live, STAND_INS } from "../support/standins.ts";

const MEMORY_CAP_KIB = 1024 * 1024;

cliTest("past each limit the refusal names it, under a cap on memory", async (topo) => {
  const pci = (count, type) =>
    range(count).map((n) => `<pci busid="${n.toString(16)}:00:00.0" class="${type}"/>`).join("");
  const inputs = [
    [gzipSync(new Uint8Array(300 * 2 ** 20)), /64 MiB/],
    [`{"snapshot_version":${"[".repeat(1e6)}`, /64 levels of nesting/],
    [`<system>${"<cpu>".repeat(1e6)}`, /64 levels of nesting/],
    [`<system><cpu numaid="0">${pci(16385, "0x088000")}</cpu></system>`, /16,384 PCI functions/],
    [`<system><cpu numaid="0">${pci(1025, "0x030200")}</cpu></system>`, /1,024 listed devices/],
    [(await snapshotText(hgx())).replace("0-55,112-167", "0-4294967295"), /16,384 CPUs/],
    [`{"snapshot_version":1,"a":[${"[],".repeat(2e7)}[]]}`, /JSON values/],
    [gzipSync(await snapshotText(hgx())).subarray(0, 3000), /gzip data is cut short/],
  ];
  for (
    const [input, message] of [...inputs.map(([text, message]) => [tempFile(text), message]), [
      "/dev/zero",
      /64 MiB/,
    ]]
  ) {
    const { code, stdout, stderr } = await run([
      "sh",
      "-c",
      `ulimit -d ${MEMORY_CAP_KIB}; exec topo --from ${input}`,
    ], { env: topo.env() });
    deepEqual([code, stdout], [2, ""], stderr);
    match(stderr, message);
  }
});

cliTest(
  "a hostile folder costs one fact for each trap, and nothing outside it is read",
  async (topo) => {
    const machine = hgx();
    const [root, outside] = [onDisk(machine), tempFile("the-secret\n")];
    const relink = (path, target) => {
      Deno.removeSync(`${root}/${path}`);
      Deno.symlinkSync(target, `${root}/${path}`);
    };
    const [fifo, zero, loop] = machine.gpus.map(({ path }) => `${path}/numa_node`);
    Deno.removeSync(`${root}/${fifo}`);
    await output(["mkfifo", `${root}/${fifo}`]);
    relink(zero, "/dev/zero");
    relink(loop, "numa_node");
    relink("proc/sys/kernel/hostname", outside);
    relink("proc/sys/kernel/osrelease", "../".repeat(20) + outside);
    Deno.mkdirSync(`${root}/sys/bus/pci/devices/not-a-bus-id`);
    Deno.symlinkSync(
      "/sys/bus/pci/devices/0000:00:00.0",
      `${root}/sys/bus/pci/devices/0009:00:00.0`,
    );

    const snapshot = await topo.text(`capture --from ${root}`);
    doesNotMatch(snapshot, /the-secret/);
    const json = await topo.json(`--from ${root}`);
    deepEqual([json.host.name, json.host.kernel, ofKind(json, "gpu").length], [null, null, 8]);
    deepEqual(
      ofKind(json, "gpu").slice(0, 4).map((it) => [it.numa_source === "sysfs", it.link.width]),
      [[false, 16], [false, 16], [false, 16], [true, 16]],
    );
  },
);

cliTest(
  "control characters from a machine never reach the terminal, and the JSON keeps them",
  async (topo) => {
    const [file, good] = [await saved(hostile()), await saved(hgx())];
    const commands = [
      "",
      "--json",
      "tree",
      "path 0 1",
      "draw",
      "draw --format dot",
      "capture",
      "check",
      "check --format nagios",
      "check --format junit",
      "export prometheus",
      "export ansible",
      "export nfd",
    ];
    for (
      const args of [
        ...commands.map((it) => `${it} --from ${file}`),
        `diff ${good} ${file}`,
        `fleet ${good} ${file}`,
      ]
    ) {
      const { code, stdout, stderr } = await topo(args);
      ok(code < 3 && stdout.length > 0, args);
      doesNotMatch(stdout + stderr, /[^\P{Cc}\n]|\u202e/u, args);
    }
    equal(device(await topo.json(`--from ${file}`), "GPU0").model, HOSTILE);
    doesNotMatch((await topo(["--from", HOSTILE])).stderr, /[^\P{Cc}\n]/u);
  },
);

cliTest(
  "a redacted snapshot has no names, UUIDs or addresses, and gives the same answers",
  async (topo) => {
    const machine = hgx((it) => it.kernel = "6.8.0-gpu-17");
    const original = tempFile((await snapshotText(machine)).replaceAll("eth0", "enx3cecef4a91b2"));
    const file = `${tempDir()}/redacted.json.gz`;
    await topo.text(`capture --redact --from ${original} -o ${file}`);
    const [before, after] = [
      await topo.json(`--from ${original}`),
      await topo.json(`--from ${file}`),
    ];
    const text = await output(["gzip", "-dc", file]);
    for (
      const secret of [
        "gpu-17",
        "3cecef4a91b2",
        ...ofKind(before, "gpu").map(({ gpu }) => gpu.uuid.slice(4, 12)),
      ]
    ) {
      ok(!text.includes(secret), secret);
    }
    equal(new Set(ofKind(after, "gpu").map(({ gpu }) => gpu.uuid)).size, 8);
    deepEqual(after.paths.map((it) => it.class), before.paths.map((it) => it.class));
  },
);

testWith(
  ["strace", "TOPO_BINARY", ...STAND_INS],
  "a report writes nothing, opens no socket, and leaves the forbidden files alone",
  async (topo) => {
    const machine = hgx();
    const { root, args, env } = live(machine);
    for (const name of ["rom", "resource0", "vpd", "reset"]) {
      for (const { path } of [...machine.gpus, ...machine.nics]) {
        Deno.writeTextFileSync(
          `${root}/${path}/${name}`,
          "x",
        );
      }
    }
    const [log, home] = [tempFile(""), tempDir()];
    Deno.mkdirSync(`${home}/.cache/deno`, { recursive: true });
    await output([
      "strace",
      "-f",
      "-o",
      log,
      "-e",
      "trace=%file,%network",
      ...topo.argv,
      ...args.split(" "),
      "--json",
    ], { env: { ...env, HOME: home, TMPDIR: home } });
    const calls = Deno.readTextFileSync(log).split("\n");
    const made = (pattern) => calls.filter((call) => pattern.test(call));
    ok(
      made(/current_link_width/).length > 20 && made(/libnvml\.so/).length > 0,
      "the trace covers both processes",
    );
    deepEqual(made(/\/(rom|resource\d\w*|reset)"/), []);
    deepEqual(
      made(/\/vpd"/).map((call) => /([^/]+)\/vpd"/.exec(call)[1]),
      machine.nics.filter(({ nic }) => nic.linkLayer).map(({ path }) => path.split("/").at(-1))
        .filter((busId) => busId.endsWith(".0")),
      "only the RDMA cards' vital product data is read, once each",
    );
    deepEqual(made(/ (socket|connect|bind)\(/), []);
    deepEqual(made(/O_WRONLY|O_RDWR|O_CREAT| (mkdir|rename|unlink)\w*\(/), []);
  },
);

testWith(
  ["TOPO_BINARY", "bwrap", "setpriv", "root"],
  "the binary runs alone: a user with no name, no environment, no network, a read-only disk",
  async () => {
    const copy = `${tempDir()}/topo`;
    Deno.copyFileSync(BINARY, copy);
    const sandbox =
      "bwrap --ro-bind / / --dev /dev --unshare-net --cap-add ALL setpriv --reuid 54321 --regid 54321 --clear-groups env -i"
        .split(" ");
    const alone = async (...args) =>
      JSON.parse(await output([...sandbox, copy, "--json", ...args]));
    equal((await alone()).host.kernel, Deno.osRelease());
    notEqual(
      (await alone("--nvml-lib", "libc.so.6")).sources[1].detail.match(/lacks the function/),
      null,
    );
    for (const name of DEMO_NAMES) equal((await alone("--demo", name)).host.simulated, name);
  },
);

testWith(["TOPO_BINARY"], "the binary loads no library from the folders around it", async () => {
  const top = tempDir();
  for (const folder of ["bin", "lib"]) {
    Deno.mkdirSync(`${top}/${folder}`);
    Deno.writeTextFileSync(`${top}/${folder}/libc.so.6`, "planted");
  }
  Deno.copyFileSync(BINARY, `${top}/bin/topo`);
  match(await output([`${top}/bin/topo`, "--version"], { cwd: `${top}/lib` }), /^topo /);
});
