import { deepEqual, equal, match } from "../support/assert.ts";
import { TARGETS } from "../../lib/catalog/cuda_targets.ts";
import { cliTest, CUDA, output, run, tempDir, tempFile, testWith } from "../support/harness.ts";
import { demo, onDisk, saved } from "../support/machines.ts";
import { ncclLog } from "../support/samples.ts";

cliTest("arch prints only the targets, sorted and without repeats", async (topo) => {
  const cases = {
    "sm_120 8.6 compute_100": "sm_86 sm_100a sm_120f",
    "90 9 9.0 90a SM_90A Compute_90": "sm_90a",
    "100 100a --portable": "sm_100 sm_100a",
    "12 10.3 --portable": "sm_103 sm_120",
    "80 90 --ptx": "sm_80 sm_90a compute_90",
    "80 90 --format gencode":
      "-gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=sm_90a",
    "80 90 120 --format torch": "8.0;9.0a;12.0a",
    "80 89 --format torch --ptx": "8.0;8.9+PTX",
    "80 120 --format cmake --ptx": "80-real;120f-real;120-virtual",
    "90a 86 --format cap": "86 90",
    "120 --cuda-version 12.8": "sm_120a",
    "90 --cuda-version 11.8": "sm_90",
    "80 --file src/sm90_gemm.cu --override sm90_*.cu=90 --override *.cu=86": "sm_90a",
    "80 --file other.cu --override sm90_*.cu=90": "sm_80",
    "--demo gb200": "sm_100a",
  };
  for (const [args, flags] of Object.entries(cases)) {
    deepEqual(await topo(`arch ${args}`), {
      code: 0,
      signal: null,
      stdout: `${flags}\n`,
      stderr: "",
    }, args);
  }
  equal((await topo.json("arch 80 120")).min_cuda_version, "12.9");
});

cliTest(
  "arch refuses what does not exist or the toolkit lacks, and passes on what is newer",
  async (topo) => {
    const refusals = {
      "89a": /no sm_89a/,
      "90f": /no sm_90f/,
      "100 100f --portable": /both sm_100 and sm_100f/,
      "85": /no sm_85/,
      "hopper": /not a CUDA target/,
      "100 --cuda-version 12.4": /needs CUDA 12\.8/,
      "70 --cuda-version 13.0": /before 13\.0/,
    };
    for (const [args, message] of Object.entries(refusals)) {
      const { code, stdout, stderr } = await topo(`arch ${args}`);
      deepEqual([code, stdout], [2, ""]);
      match(stderr, message);
    }
    const { stdout, stderr } = await topo("arch 13.0");
    equal(stdout, "sm_130f\n");
    match(stderr, /newer than/);
  },
);

cliTest(
  "arch takes the arguments, then the variable, then the machine, even without a driver",
  async (topo) => {
    const [root, env] = [`--root ${onDisk(demo("pcie-server"))} --no-nvml`, {
      CUDA_COMPUTE_CAP: "80",
    }];
    const results = [
      await topo.text(`arch 75 ${root}`, { env }),
      await topo.text(`arch ${root}`, { env }),
      await topo.text(`arch ${root}`),
      await topo.text("arch --demo dgx-1", { env }),
    ];
    deepEqual(results, ["sm_75\n", "sm_80\n", "sm_89\n", "sm_70\n"]);
    const { code, stdout, stderr } = await topo("arch --demo mi300x");
    deepEqual([code, stdout], [1, ""]);
    match(stderr, /CUDA_COMPUTE_CAP/);
  },
);

const KERNEL = "__global__ void add(float *x) { x[threadIdx.x] += 1; }\n";
const NVCC = ["g++", ".tools/cuda"];

testWith(
  NVCC,
  "nvcc compiles for every target that it supports, and the table agrees with its list",
  async (topo) => {
    const nvcc = `${CUDA}/bin/nvcc`;
    const supported = (await output([nvcc, "--list-gpu-arch"])).match(/\d+/g).map(Number);
    const [, major, minor] = /release (\d+)\.(\d+)/.exec(await output([nvcc, "--version"]));
    const toolkit = major * 100 + Number(minor);
    const known = [...TARGETS].filter(([, { since, removed = Infinity }]) =>
      since <= toolkit && toolkit < removed
    );
    deepEqual(
      known.map(([capability]) => capability).sort(),
      supported.filter((it) => TARGETS.has(it)).sort(),
    );
    const kernel = tempFile(KERNEL, "kernel.cu");
    const compile = (flags) =>
      run([
        nvcc,
        "-ccbin",
        "g++",
        "--fatbin",
        ...flags.trim().split(" "),
        kernel,
        "-o",
        `${kernel}.out`,
      ]);
    for (const option of ["--ptx", "--portable"]) {
      const result = await compile(
        await topo.text(`arch ${supported.join(" ")} --format gencode ${option}`),
      );
      equal(result.code, 0, result.stderr);
    }
    equal((await compile("-gencode arch=compute_89a,code=sm_89a")).code, 1);
  },
);

