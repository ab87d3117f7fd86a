/** Times copies to, from and between GPUs. Runs in the probe process. */
import type { Cudart, CudartFunction } from "../../../ffi/cudart.ts";
import type { ThisProcess } from "../../../ffi/process.ts";
import type { CopyKind } from "../../base/copy.ts";
import { cpusToWords } from "../../base/cpu_set.ts";
import { median, pairs, range } from "../../base/lists.ts";
import { CUDA, describeCudaStatus } from "../../snapshot/cuda_codes.ts";
import type { CopyPlan, Message } from "./protocol.ts";

const HOST_TO_DEVICE = 1;
const DEVICE_TO_HOST = 2;

class CopyFailed extends Error {}

/** What one GPU holds for the length of the benchmark. */
interface Station {
  readonly name: string;
  readonly ordinal: number;
  readonly host: number;
  /** Two buffers, so that a GPU can send and receive at once. */
  readonly outbox: number;
  readonly inbox: number;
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
  const report = (kind: CopyKind, from: Station, to: Station | null, measure: () => number) => {
    const note = to ? bench.enablePeerAccess(from, to) : from.note;
    const { value: gbytesPerSec, problem } = attempt(measure);
    send(["copy", { kind, gpu: from.name, peer: to?.name ?? null, gbytesPerSec, problem, note }]);
  };
  try {
    const stations = plan.gpus.flatMap((gpu) => {
      const { value, problem } = attempt(() => bench.open(gpu, process));
      if (problem) send(["skip", gpu.name, problem]);
      return value ? [value] : [];
    });
    for (const station of stations) {
      report("host-to-gpu", station, null, () => bench.hostToGpu(station));
      report("gpu-to-host", station, null, () => bench.gpuToHost(station));
    }
    for (const [a, b] of pairs(stations)) {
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
  readonly #held: (readonly [ordinal: number, release: CudartFunction, handle: number])[] = [];
  /** Changes with every measurement, so that the bytes of an earlier one cannot pass for new. */
  #stamp = 0;

  constructor(cudart: Cudart, plan: CopyPlan) {
    this.#cudart = cudart;
    this.#plan = plan;
  }

  open({ name, ordinal, numaNode }: CopyPlan["gpus"][number], process: ThisProcess): Station {
    const take = (acquire: CudartFunction, release: CudartFunction, ...args: number[]) => {
      const handle = this.#must(acquire, ...args);
      this.#held.push([ordinal, release, handle]);
      return handle;
    };
    this.#must("cudaSetDevice", ordinal);
    const outbox = take("cudaMalloc", "cudaFree", this.#plan.bytes);
    const inbox = take("cudaMalloc", "cudaFree", this.#plan.bytes);
    const refused = numaNode !== null && process.setMemoryPolicy("bind", cpusToWords([numaNode]));
    try {
      return {
        name,
        ordinal,
        outbox,
        inbox,
        host: take("cudaHostAlloc", "cudaFreeHost", this.#plan.bytes),
        stream: take("cudaStreamCreateWithFlags", "cudaStreamDestroy"),
        start: take("cudaEventCreate", "cudaEventDestroy"),
        end: take("cudaEventCreate", "cudaEventDestroy"),
        note: refused ? `host memory is not bound to the GPU's NUMA node (${refused.error})` : null,
      };
    } finally {
      process.setMemoryPolicy("default", []);
    }
  }

  close(): void {
    for (const [ordinal, release, handle] of this.#held.reverse()) {
      this.#cudart.call("cudaSetDevice", ordinal);
      this.#cudart.call(release, handle);
    }
  }

  /** Returns a note when copies between the two will go through host memory. */
  enablePeerAccess(a: Station, b: Station): string | null {
    const enable = (from: Station, to: Station) => {
      const { call } = this.#cudart;
      if (call("cudaDeviceCanAccessPeer", from.ordinal, to.ordinal).out[0] !== 1) return false;
      call("cudaSetDevice", from.ordinal);
      const { status } = call("cudaDeviceEnablePeerAccess", to.ordinal);
      return status === CUDA.success || status === CUDA.peerAccessAlreadyEnabled;
    };
    return enable(a, b) && enable(b, a) ? null : "no peer access: copies go through host memory";
  }

  hostToGpu(station: Station): number {
    const stamp = this.#mark(station);
    const rate = this.#time([[station, () => this.#upload(station)]]);
    this.#verify(station, station.outbox, stamp);
    return rate;
  }

  gpuToHost(station: Station): number {
    const stamp = this.#load(station);
    this.#mark(station);
    const rate = this.#time([[station, () => this.#download(station, station.outbox)]]);
    this.#compare(station, stamp);
    return rate;
  }

  /** Each direction is pushed by its sender, on the sender's stream. */
  between(...directions: (readonly [from: Station, to: Station])[]): number {
    const stamps = directions.map(([from]) => this.#load(from));
    const { bytes } = this.#plan;
    const rate = this.#time(directions.map(([from, to]) => [from, () => {
      const ends = [to.inbox, to.ordinal, from.outbox, from.ordinal];
      this.#must("cudaMemcpyPeerAsync", ...ends, bytes, from.stream);
    }]));
    directions.forEach(([, to], index) => this.#verify(to, to.inbox, stamps[index] ?? 0));
    return rate;
  }

  /** The median GB/s of all the copies together, after one round to wake the links. */
  #time(copies: readonly (readonly [Station, () => void])[]): number {
    const rates = range(this.#plan.runs + 1).map(() => {
      for (const [{ ordinal, start, end, stream }, copy] of copies) {
        this.#must("cudaSetDevice", ordinal);
        this.#must("cudaEventRecord", start, stream);
        copy();
        this.#must("cudaEventRecord", end, stream);
      }
      const milliseconds = Math.max(...copies.map(([{ start, end }]) => {
        this.#must("cudaEventSynchronize", end);
        return this.#must("cudaEventElapsedTime", start, end);
      }));
      if (!(milliseconds > 0)) throw new CopyFailed("the copy was too short to time");
      return copies.length * this.#plan.bytes / milliseconds / 1e6;
    });
    return median(rates.slice(1));
  }

  #upload({ outbox, host, stream }: Station): void {
    this.#must("cudaMemcpyAsync", outbox, host, this.#plan.bytes, HOST_TO_DEVICE, stream);
  }

