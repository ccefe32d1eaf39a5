#pragma once

#include <compare>

#include "backends/program_work.hpp"
#include "graph/dependencies.hpp"
#include "program/aliases.hpp"

namespace lanewise::program {

/// An address among a launch's arguments.
struct Slot {
  /// `graph::kNone` for an index, which is in no memory.
  graph::BufferId buffer;
  std::int64_t offset;
  /// Of the element there.
  int itemsize;

  auto operator<=>(const Slot&) const = default;  // NOLINT(modernize-use-nullptr)
};

/// What a program runs.
struct ProgramKernels {
  backends::ProgramWork work;
  std::vector<Slot> slots;
  /// For each buffer of the graph. Each launch sets those of the arguments and the results.
  std::vector<char*> addresses;
  /// Some kernel can find an error in the values.
  bool can_fail = false;

  /// Where the buffers now are, for each slot.
  void write_slots(char** to) const {
    for (const Slot& slot : slots)
      *to++ = slot.buffer != graph::kNone ? addresses[slot.buffer] + slot.offset : nullptr;
  }
};

/// Fuses the calls, finds or compiles the kernels that are left, and allocates the temporaries that
/// are still stored, which `calls` then owns. It uses up the graph.
ProgramKernels make_kernels(PreparedCalls& calls, const Aliases& aliases);

}  // namespace lanewise::program