testWith(
  [...NVCC, "make"],
  "CMake configures with the cmake form, and not with the sm form",
  async (topo) => {
    const project = tempDir();
    Deno.writeTextFileSync(`${project}/kernel.cu`, KERNEL);
    Deno.writeTextFileSync(
      `${project}/CMakeLists.txt`,
      "cmake_minimum_required(VERSION 3.24)\nproject(kernel CUDA)\nadd_library(kernel OBJECT kernel.cu)\n",
    );
    const configure = async (format) => {
      const targets = (await topo.text(`arch 80 90 120 --ptx --format ${format}`)).trim();
      const compilers = [
        `-DCMAKE_CUDA_COMPILER=${CUDA}/bin/nvcc`,
        "-DCMAKE_CUDA_HOST_COMPILER=g++",
      ];
      return run([
        `${CUDA}/bin/cmake`,
        "-S",
        project,
        "-B",
        tempDir(),
        ...compilers,
        `-DCMAKE_CUDA_ARCHITECTURES=${targets}`,
      ]);
    };
    const { code, stderr } = await configure("cmake");
    equal(code, 0, stderr);
    equal((await configure("sm")).code, 1);
  },
);

cliTest("sol gives the worked example", async (topo) => {
  const json = await topo.json("sol --demo hgx-h100 --size 1G --time 5ms");
  const fields = [
    "algbw_gbytes_per_s",
    "busbw_gbytes_per_s",
    "sol_percent",
    "peak_gbytes_per_s",
    "peak_bidirectional_gbytes_per_s",
  ];
  deepEqual([...fields.map((field) => json[field]), Math.round(json.min_time_us)], [
    214.75,
    375.81,
    83.5,
    450,
    900,
    4176,
  ]);
  match(await topo.text("sol --demo hgx-h100 --size 1G --time 2500us"), /Impossible/);
});

cliTest("sol --log draws a chart, and --min-percent decides the exit code", async (topo) => {
  const sol = (log, more) => topo(`sol --demo hgx-h100 --log - ${more}`, { input: log });
  match((await sol(ncclLog(), "")).stdout, /1 GiB █+·+ +375\.8 GB\/s/);
  const codes = [
    await sol(ncclLog(), "--min-percent 83"),
    await sol(ncclLog(), "--min-percent 84"),
    await sol(ncclLog({ wrong: 1 }), "--min-percent 1"),
    await sol("nothing", ""),
  ];
  deepEqual(codes.map(({ code }) => code), [0, 1, 1, 2]);
  equal(JSON.parse((await sol(ncclLog() + ncclLog(), "--json")).stdout).results.length, 2);
});

cliTest("arch covers every node in a folder of snapshots", async (topo) => {
  const folder = tempDir();
  for (const name of ["dgx-a100", "hgx-h100", "mi300x"]) {
    await topo.text(`capture --demo ${name} -o ${folder}/${name}.json`);
  }
  equal(await topo.text(`arch --from ${folder}`), "sm_80 sm_90a\n");
  Deno.writeTextFileSync(`${folder}/cut.json`, "{");
  equal((await topo(`arch --from ${folder}`)).code, 2);
});

cliTest("arch warns of a target that is newer than the driver's CUDA", async (topo) => {
  const blackwell = demo(
    "workstation",
    (it) => it.gpus.forEach(({ gpu }) => gpu.capability = [12, 0]),
  );
  const node = `--from ${await saved(blackwell)}`;
  const { stdout, stderr } = await topo(`arch ${node}`);
  equal(stdout, "sm_120f\n");
  match(stderr, /sm_120f needs CUDA 12\.9, but the driver's is 12\.8/);
  equal((await topo(`arch ${node} --cuda-version 12.9`)).stderr, "");
});
