/** What a job's `NCCL_DEBUG=INFO` output says. Of repeated lines, only the first is kept. */
import type { BusId } from "../base/bus_id.ts";

export interface NcclLog {
  readonly processes: readonly NcclProcess[];
  /** How many ranks nccl-tests has listed; 0 for other programs. */
  readonly listedRanks: number;
  /**
   * Version lines without a host and process id. Up to NCCL 2.21, only rank 0 prints its version,
   * and does so in this form.
   */
  readonly unattributedVersions: ReadonlyMap<string, LogLine>;
}

export interface LogLine {
  readonly file: string;
  readonly number: number;
  /** The line from the host name onwards. */
  readonly text: string;
}

/** A value, and the line that gave it. */
export interface Logged<T> {
  readonly value: T;
  readonly line: LogLine;
}

export interface NcclProcess {
  host: string;
  /** The highest rank named in `hops`; -1 when there are no hops. */
  highestRank: number;
  readonly versions: Map<string, LogLine>;
  /** The environment variables that NCCL has read, keyed by name without `NCCL_`. */
  readonly settings: Map<string, Logged<string>>;
  /** `IB`, `Socket`, or a plugin's name. */
  network?: Logged<string>;
  /** In the order of the NIC indexes in `via NET` lines. */
  nics?: Logged<readonly LoggedNic[]>;
  /** The number of NICs, for a plugin that does not list them. */
  nicCount?: number;
  /** The newest version of CUDA that the driver supports, as `12.4`. */
  cudaDriver?: Logged<string>;
  bootstrap?: Logged<string>;
  /** The cluster UUID and the clique of its GPU. */
  nvlinkDomain?: Logged<string>;
  /** Keyed by the address of the communicator. */
  readonly memberships: Map<string, Membership>;
  readonly hops: Map<string, Hop>;
  readonly signs: Map<Sign, LogLine>;
  /** Keyed by the text of the warning without its numbers. */
  readonly warnings: Map<string, Warning>;
}

export interface LoggedNic {
  /** More than one when NCCL has fused ports into one NIC. */
  readonly devices: readonly string[];
  readonly linkLayer: string;
}

/** One rank of one communicator. */
export interface Membership {
  rank: number;
  ranks: number;
  line: LogLine;
  /** The communicator's id, which all its ranks share. */
  id?: string;
  busId?: BusId;

  /** To NCCL, a whole NVLink domain is one node. */
  nodes?: number;
  localRanks?: number;
  usesMnnvl?: boolean;
}

export interface HopEnd {
  readonly rank: number;
  /**
   * Only older NCCL versions and RCCL print the bus id. Newer versions print a GPU index, which
   * differs inside a container.
   */
  readonly busId: BusId | null;
}

/** A connection between two ranks, from a line such as `0[0] -> 1[1] via P2P/IPC`. */
export interface Hop {
  readonly transport: "P2P" | "SHM" | "NET";
  /** The end that printed the line. */
  readonly near: HopEnd;
  readonly far: HopEnd;
  readonly net?: {
    readonly name: string;
    readonly nic: number;
    readonly isSend: boolean;
    readonly isDirect: boolean;
    /** PXN: the rank whose GPU talks to the NIC. */
    readonly proxyRank: number | null;
  };
  readonly line: LogLine;
}

/** Kinds of INFO line whose presence alone is evidence. */
export type Sign =
  | "no-rdma"
  | "no-gpudirect"
  | "no-p2p"
  | "no-p2p-on-nvlink"
  | "no-nvls"
  | "uneven-nics"
  | "foreign-cpus";

export interface Warning {
  readonly message: string;
  /** The file of NCCL's source that printed it, without its folder and extension. */
  readonly source: string | null;
  /**
   * Whether the thread then returned an error or the process continued; `null` if the log does not
   * say.
   */
  outcome: "error" | "went-on" | null;
  /** From NCCL 2.26 on. */
  readonly time: string | null;
  /** The position of this warning among all the warnings that were read. */
  readonly order: number;
  readonly line: LogLine;
}
