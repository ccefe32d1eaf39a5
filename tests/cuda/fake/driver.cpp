// Devices and contexts, and what the tests control.

#include "driver.hpp"

#include <pthread.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <sstream>
#include <utility>

namespace fake {
namespace {

/// Plain, so that it is still there while a process exits.
struct Stack {
  std::array<CUcontext, 16> items;
  std::size_t size;

  bool empty() const { return size == 0; }
  CUcontext back() const { return items.at(size - 1); }
};
thread_local Stack contexts;
bool is_forked = false;

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

CUresult with_device(const char* name, CUdevice device, const std::function<void(CUctx_st&)>& use) {
  return call(name, [&](Guard&) {
    if (device < 0 || device >= std::ssize(driver().devices)) return CUDA_ERROR_INVALID_DEVICE;
    use(*driver().devices[static_cast<std::size_t>(device)]);
    return CUDA_SUCCESS;
  });
}

}  // namespace

Driver& driver() {
  static auto* const only = new Driver;
  return *only;
}

void fail(const std::string& what) {
  std::fprintf(stderr, "the fake GPU stops: %s\n", what.c_str());
  std::abort();
}

void note(const char* name) {
  if (is_forked) return;
  const Guard guard(driver().mutex);
  if (driver().heard) driver().heard->append(name).push_back(' ');
}

CUresult call(const char* name, const std::function<CUresult(Guard&)>& body) {
  note(name);
  if (is_forked) return CUDA_ERROR_NOT_INITIALIZED;
  Driver& all = driver();
  Guard guard(all.mutex);
  if (!all.initialised) return CUDA_ERROR_NOT_INITIALIZED;
  if (all.calls[name]++ == all.fails_at && all.failing == name) return all.failure;
  return body(guard);
}

CUresult call_in_context(const char* name, const std::function<CUresult(Guard&, CUcontext)>& body) {
  return call(name, [&](Guard& guard) {
    return contexts.empty() ? CUDA_ERROR_INVALID_CONTEXT : body(guard, contexts.back());
  });
}

CUstream find_stream(CUstream stream) {
  if (stream != nullptr && stream != CU_STREAM_LEGACY)
    return driver().handles.contains(stream) ? stream : nullptr;
  return contexts.empty() ? nullptr : &contexts.back()->legacy;
}

CUresult call_on(const char* name, CUstream stream,
                 const std::function<CUresult(Guard&, CUstream)>& body) {
  return call_in_context(name, [&](Guard& guard, CUcontext context) {
    CUstream found = find_stream(stream);
    if (found == nullptr || found->context != context) return CUDA_ERROR_INVALID_HANDLE;
    for (const auto& capture : driver().captures) {
      if (found == &context->legacy && capture->origin->is_blocking)
        return invalidate(*capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
    }
    return body(guard, found);
  });
}

}  // namespace fake

using fake::driver;
using fake::Guard;

extern "C" {

/// Starts the counts of calls again, and undoes the two below.
void fake_reset(unsigned seed) {
  const Guard guard(driver().mutex);
  driver().random.seed(seed);
  driver().calls.clear();
  driver().failing.clear();
  driver().skipped_wait = -1;
}

/// Counting from 0, that call of this function gives this result and does nothing.
void fake_fail(const char* name, long which, int result) {
  const Guard guard(driver().mutex);
  driver().failing = name;
  driver().fails_at = which;
  driver().failure = static_cast<CUresult>(result);
}

/// That call of cuStreamWaitEvent succeeds and does nothing.
void fake_skip_wait(long which) {
  const Guard guard(driver().mutex);
  driver().skipped_wait = which;
}

long fake_count(const char* name) {
  const Guard guard(driver().mutex);
  return driver().calls[name];
}

void fake_listen() {
  const Guard guard(driver().mutex);
  driver().heard.emplace();
}

/// The calls since `fake_listen`, in order. The text lasts until this is next called.
const char* fake_heard() {
  static auto& last = *new std::string;
  const Guard guard(driver().mutex);
  last = std::exchange(driver().heard, std::nullopt).value();
  return last.c_str();
}

CUresult cuDriverGetVersion(int* driverVersion) {
  *driverVersion = std::stoi(fake::setting("FAKE_DRIVER_VERSION", "13000"));
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned /*Flags*/) {
  if (fake::is_forked) return CUDA_ERROR_NOT_INITIALIZED;
  const Guard guard(driver().mutex);
  if (driver().initialised) return CUDA_SUCCESS;
  std::istringstream list(fake::setting("FAKE_ARCHITECTURES", "90 80"));
  for (int architecture = 0; list >> architecture;) {
    const auto index = static_cast<int>(driver().devices.size());
    driver().devices.emplace_back(new CUctx_st{index, architecture});
  }
  if (driver().devices.empty()) return CUDA_ERROR_NO_DEVICE;
  pthread_atfork(nullptr, nullptr, [] { fake::is_forked = true; });
  driver().initialised = true;
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** pStr) {
#define NAMED(name) std::pair(CUDA_ERROR_##name, "CUDA_ERROR_" #name)
  for (const auto& [known, name] :
       {NAMED(INVALID_VALUE), NAMED(OUT_OF_MEMORY), NAMED(NOT_INITIALIZED), NAMED(NO_DEVICE),
        NAMED(INVALID_DEVICE), NAMED(INVALID_IMAGE), NAMED(INVALID_CONTEXT),
        NAMED(NO_BINARY_FOR_GPU), NAMED(INVALID_HANDLE), NAMED(NOT_FOUND), NAMED(ILLEGAL_ADDRESS),
        NAMED(LAUNCH_OUT_OF_RESOURCES), NAMED(STREAM_CAPTURE_UNSUPPORTED),
        NAMED(STREAM_CAPTURE_INVALIDATED), NAMED(STREAM_CAPTURE_UNJOINED),
        NAMED(STREAM_CAPTURE_ISOLATION), NAMED(STREAM_CAPTURE_IMPLICIT), NAMED(CAPTURED_EVENT)}) {
    if (known != error) continue;
    *pStr = name;
    return CUDA_SUCCESS;
  }
  *pStr = nullptr;
  return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetCount(int* count) {
  return fake::with_device(__func__, 0,
                           [&](auto&) { *count = static_cast<int>(driver().devices.size()); });
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
  return fake::with_device(__func__, ordinal, [&](auto&) { *device = ordinal; });
}

CUresult cuDeviceGetName(char* name, int len, CUdevice dev) {
  return fake::with_device(__func__, dev, [&](const CUctx_st& gpu) {
    std::snprintf(name, static_cast<std::size_t>(len), "Fake GPU %d", gpu.architecture);
  });
}

/// Only the first GPU has memory pools, so that both ways to allocate are tested.
CUresult cuDeviceGetAttribute(int* pi, CUdevice_attribute attrib, CUdevice dev) {
  return fake::with_device(__func__, dev, [&](const CUctx_st& gpu) {
    *pi =
        std::map<CUdevice_attribute, int>{
            {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu.architecture / 10},
            {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu.architecture % 10},
            {CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, dev == 0 ? 1 : 0},
            // An H100's, but that the second GPU is as slow in float64 as a desktop's.
            {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132},
            {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 1'980'000},
            {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 2'619'000},
            {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 5120},
            {CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, dev == 0 ? 2 : 64},
        }
            .at(attrib);
  });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* pctx, CUdevice dev) {
  return fake::with_device(__func__, dev, [&](CUctx_st& gpu) { *pctx = &gpu; });
}

CUresult cuCtxGetCurrent(CUcontext* pctx) {
  fake::note(__func__);
  *pctx = fake::contexts.empty() ? nullptr : fake::contexts.back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  fake::note(__func__);
  if (fake::contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *device = fake::contexts.back()->index;
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext ctx) {
  fake::note(__func__);
  fake::contexts.items.at(fake::contexts.size++) = ctx;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* pctx) {
  fake::note(__func__);
  if (fake::contexts.empty()) return CUDA_ERROR_INVALID_CONTEXT;
  *pctx = fake::contexts.back();
  --fake::contexts.size;
  return CUDA_SUCCESS;
}
}
