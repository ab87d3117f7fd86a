/** Whether the xGMI links between AMD GPUs are up, and free of errors. */
import { present } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { productKey } from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus } from "./driver.ts";
import { repairAdvice, unlessGuest } from "./hardware_advice.ts";
import {
  howToSupply,
  type Observation,
  observe,
  observeAll,
  withPassIfClean,
} from "./observation.ts";

/** On a board of eight that is a full mesh, each GPU has a link to each of the others. */
const PEERS_IN_MESH = 7;

const peerCount = ({ gpu }: GpuDevice) => gpu.xgmi?.length ?? 0;
const linksUp = ({ gpu }: GpuDevice) => gpu.xgmiLinksUp ?? 0;

export function checkXgmi({ machine }: Topology): Observation[] {
  const gpus = drivenGpus(machine);
  const observations = [...Map.groupBy(gpus, productKey).values()].flatMap((siblings) =>
    siblings.flatMap((gpu) => judgeGpu(machine, gpu, siblings))
  );
  const linked = gpus.filter((it) => peerCount(it) > 0 || linksUp(it) > 0);
  const read = linked.filter((it) => it.gpu.xgmiUncorrected !== null || linksUp(it) > 0);
  const unread = present([
    read.some((it) => linksUp(it) === 0) && "the links' states",
    read.some(({ gpu }) => gpu.xgmiUncorrected === null) && "the error counts",
  ]);
  const caveat = unread.length > 0 ? ` in what was read (not read: ${listed(unread)})` : "";
  const pass = `${counted(read.length, "GPU")} without an xGMI fault${caveat}`;
  return [
    ...read.length > 0 ? withPassIfClean(observations, pass) : observations,
    ...observeAll(
      "unknown",
      linked.filter((it) => !read.includes(it)),
      (names) => `neither the states nor the errors of the xGMI links of ${names} are given`,
      howToSupply(machine),
    ),
  ];
}

function judgeGpu(
  machine: Machine,
  device: GpuDevice,
  siblings: readonly GpuDevice[],
): Observation[] {
  const { xgmi, xgmiLinksDown, xgmiUncorrected, product } = device.gpu;
  const mostUp = Math.max(...siblings.map(linksUp));
  const mostPeers = Math.max(...siblings.map(peerCount));
  // A virtual function reports all links as down, and an unwired link may be reported as down too.
  // So a link counts as down only if the GPU's peers or its siblings show that it should be up.
  const missing = mostUp === 0 ? 0 : Math.max(mostUp, peerCount(device)) - linksUp(device);
  const down = Math.min(xgmiLinksDown ?? 0, missing);
  const isMesh = product?.xgmi &&
    Math.round(product.xgmi.total / product.xgmi.pair) === PEERS_IN_MESH;
  const problems = present([
    down > 0 && `has ${counted(down, "xGMI link")} down`,
    isMesh && xgmi !== null && xgmi.length < mostPeers &&
    `reaches ${counted(xgmi.length, "GPU")} over xGMI, where its siblings reach ${mostPeers}`,
    xgmiUncorrected !== null && xgmiUncorrected > 0 &&
    `has had ${counted(xgmiUncorrected, "uncorrectable xGMI error")} since the driver loaded`,
  ]);
  if (problems.length === 0) return [];
  const repair = repairAdvice(machine, [device], "reseat the GPU or its bridge");
  const fix = unlessGuest(machine, `power-cycle the node; if that does not help, ${repair}`);
  const key = `${down} down, ${xgmi?.length} peers, errors ${Boolean(xgmiUncorrected)}`;
  return [{ ...observe("fail", [device], `${device.name} ${listed(problems)}`, fix), key }];
}
