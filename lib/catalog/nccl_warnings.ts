/**
 * The row type of `nccl_warning_kinds.ts`, and the patterns for warnings that match no row there.
 * Sources: NCCL's code, its user guide and its issue tracker.
 */
import type { Action } from "../base/actions.ts";
import type { Origin } from "../base/origins.ts";

export interface WarningKind {
  readonly id: string;
  /** Its named groups fill the `{name}` places of `meaning`. */
  readonly pattern: RegExp;
  /** The row applies only to warnings from this file of NCCL's source, named without its extension. */
  readonly source?: string;
  /** By default, `nccl-error`. */
  readonly check?: "nccl-ranks" | "nccl-version" | "nccl-nics" | "nccl-p2p" | "nccl-env";
  /** Causes with the same key are reported as one finding. */
  readonly key?: string;
  readonly origin: Origin;
  readonly meaning: string;
  readonly fix: string;
  readonly action?: Action;
  /** By default, the warning ends the job. */
  readonly effect?: "warns";
  /** NCCL sometimes recovers from the warning, so the lines after it decide whether it was fatal. */
  readonly mayRecover?: true;
  /** The warning points at the host's hardware, so the next run should avoid that host. */
  readonly excludesHost?: true;
}

/**
 * Warnings that are ignored unless a row matches them. Those about RDMA are reported anyway when the
 * job falls back to sockets, and `Got CQE with error` is followed by a line that has the status.
 */
export const HARMLESS_WARNING =
  /open libibverbs|Unable to open device|NET\/OFI .*(?:initialization failed|Only EFA|No eligible|Failed to initialize)|NET\/Plugin|Could not (?:find real path|open XML)|Got (?:non-fatal )?async (?:error )?event|GID table changed|Got CQE with error|deprecated/;

/** Warnings that are consequences of an earlier failure, usually on another rank. */
export const ECHO =
  /closed by remote peer|Connection (?:reset|refused|closed)|Broken pipe|socket(?:Progress|TryAccept)|\[(?:Proxy|Service)|Accept failed|Socket recv failed while polling|ncclProxy\w+ call to|communicator encountered a fatal error|The error is fatal|(?:with error |status=|WR_FLUSH_ERR\()5\b/;

/** The build that comes with PyTorch 2.7. Its kernels crash on RTX 50 and RTX PRO 6000. */
export const CRASHES_ON_RTX_50 = "2.26.2+cuda12.2";

/** Causes that both a warning and the INFO lines can show. A shared key makes them one finding. */
export const SHOWN_IN_INFO = {
  versions: { check: "nccl-version", key: "versions", fix: "use one library on every host" },
  linkLayers: {
    check: "nccl-nics",
    key: "link-layers",
    fix: "list the NICs of one fabric in NCCL_IB_HCA",
  },
  unusedDomain: {
    check: "nccl-p2p",
    key: "mnnvl",
    fix: "give the job an IMEX channel, and check the daemon with `nvidia-imex-ctl -N`",
  },
  noP2p: { check: "nccl-p2p", key: "hardware", fix: "run `topo check` on the host" },
} as const;
