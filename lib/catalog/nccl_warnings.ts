/** What NCCL's warnings mean. Sources: NCCL's own code, its user guide and its issue tracker. */

export interface WarningKind {
  readonly pattern: RegExp;
  readonly check: "nccl-error" | "nccl-ranks" | "nccl-version" | "nccl-nics" | "nccl-p2p";

  readonly key?: string;
  readonly meaning: string;
  readonly fix: string;
}

/** NCCL carries on after these. Those about RDMA show up as a job on sockets. */
export const HARMLESS =
  /open libibverbs|Unable to open device|NET\/OFI .*(?:initialization failed|Only EFA|No eligible|Failed to initialize)|NET\/Plugin|Could not (?:find real path|open XML)|iommu=pt|NUMA auto balancing|Got (?:non-fatal )?async (?:error )?event|deprecated/;

/** What the other ranks say once one has failed. */
export const ECHO =
  /closed by remote peer|Connection (?:reset|refused|closed)|Broken pipe|socket(?:Progress|TryAccept)|\[(?:Proxy|Service)|Accept failed|(?:with error |status=|WR_FLUSH_ERR\()5\b/;

export const RETRIES_EXCEEDED = /Got completion .*(?:with error |status=|RETRY_EXC_ERR\()12\b/;
export const QUEUE_PAIR_FAILED = /ibv_modify_qp failed/;

/** Causes that the INFO lines show too. Both ways of finding one give a single finding. */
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

/** The first that matches wins. */
export const WARNING_KINDS: readonly WarningKind[] = [
  {
    pattern: /Duplicate GPU detected|using the same GPU/,
    check: "nccl-ranks",
    meaning: "two ranks use the same GPU",
    fix: "choose each rank's device by its local rank, or start it under `topo pin`",
  },
  {
    pattern: /Mismatched NCCL version/,
    ...SHOWN_IN_INFO.versions,
    meaning: "the ranks run different versions of NCCL",
  },
  {
    pattern: /different link_layer|only one link type/,
    ...SHOWN_IN_INFO.linkLayers,
    meaning: "the job mixes InfiniBand and RoCE",
  },
  {
    pattern: /ibv_(?:reg_mr|create_cq|create_qp)\w* failed with error Cannot allocate memory/,
    check: "nccl-error",
    meaning: "the job may not lock enough memory for RDMA",
    fix: "run `ulimit -l unlimited` inside the job, or give Docker --ulimit memlock=-1",
  },
  {
    pattern: /failed to extend \/dev\/shm|while creating shared memory segment/,
    check: "nccl-error",
    meaning: "/dev/shm is too small",
    fix: "give Docker --shm-size=1g, or give the pod an emptyDir in memory at /dev/shm",
  },
  {
    pattern: RETRIES_EXCEEDED,
    check: "nccl-error",
    meaning: "a NIC got no answer from its peer",
    fix:
      "unless that peer had died: at the start, check GIDs and routes, and set NCCL_CROSS_NIC=0 " +
      "on isolated rails; later on, check the links with `topo check` and raise NCCL_IB_TIMEOUT",
  },
  {
    pattern: /Got completion .*(?:with error |status=|LOC_PROT_ERR\()4\b/,
    check: "nccl-error",
    meaning: "a NIC was refused access to memory",
    fix: "run `topo check --only acs,iommu` as root on the host",
  },
  {
    pattern: QUEUE_PAIR_FAILED,
    check: "nccl-error",
    meaning: "two NICs could not be connected",
    fix: "check GIDs and routes, and set NCCL_CROSS_NIC=0 on isolated rails",
  },
  {
    pattern: /MNNVL \(cliqueSize \d+\) is available but not/,
    ...SHOWN_IN_INFO.unusedDomain,
    meaning: "the trays share an NVLink domain, but cannot use it",
  },
  {
    pattern: /P2P is disabled between NVLINK connected/,
    ...SHOWN_IN_INFO.noP2p,
    meaning: "the driver allows no P2P between GPUs that NVLink joins",
  },
  {
    pattern: /Failed to bind NVLink SHARP/,
    check: "nccl-error",
    meaning: "the NVSwitches refused NVLS",
    fix: "look at Fabric Manager's log; NCCL_NVLS_ENABLE=0 gets around it",
  },
  {
    pattern: /(?:Cuda|HIP) failure.*out of memory|Failed to CUDA (?:c|m)alloc/,
    check: "nccl-error",
    meaning: "a GPU has no memory left for NCCL's buffers",
    fix: "leave some memory free for NCCL",
  },
  {
    pattern: /(?:Cuda|HIP) failure/,
    check: "nccl-error",
    meaning: "a call to CUDA failed",
    fix: "read the line; `topo check` on the host tells whether a GPU is at fault",
  },
];
