#pragma once

#include "binder/context.hpp"
#include "runtime/ascend/device.hpp"

/// Both kinds of submit on Ascend, over one kernel of workers on the vector cores, which writes
/// errors to the host's memory. In the handshake kind the scheduler is on the AICPU, and meets the
/// workers on a Board in the device's memory. In the ordered kind the workers' kernel is launched
/// to upload the arguments, and then once for each wave of tasks.
namespace lanewise::binder::ascend {

/// What the workers' kernel is given, behind the address that is its one parameter.
struct WorkerWords {
  enum class Job : std::uint64_t { Serve, Upload, Wave } job;
  /// Device addresses: the board, its notice and its cancel word, the state, the table of waves,
  /// and the host's first error.
  std::uint64_t board, notice, cancel, state, waves, report;
  std::uint64_t generation;
  std::uint64_t deadline_nanoseconds;
  /// The Status for each.
  std::uint64_t if_cancelled, if_late, if_stale;
  /// For a wave: the address of the arguments, and the wave's number. For an upload: where the
  /// bytes that follow this struct go, and how many they are.
  std::uint64_t given, count;
};

/// Completes a blueprint that has its tasks, its state and its number of workers. The kernel must
/// outlive the callable and every graph of it.
Blueprint complete(Blueprint blueprint, runtime::ascend::Device& device,
                   const runtime::ascend::Kernel& workers, Kind kind);

Entries entries(Kind kind);

/// An AArch64 library with `lanewise_schedule`. Empty if the build had no compiler for it.
std::string_view control_library();

}  // namespace lanewise::binder::ascend