  #download({ host, stream }: Station, buffer: number): void {
    this.#must("cudaMemcpyAsync", host, buffer, this.#plan.bytes, DEVICE_TO_HOST, stream);
  }

  /** Puts a fresh pattern in the station's outbox. */
  #load(station: Station): number {
    const stamp = this.#mark(station);
    this.#must("cudaSetDevice", station.ordinal);
    this.#upload(station);
    this.#must("cudaStreamSynchronize", station.stream);
    return stamp;
  }

  #verify(station: Station, buffer: number, stamp: number): void {
    this.#mark(station);
    this.#must("cudaSetDevice", station.ordinal);
    this.#download(station, buffer);
    this.#must("cudaStreamSynchronize", station.stream);
    this.#compare(station, stamp);
  }

  #mark(station: Station): number {
    const stamp = ++this.#stamp;
    const words = this.#cudart.hostWords(station.host, this.#plan.bytes);
    for (const at of samples(words.length)) words[at] = pattern(stamp, at);
    return stamp;
  }

  #compare(station: Station, stamp: number): void {
    const words = this.#cudart.hostWords(station.host, this.#plan.bytes);
    if (samples(words.length).some((at) => words[at] !== pattern(stamp, at))) {
      throw new CopyFailed("the bytes that arrived are not those that were sent");
    }
  }

  #must(name: CudartFunction, ...args: number[]): number {
    const { status, out } = this.#cudart.call(name, ...args);
    if (status !== CUDA.success) throw new CopyFailed(`${name}: ${describeCudaStatus(status)}`);
    return Number(out[0] ?? 0);
  }
}

/** One word in every page, and the last. Checking them all would take longer than the copies. */
function samples(words: number): number[] {
  return [...range(Math.ceil(words / 1024)).map((page) => page * 1024), words - 1];
}

function pattern(stamp: number, at: number): number {
  return (Math.imul(stamp, 0x9e3779b1) ^ at) >>> 0;
}
