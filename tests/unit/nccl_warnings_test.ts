/** NCCL's own warnings: what each means, and whether the job ended there. */
import { jobLog } from "../../fixtures/nccl_info.ts";
import { causeOfQuotedWarning, lookUpWarning } from "../../lib/analysis/explain/errors.ts";
import { explain } from "../../lib/analysis/explain/explain.ts";
import { WARNING_KINDS } from "../../lib/catalog/nccl_warning_kinds.ts";
import { deepEqual, equal, match } from "../support/assert.ts";
import { demo, readLog, topology } from "../support/machines.ts";

const findingsOf = (text, machines = []) => explain(readLog(text), machines).findings;
const info = (message, thread = 2) => `n1:1:${thread} [0] NCCL INFO ${message}\n`;
const warn = (message) => `n1:1:2 [0] init.cc:88 NCCL WARN ${message}\n`;

/** The id of a kind, a warning, and the file that prints it where that matters. */
// deno-fmt-ignore
const SAMPLES = [
  ["port-down", "NET/IB : mlx5_1:1 Got non-fatal async event: port error(10)"],
  ["unnamed-port-down", "NET/IB : Got async event : port error"],
  ["nic-fatal", "NET/IB : mlx5_0:1 async fatal event: local catastrophic error"],
  ["queue-fatal", "NET/IB : mlx5_0:1 async fatal event on QP (0x7f): local access violation work queue error"],
  ["iommu-option", "Missing \"iommu=pt\" from kernel command line which can lead to system instablity or hang!"],
  ["numa-balancing", "NUMA auto balancing enabled which can lead to variability in the RCCL performance!"],
  ["simple-order", "Could not find a path for pattern 4, falling back to simple order"],
  ["duplicate-gpu", "Multiple Ranks are using the same GPU/Partition."],
  ["rank-twice", "Bootstrap Root : rank 1 of 4 ranks has already checked in"],
  ["rank-count", "Bootstrap Root : mismatch in rank count from procs 4 : 8"],
  ["rank-range", "Invalid rank requested : 8/8"],
  ["versions", "Mismatched NCCL version detected : rank 1 version 22602 rank 0 version 22105"],
  ["link-layers", "NET/IB : Remote RoCE device is incompatible with the local [0]mlx5_0:1/IB. Try selecting NICs of only one link type"],
  ["uneven-nics", "Detected mixed local Net device counts across ranks (min 7, max 8). Set NCCL_IGNORE_NET_MISMATCH=1 to continue."],
  ["locked-memory", "Call to ibv_create_cq failed with error Cannot allocate memory"],
  ["register-memory", "Call to ibv_reg_mr failed with error Bad address"],
  ["shm-size", "Error while creating shared memory segment /dev/shm/nccl-a (size 9637888)"],
  ["shm-full", "Call to posix_fallocate failed : No space left on device"],
  ["shm-attach", "Error while attaching to shared memory segment /dev/shm/nccl-a (size 9637888)"],
  ["open-files", "Call to socket failed : Too many open files"],
  ["no-answer", "NET/IB: Got completion from peer 192.0.2.2<4000> with status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0)"],
  ["memory-protection", "NET/IB : Got completion with error 4, opcode 1, len 0, vendor err 81"],
  ["queue-pair", "Call to ibv_modify_qp failed with error Network is unreachable"],
  ["size-mismatch", "NET/IB : req 0/1 tag 0 peer 192.0.2.2<4000> collective mismatch error, local size 8 remote size 4"],
  ["truncated", "Message truncated : received 1024 bytes instead of 256"],
  ["efa-unreachable", "NET/OFI Unable to insert remote address into address vector for device 0"],
  ["no-interface", "Bootstrap : no socket interface found"],
  ["no-route", "socketPollConnect: connect returned No route to host, exceeded error retry count (35)"],
  ["network-unreachable", "Connect to 192.0.2.2<4000> failed : Network is unreachable"],
  ["connect-timeout", "Connect to 192.0.2.2<4000> failed : Connection timed out"],
  ["connect-aborted", "socketStartConnect: Connect to 192.0.2.2<4000> failed : Software caused connection abort"],
  ["no-plugin", "Error: network IB not found."],
  ["comm-id", "Invalid NCCL_COMM_ID, please use format: <ipv4>:<port>"],
  ["no-transport", "No transport found for rank 0[19000] -> rank 1[3b000]"],
  ["hidden-pci", "Could not find real path of /sys/class/pci_bus/0000:1b/../../0000:1b:00.0"],
  ["bad-xml", "XML Parse : Unexpected EOF"],
  ["unused-domain", "MNNVL (cliqueSize 8) is available but not working on this system."],
  ["no-p2p", "P2P is disabled between NVLINK connected GPUs 0 and 1"],
  ["nvls-bind", "Failed to bind NVLink SHARP (NVLS) Multicast memory of size 2097152 : CUDA error 1"],
  ["nvml", "nvmlInit_v2() failed: Driver/library version mismatch"],
  ["gpu-memory", "Cuda failure 2 'out of memory'"],
  ["gpu-allocation", "Failed to CUDA calloc 10485760 bytes"],
  ["pinned-memory", "Failed to CUDA host alloc 4096 bytes"],
  ["ecc", "Cuda failure 'uncorrectable ECC error encountered'"],
  ["nvlink-error", "Cuda failure 'uncorrectable NVLink error detected during the execution'"],
  ["no-fabric-manager", "Cuda failure 802 'system not yet initialized'"],
  ["old-driver", "Cuda failure 'CUDA driver version is insufficient for CUDA runtime version'"],
  ["driver-mix", "Cuda failure 'system has unsupported display driver / cuda driver combination'"],
  ["no-gpu", "Cuda failure 'invalid device ordinal'"],
  ["gpu-busy", "Cuda failure 'CUDA-capable device(s) is/are busy or unavailable'"],
  ["no-kernel", "Cuda failure 'named symbol not found'"],
  ["shared-memory-limit", "cudaArch 1200 ncclMaxSharedMem 82240 exceeds device/fn maxSharedMem 79856"],
  ["illegal-access", "Cuda failure 700 'an illegal memory access was encountered'"],
  ["nvls-call", "Cuda failure 1 'invalid argument'", "nvls"],
  ["host-buffer", "Cuda failure 217 'peer access is not supported between these two devices'", "shm"],
  ["peer-access", "failed to peer with device 1(=3b000): 217 peer access is not supported"],
  ["cuda-ipc", "cudaIpcGetMemHandle failed : invalid argument"],
  ["hip-ipc", "hipIpcGetMemHandle failed : invalid argument"],
  ["bad-argument", "Broadcast : invalid root 9 (root should be in the 0..8 range)"],
  ["wrong-device", "AllReduce : sendbuff allocated on device 0 mismatchs with NCCL device 1"],
  ["cuda-call", "Cuda failure 999 'unknown error'"],
];

