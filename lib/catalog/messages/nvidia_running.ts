/** What NVIDIA's modules say, apart from Xids, once the GPUs have started. */
import type { Message } from "./message.ts";

/** For messages that usually follow an Xid. The Xid is more specific, and is reported instead. */
const AFTER_FAULT = {
  check: "gpu-hang",
  status: "warn",
  action: "reset-gpu",
  isSymptom: true,
} as const;
const LINK_TROUBLE = { check: "nvlink", status: "warn", action: "reboot" } as const;
const SWITCH_TROUBLE = {
  check: "fabric",
  status: "fail",
  action: "reboot",
  statusWhenWorking: "warn",
} as const;
/** Only a warning, since NCCL can use DMA-BUF instead. */
const PEER_MEMORY = { check: "gpudirect", status: "warn", action: "configure" } as const;

const RESET = "reset the GPU with `nvidia-smi --gpu-reset`, or reboot";
const RETRAIN = "reboot; if it comes back, read Fabric Manager's log and ask the vendor";
const CHECK_BASEBOARD =
  "power-cycle the node; if it comes back, have the vendor check the baseboard";

export const REBUILD_PEER_MEMORY =
  "build {part} again after installing OFED or DOCA and NVIDIA's driver, or use DMA-BUF, which needs no such module";

