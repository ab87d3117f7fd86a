/** The FFI and the probe process, for real, against C libraries. */
import { deepEqual, equal, match, notEqual, ok } from "../support/assert.ts";
import { NVML_STRUCTS } from "../../ffi/nvml_symbols.ts";
import { CUDA_ATTRIBUTE } from "../../lib/snapshot/cuda_codes.ts";
import { NVML, NVML_FIELD } from "../../lib/snapshot/nvml_codes.ts";
import { CUDA_TARGET } from "../../scripts/build/standins.ts";
import { cliTest, exists, output, start, tempFile, testWith } from "../support/harness.ts";
import { demo, device, hgx, ofKind, onDisk, report, source } from "../support/machines.ts";
import { live, STAND_INS } from "../support/standins.ts";

const withStandIns = (name, body) => cliTest(name, body, STAND_INS);

withStandIns(
  "through the FFI, a live run equals the simulation, and a replay equals the live run",
  async (topo) => {
    const machines = [
      demo("gb200", (it) => it.gpus[1].gpu.fabric.status = 999),
      demo("dgx-1", (it) => it.gpus[0].gpu.nvlinkErrors = { crc: 2 ** 40 }),
      hgx((it) => [it.gpus[5].lost, it.gpus[2].gpu.mig, it.gpus[7].node] = [true, true, 1]),
    ];
    for (const machine of machines) {
      const { args, env } = live(machine);
      const text = await topo.text(`${args} --json`, { env });
      deepEqual(JSON.parse(text), await report(machine));
      const snapshot = await topo.text(`capture ${args}`, { env });
      equal(await topo.text("--json --from -", { input: snapshot }), text);
    }
  },
);

withStandIns("an old NVML costs only what it lacks", async (topo) => {
  const { args, env } = live(demo("dgx-1"), { nvml: "old-nvml" });
  const json = await topo.json(args, { env });
  deepEqual([source(json, "nvml").status, json.paths[0].class, device(json, "GPU0").gpu.mig], [
    "ok",
    "NV1",
    null,
  ]);
});

withStandIns("a hang or a crash keeps what came before, and names the call", async (topo) => {
  const { args, env } = live(hgx());
  for (const [variable, status] of [["STANDIN_HANG", "timeout"], ["STANDIN_CRASH", "crashed"]]) {
    for (const call of ["nvmlInit_v2", "nvmlDeviceGetFieldValues"]) {
      const json = await topo.json(`${args} --timeout ${status === "timeout" ? 3 : 60}`, {
        env: { ...env, [variable]: call },
      });
      equal(source(json, "nvml").status, status);
      match(source(json, "nvml").detail, new RegExp(call));
      equal(ofKind(json, "gpu").length, 8);
      equal(device(json, "GPU7").gpu.uuid !== null, call !== "nvmlInit_v2");
    }
  }
});

withStandIns("what a library prints reaches neither stdout nor stderr", async (topo) => {
  const { args, env } = live(hgx());
  const { stdout, stderr } = await topo(`${args} --json`, {
    env: { ...env, STANDIN_PRINT: "nvmlDeviceGetName" },
  });
  deepEqual([JSON.parse(stdout), stderr], [await report(hgx()), ""]);
});

