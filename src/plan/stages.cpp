#include "plan/stages.hpp"

#include <algorithm>
#include <functional>
#include <limits>
#include <map>

#include "ir/cost.hpp"

namespace lanewise::plan {
namespace {

/// A bit for each dimension of an iteration that a value varies along.
using DimSet = std::uint64_t;
static_assert(kMaxRank <= 64);

/// Each trial takes time in step with the kernel's length, so only the costliest sets are tried.
constexpr std::size_t kMostTrials = 8;
/// A stage is one more kernel to compile, so it must bring the time down to this share.
constexpr double kWorthACompile = 0.9;

DimSet dims_of(const Iteration::Operand& operand) {
  DimSet dims = 0;
  for (std::size_t dim = 0; dim < operand.strides.size(); ++dim)
    if (operand.strides[dim] != 0) dims |= DimSet{1} << dim;
  return dims;
}

DimSet all_dims(const Iteration& iteration) {
  return ~DimSet{0} >> (64 - iteration.rank());
}

double volume(const Dims& shape, DimSet dims) {
  double elements = 1;
  for (std::size_t dim = 0; dim < shape.size(); ++dim) {
    if ((dims >> dim & 1U) != 0) elements *= static_cast<double>(shape[dim]);
  }
  return elements;
}

std::span<const std::uint32_t> inputs_of(const ir::Stages::Stage& stage) {
  return std::span(stage.arrays).first(stage.arrays.size() - stage.kernel.results.size());
}

/// For each stage, the dimensions that it loops over.
std::vector<DimSet> dims_of_stages(const ir::Stages& cut, const Iteration& iteration) {
  std::vector<DimSet> spanned;
  for (const ir::Stages::Stage& stage : cut.stages) {
    DimSet dims = 0;
    for (const std::uint32_t array : inputs_of(stage)) {
      dims |= array < cut.given ? dims_of(iteration.operands[array])
                                : spanned[cut.temporaries[array - cut.given].stage];
    }
    spanned.push_back(dims);
  }
  spanned.back() = all_dims(iteration);
  return spanned;
}

/// The sets of dimensions along which much work varies, from the one with the fewest elements.
std::vector<DimSet> costly_sets(const ir::Program& kernel, const Iteration& iteration,
                                const Dims& shape) {
  std::vector<DimSet> varies;
  std::map<DimSet, double> operations;
  for (const ir::Node& node : kernel.nodes) {
    DimSet dims =
        node.primitive == ir::Primitive::Input ? dims_of(iteration.operands[node.bits]) : 0;
    for (const ir::Id arg : node.arguments()) dims |= varies[arg];
    varies.push_back(dims);
    if (dims != all_dims(iteration))
      operations[dims] += operations_of(kernel, node, ir::kHoistedBranchShare);
  }
  std::vector<DimSet> sets;
  for (const auto& [dims, cost] : operations) {
    if (cost >= ir::kLeastHoisted) sets.push_back(dims);
  }
  std::ranges::stable_sort(sets, std::greater{}, [&](DimSet dims) { return operations[dims]; });
  sets.resize(std::min(sets.size(), kMostTrials));
  std::ranges::sort(sets, {}, [&](DimSet dims) { return std::pair(volume(shape, dims), dims); });
  return sets;
}

/// What a cut of a kernel would take.
class StageModel {
 public:
  StageModel(const Iteration& iteration, const Dims& shape, const StagePrices& prices)
      : iteration_(iteration), shape_(shape), prices_(prices) {}

  double nanoseconds(const ir::Stages& cut) const {
    const std::vector<DimSet> spanned = dims_of_stages(cut, iteration_);
    double total = 2 * prices_.per_byte * scratch_bytes(cut);
    for (std::size_t i = 0; i < cut.stages.size(); ++i)
      total += prices_.per_stage + stage_nanoseconds(cut, spanned, i);
    return total;
  }

  bool has_room_for(const ir::Stages& cut) const {
    double output_bytes = 0;
    for (const Iteration::Operand& operand : iteration_.operands) {
      if (operand.is_output) output_bytes += static_cast<double>(operand.itemsize);
    }
    output_bytes *= volume(shape_, all_dims(iteration_));
    return scratch_bytes(cut) <= std::max<double>(kUsualScratchBytes, output_bytes / 8);
  }

 private:
  double scratch_bytes(const ir::Stages& cut) const {
    const std::vector<DimSet> spanned = dims_of_stages(cut, iteration_);
    double bytes = 0;
    for (const ir::Stages::Temporary& temporary : cut.temporaries)
      bytes += itemsize(temporary.dtype) * volume(shape_, spanned[temporary.stage]);
    return bytes;
  }