export const RUNNING_MESSAGES: readonly Message[] = [
  {
    ...AFTER_FAULT,
    id: "gpu-lost-in-call",
    pattern: /GPU lost from the bus \[NV_ERR_GPU_IS_LOST\]/,
    check: "gpu-lost",
    status: "fail",
    action: "reboot",
    statusWhenWorking: "info",
    meaning: "the driver says that a GPU is lost from the bus",
    fix: "look for Xid 79 earlier in the log, and power-cycle the node",
    source: "nvstatuscodes.h",
  },
  {
    ...AFTER_FAULT,
    id: "gpu-reset-required",
    pattern:
      /NVRM: (?:GPU\d+ )?(?:\w+: \w+ failed: (?:Back to back GSP RPC timeout detected! )?|Rate limiting GSP RPC error prints for GPU at \S+ \(printing 1 of every \d+\)\. )(?:Reset required \[NV_ERR_RESET_REQUIRED\]|The GPU likely needs to be reset|GPU marked for reset)/,
    meaning: "the driver says that a GPU needs a reset",
    fix: RESET,
    source: "nvstatuscodes.h, kernel_gsp.c",
  },
  {
    ...AFTER_FAULT,
    id: "gsp-heartbeat-lost",
    pattern: /(?<=NVRM: .{0,80})(?:GSP RM|LibOS) heartbeat timed out/,
    meaning: "a GPU's GSP firmware stopped answering",
    fix: RESET,
    source: "kernel_gsp.c",
  },
  {
    ...AFTER_FAULT,
    id: "gpu-watchdog",
    pattern: /RC watchdog: GPU is probably locked/,
    statusWhenWorking: "info",
    meaning: "the driver's watchdog found a GPU making no progress",
    fix: "if jobs hang, reset the GPU or reboot",
    source: "kernel_rc_watchdog_callback.c",
  },
  {
    ...AFTER_FAULT,
    id: "display-waits-for-gpu",
    pattern: /Error while waiting for GPU progress/,
    statusWhenWorking: "info",
    meaning: "the display driver waited in vain for a GPU",
    fix: "if jobs hang, reset the GPU or reboot",
    source: "nvkms-dma.c",
  },
  {
    ...AFTER_FAULT,
    id: "uvm-fatal-error",
    pattern: /uvm encountered global fatal error (?<error>0x[\da-f]+)/,
    check: "driver",
    status: "fail",
    action: "reboot",
    meaning: "the unified memory driver has stopped with error {error}, so CUDA cannot start",
    fix: "reboot",
    source: "nv_gpu_ops.c",
  },
  {
    id: "gpu-removed-in-use",
    pattern: /Attempting to remove (?:minor )?device \S+ with non-zero usage count/,
    check: "driver",
    status: "warn",
    action: "reboot",
    statusWhenWorking: "info",
    meaning: "a GPU was unbound or removed while in use, and the removal waits",
    fix: "stop the programs that hold it, nvidia-persistenced too, or reboot",
    source: "nv-pci.c",
  },
  {
    id: "suspend-not-set-up",
    pattern: /PreserveVideoMemoryAllocations module parameter is set/,
    check: "driver",
    status: "info",
    action: "none",
    meaning: "the driver refused to suspend",
    fix: "enable nvidia-suspend.service and nvidia-resume.service",
    source: "nv.c",
  },
  {
    ...LINK_TROUBLE,
    id: "nvlink-discovery-failed",
    pattern:
      /NVRM: (?:GPU\d+ )?(?:\w+: )?(?:Failed to update Rx Detect Link mask|Getting peer\d's postRxDetLinkMask failed)/,
    meaning: "the driver could not discover a GPU's NVLinks",
    fix: RETRAIN,
    source: "kernel_nvlink.c, kernel_nvlink_gh100.c",
  },
  {
    ...LINK_TROUBLE,
    id: "nvlink-training-failed",
    pattern:
      /NVRM: (?:GPU\d+ )?(?:\w+: )?(?:Failed to (?:execute Pre Link Training ALI steps|change ALI Links to active|activate link\d+ on GPU)|FAILED TO TRAIN CPU\/SYSMEM LINKS|Timedout while checking to see if training complete)/,
    meaning: "the driver could not train a GPU's NVLinks",
    fix: RETRAIN,
    source: "kernel_nvlink.c, kernel_nvlinkcorelibtrain.c",
  },
  {
    ...LINK_TROUBLE,
    id: "nvlink-degraded-mode",
    pattern: /Failed to recover from uncontained NVLINK error/,
    status: "fail",
    isSymptom: true,
    meaning: "a GPU did not recover from an NVLink error, and its links are off",
    fix: RETRAIN,
    source: "kernel_nvlink.c",
  },
  {
    ...SWITCH_TROUBLE,
    id: "nvswitch-not-started",
    pattern:
      /(?<part>nvidia-nvswitch\d+): Failed to (?:register device|initialize (?:device|interrupt))/,
    meaning: "the driver could not start {part}",
    fix: CHECK_BASEBOARD,
    source: "linux_nvswitch.c",
  },
  {
    ...SWITCH_TROUBLE,
    id: "nvswitch-interrupt-storm",
    pattern: /(?<part>nvidia-nvswitch\d+): Interrupts disabled to avoid a storm/,
    meaning: "the driver turned off the interrupts of {part}, as it could not serve them",
    fix: CHECK_BASEBOARD,
    source: "linux_nvswitch.c",
  },
  {
    ...SWITCH_TROUBLE,
    id: "nvswitch-excluded",
    pattern: /(?<part>nvidia-nvswitch\d+): Blacklisted nvswitch device/,
    status: "warn",
    action: "configure",
    meaning: "{part} is excluded from use",
    fix: "see whether the module's NvSwitchBlacklist parameter or the BMC excludes it",
    source: "linux_nvswitch.c",
  },
  {
    ...SWITCH_TROUBLE,
    id: "nvswitch-client-mismatch",
    pattern:
      /nvidia-nvswitch: Version mismatch, kernel version (?<driver>[\d.]+) user version (?<client>[\d.]+)/,
    status: "warn",
    action: "configure",
    statusWhenWorking: "info",
    meaning: "Fabric Manager or libnvidia-nscq {client} does not match driver {driver}",
    fix: "install both in version {driver}, and restart nvidia-fabricmanager",
    source: "linux_nvswitch.c",
  },
  {
    ...PEER_MEMORY,
    id: "peer-memory-symbols",
    pattern:
      /(?<part>nvidia_peermem|nv_peer_mem): (?:Unknown|disagrees about version of) symbol \w+/,
    meaning: "{part} cannot load, as it was built against another RDMA stack or driver",
    fix: REBUILD_PEER_MEMORY,
    source: "Linux's module loader",
  },
  {
    ...PEER_MEMORY,
    id: "peer-memory-not-registered",
    pattern: /nv_mem_client_init -- error while registering/,
    meaning: "nvidia-peermem could not register with the RDMA stack",
    fix: "unload nv_peer_mem, which it replaces, and load it again",
    source: "nvidia-peermem.c",
  },
  {
    ...PEER_MEMORY,
    id: "peer-memory-pin-failed",
    pattern: /error (?<error>-?\d+) while calling nvidia_p2p_(?:get_pages|dma_map_pages)\(/,
    status: "info",
    action: "none",
    meaning: "a program could not register GPU memory for RDMA (error {error})",
    fix: "if jobs fail to register memory, see whether BAR1 is full",
    source: "nvidia-peermem.c",
  },
  {
    ...PEER_MEMORY,
    id: "gdrcopy-pin-failed",
    pattern:
      /gdrdrv:(?:\w+:)?nvidia_p2p_get_pages\w*\([^)]{0,120}\) failed \[ret = (?<error>-?\d+)\]/,
    meaning: "GDRCopy could not pin GPU memory (error {error})",
    fix: "see that the GPU supports GPUDirect RDMA, and that its BAR1 has room",
    source: "seen in logs",
  },
  {
    id: "peer-memory-stale-context",
    pattern: /ERROR detected invalid context, skipping further processing/,
    status: "harmless",
    source: "nvidia-peermem.c; gpud dropped it as a sign of a fault",
  },
  {
    id: "nvidia-allocation-refused",
    pattern: /Out of memory \[NV_ERR_NO_MEMORY\]/,
    status: "harmless",
    source: "nvstatuscodes.h; seen in good runs",
  },
  {
    id: "nvidia-call-echo",
    pattern:
      /NVRM: (?:GPU\d+ )?(?:nvAssertFailedNoLog: Assertion failed: \(?(?:status == NV_OK|NV_OK == status)|_threadNodeCheckTimeout: |_issueRpc\w+: rpc|\w+: RC all (?:user )?channels for critical error|rpcRmApiFree_GSP: GspRmFree failed|\s*-?\d+ +\d+ +OS_ERROR_LOG)/,
    status: "harmless",
    source: "seen in logs; these only pass on an error that has a line of its own",
  },
  {
    id: "nvidia-usb-c-timeout",
    pattern: /nvidia-gpu \S+ i2c timeout error/,
    status: "harmless",
    source: "Linux's i2c-nvidia-gpu.c, which drives a card's USB-C port",
  },
  {
    id: "nvidia-display-only",
    pattern:
      /nvidia-(?:modeset: \w+: GPU:\d+:|drm\] \[GPU ID \w+\]) (?:Failed to grab modeset ownership|Flip event timeout|HDMI FRL link training failed|Unable to read EDID|Failed detecting connected display)/,
    status: "harmless",
    source: "nvidia-drm, nvidia-modeset; they concern monitors",
  },
];
