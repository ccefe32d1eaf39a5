#include "ir/hoist.hpp"

#include <map>

#include "ir/canonical.hpp"
#include "ir/printer.hpp"
#include "random_program.hpp"

namespace lanewise::ir {
namespace {

/// For each array, an element's real and imaginary parts.
using Elements = std::map<std::uint32_t, std::pair<std::uint64_t, std::uint64_t>>;

/// Returns the faults, and adds each stage's results to `elements`.
std::uint64_t interpret_stages(const Stages& cut, Elements& elements) {
  std::uint64_t faults = 0;
  for (const auto& [kernel, arrays] : cut.stages) {
    const std::size_t count = arrays.size() - kernel.results.size();
    std::vector<std::uint64_t> inputs(2 * count);
    for (std::size_t k = 0; k < count; ++k)
      std::tie(inputs[k], inputs[count + k]) = elements.at(arrays[k]);
    std::vector<std::uint64_t> values(kernel.nodes.size());
    faults |= interpret(kernel, inputs, {}, values);
    for (std::size_t i = 0; i < kernel.results.size(); ++i) {
      const Node& node = kernel.nodes[kernel.results[i]];
      elements[arrays[count + i]] = {values[kernel.results[i]],
                                     is_complex(node.dtype) ? values[node.args[1]] : 0};
    }
  }
  return faults;
}

/// The same program, with its nodes in another order in which arguments still come first.
Program reordered(const Program& program, Random& random) {
  std::vector<std::pair<std::int64_t, Id>> ranks;
  for (const Node& node : program.nodes) {
    std::int64_t rank = 0;
    for (const Id arg : node.arguments()) rank = std::max(rank, ranks[arg].first);
    ranks.emplace_back(rank + random.between(1, 20), static_cast<Id>(ranks.size()));
  }
  std::ranges::sort(ranks);
  Program moved{{}, {}, program.routines};
  std::vector<Id> places(ranks.size());
  for (const auto& [rank, id] : ranks) {
    Node node = program.nodes[id];
    for (std::size_t i = 0; i < arity(node.primitive); ++i) node.args[i] = places[node.args[i]];
    places[id] = static_cast<Id>(moved.nodes.size());
    moved.nodes.push_back(node);
  }
  for (const Id result : program.results) moved.results.push_back(places[result]);
  return moved;
}

Stages hoisted_for(const Program& program, std::span<const InputSet> sets) {
  Stages cut(program);
  for (const InputSet& inputs : sets) cut = hoist(cut, inputs).value_or(cut);
  return cut;
}

TEST(Hoist, ChangesNoBitAndDoesNotDependOnTheOrderOfNodes) {
  std::size_t stages = 0;
  for (int seed = 0; seed < sweep_size(400); ++seed) {
    Random random(seed);
    const Program program = random_program(random);
    SCOPED_TRACE(testing::Message() << "seed " << seed << "\n" << print(program));
    const std::array sets{InputSet(random.bits() % 8), InputSet(random.bits() % 8), InputSet(7)};
    const Stages cut = hoisted_for(program, sets);
    const Stages other = hoisted_for(reordered(program, random), sets);
    stages += cut.hoisted.size();
    ASSERT_EQ(cut.stages.size(), other.stages.size());
    for (std::size_t i = 0; i < cut.stages.size(); ++i) {
      EXPECT_EQ(digest(cut.stages[i].kernel), digest(other.stages[i].kernel));
      EXPECT_EQ(cut.stages[i].arrays, other.stages[i].arrays);
    }

    Elements expected;
    const std::vector<DType> dtypes = program.operand_dtypes();
    for (std::uint32_t k = 0; k + program.results.size() < dtypes.size(); ++k) {
      const DType part = part_dtype(dtypes[k]);
      expected[k] = {random_bits(random, part), random_bits(random, part)};
    }
    Elements ours = expected;
    EXPECT_EQ(interpret_stages(cut, ours), interpret_stages(Stages(program), expected));
    ours.erase(ours.lower_bound(cut.given), ours.end());
    ASSERT_EQ(ours, expected);
  }
  EXPECT_GT(stages, sweep_size(400) / 2);
}

}  // namespace
}  // namespace lanewise::ir
