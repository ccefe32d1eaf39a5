#include "ops/integers.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V shift_left(X x) {
  const V shifted = integers::shift_left(x[0], x[1]);
  return x.guard(not_equal(integers::shift_right(shifted, x[1]), x[0]), shifted,
                 ir::Fault::Overflow);
}

V count_bits(V a) {
  return cast(a.dtype() == DType::Bool ? a : count_ones(integers::magnitude(a)), DType::UInt8);
}

// clang-format off
constexpr auto kBits = std::to_array<Op>({
    {"logical_and", {"input", "other"}, Logical, Any | Complex, Term,
     [](V a, V b) { return a & b; }, kFlat, "Whether both are nonzero."},
    {"logical_or", {"input", "other"}, Logical, Any | Complex, Term,
     [](V a, V b) { return a | b; }, kFlat, "Whether either is nonzero."},
    {"logical_xor", {"input", "other"}, Logical, Any | Complex, Term,
     [](V a, V b) { return a ^ b; }, kFlat, "Whether just one is nonzero."},
    {"logical_not", {"input"}, Logical, Any | Complex, Term,
     [](V a) { return ~a; }, kFlat, "Whether it is zero."},
    {"bitwise_and", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b) { return a & b; }, kFlat, "The bits set in both."},
    {"bitwise_or", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b) { return a | b; }, kFlat, "The bits set in either."},
    {"bitwise_xor", {"input", "other"}, Promote, Bits, Term,
     [](V a, V b) { return a ^ b; }, kFlat, "The bits set in just one."},
    {"bitwise_not", {"input"}, Promote, Bits, Term,
     [](V a) { return ~a; }, kFlat, "Each bit inverted. For a bool, its logical not."},
    {"bitwise_left_shift", {"input", "other"}, Promote, Integers, Term,
     [](X x) { return shift_left(x); }, kFlat,
     "`input << other`. An amount that is negative or past the width gives 0."},
    {"bitwise_right_shift", {"input", "other"}, Promote, Integers, Term,
     [](V a, V b) { return integers::shift_right(a, b); }, kFlat,
     "`input >> other`. An amount that is negative or past the width gives 0 or -1."},
    {"bitwise_count", {"input"}, Promote, Bits, Term,
     [](V a) { return count_bits(a); }, kFlat, "How many bits of the magnitude are set, as uint8."},
});
// clang-format on

}  // namespace

Family bits() {
  return {"Logic and bits", kBits};
}

}  // namespace lanewise::ops::table
