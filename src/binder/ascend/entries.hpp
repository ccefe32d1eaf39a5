#pragma once

#include "binder/context.hpp"
#include "runtime/ascend/device.hpp"

/// The handshake kind on Ascend: the scheduler on the AICPU, and a kernel of workers on the vector
/// cores. They meet on a Board in the device's memory, and the workers write errors to the host's.
namespace lanewise::binder::ascend {

/// What the workers' kernel is given, behind the address that is its one parameter.
struct WorkerWords {
  /// Device addresses: the board's notice, its cancel word, the state, and the host's first error.
  std::uint64_t notice;
  std::uint64_t cancel;
  std::uint64_t state;
  std::uint64_t report;
  std::uint64_t deadline_nanoseconds;
  /// The Status for each.
  std::uint64_t if_cancelled;
  std::uint64_t if_late;
};

/// Completes a blueprint that has its tasks, its state and its number of workers. The kernel must
/// outlive the callable and every graph of it.
Blueprint complete(Blueprint blueprint, runtime::ascend::Device& device,
                   const runtime::ascend::Kernel& workers);

Entries entries();

/// An AArch64 library with `lanewise_schedule`. Empty if the build had no compiler for it.
std::string_view control_library();

}  // namespace lanewise::binder::ascend
