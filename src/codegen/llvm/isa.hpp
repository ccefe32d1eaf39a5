#pragma once

#include <span>
#include <string_view>

namespace lanewise::codegen::llvm {

/// An instruction set that kernels are compiled for. It names a level and never a model of
/// processor, so that code for it runs on every machine of that level.
struct Isa {
  std::string_view name;
  std::string_view triple;
  /// LLVM's name for the level.
  std::string_view cpu;
  int vector_bytes;
  /// The least item size with masked loads and stores, or 0 if there are none.
  int least_masked_itemsize;
  /// It has instructions between float16 and float32.
  bool converts_float16;
  /// Full vectors lower the clock for all that runs soon after, so only a heavy kernel uses them.
  bool throttles = false;
};

/// For each architecture, from the highest level to the lowest.
std::span<const Isa> isa_table();

/// Refuses a name that is not in the table.
const Isa& find_isa(std::string_view name);

bool runs_here(const Isa& isa);

/// The highest level that this machine runs, or the one that LANEWISE_ISA names. It is a copy of
/// the table's row, which knows whether this processor throttles.
const Isa& host_isa();

}  // namespace lanewise::codegen::llvm
