#pragma once

#include <atomic>
#include <cstdint>
#include <string>

namespace lanewise::call {

struct CachedPlan;
struct Call;

// The records that this process writes its kernels to: LANEWISE_RECORD, and those opened here.

/// Returns the number that closes it.
std::uint32_t open_record(const std::string& path);
/// Throws if some lines could not be written. To close a record again does nothing.
void close_record(std::uint32_t number);

bool is_recording();
/// Adds the kernels of a plan whose code is not loaded yet to each record, with the whole formula
/// as one kernel, and the kernels that other sizes would need.
void record_kernels(const Call& call, const CachedPlan& plan);

/// The number of the last record that was opened. It is part of every plan's key, so that a call
/// that was planned before is planned again, and recorded.
inline constinit std::atomic<std::uint32_t> last_record = 0;

}  // namespace lanewise::call