  double stage_nanoseconds(const ir::Stages& cut, std::span<const DimSet> spanned,
                           std::size_t index) const {
    const ir::Stages::Stage& stage = cut.stages[index];
    const DimSet row = spanned[index] & (~spanned[index] + 1);
    // What stays the same along a row costs only this share of the rest.
    const double row_share = std::min(1.0, prices_.per_row_operation.value_or(kInfinity) /
                                               (prices_.per_operation * volume(shape_, row)));
    std::vector<bool> moves;
    double each = 0;
    for (const ir::Node& node : stage.kernel.nodes) {
      double cost =
          prices_.per_operation * operations_of(stage.kernel, node, ir::kHoistedBranchShare);
      bool is_moving =
          std::ranges::any_of(node.arguments(), [&](ir::Id arg) { return moves[arg]; });
      if (node.primitive == ir::Primitive::Input) {
        const std::uint32_t array = stage.arrays[node.bits];
        is_moving =
            (row & (array < cut.given ? dims_of(iteration_.operands[array])
                                      : spanned[cut.temporaries[array - cut.given].stage])) != 0;
        cost = prices_.per_byte * itemsize(node.dtype);
      }
      moves.push_back(is_moving);
      each += is_moving ? cost : cost * row_share;
    }
    return each * volume(shape_, spanned[index]);
  }

  static constexpr double kInfinity = std::numeric_limits<double>::infinity();

  const Iteration& iteration_;
  const Dims& shape_;
  const StagePrices& prices_;
};

/// `iteration` along only some dimensions, with the outermost first as in a Layout.
Dims shape_within(const Iteration& iteration, DimSet dims) {
  Dims shape;
  for (std::size_t dim = iteration.rank(); dim-- > 0;)
    shape.push_back((dims >> dim & 1U) != 0 ? iteration.shape[dim] : 1);
  return shape;
}

}  // namespace

bool has_broadcast(const Iteration& iteration) {
  return std::ranges::any_of(iteration.operands, [&](const Iteration::Operand& operand) {
    return dims_of(operand) != all_dims(iteration);
  });
}

std::optional<ir::Stages> choose_stages(const ir::Program& kernel, const Iteration& iteration,
                                        const Dims& shape, const StagePrices& prices) {
  const double one_stage = operations_of(kernel, ir::kHoistedBranchShare) * prices.per_operation *
                           volume(shape, all_dims(iteration));
  if (one_stage < prices.per_stage) return std::nullopt;
  const std::vector<DimSet> sets = costly_sets(kernel, iteration, shape);
  if (sets.empty()) return std::nullopt;

  const StageModel model(iteration, shape, prices);
  ir::Stages best(kernel);
  for (const DimSet dims : sets) {
    ir::InputSet inputs;
    for (std::size_t k = 0; !iteration.operands[k].is_output; ++k)
      inputs[k] = (dims_of(iteration.operands[k]) & ~dims) == 0;
    std::optional<ir::Stages> cut = hoist(best, inputs);
    if (cut && model.has_room_for(*cut) &&
        model.nanoseconds(*cut) < kWorthACompile * model.nanoseconds(best))
      best = std::move(*cut);
  }
  return best.hoisted.empty() ? std::nullopt : std::optional(std::move(best));
}

std::vector<Iteration> stage_iterations(const ir::Stages& cut, const Iteration& iteration) {
  const std::vector<DimSet> spanned = dims_of_stages(cut, iteration);
  const auto layout_of = [&](std::uint32_t array) {
    if (array < cut.given) {
      const Iteration::Operand& operand = iteration.operands[array];
      return Layout{shape_within(iteration, dims_of(operand)),
                    Dims(operand.strides.rbegin(), operand.strides.rend()), operand.itemsize};
    }
    const ir::Stages::Temporary& temporary = cut.temporaries[array - cut.given];
    return dense_layout(shape_within(iteration, spanned[temporary.stage]),
                        row_major_order(iteration.rank()), itemsize(temporary.dtype));
  };
  std::vector<Iteration> iterations;
  for (const ir::Stages::Stage& stage : cut.stages) {
    std::vector<Layout> layouts;
    for (const std::uint32_t array : stage.arrays) layouts.push_back(layout_of(array));
    Iteration made = make_iteration(shape_within(iteration, spanned[iterations.size()]), layouts,
                                    inputs_of(stage).size());
    for (std::size_t k = 0; k < stage.arrays.size(); ++k) {
      if (stage.arrays[k] >= cut.given) continue;
      made.operands[k].offset += iteration.operands[stage.arrays[k]].offset;
      made.operands[k].is_index = iteration.operands[stage.arrays[k]].is_index;
    }
    iterations.push_back(std::move(made));
  }
  return iterations;
}

}  // namespace lanewise::plan
