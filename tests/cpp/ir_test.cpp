#include "ir/printer.hpp"
#include "ir/split.hpp"
#include "ir/value.hpp"
#include "support.hpp"

namespace lanewise::ir {
namespace {

class Ir : public testing::Test {
 protected:
  Value leaf(Primitive primitive, DType dtype, std::uint64_t index) {
    return {builder, builder.leaf(primitive, dtype, index)};
  }

  Builder builder;
  Value x = leaf(Primitive::Input, DType::Float32, 0);
};

TEST_F(Ir, SharesRepeatedWorkAndFoldsConstants) {
  EXPECT_EQ((x * 2).id(), (x * (x.constant(3) - 1)).id());
  EXPECT_EQ(select(x.constant(1) < 2, x, 0).id(), x.id());
}

TEST_F(Ir, KeepsEveryOperationThatCanChangeABit) {
  EXPECT_NE((x + 0).id(), x.id());
  EXPECT_NE(x.constant(0.0).id(), x.constant(-0.0).id());
  const Value half = cast(x, DType::Float16);
  EXPECT_NE(cast(half, DType::Float32).id(), x.id());
  EXPECT_EQ(cast(cast(half, DType::Float32), DType::Float16).id(), half.id());
}

TEST_F(Ir, RefusesAnIllTypedNode) {
  EXPECT_THROW(x + cast(x, DType::Float64), InternalError);
  EXPECT_THROW(x & x, InternalError);  // NOLINT(misc-redundant-expression)
  EXPECT_THROW(-cast(x, DType::Float16), InternalError);
}

TEST_F(Ir, SplitMovesScalarWorkToTheHostAndDropsTheRest) {
  const Value used = leaf(Primitive::Input, DType::Float32, 2);
  const Value scalar = leaf(Primitive::Uniform, DType::Float64, 1);
  const Value result = used * cast(scalar / 3, DType::Float32) + 0.1;
  const Split parts = split(std::move(builder).finish({result.id()}), 0);
  EXPECT_THAT(parts.inputs, testing::ElementsAre(2));
  EXPECT_EQ(print(parts.host),
            "%0: float64 = uniform 1\n%1: float64 = const 3\n%2: float64 = div %0 %1\n"
            "%3: float32 = cast %2\nreturn %3\n");
  EXPECT_EQ(print(parts.kernel),
            "%0: float32 = input 0\n%1: float32 = uniform 0\n%2: float32 = mul %0 %1\n"
            "%3: float32 = const 0.1\n%4: float32 = add %2 %3\nreturn %4\n");
}

}  // namespace
}  // namespace lanewise::ir
