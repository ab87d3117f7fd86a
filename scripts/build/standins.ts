/** Compiles the C stand-ins for NVML and libcudart against NVIDIA's headers. */
import { ROOT, run } from "./tools.ts";

const TARGET = Deno.build.arch === "aarch64" ? "sbsa-linux" : "x86_64-linux";

/** Where `.ci/tools` puts conda-forge's CUDA. */
export const CUDA_TARGET = `${ROOT}/.tools/cuda/targets/${TARGET}`;

export function compileStandIn(
  name: "nvml" | "cudart",
  folder: string,
  ...flags: string[]
): string {
  const library = `${folder}/lib${name}.so`;
  const strict = [
    "-O2",
    "-Wall",
    "-Werror",
    "-Wno-deprecated-declarations",
    "-Wno-format-extra-args",
  ];
  const input = [`-I${CUDA_TARGET}/include`, `${ROOT}/tests/standins/${name}.c`];
  run("cc", ["-shared", "-fPIC", ...strict, ...flags, ...input, "-o", library]);
  return library;
}
