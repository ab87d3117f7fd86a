import { deepEqual, equal, throws } from "../support/assert.ts";
import * as fc from "fast-check";
import { formatBusId, packBusId, parseBusId } from "../../lib/base/bus_id.ts";
import {
  cpuSet,
  formatCpuList,
  formatCpuMask,
  parseCpuList,
  parseCpuMask,
} from "../../lib/base/cpu_set.ts";
import { range } from "../../lib/base/lists.ts";
import { parseDuration, parseSize, round } from "../../lib/base/units.ts";
import { foldNames } from "../../lib/base/words.ts";
import { findGpuProduct, GPU_PRODUCTS } from "../../lib/catalog/gpus.ts";
import { pcieGbytesPerSec } from "../../lib/catalog/pcie.ts";
import { parseLinkSpeed, parseLinkWidth } from "../../lib/decode/link_speed.ts";
import { BusRegistry } from "../../lib/model/registry.ts";

const seeded = { seed: 1, numRuns: 500 };

Deno.test("every spelling of a bus id round-trips", () => {
  const parts = fc.tuple(
    fc.oneof(fc.constant(0), fc.integer({ min: 0, max: 0xffffffff })),
    fc.nat(255),
    fc.nat(31),
    fc.nat(7),
  );
  fc.assert(
    fc.property(parts, ([domain, bus, device, fn]) => {
      const hex = (value, digits) => value.toString(16).padStart(digits, "0");
      const short = `${hex(bus, 2)}:${hex(device, 2)}.${fn}`;
      const kernel = `${hex(domain, 4)}:${short}`;
      for (
        const text of [kernel, `${hex(domain, 8)}:${short}`.toUpperCase(), domain ? kernel : short]
      ) {
        equal(formatBusId(parseBusId(text)), kernel);
      }
    }),
    seeded,
  );
});

Deno.test("what is not a bus id is refused", () => {
  for (
    const text of [
      "",
      "GPU0",
      "0000:3b:20.0",
      "0000:3b:00.8",
      "100000000:00:00.0",
      "fffffff:ffff:ff",
    ]
  ) {
    equal(parseBusId(text), null, text);
  }
});

Deno.test("the registry keeps domains apart, has no limit of 256, and ignores letter case", () => {
  const ids = range(1000).map((domain) => packBusId(domain * 0x10001, 5, 0, 0));
  const registry = new BusRegistry();
  ids.forEach((id, number) => registry.add(number, id, () => [`GPU${number}`, "shared"]));
  deepEqual(ids.map((id) => registry.at(id)), range(1000));
  deepEqual([registry.named("gpu999"), registry.named("SHARED").length], [[999], 1000]);
});

Deno.test("CPU lists and masks round-trip", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(600)).map(cpuSet), (cpus) => {
      deepEqual(parseCpuList(formatCpuList(cpus)), cpus);
      deepEqual(parseCpuMask(formatCpuMask(cpus)), cpus);
    }),
    seeded,
  );
  deepEqual(parseCpuMask("0x00000001,,0x80000000"), [31, 64]);
  throws(() => parseCpuList("0-4294967295"), /limit of 16,384 CPUs/);
});

Deno.test("link speeds parse in every kernel spelling, and unknown ones are null", () => {
  const speeds = [
    "2.5 GT/s",
    "5.0 GT/s PCIe",
    "8 GT/s",
    "16.0 GT/s PCIe",
    "32GT/s",
    "64.0 GT/s PCIe",
    "128.0 GT/s PCIe",
  ];
  deepEqual(speeds.map(parseLinkSpeed), [1, 2, 3, 4, 5, 6, 7]);
  deepEqual(["Unknown", "Unknown speed", "", "7 GT/s"].map(parseLinkSpeed), [
    null,
    null,
    null,
    null,
  ]);
  deepEqual(["16", "0", "63", "255"].map(parseLinkWidth), [16, null, null, null]);
});

Deno.test("PCIe rates are those of the specification", () => {
  deepEqual(range(7, 1).map((it) => round(pcieGbytesPerSec(it, 16))), [
    4,
    8,
    15.75,
    31.51,
    63.02,
    121,
    242,
  ]);
});

Deno.test("sizes are binary, and times need a unit", () => {
  deepEqual(["1G", "256m", "1.5GiB", "4096", "1X"].map(parseSize), [
    2 ** 30,
    2 ** 28,
    1.5 * 2 ** 30,
    4096,
    null,
  ]);
  deepEqual(["5ms", "2500us", "1s", "5"].map(parseDuration), [5000, 2500, 1e6, null]);
});

Deno.test("host names fold as in Slurm", () => {
  equal(foldNames(range(299, 1).filter((n) => n !== 7).map((n) => `n${n}`)), "n[1-6,8-299]");
  equal(foldNames(["gpu09.a", "gpu10.a", "login"]), "gpu[09-10].a,login");
});

Deno.test("each catalog product is found by its own name and by each of its ids", () => {
  for (const product of GPU_PRODUCTS) {
    equal(findGpuProduct({ model: product.name })?.name, product.name);
    for (const deviceId of product.ids) {
      equal(findGpuProduct({ vendorId: product.vendorId, deviceId }), product);
    }
  }
});
