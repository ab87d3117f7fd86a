/*
 * A stand-in for libcudart, compiled against NVIDIA's own header. Its GPUs are the bus ids in
 * CUDA_BUS_IDS. It really copies, and keeps a clock of its own: 50 GB/s to and from the host, and
 * 400 between GPUs. CUDA_SLOW, CUDA_FULL, CUDA_CORRUPT and CUDA_LONELY each name a GPU that is at
 * half speed, out of memory, garbling what it sends, or without peer access. CUDA_LEDGER names a
 * file that gets a + for each thing taken and a - for each given back.
 */
#include "mischief.h"
#include <cuda_runtime_api.h>

struct CUstream_st { double milliseconds; int device; };
struct CUevent_st { double milliseconds; int device; };

static int current;

static int is_gpu(const char *variable, int device) {
  return getenv(variable) && atoi(getenv(variable)) == device;
}

static void enter(char sign) {
  FILE *ledger = getenv("CUDA_LEDGER") ? fopen(getenv("CUDA_LEDGER"), "a") : NULL;
  if (ledger) fputc(sign, ledger), fclose(ledger);
}

static cudaError_t take(void *handle, size_t size) {
  enter('+');
  return (*(void **)handle = calloc(1, size)) ? cudaSuccess : cudaErrorMemoryAllocation;
}

static cudaError_t give_back(void *memory) {
  enter('-');
  free(memory);
  return cudaSuccess;
}

static cudaError_t copy(void *to, const void *from, size_t size, cudaStream_t stream, double rate) {
  memcpy(to, from, size);
  stream->milliseconds += size / rate / 1e6 * (is_gpu("CUDA_SLOW", stream->device) ? 2 : 1);
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int *version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaDriverGetVersion(int *version) { return *version = 12080, cudaSuccess; }
cudaError_t cudaSetDevice(int device) { return current = device, cudaSuccess; }

/* Each id has 12 characters, and a comma after all but the last. */
cudaError_t cudaGetDeviceCount(int *count) {
  mischief(__func__);
  if (getenv("CUDA_STATUS")) return atoi(getenv("CUDA_STATUS"));
  *count = (strlen(getenv("CUDA_BUS_IDS")) + 1) / 13;
  return *count ? cudaSuccess : cudaErrorNoDevice;
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device) {
  snprintf(text, size, "%.12s", getenv("CUDA_BUS_IDS") + 13 * device);
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device) {
  if (attribute == cudaDevAttrComputeCapabilityMajor) return *value = 10, cudaSuccess;
  if (attribute == cudaDevAttrComputeCapabilityMinor) return *value = 3, cudaSuccess;
  return cudaErrorInvalidValue;
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  *can = !is_gpu("CUDA_LONELY", device) && !is_gpu("CUDA_LONELY", peer);
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned flags) {
  return peer == current || flags ? cudaErrorInvalidValue : cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t size) {
  return is_gpu("CUDA_FULL", current) ? cudaErrorMemoryAllocation : take(memory, size);
}

cudaError_t cudaHostAlloc(void **memory, size_t size, unsigned flags) { return take(memory, size); }
cudaError_t cudaFree(void *memory) { return give_back(memory); }
cudaError_t cudaFreeHost(void *memory) { return give_back(memory); }
cudaError_t cudaStreamDestroy(cudaStream_t stream) { return give_back(stream); }
cudaError_t cudaEventDestroy(cudaEvent_t event) { return give_back(event); }
cudaError_t cudaStreamSynchronize(cudaStream_t stream) { return cudaSuccess; }
cudaError_t cudaEventSynchronize(cudaEvent_t event) { return cudaSuccess; }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  take(stream, sizeof **stream);
  return (*stream)->device = current, cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
  take(event, sizeof **event);
  return (*event)->device = current, cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  if (event->device != stream->device) return cudaErrorInvalidResourceHandle;
  return event->milliseconds = stream->milliseconds, cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return *milliseconds = end->milliseconds - start->milliseconds, cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
  if (kind != cudaMemcpyHostToDevice && kind != cudaMemcpyDeviceToHost) return cudaErrorInvalidValue;
  return copy(to, from, size, stream, 50);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device,
                                size_t size, cudaStream_t stream) {
  mischief(__func__);
  copy(to, from, size, stream, 400);
  if (is_gpu("CUDA_CORRUPT", from_device)) ((char *)to)[size - 1] ^= 1;
  return cudaSuccess;
}
