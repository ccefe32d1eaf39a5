#include "ops/reductions.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "ops/floats.hpp"
#include "ops/math/complex.hpp"
#include "ops/math/math.hpp"

namespace lanewise::ops {
namespace reductions {
namespace {

using ir::Fold;
using V = ir::Value;
using enum Reduction::Integers;
using Gives = Reduction::Gives;

constexpr double kEndless = std::numeric_limits<double>::infinity();
constexpr double kNoNumber = std::numeric_limits<double>::quiet_NaN();

V total(V x) {
  return is_complex(x.dtype()) ? any::by_parts(x, total) : ir::reduce(Fold::Sum, x);
}

V length(V x) {
  return cast(ir::reduce(Fold::Length, x.truth(true)), part_dtype(x.dtype()));
}

V count(V condition) {
  return total(cast(condition, DType::Int64));
}

V over(V x, V n) {
  return is_complex(x.dtype()) ? complex(real(x) / n, imag(x) / n) : x / n;
}

V squared(V x) {
  return is_complex(x.dtype()) ? real(x) * real(x) + imag(x) * imag(x) : x * x;
}

V size_of(V x) {
  return is_complex(x.dtype()) ? any::magnitude(x) : abs(x);
}

V is_nonzero(V x) {
  return is_complex(x.dtype()) ? is_nonzero(real(x)) | is_nonzero(imag(x)) : cast(x, DType::Bool);
}

V is_number(V x) {
  return is_float(x.dtype()) ? ~is_nan(x) : x.truth(true);
}

V replace_nan(V x, double replacement) {
  return is_float(x.dtype()) ? select(is_nan(x), replacement, x) : x;
}

V numbers(V x) {
  return cast(count(is_number(x)), x.dtype());
}

/// The deviations sum to n times the error of the rounded mean, which is then taken out.
V variance_of(V deviation, V n, V correction) {
  const V squares = total(squared(deviation));
  const V corrected = squares - n * squared(over(total(deviation), n));
  return at_least(select(is_finite(corrected), corrected, squares), 0) /
         at_least(n - correction, 0);
}

V variance(V x, V correction) {
  return variance_of(x - over(total(x), length(x)), length(x), correction);
}

V nan_variance(V x, V correction) {
  const V n = numbers(x);
  const V deviation = select(is_nan(x), 0, x - total(replace_nan(x, 0)) / n);
  return select(n > correction, variance_of(deviation, n, correction), kNoNumber);
}

template <Fold kFold>
V folded(V x, V /*setting*/ = {}) {
  const bool widens = kFold >= Fold::ArgMax && itemsize(x.dtype()) < 4;
  return ir::reduce(kFold, widens ? cast(x, DType::Int32) : x);
}

/// A row of NaN alone gives NaN, or the position -1.
template <Fold kFold>
V folded_numbers(V x, V /*setting*/) {
  if (!is_float(x.dtype())) return folded<kFold>(x);
  const bool is_least = kFold == Fold::Min || kFold == Fold::ArgMin;
  return select(folded<Fold::Max>(is_number(x)),
                folded<kFold>(replace_nan(x, is_least ? kEndless : -kEndless)),
                kFold >= Fold::ArgMax ? -1 : kNoNumber);
}

V below_peak(V x) {
  return x - folded<Fold::Max>(x);
}

V log_sum_exp(V x, V /*setting*/) {
  const V peak = folded<Fold::Max>(x);
  const V shift = select(is_infinite(peak), 0, peak);
  return log(total(exp(x - shift))) + shift;
}

V softmax(V x, V /*setting*/) {
  const V weight = exp(below_peak(x));
  return weight * (1 / total(weight));
}

V log_softmax(V x, V /*setting*/) {
  return below_peak(x) - log(total(exp(below_peak(x))));
}

// clang-format off
constexpr auto kTable = std::to_array<Reduction>({
    {"sum", Widened, Gives::Value, [](V x, V) { return total(x); }, true},
    {"prod", Widened, Gives::Value, folded<Fold::Product>},
    {"mean", Averaged, Gives::Value, [](V x, V) { return over(total(x), length(x)); }, true},
    {"var", Averaged, Gives::Value, variance, true, "correction"},
    {"std", Averaged, Gives::Value, [](V x, V c) { return sqrt(variance(x, c)); }, true, "correction"},
    {"amax", Kept, Gives::Extreme, folded<Fold::Max>},
    {"amin", Kept, Gives::Extreme, folded<Fold::Min>},
    {"argmax", Kept, Gives::Position, folded<Fold::ArgMax>},
    {"argmin", Kept, Gives::Position, folded<Fold::ArgMin>},
    {"any", Kept, Gives::Truth, [](V x, V) { return folded<Fold::Max>(is_nonzero(x)); }, true},
    {"all", Kept, Gives::Truth, [](V x, V) { return folded<Fold::Min>(is_nonzero(x)); }, true},
    {"count_nonzero", Kept, Gives::Value, [](V x, V) { return count(is_nonzero(x)); }, true},
    {"logsumexp", Floated, Gives::Value, log_sum_exp},
    {"softmax", Averaged, Gives::Elements, softmax},
    {"log_softmax", Averaged, Gives::Elements, log_softmax},
    {"norm_0", Averaged, Gives::Value,
     [](V x, V) { return cast(count(is_nonzero(x)), part_dtype(x.dtype())); }, true},
    {"norm_1", Averaged, Gives::Value, [](V x, V) { return total(size_of(x)); }, true},
    {"norm_2", Averaged, Gives::Value, [](V x, V) { return sqrt(total(squared(x))); }, true},
    {"norm_max", Averaged, Gives::Extreme, [](V x, V) { return folded<Fold::Max>(size_of(x)); }, true},
    {"norm_min", Averaged, Gives::Extreme, [](V x, V) { return folded<Fold::Min>(size_of(x)); }, true},
    {"norm", Averaged, Gives::Value,
     [](V x, V p) { return pow(total(pow(size_of(x), p)), 1 / p); }, true, "ord"},
    {"nansum", Widened, Gives::Value, [](V x, V) { return total(replace_nan(x, 0)); }},
    {"nanprod", Widened, Gives::Value, [](V x, V) { return folded<Fold::Product>(replace_nan(x, 1)); }},
    {"nanmean", Averaged, Gives::Value, [](V x, V) { return total(replace_nan(x, 0)) / numbers(x); }},
    {"nanvar", Averaged, Gives::Value, nan_variance, false, "correction"},
    {"nanstd", Averaged, Gives::Value, [](V x, V c) { return sqrt(nan_variance(x, c)); }, false, "correction"},
    {"nanmax", Kept, Gives::Extreme, folded_numbers<Fold::Max>},
    {"nanmin", Kept, Gives::Extreme, folded_numbers<Fold::Min>},
    {"nanargmax", Kept, Gives::Position, folded_numbers<Fold::ArgMax>},
    {"nanargmin", Kept, Gives::Position, folded_numbers<Fold::ArgMin>},
});
// clang-format on

DType working_dtype(const Reduction& reduction, DType given, Dialect dialect) {
  const bool is_pytorch = dialect.framework == Framework::PyTorch;
  const bool is_whole = !is_inexact(given);
  if (is_float8(given) || (is_complex(given) && !reduction.takes_complex) ||
      (is_pytorch && is_whole && reduction.integers == Averaged) ||
      (is_pytorch && given == DType::Bool && reduction.gives == Gives::Position)) {
    refuse(ErrorKind::Type, "{} has no kernel for {} under {}'s rules", reduction.name, given,
           dialect.rules().name);
  }
  if (!is_whole || reduction.integers == Kept) return given;
  if (reduction.integers != Widened) return is_pytorch ? dialect.default_float : DType::Float64;
  return is_unsigned(given) && !is_pytorch ? DType::UInt64 : DType::Int64;
}

}  // namespace
}  // namespace reductions

const Reduction& find_reduction(std::string_view name) {
  const auto* found = std::ranges::find(reductions::kTable, name, &Reduction::name);
  if (found == reductions::kTable.end())
    refuse(ErrorKind::Value, "{} is not a reduction", in_quotes(name));
  return *found;
}

Term apply_reduction(const Reduction& reduction, const Term& argument, const Term& setting,
                     const Typer& typer, Dialect dialect) {
  const DType given = typer.dtype_of(argument);
  const DType dtype = reductions::working_dtype(reduction, given, dialect);
  const Term x = typer.cast(argument, dtype);
  const ir::Value value = reduction.body(
      x.value, setting.value.present() ? cast(real(setting.value), part_dtype(x.value.dtype()))
                                       : ir::Value{});
  const bool is_rounded = is_narrow(dtype) && is_float(value.dtype());
  const Term result{value, {is_rounded ? dtype : value.dtype(), x.type.standing}};
  const bool stays_a_byte = reduction.gives == Reduction::Gives::Truth && given == DType::UInt8 &&
                            dialect.framework == Framework::PyTorch;
  return stays_a_byte ? typer.cast(result, given) : result;
}

}  // namespace lanewise::ops
