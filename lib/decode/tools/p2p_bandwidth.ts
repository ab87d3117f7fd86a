/** The output of p2pBandwidthLatencyTest, one of NVIDIA's CUDA samples. */
import { parseBusId } from "../../base/bus_id.ts";
import type { CopyMatrix, CopyRun, CudaGpu } from "../../model/copy_run.ts";
import { type Facts, refOf } from "../../model/source_facts.ts";
import type { Format } from "../format.ts";
import { matchesIn } from "../text.ts";
import { distinctGpus, gpuFacts, readMatrix } from "./copy_matrix.ts";

const TOOL = "p2pBandwidthLatencyTest";
const DEVICE =
  /^\s*Device: (\d{1,4}), (.{1,200}?), pciBusID: (\w+), pciDeviceID: (\w+), pciDomainID: ?(\w+)/;
const ACCESS = /^\s*Device=(\d{1,4}) (CAN|CANNOT) Access Peer Device=(\d{1,4})/;
const TITLE = /^\s*(Uni|Bi)directional P2P=(En|Dis)abled Bandwidth (?:\(P2P (\w+)\) )?Matrix/;

export const P2P_BANDWIDTH: Format = {
  name: TOOL,
  madeBy: TOOL,
  topics: ["gpus", "peer-access"],
  starts: (line) => DEVICE.test(line),
  decode,
};

function gpusIn(lines: readonly string[]): CudaGpu[] {
  return distinctGpus(
    matchesIn(lines, DEVICE).map(([, ordinal, model = "", bus, device, domain]) => (
      { ordinal: Number(ordinal), model, busId: parseBusId(`${domain}:${bus}:${device}`) }
    )),
  );
}

function decode(lines: readonly string[]): Facts {
  const gpus = gpusIn(lines);
  const access = new Map(matchesIn(lines, ACCESS).map(([, a, can, b]) => [`${a} ${b}`, can]));
  const functions = gpus.map((gpu) => {
    const others = gpus.filter((other) => other !== gpu);
    const answerFor = ({ ordinal }: CudaGpu) => access.get(`${gpu.ordinal} ${ordinal}`);
    const peers = others.filter((it) => answerFor(it) === "CAN").map((it) => refOf(gpuFacts(it)));
    const facts = gpuFacts(gpu);
    const isKnown = others.length > 0 && others.every(answerFor);
    return { ...facts, gpu: { ...facts.gpu, peerAccess: isKnown ? peers : null } };
  });
  return { sources: [{ name: TOOL, status: "ok" }], isProcessView: true, functions };
}

/** Returns no runs for a text that is not from this sample. */
export function decodeP2pBandwidth(lines: readonly string[]): CopyRun[] {
  const matrices = lines.flatMap((line, at): CopyMatrix[] => {
    const [title, ways, state, method] = TITLE.exec(line) ?? [];
    if (!title) return [];
    // The diagonal is a copy within one GPU's memory.
    const cells = readMatrix(lines, at, true).filter(({ row, column }) => row !== column);
    return [{
      name: title.trim().replace(/ Matrix$/, ""),
      kind: ways === "Bi" ? "gpu-both-ways" : "gpu-to-gpu",
      isStaged: state === "Dis",
      cells: cells.map(({ row, column, value }) => ({
        gpu: method === "Reads" ? column : row,
        peer: method === "Reads" ? row : column,
        gbytesPerSec: value,
      })),
    }];
  });
  return matrices.length > 0 ? [{ tool: TOOL, gpus: gpusIn(lines), matrices, otherTests: [] }] : [];
}
