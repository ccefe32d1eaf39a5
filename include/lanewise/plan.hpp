#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lanewise/config.hpp"
#include "lanewise/dtype.hpp"
#include "lanewise/export.hpp"

namespace lanewise {

enum class Addressing : std::uint8_t {
  /// One flat loop over dense operands.
  Contiguous,
  /// Tiles, each described by a base, a shape and strides.
  Block,
  /// An offset is the sum of each index times its stride. Always legal.
  Linear,
};

LANEWISE_API std::string_view name(Addressing addressing);

/// How a call would run, as `explain` reports it.
struct Plan {
  Target target = Target::Cpu;
  Addressing addressing = Addressing::Contiguous;
  /// 32 if every element's offset fits a signed 32-bit index, else 64.
  int index_bits = 32;
  int threads = 1;
  /// Why this addressing was chosen.
  std::string reason;
  /// The kernel of the last stage, as the target's compiler receives it. For a target with no code
  /// generator, `ir`.
  std::string source;
  /// The typed formula, the same for every target.
  std::string ir;
  /// The shape of each output.
  std::vector<std::int64_t> shape;
  /// The dtype of each output.
  std::vector<DType> dtypes;
  /// All of the above but `source` and `ir`, and how each stage reads its operands, for people to
  /// read.
  std::string summary;
};

}  // namespace lanewise
