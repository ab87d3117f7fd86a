/** The serials of the chassis, the NICs and a lost GPU. */
import { filesOf, snapshotOf } from "../../fixtures/simulate.ts";
import { vpdBytes } from "../../fixtures/vpd.ts";
import { runChecks } from "../../lib/analysis/checks/run.ts";
import { profileOf } from "../../lib/analysis/compare/profile.ts";
import { partOf } from "../../lib/analysis/finding.ts";
import { readFiles } from "../../lib/capture/files.ts";
import { memoryTree } from "../../lib/capture/memory_tree.ts";
import { firmwareText } from "../../lib/facts/value_types.ts";
import { redact } from "../../lib/snapshot/redact.ts";
import { formatSnapshot } from "../../lib/snapshot/snapshot.ts";
import { deepEqual, doesNotMatch, equal, match, ok } from "../support/assert.ts";
import { CUSTOMER_FILES } from "../support/customer_files.ts";
import { cliTest, CORPUS, output, tempDir, testWith } from "../support/harness.ts";
import {
  demo,
  device,
  fromText,
  gap,
  hgx,
  ofKind,
  onDisk,
  report,
  toJson,
  topology,
} from "../support/machines.ts";

const dmi = (files) => (snapshot) => {
  for (const name in files) snapshot.files["."][`sys/class/dmi/id/${name}`] = `${files[name]}\n`;
};

/** By hand from the specification. The name and the field V0 hold what looks like a serial. */
const VPD = Uint8Array.from(
  "\x82\x07\x00SN\x04fake\x90\x2b\x00PN\x0aMCX75310  V0\x05SN\x02xxSN\x0cMT2318XZ0123RV\x04\0\0\0\0\x78",
  (char) => char.charCodeAt(0),
);

Deno.test("a placeholder is unknown, and a serial that resembles one is not", () => {
  const placeholders = "To Be Filled By O.E.M.|Default string|0123456789|1234567890|123456789|" +
    "System Serial Number|Chassis Serial Number|Not Specified|Not Applicable|None|N/A|0| |" +
    "BSN12345678901234567|000000000000|XXXXXXXX|........|System manufacturer|System Product Name|<redacted>|\xff\xff";
  deepEqual(placeholders.split("|").filter((it) => firmwareText.parse(it) !== null), []);
  const real = ["JVJ4SY1", "1322921074221", "0324917011234", "NA12345", "VMware-42 1a 0c", "HP"];
  deepEqual(real.map(firmwareText.parse), real);
});

Deno.test("the host's serial is the system's, else the chassis's, and never the board's", async () => {
  const serials = { product_serial: "SYS1", chassis_serial: "CHA1", board_serial: "BRD1" };
  const read = (more) => report(hgx(), dmi({ ...serials, sys_vendor: "Dell Inc.", ...more }));
  const { host } = await read({});
  deepEqual(
    [host.vendor, host.serial, host.chassis_serial, host.board_serial],
    ["Dell Inc.", "SYS1", "CHA1", "BRD1"],
  );
  const second = await read({ product_serial: "Default string" });
  deepEqual([second.host.serial, gap(second, "host", "serial")], ["CHA1", undefined]);
  const none = await read({ product_serial: "0123456789", chassis_serial: "Default string" });
  equal(none.host.serial, null);
  match(gap(none, "host", "serial"), /placeholder/);
});

Deno.test("a NIC's serial and part number come from its VPD, with or without NVSwitches", async () => {
  for (const name of ["hgx-h100", "gb200"]) {
    const found = await topology(demo(name, (it) => it.nics.forEach(({ nic }) => nic.vpd = VPD)));
    const { nic } = device(toJson(found), "mlx5_0");
    deepEqual([nic.serial, nic.part_number], ["MT2318XZ0123", "MCX75310"]);
    equal(partOf(found.machine, "mlx5_0").serial, "MT2318XZ0123");
  }
});

