/** Builds the programs that the benchmark runs. */
import { buildBinary, compileMain } from "../build/binary.ts";
import { compileStandIn } from "../build/standins.ts";
import { ROOT, run } from "../build/tools.ts";

export interface Setup {
  /** A folder for inputs. */
  readonly work: string;
  readonly topo: string;
  /** A checkout of release 0.1.0, with its binary built. */
  readonly release: string;
  readonly nvml: string;
  /** Compiles a script as topo is compiled, and returns the path of the binary. */
  compile(script: string): string;
}

const RELEASE_COMMIT = "77010a4";

export async function setUp(work: string): Promise<Setup> {
  const [topo, release] = [`${ROOT}/dist/topo`, `${work}/release`];
  console.log(`Built dist/topo by ${await buildBinary(Deno.build.arch, topo)}.`);
  Deno.mkdirSync(release);
  run("sh", ["-c", 'git archive "$0" | tar -x -C "$1"', RELEASE_COMMIT, release]);
  Deno.symlinkSync(`${ROOT}/.tools`, `${release}/.tools`);
  run(Deno.execPath(), ["task", "compile"], { cwd: release });
  const compile = (script: string) => {
    const folder = Deno.makeTempDirSync({ dir: work });
    Deno.writeTextFileSync(`${folder}/main.js`, script);
    compileMain(Deno.build.arch, folder);
    return `${folder}/topo`;
  };
  return { work, topo, release, nvml: compileStandIn("nvml", work), compile };
}
