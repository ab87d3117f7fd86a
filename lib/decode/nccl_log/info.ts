/** The INFO lines of NCCL 2.10 to 2.30 and RCCL. Sources: NCCL's init.cc and transport/*.cc. */
import { type BusId, packBusId } from "../../base/bus_id.ts";
import { copyString } from "../../base/strings.ts";
import type { HopEnd, LoggedNic, LogLine, NcclProcess, Sign } from "../../model/nccl_log.ts";

/** The suffix is required, because PyTorch's error messages name a version without one. */
export const VERSION = /(?:^|[\s:\]])[NR]CCL version (?:: )?(\d+\.\d+\.\d+)[+-]/;

/** A connection: the sender's rank and device, the receiver's, and the transport. */
const HOP = /^(?:Channel|Ring) \d+(?:\/\d+)? : (\d{1,7})\[(\w+)\] -> (\d{1,7})\[(\w+)\] (.{1,100})/;
const TRANSPORT =
  /^(?:\[\w+\] )?via (P2P|SHM|direct shared|NET)(?:\/([^/]+)\/(\d+)(?:\((\d+)\))?(\/GDRDMA)?)?/;

/** Lines that every collective can repeat, and that no diagnosis uses. */
const ROUTINE = /^(?:Trees|Ring \d+ : \d+ |Tree \d|[A-Za-z]+: opCount|\d+ Bytes)/;

/** Ranks that are this far apart are on different nodes, and one hop to them stands for all. */
const MAX_LOCAL_GPUS = 8;

const MAX_ENTRIES_PER_PROCESS = 256;