Deno.test("VPD that is cut or blank gives no part of a serial", async () => {
  const end = VPD.length - "RV\x04\0\0\0\0\x78".length;
  for (const vpd of [VPD.slice(0, end - 1), VPD.slice(0, 2), new Uint8Array(99).fill(255)]) {
    for (const name of ["hgx-h100", "gb200"]) {
      const json = await report(demo(name, (it) => it.nics.forEach(({ nic }) => nic.vpd = vpd)));
      equal(device(json, "mlx5_0").nic.serial, null);
      ok(gap(json, "mlx5_0", "nic.serial"));
    }
  }
});

Deno.test("VPD is read once for a card, in part, and only where serials are wanted", async () => {
  const readsOf = (machine, depth) => {
    const [tree, reads] = [memoryTree(filesOf(machine)), new Map()];
    const open = (path, use) =>
      tree.open(path, (read) =>
        use((offset, length) => {
          if (path.endsWith("/vpd")) reads.set(path, (reads.get(path) ?? 0) + length);
          return read(offset, length);
        }));
    readFiles({ ...tree, open }, { round: "first", depth });
    return reads;
  };
  const machine = hgx((it) => it.nics[1].suspended = true);
  const rdma = machine.nics.filter(({ nic }) => nic.linkLayer);
  const cards = rdma.filter(({ path }) => path.endsWith(".0"));
  ok(cards.length < rdma.length, "one card has two ports");
  const reads = readsOf(machine, "all");
  equal(reads.size, cards.length - 1);
  ok(Math.max(...reads.values()) <= 64);
  equal(readsOf(machine, "health").size, 0);

  const serials = ofKind(await report(hgx()), "nic").filter(({ nic }) => nic.rdma)
    .map(({ nic }) => nic.serial);
  ok(serials.every(Boolean));
  equal(new Set(serials).size, cards.length);
});

Deno.test("without root the serials are unknown, which changes no check and no comparison", async () => {
  const denied = await topology(hgx(), ({ files }) => {
    for (const entries of Object.values(files)) {
      for (const name of Object.keys(entries)) {
        if (name.startsWith("vpd/")) delete entries[name];
        else if (/^vpd$|dmi.*_serial$/.test(name)) entries[name] = { error: "EACCES" };
      }
    }
  });
  const root = await topology(hgx());
  deepEqual(profileOf(denied), profileOf(root));
  deepEqual(runChecks(denied), runChecks(root));
  const json = await report(hgx((it) => it.privileged = false));
  equal(json.host.serial, null);
  match(gap(json, "host", "serial"), /only root/);
  for (const { name, nic } of ofKind(json, "nic").filter(({ nic }) => nic.rdma)) {
    equal(nic.serial, null);
    match(gap(json, name, "nic.serial"), /only root/);
  }
});

const started = (bus) =>
  `NVRM: GPU at PCI:0000:${bus}:00: GPU-4a1d47b7-51a7-4e0d-9c3b-00000000${bus}00`;
const serial = (number) => `NVRM: GPU Board Serial Number: ${number}`;
const fell = (bus) => `NVRM: Xid (PCI:0000:${bus}:00): 79, GPU has fallen off the bus.`;

Deno.test("redaction leaves no serial anywhere, and makes none out of a placeholder", async () => {
  const snapshot = await snapshotOf(hgx((it) => {
    it.kernelLog = [started("3b"), serial("1652409QRSTUV"), fell("3b")].map((it) => [9, it]);
    it.nics[1].nic.vpd = vpdBytes("card", {
      PN: "MCX7",
      VU: "MT2318XZ0123MLNX",
      SN: "MT2318XZ0123",
    });
  }));
  dmi({
    product_serial: "VMware-56 4d WXYZ",
    chassis_serial: "QZ77-3c:ec:ef:4a:91:b2",
    board_serial: "Default string",
    product_name: "Tray QZ77-3c:ec:ef:4a:91:b2",
  })(snapshot);
  const secrets = /QRSTUV|1652409|MT2318|4d5432333138|WXYZ|VMware|QZ77|MT[\dA-F]{8}X1/i;
  for (const secret of ["QRSTUV", "MT2318", "WXYZ"]) ok(formatSnapshot(snapshot).includes(secret));
  const text = formatSnapshot(redact(snapshot));
  doesNotMatch(text, secrets);
  const json = toJson(fromText(text));
  deepEqual([json.host.board_serial, device(json, "mlx5_0").nic.part_number], [null, "MCX7"]);
});

