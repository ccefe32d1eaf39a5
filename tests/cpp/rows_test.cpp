// The definition of each fold, and the CPU held to it.

#include "random_rows.hpp"

namespace lanewise {
namespace {

std::uint64_t fold_of(ir::Fold fold, std::initializer_list<float> numbers) {
  std::vector<std::uint64_t> row;
  for (const float number : numbers) row.push_back(std::bit_cast<std::uint32_t>(number));
  return evaluate(fold, DType::Float32, row);
}

std::uint64_t pattern_of(float number) {
  return std::bit_cast<std::uint32_t>(number);
}

TEST(Folds, ASumIsThePairwiseTreeAndNeverMinusZero) {
  // From the left this is 2^24, since each 1 is lost. With 3 on the left of the root, it is 2^24
  // + 2.
  EXPECT_EQ(fold_of(ir::Fold::Sum, {0x1p24F, 1, 1, 1, 1}), pattern_of(0x1p24F + 4));
  EXPECT_EQ(fold_of(ir::Fold::Sum, {-0.0F, -0.0F}), pattern_of(0));
  EXPECT_EQ(fold_of(ir::Fold::Product, {}), pattern_of(1));
}

TEST(Folds, ExtremesOrderTheZerosAndPositionsDoNot) {
  EXPECT_EQ(fold_of(ir::Fold::Max, {-0.0F, 0, -0.0F}), pattern_of(0));
  EXPECT_EQ(fold_of(ir::Fold::Min, {0, -0.0F, 0}), pattern_of(-0.0F));
  EXPECT_EQ(fold_of(ir::Fold::ArgMax, {-1, -0.0F, 0}), 1);
  EXPECT_EQ(fold_of(ir::Fold::ArgMin, {1, -INFINITY, NAN, -NAN}), 2);
  EXPECT_EQ(fold_of(ir::Fold::Max, {}), pattern_of(-INFINITY));
}

TEST(Folds, TheCpuAgreesWithTheInterpreter) {
  trial::hold_rows_to_the_interpreter({}, sweep_size(10, 5));
}

}  // namespace
}  // namespace lanewise
