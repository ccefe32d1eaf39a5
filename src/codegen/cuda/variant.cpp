#include "codegen/cuda/variant.hpp"

#include <algorithm>

namespace lanewise::codegen::cuda {
namespace {

constexpr int kVectorBytes = 16;
/// Of all inputs, for each thread. About this much in flight hides the latency of memory.
constexpr int kBytesInFlight = 64;
/// Of all operands, for each thread. More would leave registers for few threads.
constexpr int kMostBytesHeld = 256;
/// The primitives of all copies of the formula on one path, which bounds the time to compile.
constexpr std::size_t kMostUnrolled = 768;
/// Under the 48 KiB that a block has without asking.
constexpr int kMostSharedBytes = 40 << 10;

/// For tiles in which a thread has a square of this side.
int tile_bytes(DType dtype, int lanes) {
  return 16 * lanes * 17 * lanes * itemsize(dtype) + 128;
}

/// What a kernel's size and its registers grow with, for each element that a thread has.
struct Weight {
  Weight(const ir::Program& kernel, const Variant& variant)
      : primitives(kernel.nodes.size() -
                   static_cast<std::size_t>(std::ranges::count(kernel.nodes, ir::Primitive::Const,
                                                               &ir::Node::primitive))) {
    const std::vector<DType> dtypes = kernel.operand_dtypes();
    for (std::size_t k = 0; k < dtypes.size(); ++k) {
      if (variant.access[k] >= Access::Single && variant.access[k] <= Access::Reduced) continue;
      const int size = itemsize(dtypes[k]);
      bytes += size;
      ++operands;
      if (variant.access[k] == Access::Repeated) continue;
      widest = std::max(widest, size);
      if (k + kernel.results.size() < dtypes.size()) bytes_read += size;
    }
  }

  bool allows(int elements) const {
    return elements == 1 || (static_cast<std::size_t>(elements) * primitives <= kMostUnrolled &&
                             elements * bytes <= kMostBytesHeld);
  }

  /// Each scalar also has a register for its offset, and fills one however narrow it is.
  int scalars() const {
    int count = 8;
    while (count > 1 && !(allows(2 * count) && count * operands <= 24)) count /= 2;
    return count;
  }

  std::size_t primitives;
  int operands = 0;
  int bytes = 0;
  int bytes_read = 0;
  int widest = 1;
};

Geometry geometry_of_tiles(const ir::Program& kernel, const Variant& variant) {
  const Weight weight(kernel, variant);
  const std::vector<DType> dtypes = kernel.operand_dtypes();
  const auto fits = [&](int lanes) {
    int shared = 0;
    for (std::size_t k = 0; k < dtypes.size(); ++k)
      shared += variant.has_tile(k) ? tile_bytes(dtypes[k], lanes) : 0;
    return shared <= kMostSharedBytes && weight.allows(lanes * lanes);
  };
  int lanes = std::min(4, kVectorBytes / weight.widest);
  while (lanes > 1 && !fits(lanes)) lanes /= 2;
  return {.threads = 256, .lanes = lanes, .vectors = lanes, .scalars = lanes};
}

/// A run fills a sector of memory, so that a warp's loads waste none.
Geometry geometry_of_reduction(const ir::Program& kernel, const Variant& variant) {
  constexpr int kSectorBytes = 32;
  constexpr int kShortRun = 4;
  Weight weight(kernel, variant);
  // An elementwise kernel has a vector path and a scalar one, and this has one path.
  weight.primitives /= 2;
  int run = std::clamp(kSectorBytes / weight.widest, kShortRun, 16);
  while (!weight.allows(run)) run /= 2;
  if (variant.walk == Walk::ShortRows) run = std::min(run, kShortRun);
  return {kReducingThreads, run, 1, run};
}

Variant settle_tiles(const ir::Program& kernel, Variant variant) {
  const std::vector<DType> dtypes = kernel.operand_dtypes();
  const bool maps_rows = variant.walk == Walk::MappedTiles &&
                         std::ranges::count(variant.access, Access::Transposed) == 0;
  int room = kMostSharedBytes;
  for (std::size_t k = 0; k + kernel.results.size() < dtypes.size(); ++k) {
    Access& access = variant.access[k];
    // A tensor map has no element of 16 bytes.
    const bool can_map = itemsize(dtypes[k]) <= 8;
    const bool wants_tile =
        access == Access::Transposed || (maps_rows && can_map && access == Access::Contiguous);
    if (!wants_tile) continue;
    room -= tile_bytes(dtypes[k], 1);
    if (access == Access::Transposed && room < 0) access = Access::Strided;
    if (access == Access::Contiguous && room >= 0) access = Access::Mapped;
    if (access == Access::Transposed && !can_map) variant.walk = Walk::Tiles;
  }
  if (variant.maps() == 0) variant.walk = Walk::Tiles;
  return variant;
}

}  // namespace

std::size_t Variant::maps() const {
  std::size_t count = 0;
  for (std::size_t k = 0; walk == Walk::MappedTiles && k < access.size(); ++k)
    count += has_tile(k) ? 1U : 0U;
  return count;
}

std::vector<bool> Variant::reduced_results(const ir::Program& kernel) const {
  std::vector<bool> is_reduced;
  for (const Access each : std::span(access).last(kernel.results.size()))
    is_reduced.push_back(each == Access::Reduced);
  return is_reduced;
}

std::string Variant::spell() const {
  std::string digits = std::to_string(static_cast<int>(walk));
  for (const bool fact : {wide, deep, shared}) digits += fact ? '1' : '0';
  for (const Access each : access) digits += std::to_string(static_cast<int>(each));
  return digits;
}

Variant settle(const ir::Program& kernel, Variant wanted) {
  wanted.deep = wanted.deep && (wanted.walk == Walk::Rows || wanted.walk == Walk::Elements);
  if (wanted.is_tiled()) return settle_tiles(kernel, std::move(wanted));
  for (Access& access : wanted.access) {
    if (access == Access::Single || access == Access::Index) continue;
    if (wanted.walk == Walk::Elements) access = Access::Strided;
    if (wanted.walk == Walk::Flat && access == Access::Repeated) access = Access::Single;
  }
  return wanted;
}

std::vector<Variant> general_variants(const std::vector<Access>& fixed, bool shared) {
  return {{Walk::Elements, fixed, false, false, shared},
          {Walk::Elements, fixed, true, true, shared}};
}

std::vector<Variant> general_row_variants(const std::vector<Access>& fixed, bool shared) {
  return {{Walk::ScatteredRows, fixed, false, false, shared},
          {Walk::ScatteredRows, fixed, true, true, shared}};
}

Geometry geometry_of(const ir::Program& kernel, const Variant& variant) {
  if (variant.reduces()) return geometry_of_reduction(kernel, variant);
  if (variant.is_tiled()) return geometry_of_tiles(kernel, variant);
  constexpr int kThreads = 128;
  const Weight weight(kernel, variant);
  const int scalars = weight.scalars();
  if (variant.walk == Walk::Elements) return {kThreads, 1, scalars, scalars};
  int lanes = kVectorBytes / weight.widest;
  int vectors = lanes <= 8 && 2 * lanes * weight.bytes_read < kBytesInFlight ? 4 : 2;
  while (vectors > 1 && !weight.allows(lanes * vectors)) vectors /= 2;
  while (!weight.allows(lanes)) lanes /= 2;
  return {kThreads, lanes, vectors, std::min(scalars, lanes * vectors)};
}

}  // namespace lanewise::codegen::cuda
