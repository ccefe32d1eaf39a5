#pragma once

#include "takeover/draws/sampler.hpp"

// From the generator's words to elements, as ATen's `DistributionTemplates.h` defines that.
namespace lanewise::takeover::draws {

/// Normals come in blocks, whose first half gives the radii and whose second half the angles.
inline constexpr std::size_t kNormalBlock = 16;
/// So that the words and the values on the way stay in the first level of the cache.
inline constexpr std::size_t kMostInBlock = 512;

struct Block {
  const std::uint32_t* words;
  /// The place of its first element among all that are drawn.
  std::size_t first;
  /// Of elements. For normals it is a multiple of kNormalBlock.
  std::size_t count;
  char* elements;
};

void convert(const Sampler& sampler, Block block);

/// Whether each of the draw's chances is in [0, 1].
bool has_valid_chances(const bridge::Draw& draw);

}  // namespace lanewise::takeover::draws
