#include "backends/ascend/schedule.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"

namespace lanewise::backends::ascend {
namespace {

using codegen::ascend::kLeastLanes;
using codegen::ascend::kLeastPitch;

/// Below this, a core's start costs more than its share.
constexpr std::int64_t kLeastShare = 2048;

/// The two dimensions that tiles span.
class Plane {
 public:
  Plane(const plan::Iteration& iteration, const plan::Choice& choice)
      : down(choice.addressing == Addressing::Block ? choice.tile_dimension : 1),
        columns(iteration.shape[0]),
        rows(iteration.rank() > 1 ? iteration.shape[down] : 1) {
    // A transpose that descriptors cannot express still goes by its runs.
    for (const auto& operand : iteration.operands) {
      if (choice.addressing == Addressing::Block || operand.is_output || operand.is_index) continue;
      if (operand.strides[0] == 0 || operand.fastest() == 0) continue;
      if (operand.strides[operand.fastest()] != operand.itemsize) continue;
      down = operand.fastest();
      rows = iteration.shape[down];
      break;
    }
  }

  std::int64_t column_stride(const plan::Iteration::Operand& operand) const {
    return columns > 1 ? operand.strides[0] : operand.itemsize;
  }
  std::int64_t row_stride(const plan::Iteration::Operand& operand) const {
    return rows > 1 ? operand.strides[down] : 0;
  }

  std::size_t down;
  std::int64_t columns;
  std::int64_t rows;
};

/// With `repeats`, a row that is broadcast is copied again for each row of a tile.
Access access_of(const Plane& plane, const plan::Iteration::Operand& operand, bool repeats) {
  const std::int64_t across = plane.column_stride(operand);
  const std::int64_t down = plane.row_stride(operand);
  if (across == operand.itemsize)
    return down != 0 || plane.rows == 1 || repeats ? Access::Contiguous : Access::Gathered;
  const bool has_runs = down == operand.itemsize || (across == 0 && down == 0);
  return has_runs && !operand.is_output ? Access::Gathered : Access::Strided;
}

}  // namespace

std::vector<Variant> choose_variants(const plan::Iteration& iteration, const plan::Choice& choice,
                                     const std::vector<Access>& fixed) {
  const Plane plane(iteration, choice);
  const auto with = [&](bool block, bool repeats) {
    Variant variant{fixed, block};
    for (std::size_t k = 0; k < fixed.size(); ++k) {
      if (fixed[k] == Access::Strided)
        variant.access[k] = access_of(plane, iteration.operands[k], repeats);
    }
    return variant;
  };
  const bool is_block = choice.addressing == Addressing::Block;
  std::vector variants{with(is_block, is_block), with(false, true), Variant{fixed}};
  variants.erase(std::unique(variants.begin(), variants.end()), variants.end());
  return variants;
}

Schedule::Schedule(const plan::Iteration& iteration, const plan::Choice& choice,
                   const Variant& variant, std::int64_t lanes, std::int64_t cores) {
  const Plane plane(iteration, choice);
  bool transposes = false;
  for (std::size_t k = 0; k < variant.access.size(); ++k) {
    const auto& walked = iteration.operands[k];
    transposes = transposes || (variant.access[k] == Access::Gathered &&
                                plane.column_stride(walked) != 0 && plane.row_stride(walked) != 0);
  }
  lanes = std::min(
      lanes, round_up(std::max(ceil_div(iteration.elements, cores), kLeastShare), kLeastLanes));
  std::int64_t width = std::min(plane.columns, lanes);
  std::int64_t height = std::min(plane.rows, lanes / round_up(width, kLeastPitch));
  if (transposes) {
    height =
        std::min({plane.rows, lanes < 4096 ? kLeastPitch : 2 * kLeastPitch, lanes / kLeastPitch});
    const std::int64_t most = lanes / round_up(height, kLeastPitch);
    width = std::min(plane.columns, most < kLeastPitch ? most : most / kLeastPitch * kLeastPitch);
  }
  const auto pitch = static_cast<std::uint64_t>(round_up(width, kLeastPitch));
  const std::int64_t column_pitch = round_up(height, kLeastPitch);

  for (std::size_t k = 0; k < variant.access.size(); ++k) {
    const auto& walked = iteration.operands[k];
    const std::int64_t across = plane.column_stride(walked);
    const std::int64_t down = plane.row_stride(walked);
    auto& own = operands.emplace_back(codegen::ascend::OperandWords{
        1 + k, 0U, walked.offset, across, down, across != 0 ? 1U : 0U, down != 0 ? pitch : 0});
    if (variant.access[k] == Access::Contiguous) own.row_step = pitch;
    if (variant.access[k] != Access::Gathered || down == 0) continue;
    own.column_step *= static_cast<std::uint64_t>(column_pitch);
    own.row_step = 1;
  }
  std::int64_t tiles = ceil_div(plane.columns, width) * ceil_div(plane.rows, height);
  for (std::size_t dim = 1; dim < iteration.rank(); ++dim) {
    if (dim == plane.down) continue;
    tiles *= iteration.shape[dim];
    ++head.outer_rank;
    outer.push_back(static_cast<std::uint64_t>(iteration.shape[dim]));
    for (const auto& walked : iteration.operands)
      outer.push_back(static_cast<std::uint64_t>(walked.strides[dim]));
  }
  const std::int64_t used =
      std::max(height * round_up(width, kLeastPitch), transposes ? width * column_pitch : 0);
  head.words =
      codegen::ascend::kHeadWords + codegen::ascend::kOperandWords * operands.size() + outer.size();
  head.tiles = static_cast<std::uint64_t>(tiles);
  head.columns = static_cast<std::uint64_t>(plane.columns);
  head.rows = static_cast<std::uint64_t>(plane.rows);
  head.width = static_cast<std::uint64_t>(width);
  head.height = static_cast<std::uint64_t>(height);
  head.pitch = pitch;
  head.lanes = static_cast<std::uint64_t>(round_up(used, kLeastLanes));
  head.uniforms = 1 + operands.size();
}

void Schedule::append_to(std::vector<std::uint64_t>& words) const {
  const std::size_t start = words.size();
  words.resize(start + head.words - outer.size());
  std::memcpy(&words[start], &head, sizeof head);
  std::memcpy(&words[start + codegen::ascend::kHeadWords], operands.data(),
              std::span(operands).size_bytes());
  words.insert(words.end(), outer.begin(), outer.end());
}

}  // namespace lanewise::backends::ascend
