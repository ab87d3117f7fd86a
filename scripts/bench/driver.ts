/** How much each command asks of NVML. On a real node, that outweighs topo's own time. */
import { hgxH100 } from "../../fixtures/machines/servers.ts";
import { writeNvmlAnswers, writeTree } from "../../fixtures/on_disk.ts";
import { run } from "../build/tools.ts";
import { race, show } from "./measure.ts";
import type { Setup } from "./setup.ts";

const LIMITS = { check: 430, capture: 430, "--json": 430, "pin --gpu 0 --dry-run": 80, arch: 60 };

/** The release asks other questions, so it gets its own stand-in and answers. */
const PREPARE_RELEASE = `import { hgxH100 } from "./fixtures/machines/servers.ts";
  import { writeNvmlAnswers } from "./fixtures/on_disk.ts";
  import { compileStandIn } from "./scripts/build/standins.ts";
  writeNvmlAnswers(hgxH100(), "answers");
  compileStandIn("nvml", Deno.cwd());`;

export function benchDriver({ work, topo, release, nvml }: Setup): void {
  const root = writeTree(hgxH100(), `${work}/hgx`);
  run(Deno.execPath(), ["eval", PREPARE_RELEASE], { cwd: release });
  const builds = {
    now: { program: topo, library: nvml, answers: writeNvmlAnswers(hgxH100(), `${work}/answers`) },
    "0.2.0": {
      program: `${release}/dist/topo`,
      library: `${release}/libnvml.so`,
      answers: `${release}/answers`,
    },
  };
  console.log("8 simulated H100s. The times assume that a call takes 1 ms; medians of 5");
  for (const [command, limit] of Object.entries(LIMITS)) {
    for (const [name, { program, library, answers }] of Object.entries(builds)) {
      const args = [...command.split(" "), "--root", root, "--nvml-lib", library];
      const log = Deno.makeTempFileSync({ dir: work });
      run(program, args, { env: { NVML_ANSWERS: answers, STANDIN_CALL_LOG: log } });
      const calls = Deno.readTextFileSync(log).split("\n").length - 1;
      show(`topo ${command}, ${name}`, calls, "calls", name === "now" ? limit : undefined);
      const env = { NVML_ANSWERS: answers, STANDIN_CALL_MICROSECONDS: "1000" };
      show("", race({ slow: { argv: [program, ...args], env } }, 5).slow, "ms");
    }
  }
}

export function benchHang({ work, topo, nvml }: Setup): void {
  const argv = [topo, "--json", "--root", `${work}/hgx`, "--nvml-lib", nvml, "--timeout", "1"];
  const { hang } = race({ hang: { argv, env: { STANDIN_HANG: "nvmlInit_v2" } } }, 5);
  console.log("An NVML that hangs, with --timeout 1");
  show("time past the timeout", hang - 1000, "ms", 500);
}
