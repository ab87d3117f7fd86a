/** Times copies to, from and between GPUs. Runs in the probe process. */
import type { Cudart, CudartFunction } from "../../../ffi/cudart.ts";
import type { ThisProcess } from "../../../ffi/process.ts";
import type { CopyKind } from "../../base/copy_result.ts";
import { cpusToWords } from "../../base/cpu_set.ts";
import { median, pairs, range } from "../../base/lists.ts";
import { CUDA, describeCudaStatus } from "../../snapshot/cuda_codes.ts";
import type { CopyPlan, Message } from "./protocol.ts";

const HOST_TO_DEVICE = 1;
const DEVICE_TO_HOST = 2;
const WORDS_PER_PAGE = 1024;

class CopyFailed extends Error {}

/** The CUDA handles that one GPU uses during the benchmark. */
interface BenchGpu {
  readonly name: string;
  readonly ordinal: number;
  readonly host: number;
  /** Two buffers, so that a GPU can send and receive at once. */
  readonly sendBuffer: number;
  readonly receiveBuffer: number;
  readonly stream: number;
  readonly start: number;
  readonly end: number;
  readonly note: string | null;
}

export function measureCopies(
  cudart: Cudart,
  plan: CopyPlan,
  process: ThisProcess,
  send: (message: Message) => void,
): void {
  const bench = new Bench(cudart, plan);
  const report = (kind: CopyKind, from: BenchGpu, to: BenchGpu | null, measure: () => number) => {
    const note = to ? bench.enablePeerAccess(from, to) : from.note;
    const { value: gbytesPerSec, problem } = attempt(measure);
    send(["copy", { kind, gpu: from.name, peer: to?.name ?? null, gbytesPerSec, problem, note }]);
  };
  try {
    const gpus = plan.gpus.flatMap((gpu) => {
      const { value, problem } = attempt(() => bench.open(gpu, process));
      if (problem) send(["skip", gpu.name, problem]);
      return value ? [value] : [];
    });
    for (const gpu of gpus) {
      report("host-to-gpu", gpu, null, () => bench.hostToGpu(gpu));
      report("gpu-to-host", gpu, null, () => bench.gpuToHost(gpu));
    }
    for (const [a, b] of pairs(gpus)) {
      report("gpu-to-gpu", a, b, () => bench.between([a, b]));
      report("gpu-to-gpu", b, a, () => bench.between([b, a]));
      report("gpu-both-ways", a, b, () => bench.between([a, b], [b, a]));
    }
  } finally {
    bench.close();
  }
}

function attempt<T>(work: () => T): { value: T | null; problem: string | null } {
  try {
    return { value: work(), problem: null };
  } catch (error) {
    if (error instanceof CopyFailed) return { value: null, problem: error.message };
    throw error;
  }
}

class Bench {
  readonly #cudart: Cudart;
  readonly #plan: CopyPlan;
  readonly #acquired: (readonly [ordinal: number, release: CudartFunction, handle: number])[] = [];
  /** Seeds the test pattern. It changes for each copy, so stale data cannot pass verification. */
  #stamp = 0;

  constructor(cudart: Cudart, plan: CopyPlan) {
    this.#cudart = cudart;
    this.#plan = plan;
  }

