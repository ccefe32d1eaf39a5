#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lanewise/dtype.hpp"

namespace lanewise {

/// Whose rules a call follows. C++ calls follow PyTorch's.
enum class Framework : std::uint8_t { NumPy, PyTorch };

/// What an op does with a Python number, which decides how the number is narrowed.
enum class ScalarUse : std::uint8_t { Term, Factor, Comparand, Choice, Bound };

/// How a Python number becomes the dtype of the array that it meets. Floats that are too large
/// become infinite under all of them.
enum class Narrowing : std::uint8_t {
  /// An integer that does not fit wraps around.
  Wrap,
  /// An integer that does not fit is an error.
  Refuse,
  /// As Refuse, but an unsigned dtype takes a negative integer whose magnitude fits, and wraps it.
  RefuseMagnitude,
  /// A bound that excludes nothing is dropped. Otherwise as Refuse.
  DropIdleBound,
  /// Integers compare by value, whether or not they fit.
  Exact,
  /// As Wrap, but beside a half-precision array the number keeps float32 precision.
  KeepFloat32,
};

enum class Promotion : std::uint8_t {
  /// To a dtype that holds both operands' values: int32 with float32 is float64.
  ByValue,
  /// The higher category wins outright: int64 with float16 is float16.
  ByCategory,
};

/// Two ways of giving a new array the dimension order of its inputs.
enum class StrideOrder : std::uint8_t {
  /// NumPy's "K": where inputs disagree, row-major order stays.
  Consensus,
  /// PyTorch's: where inputs disagree, the first one decides.
  FirstWins,
};

/// Every difference between the frameworks that a call can show.
struct Rules {
  std::string_view name;
  Promotion promotion;
  StrideOrder stride_order;
  /// An operand of another dtype is copied before an op, and the copy's strides are what count.
  bool promotion_copies;
  /// A 0-d operand affects the dtype only if its category is higher than the others'.
  bool zero_dim_defers;
  /// A number with a dtype, such as `numpy.float32(2)`, counts as a Python number.
  bool scalars_are_weak;
  /// float8_e4m3fn has no infinity, and what is too large for it becomes its largest value, not
  /// NaN.
  bool float8_saturates;
  /// Complex numbers are ordered, by their real parts and then their imaginary ones.
  bool orders_complex;
  /// Subtraction refuses a bool beside any dtype, not just beside another bool.
  bool bool_never_subtracts;
  /// float64 reaches a narrow float by way of float32, and so is rounded twice.
  bool narrows_through_float32;
  /// A Python integer reaches float32 by way of float64, and so is rounded twice.
  bool integers_through_float64;
  /// `out` may be unsigned for a signed result.
  bool out_may_drop_sign;
  /// `out` may be larger than the inputs, which then broadcast to it.
  bool inputs_broadcast_to_out;
  /// An `out` with no elements is resized to fit.
  bool empty_out_is_resized;
  /// An input that partly overlaps an output is copied first. Otherwise that is an error.
  bool overlap_is_copied;
  /// An integer divided by zero gives 0 and a warning. Otherwise it is an error.
  bool zero_division_warns;
  /// Only a number is refused as an integer's negative exponent. An array of them gives 0 or +-1.
  bool negative_powers_truncate;
  /// A remainder of zero has the sign of the divisor, and not that of the dividend.
  bool zero_remainder_follows_divisor;
  /// `sign` and `heaviside` of NaN are NaN, and not 0 and 1.
  bool steps_keep_nan;
  /// The reciprocal of an integer is an integer.
  bool integer_reciprocals;
  /// What a bool becomes for an op that has no meaning on bools, such as `square`.
  DType counting_bool;
  /// Indexed by ScalarUse.
  std::array<Narrowing, 5> narrowing;
};

inline constexpr std::array<Rules, 2> kRules{{
    {
        .name = "NumPy",
        .promotion = Promotion::ByValue,
        .stride_order = StrideOrder::Consensus,
        .promotion_copies = false,
        .zero_dim_defers = false,
        .scalars_are_weak = false,
        .float8_saturates = false,
        .orders_complex = true,
        .bool_never_subtracts = false,
        .narrows_through_float32 = false,
        .integers_through_float64 = true,
        .out_may_drop_sign = false,
        .inputs_broadcast_to_out = true,
        .empty_out_is_resized = false,
        .overlap_is_copied = true,
        .zero_division_warns = true,
        .negative_powers_truncate = false,
        .zero_remainder_follows_divisor = true,
        .steps_keep_nan = true,
        .integer_reciprocals = true,
        .counting_bool = DType::Int8,
        .narrowing = {Narrowing::Refuse, Narrowing::Refuse, Narrowing::Exact, Narrowing::Wrap,
                      Narrowing::DropIdleBound},
    },
    {
        .name = "PyTorch",
        .promotion = Promotion::ByCategory,
        .stride_order = StrideOrder::FirstWins,
        .promotion_copies = true,
        .zero_dim_defers = true,
        .scalars_are_weak = true,
        .float8_saturates = true,
        .orders_complex = false,
        .bool_never_subtracts = true,
        .narrows_through_float32 = true,
        .integers_through_float64 = false,
        .out_may_drop_sign = true,
        .inputs_broadcast_to_out = false,
        .empty_out_is_resized = true,
        .overlap_is_copied = false,
        .zero_division_warns = false,
        .negative_powers_truncate = true,
        .zero_remainder_follows_divisor = false,
        .steps_keep_nan = false,
        .integer_reciprocals = false,
        .counting_bool = DType::Int64,
        .narrowing = {Narrowing::Wrap, Narrowing::KeepFloat32, Narrowing::Wrap,
                      Narrowing::RefuseMagnitude, Narrowing::RefuseMagnitude},
    },
}};

constexpr const Rules& rules_of(Framework framework) {
  return kRules[static_cast<std::size_t>(framework)];
}

}  // namespace lanewise
