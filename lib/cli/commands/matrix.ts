/** `topo matrix`: the route between each pair of devices. */
import { InputError } from "../../base/errors.ts";
import type { Device } from "../../model/machine.ts";
import { matrixJson } from "../../report/json/routes.ts";
import { matrixText, type MatrixView, smiMatrix } from "../../report/text/matrix.ts";
import type { Arguments } from "../arguments.ts";
import { loadTopology } from "../machine_options.ts";
import { jsonOr, type Outcome } from "../output.ts";

export async function run(args: Arguments): Promise<Outcome> {
  args.refuseTogether("json", "format");
  const isSmi = args.text("format") === "nvidia-smi";
  const by = (["bandwidth", "p2p"] as const).find((it) => it === args.text("by")) ?? "class";
  if (isSmi && by !== "class") throw new InputError("nvidia-smi's layout has only classes");
  const topology = await loadTopology(args);
  const { devices } = topology.machine;
  // nvidia-smi lists only the NICs that can do RDMA.
  const isListedNic = ({ nic }: Device) => isSmi ? nic?.rdma : nic;
  const rows = devices.filter((device) => device.gpu || (by !== "p2p" && isListedNic(device)));
  const disks = devices.filter(({ kind }) => kind === "nvme" && by !== "p2p");
  const view: MatrixView = { rows, columns: [...rows, ...disks], by, pcieOnly: args.has("pcie") };
  if (isSmi) return { output: smiMatrix(topology, view) };
  const text = (width: number) =>
    rows.length > 0 ? matrixText(topology, view, width) : ["This machine has no GPUs or NICs."];
  return { output: jsonOr(args, () => matrixJson(topology, view), text) };
}
