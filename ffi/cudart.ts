/**
 * Bindings for libcudart 11, 12 and 13, from cuda_runtime_api.h. `cudaDeviceProp` is not used,
 * because its layout and its symbol differ between those versions. CUDA keeps the current device
 * per thread, so every call blocks and runs on the main thread.
 */
import { type Answer, fromCString, type Library, returnsStatus, scratch } from "./memory.ts";

const CUDART_SYMBOLS = {
  // (int *out)
  cudaRuntimeGetVersion: returnsStatus("buffer"),
  cudaDriverGetVersion: returnsStatus("buffer"),
  cudaGetDeviceCount: returnsStatus("buffer"),
  // (char *busId, int length, int device)
  cudaDeviceGetPCIBusId: returnsStatus("buffer", "i32", "i32"),
  // (int *value, enum cudaDeviceAttr attribute, int device)
  cudaDeviceGetAttribute: returnsStatus("buffer", "i32", "i32"),
  // (int *can, int device, int peer)
  cudaDeviceCanAccessPeer: returnsStatus("buffer", "i32", "i32"),
  // (int device)
  cudaSetDevice: returnsStatus("i32"),
  // (int peer, unsigned int flags)
  cudaDeviceEnablePeerAccess: returnsStatus("i32", "u32"),
  // (void **memory, size_t size)
  cudaMalloc: returnsStatus("buffer", "usize"),
  // (void **memory, size_t size, unsigned int flags)
  cudaHostAlloc: returnsStatus("buffer", "usize", "u32"),
  // (void *memory)
  cudaFree: returnsStatus("pointer"),
  cudaFreeHost: returnsStatus("pointer"),
  // (cudaStream_t *stream, unsigned int flags)
  cudaStreamCreateWithFlags: returnsStatus("buffer", "u32"),
  // (cudaStream_t stream)
  cudaStreamSynchronize: returnsStatus("pointer"),
  cudaStreamDestroy: returnsStatus("pointer"),
  // (cudaEvent_t *event)
  cudaEventCreate: returnsStatus("buffer"),
  // (cudaEvent_t event, cudaStream_t stream)
  cudaEventRecord: returnsStatus("pointer", "pointer"),
  // (cudaEvent_t event)
  cudaEventSynchronize: returnsStatus("pointer"),
  cudaEventDestroy: returnsStatus("pointer"),
  // (float *milliseconds, cudaEvent_t start, cudaEvent_t end)
  cudaEventElapsedTime: returnsStatus("buffer", "pointer", "pointer"),
  // (void *to, const void *from, size_t size, enum cudaMemcpyKind kind, cudaStream_t stream)
  cudaMemcpyAsync: returnsStatus("pointer", "pointer", "usize", "i32", "pointer"),
  // (void *to, int toDevice, const void *from, int fromDevice, size_t size, cudaStream_t stream)
  cudaMemcpyPeerAsync: returnsStatus("pointer", "i32", "pointer", "i32", "usize", "pointer"),
} as const satisfies Deno.ForeignLibraryInterface;

export type CudartFunction = keyof typeof CUDART_SYMBOLS;

const SYMBOL_NOT_FOUND = 500;
const HOST_ALLOC_PORTABLE = 1;
const STREAM_NON_BLOCKING = 1;

export interface Cudart {
  /** Memory, streams and events are passed as handles: small numbers that stand for pointers. */
  readonly call: Library<CudartFunction>;
  /** A view of memory from `cudaHostAlloc`. It must not be used after `cudaFreeHost`. */
  hostWords(memory: number, size: number): Uint32Array;
}

