#include "codegen/llvm/sums.hpp"

#include <algorithm>
#include <numeric>

#include "codegen/llvm/abi.hpp"

namespace lanewise::codegen::llvm {
namespace {

/// Whether a fold or a later pass needs the stored value itself.
bool is_read_back(const ir::Passes& cut, std::size_t pass, ir::Id id) {
  for (std::size_t later = pass; later < cut.passes.size(); ++later) {
    const ir::Passes::Pass& reader = cut.passes[later];
    const auto folds_it = [&](const ir::Passes::Reduce& fold) {
      return fold.argument.id == id && (later != pass || fold.fold != ir::Fold::Sum);
    };
    if (std::ranges::any_of(reader.folds, folds_it) ||
        std::ranges::count(reader.per_element.inputs, id, &ir::Passes::Source::id) != 0)
      return true;
  }
  return false;
}

/// A vector of nodes from one level of the tree.
struct TreeNodes {
  Name name;
  /// For each lane, the place of its node in that level.
  std::vector<int> places;
};

/// Shuffles that stay within so many bytes are the cheapest.
constexpr int kNearBytes = 16;

std::string tree_type(DType dtype, std::size_t lanes) {
  return fmt::format("<{} x {}>", lanes, Writer::element_type(dtype));
}

/// The parents of the nodes in one vector or two.
TreeNodes add_siblings(Writer& w, DType dtype, std::span<const TreeNodes> given) {
  const TreeNodes& a = given.front();
  std::vector<int> places;
  for (const TreeNodes& one : given)
    places.insert(places.end(), one.places.begin(), one.places.end());
  const auto lane_of = [&](int place) {
    return static_cast<int>(std::ranges::find(places, place) - places.begin());
  };
  std::vector<int> lefts;
  for (const int place : places) {
    if (place % 2 == 0) lefts.push_back(place);
  }
  const auto segment_of = [&](int place) {
    return lane_of(place) % static_cast<int>(a.places.size()) * itemsize(dtype) / kNearBytes;
  };
  if (segment_of(lefts[0]) == segment_of(lefts[0] + 1))
    std::ranges::stable_sort(lefts, {}, segment_of);
  const auto side = [&](int right) {
    return w.shuffle(tree_type(dtype, a.places.size()), a.name, given.back().name,
                     static_cast<int>(lefts.size()),
                     [&](int i) { return lane_of(lefts[static_cast<std::size_t>(i)] + right); });
  };
  // Frozen, or LLVM would choose x86's horizontal add, which is slower than its parts.
  const Name left = w.value("freeze {} {}", tree_type(dtype, lefts.size()), side(0));
  const Name right = side(1);
  for (int& place : lefts) place /= 2;
  return {w.value("{} {} {}, {}", is_float(dtype) ? "fadd" : "add", tree_type(dtype, lefts.size()),
                  left, right),
          lefts};
}

}  // namespace

std::optional<SummingKernel> summing_kernel(const ir::Passes& cut, std::size_t pass) {
  const ir::Passes::Kernel& plain = cut.passes[pass].per_element;
  SummingKernel made{{plain.program, plain.inputs, {}, plain.is_fixed}, {}};
  ir::Program& program = made.kernel.program;
  program.results.clear();
  std::vector<ir::Id> sums;
  for (std::size_t i = 0; i < plain.program.results.size(); ++i) {
    const ir::Id result = plain.program.results[i];
    if (i >= plain.stored.size() || is_read_back(cut, pass, plain.stored[i])) {
      program.results.push_back(result);
      if (i < plain.stored.size()) made.kernel.stored.push_back(plain.stored[i]);
    }
    const auto sums_it = [&](const ir::Passes::Reduce& fold) {
      return fold.fold == ir::Fold::Sum && fold.argument.id == plain.stored[i];
    };
    if (i >= plain.stored.size() || std::ranges::none_of(cut.passes[pass].folds, sums_it)) continue;
    made.summed.push_back(plain.stored[i]);
    sums.push_back(static_cast<ir::Id>(program.nodes.size()));
    program.nodes.push_back({ir::Primitive::Reduce,
                             program.nodes[result].dtype,
                             {result},
                             static_cast<std::uint64_t>(ir::Fold::Sum)});
  }
  program.results.insert(program.results.end(), sums.begin(), sums.end());
  if (sums.empty() || program.nodes.size() > kLongestFunction / 2) return std::nullopt;
  return made;
}

std::size_t count_sums(const ir::Program& program) {
  return static_cast<std::size_t>(
      std::ranges::count(program.nodes, ir::Primitive::Reduce, &ir::Node::primitive));
}

void store_sums(Writer& writer, DType dtype, const std::vector<Name>& vectors,
                const Name& address) {
  std::vector<TreeNodes> level;
  for (const Name& vector : vectors) {
    std::vector<int> places(static_cast<std::size_t>(writer.lanes()));
    std::iota(places.begin(), places.end(), writer.lanes() * static_cast<int>(level.size()));
    level.push_back({vector, std::move(places)});
  }
  for (int run = 1; run < kSummedRun; run *= 2) {
    const std::size_t each = std::min<std::size_t>(level.size(), 2);
    std::vector<TreeNodes> next;
    for (std::size_t i = 0; i < level.size(); i += each)
      next.push_back(add_siblings(writer, dtype, std::span(level).subspan(i, each)));
    level = std::move(next);
  }
  const auto& [name, places] = level.front();
  const std::string type = tree_type(dtype, places.size());
  const Name ordered = writer.shuffle(
      type, name, "undef", static_cast<int>(places.size()), [&lanes = places](int place) {
        return static_cast<int>(std::ranges::find(lanes, place) - lanes.begin());
      });
  writer.effect("store {} {}, ptr {}, align 1", type, ordered, address);
}

}  // namespace lanewise::codegen::llvm