withStandIns("Ctrl-C leaves no child behind", async (topo) => {
  const { args, env } = live(hgx());
  const parent = start([...topo.argv, ...args.split(" ")], {
    env: { ...env, STANDIN_HANG: "nvmlInit_v2" },
  });
  const read = (path) => exists(path) ? Deno.readTextFile(path).catch(() => "") : "";
  const until = async (condition) => {
    for (let tries = 0; tries < 3000; tries++) {
      const found = await condition();
      if (found) return found;
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
    throw new Error(`never true: ${condition}`);
  };
  const child = await until(async () => {
    const pid = (await read(`/proc/${parent.pid}/task/${parent.pid}/children`)).trim();
    return (await read(`/proc/${pid}/maps`)).includes("libnvml.so") && pid;
  });
  parent.kill("SIGINT");
  equal((await parent.output()).signal, "SIGINT");
  await until(async () => !/^State:\s+[RSD]/m.test(await read(`/proc/${child}/status`)));
});

withStandIns(
  "libcudart is joined by bus id, and asked only for --cuda or when NVML gave nothing",
  async (topo) => {
    const { args, env } = live(demo("pcie-server"), { env: { CUDA_LONELY: "0" } });
    equal(source(await topo.json(args, { env }), "cudart").status, "skipped");
    const { gpu } = device(await topo.json(`${args} --cuda --no-nvml`, { env }), "GPU0");
    deepEqual([gpu.cuda_ordinal, gpu.compute_capability, gpu.peer_access.toSorted()], [
      7,
      "10.3",
      [1, 2, 3, 4, 5, 6].map((n) => `GPU${n}`),
    ]);
    equal(await topo.text(`arch ${args} --no-nvml`, { env }), "sm_103a\n");
  },
);

withStandIns("CUDA's error 802 fails the fabric check", async (topo) => {
  const { args, env } = live(demo("dgx-a100"), { env: { CUDA_STATUS: "802" } });
  const { findings: [first] } = await topo.json(`check ${args} --cuda`, { env });
  deepEqual([first.check, first.status], ["fabric", "fail"]);
});

withStandIns(
  "NVIDIA's own stub NVML and real libcudart load, and say that there is no driver",
  async (topo) => {
    const libraries =
      `--nvml-lib ${CUDA_TARGET}/lib/stubs/libnvidia-ml.so --cudart-lib ${CUDA_TARGET}/lib/libcudart.so.13`;
    const json = await topo.json(`--root ${onDisk(hgx())} ${libraries}`, {
      env: { CUDA_VISIBLE_DEVICES: "" },
    });
    deepEqual([source(json, "nvml").status, source(json, "nvml").cause], ["error", "no-driver"]);
    match(source(json, "cudart").detail, /CUDA error (35|100)/);
    equal(device(json, "GPU7").gpu.arch, "sm_90a");
  },
);

cliTest("a library that is missing is absent, and one that is broken is an error", async (topo) => {
  const status = async (path) => source(await topo.json(`--nvml-lib ${path}`), "nvml").status;
  deepEqual([await status("/nowhere/libnvidia-ml.so.1"), await status(tempFile("not ELF"))], [
    "absent",
    "error",
  ]);
});

cliTest("this machine's own sysfs gives a report", async (topo) => {
  const json = await topo.json("");
  equal(json.host.kernel, Deno.osRelease());
  notEqual(source(json, "sysfs").status, "error");
  ok(json.devices.every(({ bus_id }) => exists(`/sys/bus/pci/devices/${bus_id}`)));
});

testWith(
  STAND_INS,
  "struct layouts and constants are those that the C compiler finds in the headers",
  async () => {
    const claims = {
      ...Object.fromEntries(
        Object.entries(NVML_STRUCTS).flatMap(([type, fields]) =>
          Object.entries(fields).map((
            [field, at],
          ) => [field === "size" ? `sizeof(${type})` : `offsetof(${type}, ${field})`, at])
        ),
      ),
      NVML_ERROR_GPU_IS_LOST: NVML.gpuIsLost,
      NVML_ERROR_RESET_REQUIRED: NVML.resetRequired,
      NVML_ERROR_LIB_RM_VERSION_MISMATCH: NVML.versionMismatch,
      NVML_ERROR_OPERATING_SYSTEM: NVML.blockedByOs,
      NVML_FI_DEV_NVLINK_SPEED_MBPS_COMMON: NVML_FIELD.commonLinkSpeed,
      NVML_FI_DEV_NVLINK_LINK_COUNT: NVML_FIELD.linkCount,
      NVML_FI_DEV_NVSWITCH_CONNECTED_LINK_COUNT: NVML_FIELD.linksToSwitch,
      NVML_FI_DEV_NVLINK_ERROR_DL_REPLAY: NVML_FIELD.replayErrors,
      NVML_FI_DEV_NVLINK_ERROR_DL_RECOVERY: NVML_FIELD.recoveryErrors,
      NVML_FI_DEV_NVLINK_ERROR_DL_CRC: NVML_FIELD.crcErrors,
      NVML_FI_DEV_NVLINK_GET_SPEED: NVML_FIELD.linkSpeed,
      NVML_FI_DEV_NVLINK_GET_STATE: NVML_FIELD.linkState,
      NVML_FI_DEV_NVLINK_COUNT_LINK_RECOVERY_EVENTS: NVML_FIELD.recoveryEvents,
      cudaDevAttrComputeCapabilityMajor: CUDA_ATTRIBUTE.capabilityMajor,
      cudaDevAttrComputeCapabilityMinor: CUDA_ATTRIBUTE.capabilityMinor,
    };
    const includes = ["stddef.h", "stdio.h", "nvml.h", "cuda_runtime_api.h"].map((name) =>
      `#include <${name}>\n`
    );
    const prints = Object.keys(claims).map((expression) => `printf("%ld ", (long)${expression});`);
    const program = tempFile(
      `${includes.join("")}int main(void) { ${prints.join("\n")} }`,
      "layout.c",
    );
    await output(["cc", `-I${CUDA_TARGET}/include`, program, "-o", `${program}.out`]);
    const found = (await output([`${program}.out`])).split(" ");
    deepEqual(
      Object.fromEntries(Object.keys(claims).map((key, at) => [key, Number(found[at])])),
      claims,
    );
  },
);
