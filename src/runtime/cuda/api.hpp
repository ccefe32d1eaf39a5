#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/vendor/device.hpp"
#include "runtime/vendor/entry.hpp"

/// The part of NVIDIA's driver that Lanewise uses. A test holds all of it to the vendor's header.
namespace lanewise::runtime::cuda {

using Address = unsigned long long;  // NOLINT(google-runtime-int): the driver's own type
using RawContext = struct OpaqueContext*;
using vendor::RawEvent;
using vendor::RawExecutable;
using vendor::RawModule;
using RawGraph = struct OpaqueRawGraph*;
using RawFunction = struct OpaqueRawFunction*;
using RawPool = struct OpaquePool*;
using UserObject = struct OpaqueUserObject*;
using Callback = void (*)(void*);

struct alignas(128) TensorMap {
  std::array<std::uint64_t, 16> opaque;
};

struct PoolProperties {
  int kind = 0;
  int handle_kinds = 0;
  int location = 0;
  int device = 0;
  std::array<std::uint64_t, 9> unused{};
};

// The name of each function after "cu", the suffix of its symbol, and its parameters.
// clang-format off
#define LANEWISE_CUDA_FUNCTIONS(X)                                                               \
  X(DriverGetVersion, "", (int*))                                                                \
  X(GetErrorName, "", (int, const char**))                                                       \
  X(Init, "", (unsigned))                                                                        \
  X(DeviceGetCount, "", (int*))                                                                  \
  X(DeviceGet, "", (int*, int))                                                                  \
  X(DeviceGetName, "", (char*, int, int))                                                        \
  X(DeviceGetAttribute, "", (int*, int, int))                                                    \
  X(DeviceTotalMem, "_v2", (std::size_t*, int))                                                  \
  X(DevicePrimaryCtxRetain, "", (RawContext*, int))                                              \
  X(CtxGetCurrent, "", (RawContext*))                                                            \
  X(CtxGetDevice, "", (int*))                                                                    \
  X(CtxPushCurrent, "_v2", (RawContext))                                                         \
  X(CtxPopCurrent, "_v2", (RawContext*))                                                         \
  X(MemAlloc, "_v2", (Address*, std::size_t))                                                    \
  X(MemFree, "_v2", (Address))                                                                   \
  X(MemPoolCreate, "", (RawPool*, const PoolProperties*))                                        \
  X(MemPoolSetAttribute, "", (RawPool, int, void*))                                              \
  X(MemPoolTrimTo, "", (RawPool, std::size_t))                                                   \
  X(MemAllocFromPoolAsync, "", (Address*, std::size_t, RawPool, StreamHandle))                   \
  X(MemFreeAsync, "", (Address, StreamHandle))                                                   \
  X(MemHostAlloc, "", (void**, std::size_t, unsigned))                                           \
  X(MemcpyAsync, "", (Address, Address, std::size_t, StreamHandle))                              \
  X(MemsetD8Async, "", (Address, unsigned char, std::size_t, StreamHandle))                      \
  X(StreamCreate, "", (StreamHandle*, unsigned))                                                 \
  X(StreamDestroy, "_v2", (StreamHandle))                                                        \
  X(StreamQuery, "", (StreamHandle))                                                             \
  X(StreamSynchronize, "", (StreamHandle))                                                       \
  X(StreamWaitEvent, "", (StreamHandle, RawEvent, unsigned))                                     \
  X(LaunchHostFunc, "", (StreamHandle, Callback, void*))                                         \
  X(EventCreate, "", (RawEvent*, unsigned))                                                      \
  X(EventDestroy, "_v2", (RawEvent))                                                             \
  X(EventRecord, "", (RawEvent, StreamHandle))                                                   \
  X(EventQuery, "", (RawEvent))                                                                  \
  X(ThreadExchangeStreamCaptureMode, "", (int*))                                                 \
  X(StreamBeginCapture, "_v2", (StreamHandle, int))                                              \
  X(StreamEndCapture, "", (StreamHandle, RawGraph*))                                             \
  X(StreamGetCaptureInfo, "_v3",                                                                 \
    (StreamHandle, int*, std::uint64_t*, RawGraph*, struct OpaqueNode* const**,                  \
     const struct OpaqueEdge**, std::size_t*))                                                   \
  X(GraphInstantiateWithFlags, "", (RawExecutable*, RawGraph, unsigned long long))               \
  X(GraphLaunch, "", (RawExecutable, StreamHandle))                                              \
  X(GraphDestroy, "", (RawGraph))                                                                \
  X(GraphExecDestroy, "", (RawExecutable))                                                       \
  X(UserObjectCreate, "", (UserObject*, void*, Callback, unsigned, unsigned))                    \
  X(GraphRetainUserObject, "", (RawGraph, UserObject, unsigned, unsigned))                       \
  X(ModuleLoadData, "", (RawModule*, const void*))                                               \
  X(ModuleUnload, "", (RawModule))                                                               \
  X(ModuleGetFunction, "", (RawFunction*, RawModule, const char*))                               \
  X(FuncGetParamInfo, "", (RawFunction, std::size_t, std::size_t*, std::size_t*))                \
  X(LaunchKernel, "",                                                                            \
    (RawFunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,          \
     StreamHandle, void**, void**))                                                              \
  X(TensorMapEncodeTiled, "",                                                                    \
    (TensorMap*, int, std::uint32_t, void*, const std::uint64_t*, const std::uint64_t*,          \
     const std::uint32_t*, const std::uint32_t*, int, int, int, int))

// Each constant, its name in the vendor's header, and its value.
#define LANEWISE_CUDA_CONSTANTS(X)                                                               \
  X(kOutOfMemory, CUDA_ERROR_OUT_OF_MEMORY, 2)                                                   \
  X(kNotInitialised, CUDA_ERROR_NOT_INITIALIZED, 3)                                              \
  X(kNoDevice, CUDA_ERROR_NO_DEVICE, 100)                                                        \
  X(kInvalidImage, CUDA_ERROR_INVALID_IMAGE, 200)                                                \
  X(kNoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU, 209)                                          \
  X(kInvalidHandle, CUDA_ERROR_INVALID_HANDLE, 400)                                              \
  X(kNotReady, CUDA_ERROR_NOT_READY, 600)                                                        \
  X(kIllegalAddress, CUDA_ERROR_ILLEGAL_ADDRESS, 700)                                            \
  X(kAssert, CUDA_ERROR_ASSERT, 710)                                                             \
  X(kMisalignedAddress, CUDA_ERROR_MISALIGNED_ADDRESS, 716)                                      \
  X(kLaunchFailed, CUDA_ERROR_LAUNCH_FAILED, 719)                                                \
  X(kCaptureUnsupported, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900)                             \
  X(kCaptureInvalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901)                             \
  X(kCaptureMerge, CUDA_ERROR_STREAM_CAPTURE_MERGE, 902)                                         \
  X(kCaptureUnmatched, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED, 903)                                 \
  X(kCaptureUnjoined, CUDA_ERROR_STREAM_CAPTURE_UNJOINED, 904)                                   \
  X(kCaptureIsolation, CUDA_ERROR_STREAM_CAPTURE_ISOLATION, 905)                                 \
  X(kCaptureImplicit, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906)                                   \
  X(kCapturedEvent, CUDA_ERROR_CAPTURED_EVENT, 907)                                              \
  X(kMajor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75)                                    \
  X(kMinor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76)                                    \
  X(kHasMemoryPools, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED, 115)                            \
  X(kClock, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, 13)                                                  \
  X(kMultiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16)                              \
  X(kMemoryClock, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, 36)                                     \
  X(kBusBits, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, 37)                                   \
  X(kFloat64Ratio, CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO, 87)                \
  X(kPinned, CU_MEM_ALLOCATION_TYPE_PINNED, 1)                                                   \
  X(kOnDevice, CU_MEM_LOCATION_TYPE_DEVICE, 1)                                                   \
  X(kReleaseThreshold, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, 4)                                     \
  X(kPortable, CU_MEMHOSTALLOC_PORTABLE, 1)                                                      \
  X(kMappedToDevice, CU_MEMHOSTALLOC_DEVICEMAP, 2)                                               \
  X(kNonBlocking, CU_STREAM_NON_BLOCKING, 1)                                                     \
  X(kNoTiming, CU_EVENT_DISABLE_TIMING, 2)                                                       \
  X(kRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED, 2)                                                 \
  X(kNotCapturing, CU_STREAM_CAPTURE_STATUS_NONE, 0)                                             \
  X(kCapturing, CU_STREAM_CAPTURE_STATUS_ACTIVE, 1)                                              \
  X(kNoDestructorSync, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC, 1)                                     \
  X(kMoveReference, CU_GRAPH_USER_OBJECT_MOVE, 1)                                                \
  X(kMapOf1, CU_TENSOR_MAP_DATA_TYPE_UINT8, 0)                                                   \
  X(kMapOf2, CU_TENSOR_MAP_DATA_TYPE_UINT16, 1)                                                  \
  X(kMapOf4, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2)                                                  \
  X(kMapOf8, CU_TENSOR_MAP_DATA_TYPE_UINT64, 4)                                                  \
  X(kNoInterleave, CU_TENSOR_MAP_INTERLEAVE_NONE, 0)                                             \
  X(kNoSwizzle, CU_TENSOR_MAP_SWIZZLE_NONE, 0)                                                   \
  X(kPromote128, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 2)                                          \
  X(kFillZeros, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE, 0)
// clang-format on

#define LANEWISE_CONSTANT(name, vendors, value) inline constexpr int name = value;
LANEWISE_CUDA_CONSTANTS(LANEWISE_CONSTANT)
#undef LANEWISE_CONSTANT

/// The handle of the stream that 0 also stands for.
inline constexpr std::uintptr_t kLegacyStream = 1;
/// As the driver counts: 12.4.
inline constexpr int kOldestDriver = 12040;

/// The status for a result other than 0, with its cause noted for `explain`.
Status failure(const char* call, int result) noexcept;

struct Api {
// NOLINTBEGIN(bugprone-macro-parentheses)
#define LANEWISE_ENTRY(name, suffix, parameters) \
  vendor::Entry<failure, int parameters> name{"cu" #name};
  // NOLINTEND(bugprone-macro-parentheses)
  LANEWISE_CUDA_FUNCTIONS(LANEWISE_ENTRY)
#undef LANEWISE_ENTRY

  /// The newest CUDA that the driver runs, as 1000 times the major and 10 times the minor release.
  int version = 0;
};

/// The driver, initialised. Refuses, saying what to do, if it is missing or too old.
const Api& api();

}  // namespace lanewise::runtime::cuda
