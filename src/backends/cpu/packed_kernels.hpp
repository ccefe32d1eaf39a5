#pragma once

#include <array>

#include "backends/cpu/tiled.hpp"
#include "backends/fault_order.hpp"
#include "backends/program_work.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {

/// A program's kernels, side by side in memory in the order that they run.
class PackedKernels {
 public:
  struct Entry {
    const TiledExecutable* executable;
    const Rules* rules;
    std::uint32_t first_slot;
    std::uint32_t slot_count;
    std::uint32_t first_uniform;
    bool in_place;

    Status error_of(Faults faults) const {
      return faults == 0 ? Status::Ok : first_error(faults, *executable->job().kernel, *rules);
    }
  };
  using Addresses = std::array<char*, kMaxOperands>;

  PackedKernels(const ProgramWork& work, std::span<const std::uint32_t> order);

  const Entry& operator[](std::size_t place) const { return entries_[place]; }
  /// The most scratch that any of them needs for one thread.
  std::int64_t scratch_apart() const { return scratch_apart_; }

  /// A kernel's part of a launch's arguments. The result points into `room`.
  Arguments arguments_of(const Entry& entry, const std::byte* arguments, Addresses& room) const {
    const auto* addresses =
        reinterpret_cast<char* const*>(arguments + ProgramArguments::kAddresses);
    for (std::uint32_t k = 0; k < entry.slot_count; ++k)
      room[k] = addresses[slots_[entry.first_slot + k]];
    const auto* uniforms = reinterpret_cast<const std::uint64_t*>(arguments + uniforms_);
    return {room.data(), uniforms + entry.first_uniform, entry.in_place};
  }

 private:
  std::size_t uniforms_;
  std::vector<Entry> entries_;
  std::vector<std::uint32_t> slots_;
  std::vector<std::shared_ptr<const Executable>> executables_;
  std::int64_t scratch_apart_ = 0;
};

}  // namespace lanewise::backends::cpu
