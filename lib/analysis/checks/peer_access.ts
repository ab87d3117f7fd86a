/** Whether GPUs that NVLink joins can reach each other's memory. If not, NCCL refuses to run. */
import { pairs, unique } from "../../base/lists.ts";
import { counted } from "../../base/words.ts";
import { mayBeNvidia, namesOf, whyUnreachable } from "../../model/devices.ts";
import { gpuLinkBetween } from "../gpu_links.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { fabricFault } from "./fabric.ts";
import { howToSupply, type Observation, observe, withPassIfClean } from "./observation.ts";

export function checkPeerAccess({ machine }: Topology): Observation[] {
  const gpus = drivenGpus(machine).filter((device) =>
    mayBeNvidia(device) && !whyUnreachable(device) && !device.gpu.mig
  );
  const linked = pairs(gpus).filter(([a, b]) => gpuLinkBetween(a, b));
  const mayBeLinked =
    gpus.filter(({ gpu }) => gpu.nvlink === null && gpu.product?.nvlink).length > 1;
  if (linked.length === 0 && !mayBeLinked) return [];
  if (fabricFault(machine)) {
    return [observe("unknown", [], "the fabric is not up", "bring the fabric up first")];
  }
  const known = linked.filter(([a, b]) => a.gpu.peerAccess && b.gpu.peerAccess);
  const broken = known.filter(([a, b]) =>
    !a.gpu.peerAccess?.includes(b.name) || !b.gpu.peerAccess?.includes(a.name)
  );
  if (broken.length === 0) {
    const fix = howToSupply(machine, mayBeLinked ? "nvidia-smi topo -m" : "nvidia-smi topo -p2p r");
    return known.length < linked.length || mayBeLinked
      ? [observe("unknown", [], "the peer access of the NVLinked GPUs is unknown", fix)]
      : withPassIfClean([], `${counted(known.length, "NVLinked pair")} with peer access`);
  }
  const involved = unique(broken.flat());
  // A GPU that is in every broken pair is the one at fault.
  const culprit = broken.length > 1
    ? involved.find((gpu) => broken.every((pair) => pair.includes(gpu)))
    : undefined;
  const peers = namesOf(involved.filter((it) => it !== culprit));
  const message = culprit
    ? `${culprit.name} has NVLinks but no peer access to ${peers}`
    : `${namesOf(involved)}: NVLinks but no peer access in ${counted(broken.length, "pair")}`;
  const fix = "look for Xid 74 in dmesg; restart the fabric manager, or reboot";
  return [{
    ...observe("fail", culprit ? [culprit] : involved, message, fix),
    causes: ["nvlink", "fabric"],
  }];
}
