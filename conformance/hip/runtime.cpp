// The calls of HIP's runtime that the programs make. Memory is the host's, and launches go to the tool that loaded this.
#include <hip/hip_runtime_api.h>

#include <cstring>
#include <map>

struct Recorder {
  void *(*allocate)(size_t bytes, const char *type);
  void (*launch)(const char *kernel, const dim3 *groups, const dim3 *lanes, void **arguments, size_t lds);
  int wave;
};

namespace {
Recorder recorder;

struct {
  dim3 groups, lanes;
  size_t lds;
} pending;

// Kernels are registered by a constructor, which may run before this file's.
std::map<const void *, const char *> &kernels() {
  static std::map<const void *, const char *> by_stub;
  return by_stub;
}
} // namespace

void program();
void *allocate(size_t bytes, const char *type) { return recorder.allocate(bytes, type); }

extern "C" {
void record(const Recorder *given) {
  recorder = *given;
  program();
}

char __hip_fatbin[1];
void **__hipRegisterFatBinary(const void *) { return nullptr; }
void __hipUnregisterFatBinary(void **) {}
void __hipRegisterVar(...) {}
void __hipRegisterFunction(void **, const void *stub, char *, const char *name, ...) { kernels()[stub] = name; }

hipError_t __hipPushCallConfiguration(dim3 groups, dim3 lanes, size_t lds, hipStream_t) {
  pending = {groups, lanes, lds};
  return hipSuccess;
}

hipError_t __hipPopCallConfiguration(dim3 *groups, dim3 *lanes, size_t *lds, hipStream_t *) {
  *groups = pending.groups, *lanes = pending.lanes, *lds = pending.lds;
  return hipSuccess;
}

hipError_t hipLaunchKernel(const void *stub, dim3 groups, dim3 lanes, void **arguments, size_t lds, hipStream_t) {
  recorder.launch(kernels().at(stub), &groups, &lanes, arguments, lds);
  return hipSuccess;
}

hipError_t hipGetDeviceProperties(hipDeviceProp_t *properties, int) {
  *properties = {};
  properties->warpSize = recorder.wave;
  return hipSuccess;
}

hipError_t hipMemcpyAsync(void *to, const void *from, size_t bytes, hipMemcpyKind, hipStream_t) {
  std::memcpy(to, from, bytes);
  return hipSuccess;
}

hipError_t hipMemcpyWithStream(void *to, const void *from, size_t bytes, hipMemcpyKind kind, hipStream_t stream) {
  return hipMemcpyAsync(to, from, bytes, kind, stream);
}

hipError_t hipMemsetAsync(void *to, int value, size_t bytes, hipStream_t) {
  std::memset(to, value, bytes);
  return hipSuccess;
}

hipError_t hipGetDevice(int *device) { return *device = 0, hipSuccess; }
hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipStreamSynchronize(hipStream_t) { return hipSuccess; }
}