const SIGNS: readonly (readonly [RegExp, Sign])[] = [
  [/^NET\/IB : No device found|^(?:Failed to|Coun?[tl]d? not) open libibverbs/, "no-rdma"],
  [/GPU Direct RDMA Disabled for HCA|^Connected all rings, use ring PXN \d GDR 0/, "no-gpudirect"],
  [/^P2P is disabled between connected GPUs/, "no-p2p"],
  [/^P2P is disabled between NVLINK connected/, "no-p2p-on-nvlink"],
  [/^Failed to bind NVLink SHARP/, "no-nvls"],
  [/Detected mixed local Net device counts/, "uneven-nics"],
  [/is empty, ignoring\. \(GPU affinity = \d/, "foreign-cpus"],
];

type Reader = (process: NcclProcess, fields: readonly string[], line: LogLine) => void;

/** The first pattern that matches wins. */
const READERS: readonly (readonly [RegExp, Reader])[] = [
  [/\bcomm (0x\w+) rank (\d+) n[rR]anks (\d+) (.*)/, readMembership],
  [
    /^cudaDriverVersion (\d{1,2})0(\d)0\b/,
    (process, [major, minor], line) => process.cudaDriver = { value: `${major}.${minor}`, line },
  ],
  [VERSION, ({ versions }, [version = ""], line) => versions.set(version, line)],
  [
    /^NCCL_(\w+) set (?:by environment )?to (\S*[^\s.])/,
    ({ settings }, [name = "", value = ""], line) => settings.set(name, { value, line }),
  ],
  [
    /^Using network ((?:AWS )?[\w-]+)/,
    (process, [value = ""], line) => process.network = { value, line },
  ],
  [
    /^Bootstrap ?: Using (?:\[0\])?([^:\s]+):/,
    (process, [value = ""], line) => process.bootstrap = { value, line },
  ],
  [
    /^NET\/IB : Using (.*?); OOB/,
    (process, [list = ""], line) => process.nics = { value: nicsIn(list), line },
  ],
  [
    /^NET\/OFI Selected .*\(found (\d+) nics/,
    (process, [count]) => process.nicCount = Number(count),
  ],
  [
    /^MNNVL busId \w+ fabric UUID (?!0\.0 )(\S+ cliqueId \w+)/,
    (process, [value = ""], line) => process.nvlinkDomain = { value, line },
  ],
];

/** `line` is a function, so that only the lines that are kept are copied. */
export function readInfo(process: NcclProcess, message: string, line: () => LogLine): void {
  if (message.includes(" via ")) return readHop(process, message, line);
  if (ROUTINE.test(message) || message.startsWith("Channel ")) return;
  const sign = SIGNS.find(([pattern]) => pattern.test(message))?.[1];
  if (sign && !process.signs.has(sign)) process.signs.set(sign, line());
  if (process.settings.size + process.versions.size >= MAX_ENTRIES_PER_PROCESS) return;
  for (const [pattern, read] of READERS) {
    const match = pattern.exec(message);
    if (match) return void read(process, match.slice(1).map(copyString), line());
  }
}

/** NCCL packs the device into 8 bits and the function into 4. */
function busIdOf(digits: string): BusId {
  const id = parseInt(digits.slice(-12), 16) || 0;
  return packBusId(Math.floor(id / 2 ** 20), id >> 12 & 0xff, id >> 4 & 0x1f, id & 7);
}

const FIELDS = {
  commId: /\bcommId (\w+)[ -]/,
  busId: /\bbusId (\w+)[ -]/,
  nNodes: /\bnNodes (\w+)[ -]/,
  localRanks: /\blocalRanks (\w+)[ -]/,
};

function readMembership(process: NcclProcess, fields: readonly string[], line: LogLine): void {
  const [address = "", rank, ranks, rest = ""] = fields;
  // A new communicator may get the address of one that was destroyed.
  const key = `${address} ${rank} ${ranks}`;
  const known = process.memberships.get(key);
  if (!known && process.memberships.size >= MAX_ENTRIES_PER_PROCESS) return;
  const membership = known ?? { rank: Number(rank), ranks: Number(ranks), line };
  process.memberships.set(key, membership);
  // The patterns need a character after the value, so a value that was cut does not match.
  const field = (name: keyof typeof FIELDS) => FIELDS[name].exec(rest)?.[1];
  const number = (name: keyof typeof FIELDS) =>
    field(name) === undefined ? undefined : Number(field(name));
  const busId = field("busId");
  const mnnvl = /\bMNNVL (\d)/.exec(rest)?.[1];
  membership.id ??= field("commId");
  membership.busId ??= busId === undefined ? undefined : busIdOf(busId);
  membership.nodes ??= number("nNodes");
  membership.localRanks ??= number("localRanks");
  membership.usesMnnvl ??= mnnvl === undefined ? undefined : mnnvl === "1";
}

function readHop(process: NcclProcess, message: string, line: () => LogLine): void {
  const match = HOP.exec(message);
  const transportText = match?.[5];
  if (!transportText) return;
  const isReceive = transportText.startsWith("[receive]");
  const near = Number(match[isReceive ? 3 : 1]);
  const far = Number(match[isReceive ? 1 : 3]);
  process.highestRank = Math.max(process.highestRank, near, far);
  const key = `${near} ${Math.abs(near - far) < MAX_LOCAL_GPUS ? far : "far"} ${transportText}`;
  if (process.hops.has(key) || process.hops.size >= MAX_ENTRIES_PER_PROCESS) return;

  const [, kind, name, nic, proxy, direct] = TRANSPORT.exec(copyString(transportText)) ?? [];
  if (!kind) return;
  // Older versions print a bus id for the device, and newer ones its short index.
  const endOf = (rank: number, device = ""): HopEnd => ({
    rank,
    busId: device.length > 3 ? busIdOf(device) : null,
  });
  process.hops.set(copyString(key), {
    transport: kind === "P2P" || kind === "NET" ? kind : "SHM",
    near: endOf(near, match[isReceive ? 4 : 2]),
    far: endOf(far, match[isReceive ? 2 : 4]),
    net: kind !== "NET" || !name ? undefined : {
      name,
      nic: Number(nic),
      isSend: !isReceive,
      isDirect: direct !== undefined,
      proxyRank: proxy === undefined ? null : Number(proxy),
    },
    line: line(),
  });
}

/** `[0]mlx5_0:1/IB [1]mlx5_1:1/RoCE`, or with fused ports `[0]={[0] mlx5_0:1/IB, [1] mlx5_1:1/IB}`. */
function nicsIn(list: string): LoggedNic[] {
  return (list.match(/\[\d+\](?:=\{[^}]*\}|[^\s[]+)/g) ?? []).map((entry) => {
    const ports = [...entry.matchAll(/([\w.-]+?)(?:_dma)?:\d+[\d:-]*\/(\w+)/g)];
    return { devices: ports.map(([, device = ""]) => device), linkLayer: ports[0]?.[2] ?? "" };
  });
}
