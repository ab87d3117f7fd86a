/** Builds the programs that the benchmark runs. */
import { buildBinary, compile } from "../build/binary.ts";
import { compileStandIn } from "../build/standins.ts";
import { ROOT, run } from "../build/tools.ts";

export interface Setup {
  /** A folder for inputs. */
  readonly work: string;
  readonly topo: string;
  /** A checkout of release 0.2.0, with its binary built. */
  readonly release: string;
  readonly nvml: string;
  /** An empty program, compiled as topo is. */
  readonly empty: string;
}

const RELEASE_COMMIT = "527f90c";

export async function setUp(work: string): Promise<Setup> {
  const [topo, release] = [`${ROOT}/dist/topo`, `${work}/release`];
  console.log(`Built dist/topo by ${await buildBinary(Deno.build.arch, topo)}.`);
  Deno.mkdirSync(release);
  run("sh", ["-c", 'git archive "$0" | tar -x -C "$1"', RELEASE_COMMIT, release]);
  Deno.symlinkSync(`${ROOT}/.tools`, `${release}/.tools`);
  run(Deno.execPath(), ["task", "compile"], { cwd: release });
  const folder = Deno.makeTempDirSync({ dir: work });
  Deno.writeTextFileSync(`${work}/empty.js`, "");
  await compile(Deno.build.arch, `${work}/empty.js`, folder);
  return { work, topo, release, nvml: compileStandIn("nvml", work), empty: `${folder}/topo` };
}