Deno.test("a lost GPU has the serial that the kernel logged for it in this boot, and no other", async () => {
  const cases = [
    [[started("3b"), serial(1111222233334), fell("3b")], "1111222233334"],
    [[started("3b"), serial(0), fell("3b")], null],
    [[started("3b"), fell("3b"), started("19"), serial(5555666677778), fell("19")], null],
    [
      [started("19"), started("3b"), serial(5555666677778), serial(1111222233334), fell("3b")],
      null,
    ],
    // Two GPUs of a GB200 share a serial.
    [
      [started("3b"), serial(1111222233334), fell("3b"), started("19"), serial(1111222233334)],
      "1111222233334",
    ],
  ];
  const serialIn = (json) => json.devices.find((it) => it.bus_id === "0000:3b:00.0").gpu.serial;
  const stamped = (lines) => lines.map((line, at) => `[ ${900 + at}.000000] ${line}`);
  for (const [lines, expected] of cases) {
    const json = await report(hgx((it) => {
      it.gpus[1].lost = true;
      it.kernelLog = lines.map((line, at) => [900 + at, line]);
    }));
    const pastes = [stamped(lines), stamped(lines).toReversed()]
      .map((it) => toJson(fromText(it.join("\n"))));
    deepEqual([json, ...pastes].map(serialIn), [expected, expected, expected], lines.join("\n"));
  }
  const rebooted = [
    ...stamped(cases[0][0]),
    "[ 0.000000] Linux version 6.8.0",
    `[ 50.0] ${fell("3b")}`,
  ];
  equal(serialIn(toJson(fromText(rebooted.join("\n")))), null);
});

Deno.test("dmidecode and hwloc give the host's serials", () => {
  const { host } = toJson(fromText(CUSTOMER_FILES.DMIDECODE));
  deepEqual(
    [host.vendor, host.product, host.bios, host.serial, host.chassis_serial, host.board_serial],
    ["Supermicro", "SYS-420GP-TNAR", "2.4a", "S411795X2A00042", "C4380AK12B30007", null],
  );
  equal(toJson(fromText(CUSTOMER_FILES.DMIDECODE.split("2A00042")[0])).host.serial, null);
  const xml = `<topology version="2.0"><object type="Machine" cpuset="0x1">
    <info name="DMIProductSerial" value="Not Specified"/><info name="DMIChassisSerial" value="CZ2X1"/>
    </object></topology>`;
  equal(toJson(fromText(xml)).host.serial, "CZ2X1");
});

testWith(["TOPO_CORPUS"], "lspci gives a NIC's serial and part number", () => {
  const text = Deno.readTextFileSync(`${CORPUS}/lspci/dell-8xh100-nvswitch.vvv.txt`);
  const read = (text) =>
    toJson(fromText(text)).devices.find(({ nic }) => nic?.part_number === "MCX75310AAS-NEAT").nic;
  equal(read(text).serial, null, "the corpus has masked it");
  equal(
    read(text.replaceAll("number: 000000000000", "number: MT2340J00001")).serial,
    "MT2340J00001",
  );
});

cliTest("the serials are read from a live tree, a folder and an archive", async (topo) => {
  const root = onDisk(hgx((it) => it.nics[1].nic.vpd = VPD));
  const archive = `${tempDir()}/node.tar`;
  await output(["tar", "-cf", archive, "-C", root, "sys", "proc"]);
  const expected = Deno.readTextFileSync(`${root}/sys/class/dmi/id/product_serial`).trim();
  for (const args of [`--root ${root} --no-nvml`, `--from ${root}`, `--from ${archive}`]) {
    const json = await topo.json(args);
    deepEqual([json.host.serial, device(json, "mlx5_0").nic.serial], [expected, "MT2318XZ0123"]);
  }
});
