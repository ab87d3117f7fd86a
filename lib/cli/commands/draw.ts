/** `topo draw`: a picture of the machine, as SVG or for Graphviz. */
import { runChecks } from "../../analysis/checks/run.ts";
import { InputError } from "../../base/errors.ts";
import { drawDot } from "../../report/draw/dot.ts";
import { sceneOf } from "../../report/draw/scene.ts";
import { drawSvg } from "../../report/draw/svg.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";
import { policyOf } from "../policy_option.ts";

export async function run(args: Arguments): Promise<Outcome> {
  const path = args.text("output") ?? "";
  if (/\.(png|jpe?g|pdf)$/i.test(path)) {
    throw new InputError("topo draws SVG; write a .svg file, and convert it with rsvg-convert");
  }
  const format = args.text("format") ?? (/\.(dot|gv)$/.test(path) ? "dot" : "svg");
  const policy = await policyOf(args);
  const topology = await loadTopology(args);
  const scene = sceneOf(topology, runChecks(topology, { policy }));
  const content = format === "dot" ? drawDot(scene) : drawSvg(scene);
  return { output: jsonOr(args, () => ({ format, content }), content) };
}
