#include "backends/cuda/schedule.hpp"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.hpp"
#include "base/error.hpp"

namespace lanewise::backends::cuda {
namespace {

using codegen::cuda::Head;
using codegen::cuda::kTiledRank;
using codegen::cuda::Walk;
using plan::Dims;

Access access_of(const Work& work, std::size_t k) {
  const plan::Iteration::Operand& operand = work.iteration.operands[k];
  if (work.fixed[k] != Access::Strided) return work.fixed[k];
  if (operand.strides[0] == 0) return Access::Repeated;
  if (operand.strides[0] == operand.itemsize) return Access::Contiguous;
  const bool crosses = work.choice.addressing == Addressing::Block && !operand.is_output &&
                       operand.fastest() != 0 && operand.fastest() == work.choice.tile_dimension;
  return crosses ? Access::Transposed : Access::Strided;
}

/// Whether vectors along dimension `along` all start at multiples of their size.
bool has_whole_vectors(const plan::Iteration::Operand& operand, std::size_t along, int lanes) {
  for (std::size_t dim = 0; dim < operand.strides.size(); ++dim) {
    const std::int64_t stride = operand.strides[dim];
    if (dim == along ? stride != operand.itemsize : stride % (lanes * operand.itemsize) != 0)
      return false;
  }
  return true;
}

bool allows_vectors(const Work& work, const Variant& variant, int lanes) {
  for (std::size_t k = 0; k < variant.access.size(); ++k) {
    const Access access = variant.access[k];
    if (access != Access::Contiguous && !variant.has_tile(k)) continue;
    const std::size_t along = access == Access::Transposed ? work.choice.tile_dimension : 0;
    if (!has_whole_vectors(work.iteration.operands[k], along, lanes)) return false;
  }
  return true;
}

/// The dimensions as the kernel has them.
struct Nest {
  /// What a position is divided by, from the fastest dimension.
  Dims sizes;
  /// For each dimension that the kernel has room for, each operand's stride in elements.
  std::vector<Dims> strides;
};

Nest nest_of_rows(const plan::Iteration& iteration, std::size_t room, int block, Head& head) {
  if (iteration.rank() > room) refuse_rank(iteration.operands.size(), iteration.rank(), room);
  Nest nest{Dims(iteration.shape.begin(), iteration.shape.end() - 1), std::vector<Dims>(room)};
  for (std::size_t dim = 0; dim < iteration.rank(); ++dim)
    nest.strides[dim + 1 == iteration.rank() ? room - 1 : dim] = strides_along(iteration, dim);
  head.blocks = static_cast<std::uint64_t>(ceil_div(iteration.elements, block));
  return nest;
}

/// One dimension is folded into rows as wide as a tile.
Nest nest_of_tiles(const Work& work, int side, Head& head) {
  const plan::Iteration& iteration = work.iteration;
  const std::size_t tiled = work.choice.tile_dimension;
  const std::int64_t columns = tiled != 0 ? iteration.shape[0] : side;
  const std::int64_t rows =
      tiled != 0 ? iteration.shape[tiled] : ceil_div(iteration.elements, side);
  head.columns = static_cast<std::uint64_t>(columns);
  head.rows = static_cast<std::uint64_t>(rows);
  head.last_columns =
      static_cast<std::uint64_t>(tiled != 0 ? columns : iteration.elements - (rows - 1) * side);
  Nest nest{{ceil_div(columns, side), ceil_div(rows, side)},
            {strides_along(iteration, 0), strides_along(iteration, tiled)}};
  for (std::int64_t& stride : nest.strides[1]) stride *= tiled != 0 ? 1 : side;
  for (std::size_t dim = 1; dim < iteration.rank(); ++dim) {
    if (dim == tiled) continue;
    nest.sizes.push_back(iteration.shape[dim]);
    nest.strides.push_back(strides_along(iteration, dim));
  }
  nest.sizes.resize(kTiledRank, 1);
  nest.strides.resize(kTiledRank, Dims(iteration.operands.size()));
  head.blocks = static_cast<std::uint64_t>(plan::element_count(nest.sizes).value());
  return nest;
}

/// It leaves out a short last row, which no whole tile has.
runtime::cuda::TiledArray array_of(const Nest& nest, const Head& head, std::size_t k, int itemsize,
                                   bool transposed, int side) {
  const std::uint64_t rows = head.rows - (head.last_columns != head.columns ? 1 : 0);
  runtime::cuda::TiledArray array{
      itemsize, {head.columns, rows}, {}, static_cast<std::uint32_t>(side)};
  if (transposed) std::swap(array.sizes[0], array.sizes[1]);
  array.strides[0] = static_cast<std::uint64_t>(nest.strides[transposed ? 0 : 1][k] * itemsize);
  for (std::size_t dim = 2; dim < kTiledRank; ++dim) {
    array.sizes[dim] = static_cast<std::uint64_t>(nest.sizes[dim]);
    array.strides[dim - 1] = array.sizes[dim] == 1
                                 ? array.strides[dim - 2] * array.sizes[dim - 1]
                                 : static_cast<std::uint64_t>(nest.strides[dim][k] * itemsize);
  }
  return array;
}

}  // namespace

Dims strides_along(const plan::Iteration& iteration, std::size_t dim) {
  Dims strides;
  for (const auto& operand : iteration.operands)
    strides.push_back(operand.strides[dim] / operand.itemsize);
  return strides;
}

void refuse_rank(std::size_t operands, std::size_t rank, std::size_t room) {
  refuse(ErrorKind::Value,
         "its {} operands have {} dimensions that cannot be merged, past the {} that a CUDA "
         "kernel of so many operands has room for",
         operands, rank, room);
}

Variant choose_variant(const Work& work, int architecture, bool shared) {
  const plan::Iteration& iteration = work.iteration;
  Variant variant{.wide = work.choice.index_bits == 64,
                  .deep = iteration.rank() > codegen::cuda::kShallowRank,
                  .shared = shared};
  for (std::size_t k = 0; k < iteration.operands.size(); ++k)
    variant.access.push_back(access_of(work, k));
  const auto walking = [&](Walk walk) {
    variant.walk = walk;
    return settle(work.kernel, variant);
  };
  if (work.choice.addressing == Addressing::Block) {
    // A map holds an address, which a program's kernels learn only on the device.
    const bool maps = work.choice.descriptors && !shared && !variant.wide &&
                      architecture == codegen::cuda::kArchitectureWithTensorMaps;
    return walking(maps ? Walk::MappedTiles : Walk::Tiles);
  }
  if (std::ranges::count(variant.access, Access::Strided) != 0) return walking(Walk::Elements);
  if (iteration.rank() == 1) return walking(Walk::Flat);
  Variant rows = walking(Walk::Rows);
  const int lanes = geometry_of(work.kernel, rows).lanes;
  if (iteration.shape[0] % lanes == 0 && allows_vectors(work, rows, lanes)) return rows;
  return walking(Walk::Elements);
}

bool can_serve(const Variant& general, const Work& work) {
  return (general.wide || work.choice.index_bits == 32) &&
         (general.deep || work.iteration.rank() <= codegen::cuda::kShallowRank);
}

Schedule::Schedule(const ir::Program& kernel, Variant chosen)
    : variant(std::move(chosen)),
      geometry(geometry_of(kernel, variant)),
      layout(kernel, variant),
      words(layout.words) {}

Schedule::Schedule(const Work& work, Variant chosen) : Schedule(work.kernel, std::move(chosen)) {
  const plan::Iteration& iteration = work.iteration;
  Head made{};
  made.elements = static_cast<std::uint64_t>(iteration.elements);
  made.rank = static_cast<std::uint32_t>(iteration.rank());
  const Nest nest = variant.is_tiled()
                        ? nest_of_tiles(work, geometry.side(), made)
                        : nest_of_rows(iteration, layout.rank, geometry.elements(), made);
  const auto side = static_cast<std::uint64_t>(geometry.side());
  const bool has_whole_tile = made.columns >= side && made.rows >= side;
  made.vectors = has_whole_tile && allows_vectors(work, variant, geometry.lanes) ? 1 : 0;
  grid = static_cast<std::uint32_t>(std::min<std::uint64_t>(made.blocks, kMostBlocks));
  set_head(made);

  for (std::size_t dim = 0; dim < std::min(nest.sizes.size(), layout.rank - 1); ++dim)
    set_size(dim, nest.sizes[dim]);
  for (std::size_t dim = 0; dim < layout.rank; ++dim) set_strides(dim, nest.strides[dim]);
  add_offsets(iteration);
  for (std::size_t k = 0; k < layout.operands; ++k) {
    const auto& operand = iteration.operands[k];
    if (variant.walk != Walk::MappedTiles || !variant.has_tile(k) || made.vectors == 0) continue;
    maps.push_back({k, array_of(nest, made, k, static_cast<int>(operand.itemsize),
                                variant.access[k] == Access::Transposed, geometry.side())});
  }
}

void Schedule::set_size(std::size_t dim, std::int64_t size) {
  const codegen::cuda::Divisor divisor(static_cast<std::uint64_t>(size), variant.wide);
  std::memcpy(&words[layout.sizes + dim * sizeof divisor / 8], &divisor, sizeof divisor);
}

void Schedule::set_strides(std::size_t dim, const Dims& strides) {
  std::ranges::copy(strides, &words[layout.strides + dim * layout.operands]);
}

void Schedule::add_offsets(const plan::Iteration& iteration) {
  for (std::size_t k = 0; k < layout.operands; ++k) {
    const auto& operand = iteration.operands[k];
    words[codegen::cuda::ArgumentLayout::kData + k] +=
        static_cast<std::uint64_t>(operand.offset / (operand.is_index ? operand.itemsize : 1));
  }
}

Head Schedule::head() const {
  Head copied{};
  std::memcpy(&copied, words.data(), sizeof copied);
  return copied;
}

void Schedule::set_head(const Head& head) {
  std::memcpy(words.data(), &head, sizeof head);
}

}  // namespace lanewise::backends::cuda