  open({ name, ordinal, numaNode }: CopyPlan["gpus"][number], process: ThisProcess): BenchGpu {
    const acquireHandle = (acquire: CudartFunction, release: CudartFunction, ...args: number[]) => {
      const handle = this.#callOrThrow(acquire, ...args);
      this.#acquired.push([ordinal, release, handle]);
      return handle;
    };
    this.#callOrThrow("cudaSetDevice", ordinal);
    const sendBuffer = acquireHandle("cudaMalloc", "cudaFree", this.#plan.bytes);
    const receiveBuffer = acquireHandle("cudaMalloc", "cudaFree", this.#plan.bytes);
    const refused = numaNode !== null && process.setMemoryPolicy("bind", cpusToWords([numaNode]));
    try {
      return {
        name,
        ordinal,
        sendBuffer,
        receiveBuffer,
        host: acquireHandle("cudaHostAlloc", "cudaFreeHost", this.#plan.bytes),
        stream: acquireHandle("cudaStreamCreateWithFlags", "cudaStreamDestroy"),
        start: acquireHandle("cudaEventCreate", "cudaEventDestroy"),
        end: acquireHandle("cudaEventCreate", "cudaEventDestroy"),
        note: refused ? `host memory is not bound to the GPU's NUMA node (${refused.error})` : null,
      };
    } finally {
      process.setMemoryPolicy("default", []);
    }
  }

  close(): void {
    for (const [ordinal, release, handle] of this.#acquired.reverse()) {
      this.#cudart.call("cudaSetDevice", ordinal);
      this.#cudart.call(release, handle);
    }
  }

  /** Returns a note when copies between the two will go through host memory. */
  enablePeerAccess(a: BenchGpu, b: BenchGpu): string | null {
    const enable = (from: BenchGpu, to: BenchGpu) => {
      const { call } = this.#cudart;
      if (call("cudaDeviceCanAccessPeer", from.ordinal, to.ordinal).out[0] !== 1) return false;
      call("cudaSetDevice", from.ordinal);
      const { status } = call("cudaDeviceEnablePeerAccess", to.ordinal);
      return status === CUDA.success || status === CUDA.peerAccessAlreadyEnabled;
    };
    return enable(a, b) && enable(b, a) ? null : "no peer access: copies go through host memory";
  }

  hostToGpu(gpu: BenchGpu): number {
    const stamp = this.#writeHostPattern(gpu);
    const rate = this.#measure([[gpu, () => this.#upload(gpu)]]);
    this.#verifyOnGpu(gpu, gpu.sendBuffer, stamp);
    return rate;
  }

  gpuToHost(gpu: BenchGpu): number {
    const stamp = this.#fillSendBuffer(gpu);
    this.#writeHostPattern(gpu);
    const rate = this.#measure([[gpu, () => this.#download(gpu, gpu.sendBuffer)]]);
    this.#verifyOnHost(gpu, stamp);
    return rate;
  }

  /** Copies between GPUs. Each direction is started by its sender, on the sender's stream. */
  between(...directions: (readonly [from: BenchGpu, to: BenchGpu])[]): number {
    const stamps = directions.map(([from]) => this.#fillSendBuffer(from));
    const { bytes } = this.#plan;
    const copy = (from: BenchGpu, to: BenchGpu) => () => {
      const ends = [to.receiveBuffer, to.ordinal, from.sendBuffer, from.ordinal];
      this.#callOrThrow("cudaMemcpyPeerAsync", ...ends, bytes, from.stream);
    };
    const rate = this.#measure(directions.map(([from, to]) => [from, copy(from, to)]));
    directions.forEach(([, to], index) =>
      this.#verifyOnGpu(to, to.receiveBuffer, stamps[index] ?? 0)
    );
    return rate;
  }

  /**
   * The median combined GB/s of concurrent copies, after one warm-up round that wakes the links.
   */
  #measure(copies: readonly (readonly [BenchGpu, () => void])[]): number {
    const rates = range(this.#plan.runs + 1).map(() => {
      for (const [{ ordinal, start, end, stream }, copy] of copies) {
        this.#callOrThrow("cudaSetDevice", ordinal);
        this.#callOrThrow("cudaEventRecord", start, stream);
        copy();
        this.#callOrThrow("cudaEventRecord", end, stream);
      }
      const milliseconds = Math.max(...copies.map(([{ start, end }]) => {
        this.#callOrThrow("cudaEventSynchronize", end);
        return this.#callOrThrow("cudaEventElapsedTime", start, end);
      }));
      if (!(milliseconds > 0)) throw new CopyFailed("the copy was too short to time");
      return copies.length * this.#plan.bytes / milliseconds / 1e6;
    });
    return median(rates.slice(1));
  }

  #upload({ sendBuffer, host, stream }: BenchGpu): void {
    this.#callOrThrow(
      "cudaMemcpyAsync",
      sendBuffer,
      host,
      this.#plan.bytes,
      HOST_TO_DEVICE,
      stream,
    );
  }

  #download({ host, stream }: BenchGpu, buffer: number): void {
    this.#callOrThrow("cudaMemcpyAsync", host, buffer, this.#plan.bytes, DEVICE_TO_HOST, stream);
  }

  /** Uploads a new pattern to the GPU's send buffer, and returns its stamp. */
  #fillSendBuffer(gpu: BenchGpu): number {
    const stamp = this.#writeHostPattern(gpu);
    this.#callOrThrow("cudaSetDevice", gpu.ordinal);
    this.#upload(gpu);
    this.#callOrThrow("cudaStreamSynchronize", gpu.stream);
    return stamp;
  }

  /** Overwrites the host buffer first, so that a download that does nothing is noticed. */
  #verifyOnGpu(gpu: BenchGpu, buffer: number, stamp: number): void {
    this.#writeHostPattern(gpu);
    this.#callOrThrow("cudaSetDevice", gpu.ordinal);
    this.#download(gpu, buffer);
    this.#callOrThrow("cudaStreamSynchronize", gpu.stream);
    this.#verifyOnHost(gpu, stamp);
  }

  #writeHostPattern(gpu: BenchGpu): number {
    const stamp = ++this.#stamp;
    const words = this.#cudart.hostWords(gpu.host, this.#plan.bytes);
    for (const at of sampledIndexes(words.length)) words[at] = pattern(stamp, at);
    return stamp;
  }

  #verifyOnHost(gpu: BenchGpu, stamp: number): void {
    const words = this.#cudart.hostWords(gpu.host, this.#plan.bytes);
    if (sampledIndexes(words.length).some((at) => words[at] !== pattern(stamp, at))) {
      throw new CopyFailed("the bytes that arrived are not those that were sent");
    }
  }

  #callOrThrow(name: CudartFunction, ...args: number[]): number {
    const { status, out } = this.#cudart.call(name, ...args);
    if (status !== CUDA.success) throw new CopyFailed(`${name}: ${describeCudaStatus(status)}`);
    return Number(out[0] ?? 0);
  }
}

/** One word in every page, and the last. Checking them all would take longer than the copies. */
function sampledIndexes(words: number): number[] {
  const pages = range(Math.ceil(words / WORDS_PER_PAGE));
  return [...pages.map((page) => page * WORDS_PER_PAGE), words - 1];
}

/** The multiplier, 2^32 divided by the golden ratio, spreads consecutive stamps over all bits. */
function pattern(stamp: number, at: number): number {
  return (Math.imul(stamp, 0x9e3779b1) ^ at) >>> 0;
}
