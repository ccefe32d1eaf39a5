#include "runtime/cuda/api.hpp"

#include <atomic>

#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/library.hpp"
#include "runtime/handles.hpp"

namespace lanewise::runtime::cuda {
namespace {

constinit std::atomic<int (*)(int, const char**)> name_of_error = nullptr;

std::pair<Status, const char*> meaning_of(int result) {
  using enum Status;
  constexpr const char* kCaptureAgain = "end the capture, and capture again without that call";
  switch (result) {
    case kOutOfMemory:
      return {OutOfMemory, "free some arrays, or empty your framework's cache of device memory"};
    case kNotInitialised:
      return {DriverFailure, "CUDA does not survive a fork, so start this process by 'spawn'"};
    case kNoDevice:
      return {DriverFailure, "check that nvidia-smi lists a GPU, and CUDA_VISIBLE_DEVICES"};
    case kInvalidImage:
    case kNoBinaryForGpu:
      return {DriverFailure,
              "compile for this GPU, with an NVRTC that is no newer than the driver"};
    case kInvalidHandle:
      return {InvalidHandle, "use a stream of the device that the arrays are on"};
    case kIllegalAddress:
    case kAssert:
    case kMisalignedAddress:
    case kLaunchFailed:
      return {DriverFailure,
              "an earlier kernel has failed, and the process must be restarted to use this GPU; "
              "CUDA_LAUNCH_BLOCKING=1 shows which"};
    case kCaptureUnsupported: return {RefusedUnderCapture, kCaptureAgain};
    case kCaptureImplicit:
      return {RefusedUnderCapture, "make the capturing stream the current one"};
    case kCaptureInvalidated: return {CaptureInvalidated, kCaptureAgain};
    case kCaptureMerge:
    case kCapturedEvent: return {EventOfOtherCapture, kCaptureAgain};
    case kCaptureUnmatched: return {CaptureUnmatched, "end it there"};
    case kCaptureUnjoined: return {CaptureUnjoined, "make the capturing stream wait for it"};
    case kCaptureIsolation: return {EventOutsideCapture, kCaptureAgain};
    default: return {DriverFailure, "run `lanewise doctor`, and look the name up in CUDA's manual"};
  }
}

Api open_driver() {
  const Library library("libcuda.so.1");
  if (!library) {
    refuse(ErrorKind::Runtime, "NVIDIA's driver cannot be loaded ({}); install it to use CUDA",
           library.failure());
  }
  Api table;
  const char* missing = nullptr;
#define LANEWISE_FIND(name, suffix, parameters) \
  if (!library.find("cu" #name suffix, table.name.function)) missing = "cu" #name suffix;
  LANEWISE_CUDA_FUNCTIONS(LANEWISE_FIND)
#undef LANEWISE_FIND
  if (table.DriverGetVersion.function != nullptr) table.DriverGetVersion.function(&table.version);
  if (table.version < kOldestDriver || missing != nullptr) {
    refuse(ErrorKind::Runtime,
           "NVIDIA's driver is too old (CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER): it runs CUDA "
           "{}.{}{}; install one for CUDA 12.4 or later, which is release 550 or later",
           table.version / 1000, table.version % 1000 / 10,
           missing != nullptr ? fmt::format(" and has no {}", missing) : "");
  }
  name_of_error = table.GetErrorName.function;
  check(table.Init(0), "starting NVIDIA's driver");
  return table;
}

}  // namespace

Status failure(const char* call, int result) noexcept {
  if (result == kNotReady) return Status::NotReady;
  const char* name = nullptr;
  name_of_error.load()(result, &name);
  const auto [status, advice] = meaning_of(result);
  return note_cause(status, {call, name != nullptr ? name : "an unknown error", advice});
}

const Api& api() {
  static constinit PerProcess<Api> table;
  return table.get(open_driver);
}

}  // namespace lanewise::runtime::cuda
