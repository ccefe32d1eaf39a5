#include "codegen/cuda/abi.hpp"

#include <algorithm>
#include <bit>

#include "base/error.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::codegen::cuda {
namespace {

constexpr std::size_t kDivisorWords = sizeof(Divisor) / 8;

std::size_t uniforms_read(const ir::Program& kernel) {
  std::size_t count = 0;
  for (const ir::Node& node : kernel.nodes) {
    if (node.primitive == ir::Primitive::Uniform) count = std::max(count, node.bits + 1);
  }
  return count;
}

std::size_t usual_rank(const Variant& variant) {
  if (variant.is_tiled()) return kTiledRank;
  if (variant.reduces()) return kShallowRowRank;
  return variant.walk == Walk::Flat ? 1 : kShallowRank;
}

}  // namespace

Divisor::Divisor(std::uint64_t divisor, bool wide)
    : size(divisor), multiplier(0), shift(std::bit_width(divisor - 1)) {
  const __uint128_t excess = (std::uint64_t{1} << shift) - size;
  multiplier = static_cast<std::uint64_t>((excess << (wide ? 64U : 32U)) / size) + 1;
}

ArgumentLayout::ArgumentLayout(const ir::Program& kernel, const Variant& variant)
    : operands(variant.access.size()),
      rank(usual_rank(variant)),
      values(kData + operands + (variant.reduces() ? 1 : 0)),
      uniforms(values +
               2 * static_cast<std::size_t>(std::ranges::count(variant.access, Access::Single))),
      sizes(uniforms + uniforms_read(kernel)) {
  const std::size_t room = (kMostParameterBytes - kTensorMapBytes * variant.maps()) / 8;
  const std::size_t tail = variant.reduces() ? sizeof(Folding) / 8 : 0;
  const auto needed = [&](std::size_t dims) {
    return sizes + kDivisorWords * (dims - 1) + operands * dims + tail;
  };
  // Either nest of a reduction has a dimension, even where the call has none for it.
  const std::size_t most = kMaxRank + (variant.reduces() ? 1 : 0);
  while (variant.deep && rank < most && needed(rank + 1) <= room) ++rank;
  strides = sizes + kDivisorWords * (rank - 1);
  words = needed(rank);
  folding = words - tail;
  if (words > room) {
    refuse(ErrorKind::Value,
           "its {} operands and {} numbers are past the {} bytes that a CUDA kernel can be given",
           operands, sizes - uniforms, kMostParameterBytes);
  }
}

std::string ArgumentLayout::declaration() const {
  std::string out =
      fmt::format("struct Arguments {{\n  Head head;\n  u64 data[{}];\n", values - kData);
  if (uniforms > values) out += fmt::format("  u64 values[{}];\n", uniforms - values);
  if (sizes > uniforms) out += fmt::format("  u64 uniforms[{}];\n", sizes - uniforms);
  if (rank > 1) out += fmt::format("  Divisor sizes[{}];\n", rank - 1);
  out += fmt::format("  i64 strides[{}][{}];\n", rank, operands);
  if (words > folding) out += "  Folding folding;\n";
  return out + fmt::format("}};\nstatic_assert(sizeof(Arguments) == {}, \"\");\n", 8 * words);
}

}  // namespace lanewise::codegen::cuda