Deno.test("each kind of warning is found by its sample", () => {
  deepEqual(
    SAMPLES.map(([, text, source]) => lookUpWarning(text, source)?.kind.id),
    SAMPLES.map(([id]) => id),
  );
  deepEqual(WARNING_KINDS.map(({ id }) => id), SAMPLES.map(([id]) => id));
});

const CASES = [
  ["nccl-fallback-warn", "warn", /fell back/],
  ["multicast-bind", "fail", /NCCL_NVLS_ENABLE=0/],
  ["no-kernel-for-gpu", "fail", /not built for this GPU/],
  ["cuda-mismatch", "fail", /CUDA 12.4.* 11.4/],
  ["host-buffer-217", "fail", /NCCL_CUMEM_HOST_ENABLE=0/],
  ["rtx50-bad-release", "fail", /RTX 50.*upgrade NCCL/],
  ["echo-comes-first", "fail", /no memory left/],
  ["no-such-interface", "fail", /IFNAME=ens3/],
  ["nic-event", "warn", /mlx5_1:1 went down/],
  ["hidden-pci-tree", "fail", /WSL/],
  ["harmless-fallback", "warn", /fell back/],
  ["cannot-connect", "fail", /firewall/],
  ["efa-blocked", "fail", /security group/],
  ["rccl-boot-option", "warn", /boot with iommu=pt/],
  ["nccl-ifname", "fail", /IFNAME=eth7/],
  ["nccl-nodriver", "fail", /driver is missing/],
];

for (const [name, status, words] of CASES) {
  Deno.test(`the first finding of ${name}.log`, () => {
    const [first] = findingsOf(
      Deno.readTextFileSync(new URL(`../cases/${name}.log`, import.meta.url)),
    );
    equal(first.status, status);
    match(`${first.message}; ${first.fix}`, words);
  });
}

Deno.test("an unknown warning is judged by what follows it", () => {
  const statusOf = (...lines) => findingsOf(lines.join(""))[0].status;
  const [mild, grave] = [warn("Group is odd"), warn("Group creation failed")];
  const [trace, complete] = [info("init.cc:9 (run) -> 3"), info("comm 0x1 - Init COMPLETE")];
  equal(statusOf(mild, trace), "fail");
  equal(statusOf(mild, info("init.cc:9 -> 3", 7)), "warn");
  equal(statusOf(mild, trace, info("Connected all rings", 7)), "fail");
  equal(statusOf(grave, info("Connected all rings")), "warn");
  equal(statusOf(grave, trace, complete), "warn");
  equal(statusOf(grave, complete, grave, trace), "fail");
});

Deno.test("lines that tell nothing do not hide the error", () => {
  const text = warn("NET/IB : mlx5_0:1 GID table changed") +
    warn("NET/IB: Got CQE with error (devIndex=0)") +
    warn("NET/IB: Got completion from peer n2<1> with status=IBV_WC_RETRY_EXC_ERR(12)");
  deepEqual(findingsOf(text).map(({ message }) => message), ["a NIC got no answer from its peer"]);
});

Deno.test("each port that went down is named", () => {
  const down = (port) => warn(`NET/IB : ${port} Got async event : port error`);
  equal(findingsOf(down("mlx5_0:1") + down("mlx5_1:1")).length, 2);
});

Deno.test("a quoted warning is a cause, an echo or unknown", () => {
  equal(
    causeOfQuotedWarning("Cuda failure 'uncorrectable ECC error encountered'").excludesHost,
    true,
  );
  equal(causeOfQuotedWarning("Socket recv failed while polling for opId=0x7f").isEcho, true);
  equal(causeOfQuotedWarning("Group is odd"), null);
});

Deno.test("GPUDirect is expected over C2C from NCCL 2.27 on", async () => {
  const wiring = [{ name: "n1", topology: await topology(demo("gb200")) }];
  const text = jobLog(demo("gb200"), 2).replaceAll("/GDRDMA", "").replace(/^n2:.*\n/gm, "")
    .replace(
      /(?<=nvmlDev (\d) busId )\w+/g,
      (bus, gpu) => ["8", "9", "18", "19"][gpu] + bus.padStart(5, "0"),
    );
  const statusOf = (log) =>
    findingsOf(log, wiring).find(({ check }) => check === "nccl-gdr")?.status;
  deepEqual([text, text.replaceAll("2.26.2", "2.27.3")].map(statusOf), [undefined, "fail"]);
});
