/** The archive for arm64, under QEMU with Debian's kernel. GB200 hosts are arm64. */
import { writeNvmlAnswers, writeTree } from "../../fixtures/on_disk.ts";
import { buildArchive } from "../../scripts/build/archive.ts";
import { CUDA_TARGET } from "../../scripts/build/standins.ts";
import { deepEqual, match } from "../support/assert.ts";
import { Guest } from "../support/guest.ts";
import { output, ROOT, tempDir, testWith } from "../support/harness.ts";
import { demo, report } from "../support/machines.ts";

testWith(
  [
    ".tools/guest-arm64",
    ".tools/cuda",
    "qemu-system-aarch64",
    "aarch64-linux-gnu-gcc",
    "cpio",
    "npm",
  ],
  "on arm64, topo reads its kernel, asks NVML through the FFI, and binds memory",
  async () => {
    const guest = await Guest.create("arm64", "arm64.sh");
    await output([
      "tar",
      "-xf",
      await buildArchive("aarch64", `${tempDir()}/topo`),
      "-C",
      guest.root,
    ]);
    const node = writeTree(demo("gb200"), `${guest.root}/node`);
    writeNvmlAnswers(demo("gb200"), `${node}/answers`);
    await output([
      ..."aarch64-linux-gnu-gcc -w -shared -fPIC -O2 -o".split(" "),
      `${guest.root}/libnvml.so`,
      `-I${CUDA_TARGET}/include`,
      `${ROOT}/tests/standins/nvml.c`,
    ]);
    const read = await guest.boot("qemu-system-aarch64", [
      "-machine virt -cpu neoverse-n1",
      "-device pcie-root-port,id=root,chassis=1 -device e1000e,bus=root,romfile=",
    ], "console=ttyAMA0");

    const { host, devices } = JSON.parse(read("own"));
    deepEqual(
      [host.cpu_model, ...devices.map(({ pci }) => `${pci.vendor_id}:${pci.device_id}`)],
      ["Arm Neoverse N1", "8086:10d3"],
    );
    deepEqual(JSON.parse(read("simulated")), await report(demo("gb200")));
    match(read("pinned"), /^\w+ bind:0 /);
  },
);
