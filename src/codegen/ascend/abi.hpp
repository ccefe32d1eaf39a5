#pragma once

#include <cstdint>
#include <string>
#include <vector>

/// A kernel walks planes of rows and columns, a tile at a time. It takes two lists of words in
/// global memory: a plan, which is the same at every launch, and those that a launch gives.
namespace lanewise::codegen::ascend {

inline constexpr const char* kKernelSymbol = "lanewise_kernel";

/// How a tile of an operand travels.
enum class Access : char {
  /// Row by row, each of adjacent elements.
  Contiguous = 'c',
  /// An input of one row, one column, or columns of adjacent elements. The core puts it in place.
  Gathered = 'g',
  /// Any strides. Each element takes a block of 32 bytes on the core.
  Strided = 's',
  /// One input element for the whole call, which may be among the given words.
  Single = '1',
  /// Its value is its offset.
  Index = 'i',
};

/// All that a kernel's text depends on, besides its IR and its chip.
struct Variant {
  /// For each input and then each result.
  std::vector<Access> access{};
  /// Block addressing: the planner has found that one descriptor can express each tile of runs.
  /// Without it, a tile that the chip's descriptors cannot express is copied run by run.
  bool block = false;

  std::string spell() const {
    std::string letters = block ? "block " : "linear ";
    for (const Access each : access) letters += static_cast<char>(each);
    return letters;
  }
  bool operator==(const Variant&) const = default;
};

/// A plan begins with this. An OperandWords follows for each operand, and then for each dimension
/// outside the plane its size and each operand's stride. The prelude has the same two structs.
struct Head {
  /// Of the whole plan.
  std::uint64_t words;
  std::uint64_t tiles;
  /// Of a plane.
  std::uint64_t columns, rows;
  /// Of a tile. On the core, its rows are `pitch` lanes apart, and vector calls cover `lanes`.
  std::uint64_t width, height, pitch, lanes;
  std::uint64_t outer_rank;
  /// Their place among the given words.
  std::uint64_t uniforms;
  /// The Status for the first two faults.
  std::uint64_t if_divided_by_zero, if_negative_power;
};

struct OperandWords {
  /// The place among the given words of its address, or of its value.
  std::uint64_t place;
  std::uint64_t is_value;
  /// In bytes.
  std::int64_t offset, column_stride, row_stride;
  /// In elements, as it arrives on the core.
  std::uint64_t column_step, row_step;
};

inline constexpr std::size_t kHeadWords = sizeof(Head) / 8;
inline constexpr std::size_t kOperandWords = sizeof(OperandWords) / 8;

/// Lanes come in multiples of this, so that a mask is whole blocks.
inline constexpr std::int64_t kLeastLanes = 256;
/// Likewise a pitch, for elements of one byte.
inline constexpr std::int64_t kLeastPitch = 32;

}  // namespace lanewise::codegen::ascend
