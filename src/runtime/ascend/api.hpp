#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/vendor/device.hpp"
#include "runtime/vendor/entry.hpp"

/// The part of ACL that Lanewise uses. The tests hold all of it to the vendor's headers.
namespace lanewise::runtime::ascend {

using RawContext = struct OpaqueAclContext*;
using RawFunction = struct OpaqueAclFunction*;
using vendor::RawEvent;
using vendor::RawExecutable;
using vendor::RawModule;
using Callback = void (*)(void*);

struct LoadOption {
  int type;
  std::array<std::uint32_t, 4> value;
};
struct LoadOptions {
  LoadOption* options;
  std::size_t count;
};

struct LaunchAttribute {
  int id;
  std::array<std::uint32_t, 4> value;
};
struct LaunchOptions {
  LaunchAttribute* attributes;
  std::size_t count;
};

// The name of each function after "acl", and its parameters.
// clang-format off
#define LANEWISE_ACL_FUNCTIONS(X)                                                                \
  X(Init, (const char*))                                                                         \
  X(rtGetDeviceCount, (std::uint32_t*))                                                          \
  X(rtSetDevice, (std::int32_t))                                                                 \
  X(rtGetDevice, (std::int32_t*))                                                                \
  X(rtGetDeviceInfo, (std::uint32_t, int, std::int64_t*))                                        \
  X(rtGetCurrentContext, (RawContext*))                                                          \
  X(rtSetCurrentContext, (RawContext))                                                           \
  X(rtCtxGetCurrentDefaultStream, (StreamHandle*))                                               \
  X(rtMalloc, (void**, std::size_t, int))                                                        \
  X(rtFree, (void*))                                                                             \
  X(rtMallocHost, (void**, std::size_t))                                                         \
  X(rtHostRegister, (void*, std::uint64_t, int, void**))                                         \
  X(rtMemset, (void*, std::size_t, std::int32_t, std::size_t))                                   \
  X(rtMemcpy, (void*, std::size_t, const void*, std::size_t, int))                               \
  X(rtMemsetAsync, (void*, std::size_t, std::int32_t, std::size_t, StreamHandle))                \
  X(rtMemcpyAsync, (void*, std::size_t, const void*, std::size_t, int, StreamHandle))            \
  X(rtCreateStream, (StreamHandle*))                                                             \
  X(rtDestroyStream, (StreamHandle))                                                             \
  X(rtStreamQuery, (StreamHandle, int*))                                                         \
  X(rtSynchronizeStream, (StreamHandle))                                                         \
  X(rtStreamWaitEvent, (StreamHandle, RawEvent))                                                 \
  X(rtLaunchHostFunc, (StreamHandle, Callback, void*))                                           \
  X(rtCreateEventExWithFlag, (RawEvent*, std::uint32_t))                                         \
  X(rtDestroyEvent, (RawEvent))                                                                  \
  X(rtRecordEvent, (RawEvent, StreamHandle))                                                     \
  X(rtQueryEventStatus, (RawEvent, int*))                                                        \
  X(mdlRICaptureThreadExchangeMode, (int*))                                                      \
  X(mdlRICaptureBegin, (StreamHandle, int))                                                      \
  X(mdlRICaptureEnd, (StreamHandle, RawExecutable*))                                             \
  X(mdlRICaptureGetInfo, (StreamHandle, int*, RawExecutable*))                                   \
  X(mdlRIExecuteAsync, (RawExecutable, StreamHandle))                                            \
  X(mdlRIDestroy, (RawExecutable))                                                               \
  X(mdlRISetName, (RawExecutable, const char*))                                                  \
  X(mdlRIGetName, (RawExecutable, std::uint32_t, char*))                                         \
  X(rtBinaryLoadFromData, (const void*, std::size_t, const LoadOptions*, RawModule*))            \
  X(rtBinaryUnLoad, (RawModule))                                                                 \
  X(rtBinaryGetFunction, (RawModule, const char*, RawFunction*))                                 \
  X(rtRegisterCpuFunc, (RawModule, const char*, const char*, RawFunction*))                      \
  X(rtLaunchKernelWithHostArgs,                                                                  \
    (RawFunction, std::uint32_t, StreamHandle, LaunchOptions*, void*, std::size_t,               \
     Placeholder*, std::size_t))

// Each constant, its name in the vendor's headers, and its value.
#define LANEWISE_ACL_CONSTANTS(X)                                                                \
  X(kAlreadyInitialised, ACL_ERROR_REPEAT_INITIALIZE, 100002)                                    \
  X(kVectorCores, ACL_DEV_ATTR_VECTOR_CORE_NUM, 201)                                             \
  X(kHugePagesFirst, ACL_MEM_MALLOC_HUGE_FIRST, 0)                                               \
  X(kMapped, ACL_HOST_REGISTER_MAPPED, 0)                                                        \
  X(kHostToDevice, ACL_MEMCPY_HOST_TO_DEVICE, 1)                                                 \
  X(kWithinDevice, ACL_MEMCPY_DEVICE_TO_DEVICE, 3)                                               \
  X(kByAddress, ACL_MEMCPY_DEFAULT, 4)                                                           \
  X(kStreamIsComplete, ACL_STREAM_STATUS_COMPLETE, 0)                                            \
  X(kEventIsComplete, ACL_EVENT_RECORDED_STATUS_COMPLETE, 1)                                     \
  X(kEventForWaits, ACL_EVENT_SYNC, 1)                                                           \
  X(kRelaxed, ACL_MODEL_RI_CAPTURE_MODE_RELAXED, 2)                                              \
  X(kNotCapturing, ACL_MODEL_RI_CAPTURE_STATUS_NONE, 0)                                          \
  X(kOptionMagic, ACL_RT_BINARY_LOAD_OPT_MAGIC, 2)                                               \
  X(kOptionCpuMode, ACL_RT_BINARY_LOAD_OPT_CPU_KERNEL_MODE, 3)                                   \
  X(kAttributeSchedule, ACL_RT_LAUNCH_KERNEL_ATTR_SCHEM_MODE, 1)                                 \
  X(kMagicOfVectorCore, ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE, 0x41415246)
// clang-format on

#define LANEWISE_CONSTANT(name, vendors, value) inline constexpr int name = value;
LANEWISE_ACL_CONSTANTS(LANEWISE_CONSTANT)
#undef LANEWISE_CONSTANT

/// Of kOptionCpuMode: the library is given as bytes.
inline constexpr std::uint32_t kCpuLibraryFromData = 2;
/// Of kAttributeSchedule: no block starts until there is a free core for each.
inline constexpr std::uint32_t kScheduleAsBatch = 1;

/// The status for a result other than 0, with its cause noted for `explain`.
Status failure(const char* call, int result) noexcept;

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LANEWISE_ENTRY(name, parameters) vendor::Entry<failure, int parameters> name{"acl" #name};
  LANEWISE_ACL_FUNCTIONS(LANEWISE_ENTRY)
#undef LANEWISE_ENTRY

  const char* (*soc_name)() = nullptr;
  /// Null before CANN 9.0.
  int (*call_on_destroy)(RawExecutable, Callback, void*) = nullptr;
  /// CANN's, or "unknown".
  std::string release;
};

/// ACL, initialised by Lanewise or by a framework. Refuses, saying what to do, if it is missing or
/// too old.
const Api& api();

}  // namespace lanewise::runtime::ascend