/** Throws when the library cannot be loaded. */
export function openCudart(path: string): Cudart {
  const cuda = Deno.dlopen(path, CUDART_SYMBOLS).symbols;
  const pointers: Deno.PointerValue[] = [];
  const { bytes, view } = scratch(64);
  const pointerOf = (handle: number) => pointers[handle] ?? null;

  const answer = (status: number | undefined, read?: () => number | string): Answer => (
    { status: status ?? SYMBOL_NOT_FOUND, out: status === 0 && read ? [read()] : [] }
  );
  const readInt = () => view.getInt32(0, true);
  const readHandle = () => pointers.push(Deno.UnsafePointer.create(view.getBigUint64(0, true))) - 1;
  const takingHandle = (call: typeof cuda.cudaFree) => (handle: number) =>
    answer(call?.(pointerOf(handle)));

  const calls: Record<CudartFunction, (...args: number[]) => Answer> = {
    cudaRuntimeGetVersion: () => answer(cuda.cudaRuntimeGetVersion?.(bytes), readInt),
    cudaDriverGetVersion: () => answer(cuda.cudaDriverGetVersion?.(bytes), readInt),
    cudaGetDeviceCount: () => answer(cuda.cudaGetDeviceCount?.(bytes), readInt),
    cudaDeviceGetPCIBusId: (device) =>
      answer(cuda.cudaDeviceGetPCIBusId?.(bytes, bytes.length, device), () => fromCString(bytes)),
    cudaDeviceGetAttribute: (device, attribute) =>
      answer(cuda.cudaDeviceGetAttribute?.(bytes, attribute, device), readInt),
    cudaDeviceCanAccessPeer: (device, peer) =>
      answer(cuda.cudaDeviceCanAccessPeer?.(bytes, device, peer), readInt),
    cudaSetDevice: (device) => answer(cuda.cudaSetDevice?.(device)),
    cudaDeviceEnablePeerAccess: (peer) => answer(cuda.cudaDeviceEnablePeerAccess?.(peer, 0)),
    cudaMalloc: (size) => answer(cuda.cudaMalloc?.(bytes, BigInt(size)), readHandle),
    cudaHostAlloc: (size) =>
      answer(cuda.cudaHostAlloc?.(bytes, BigInt(size), HOST_ALLOC_PORTABLE), readHandle),
    cudaFree: takingHandle(cuda.cudaFree),
    cudaFreeHost: takingHandle(cuda.cudaFreeHost),
    cudaStreamCreateWithFlags: () =>
      answer(cuda.cudaStreamCreateWithFlags?.(bytes, STREAM_NON_BLOCKING), readHandle),
    cudaStreamSynchronize: takingHandle(cuda.cudaStreamSynchronize),
    cudaStreamDestroy: takingHandle(cuda.cudaStreamDestroy),
    cudaEventCreate: () => answer(cuda.cudaEventCreate?.(bytes), readHandle),
    cudaEventRecord: (event, stream) =>
      answer(cuda.cudaEventRecord?.(pointerOf(event), pointerOf(stream))),
    cudaEventSynchronize: takingHandle(cuda.cudaEventSynchronize),
    cudaEventDestroy: takingHandle(cuda.cudaEventDestroy),
    cudaEventElapsedTime: (start, end) =>
      answer(
        cuda.cudaEventElapsedTime?.(bytes, pointerOf(start), pointerOf(end)),
        () => view.getFloat32(0, true),
      ),
    cudaMemcpyAsync: (to, from, size, kind, stream) =>
      answer(
        cuda.cudaMemcpyAsync?.(
          pointerOf(to),
          pointerOf(from),
          BigInt(size),
          kind,
          pointerOf(stream),
        ),
      ),
    cudaMemcpyPeerAsync: (to, toDevice, from, fromDevice, size, stream) =>
      answer(
        cuda.cudaMemcpyPeerAsync?.(
          pointerOf(to),
          toDevice,
          pointerOf(from),
          fromDevice,
          BigInt(size),
          pointerOf(stream),
        ),
      ),
  };

  return {
    call: (name, ...args) => {
      bytes.fill(0);
      return calls[name](...args);
    },
    hostWords: (memory, size) => {
      const pointer = pointerOf(memory);
      if (!pointer) return new Uint32Array();
      return new Uint32Array(Deno.UnsafePointerView.getArrayBuffer(pointer, size));
    },
  };
}
