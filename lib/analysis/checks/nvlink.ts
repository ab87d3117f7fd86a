/** Whether each GPU has the NVLinks that its product and its siblings say it should. */
import { sum } from "../../base/lists.ts";
import { counted, listed } from "../../base/words.ts";
import { FULL_LINK_COUNTS } from "../../catalog/nvlink.ts";
import { isLost, mayBeNvidia, productKey } from "../../model/devices.ts";
import type { GpuDevice, Machine } from "../../model/machine.ts";
import type { Topology } from "../topology.ts";
import { drivenGpus, howToAskNvml } from "./driver.ts";
import { fabricFault } from "./fabric.ts";
import { about, describeExcess, orPass, type Verdict, verdict } from "./finding.ts";

/** Since the driver loaded. A recovery retrains the link, so even one is too many. */
const TOLERATED = { recovery: 0, crc: 100, replay: 100 };

const activeOf = ({ gpu }: GpuDevice) => gpu.nvlink?.active ?? 0;

export function checkNvlink({ machine }: Topology): Verdict[] {
  const all = drivenGpus(machine).filter((it) => mayBeNvidia(it) && it.gpu.state !== "hidden");
  const gpus = all.filter(({ gpu: { nvlink, product } }) =>
    nvlink
      ? nvlink.total !== 0 && Boolean(
        nvlink.active || nvlink.total || product?.nvlink ||
          all.some((other) => other.gpu.nvlink?.toSwitch),
      )
      : all.length > 1
  );
  const inMig = gpus.filter(({ gpu }) => gpu.mig);
  const unseen = gpus.filter(({ gpu }) => !gpu.mig && !gpu.nvlink);
  const seen = gpus.filter(({ gpu }) => !gpu.mig && gpu.nvlink);

  const shortfalls = seen.map((gpu) => ({ gpu, expected: expectedLinks(machine, gpu, seen) }))
    .filter(({ gpu, expected }) => activeOf(gpu) < expected);
  const heldBack = fabricFault(machine)?.gpus ?? [];
  const mayMissPeer = all.some((gpu) => isLost(gpu) || gpu.gpu.mig);
  const isExplained = ({ gpu }: Shortfall) =>
    (heldBack.includes(gpu) && activeOf(gpu) === 0) || (mayMissPeer && isMeshed(gpu));
  const unlinked = seen.filter((gpu) => !activeOf(gpu) && !shortfalls.some((it) => it.gpu === gpu));

  const verdicts = [
    ...reportShortfalls(shortfalls.filter((it) => !isExplained(it))),
    ...seen.flatMap(judgeErrors),
    ...about(
      "unknown",
      shortfalls.filter(isExplained).map(({ gpu }) => gpu),
      (names) => `${names}: links are down, but so is what they lead to`,
      "bring back the fabric or the other GPU first",
    ),
    ...about(
      "unknown",
      unseen,
      (names) => `the NVLinks of ${names} are unknown`,
      howToAskNvml(machine),
    ),
    ...about("info", inMig, (names) => `${names}: in MIG mode, which turns NVLink off`),
    ...about(
      "info",
      unlinked,
      (names) => `${names}: no NVLink is up, as without a bridge or a peer`,
    ),
  ];
  const links = sum(seen.map(activeOf));
  const linked = counted(seen.length - unlinked.length, "GPU");
  return links > 0 ? orPass(verdicts, `${counted(links, "link")} up on ${linked}`) : verdicts;
}

const isMeshed = ({ gpu: { nvlink } }: GpuDevice) =>
  Boolean(nvlink?.direct.length && !nvlink.toSwitch);

/** The fewest links that the evidence says this GPU should have up. */
function expectedLinks({ host }: Machine, device: GpuDevice, all: readonly GpuDevice[]): number {
  const { nvlink, product } = device.gpu;
  const { by, links, perBridge } = product?.nvlink ?? {};
  const active = activeOf(device);
  const siblings = all.filter((other) => productKey(other) === productKey(device));
  const most = Math.max(...siblings.map(activeOf));
  const isSwitched = siblings.some(({ gpu }) => gpu.nvlink?.toSwitch);

  if (by !== "board" && !isSwitched && active === 0) return 0;
  if (perBridge) return Math.ceil(active / perBridge) * perBridge;
  // A source that lists only the links between the GPUs in view may show a part of a mesh.
  if (nvlink?.total === null) return isSwitched || FULL_LINK_COUNTS.includes(most) ? most : 0;
  // A guest gets as many links as its share of the host has.
  const isWhole = host.virtualized === false || (host.virtualized === null && most > 0);
  return by === "board" && isWhole ? links ?? most : most;
}

interface Shortfall {
  readonly gpu: GpuDevice;
  readonly expected: number;
}

function reportShortfalls(shortfalls: readonly Shortfall[]): Verdict[] {
  const missing = ({ gpu, expected }: Shortfall) => expected - activeOf(gpu);
  const describe = ({ gpu, expected }: Shortfall) => {
    const down = gpu.gpu.nvlink?.inactive ?? [];
    const which = down.length === expected - activeOf(gpu) && activeOf(gpu) > 0
      ? ` (down: ${listed(down)})`
      : "";
    return `${gpu.name} has ${activeOf(gpu)} of ${expected} NVLinks up${which}`;
  };
  // A dead wire in a mesh shows at both of its ends.
  const [first, second, third] = shortfalls;
  const isOneWire = first && second && !third && missing(first) === missing(second) &&
    isMeshed(first.gpu) && isMeshed(second.gpu);
  return (isOneWire ? [shortfalls] : shortfalls.map((it) => [it])).map((group) =>
    verdict(
      "fail",
      group.map(({ gpu }) => gpu),
      group.map(describe).join("; "),
      "look for Xid 74 in dmesg and power-cycle the node; then reseat the GPU or its bridge",
    )
  );
}

function judgeErrors(device: GpuDevice): Verdict[] {
  const errors = device.gpu.nvlink?.errors;
  const excess = errors && describeExcess(TOLERATED, errors);
  if (!excess) return [];
  const message = `the NVLinks of ${device.name} have had errors: ${excess}`;
  return [verdict("warn", [device], message, "see with `nvidia-smi nvlink -e` whether they rise")];
}
