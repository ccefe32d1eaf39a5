#pragma once

#include <bit>
#include <functional>
#include <limits>
#include <span>

#include "lanewise/argument.hpp"
#include "lanewise/error.hpp"

namespace lanewise {
namespace detail {

/// Computes a number from those of a launch that come before it.
using Derivation = std::function<Scalar(std::span<const Scalar>)>;

LANEWISE_API StandIn add_derivation(std::initializer_list<StandIn> sources, Derivation derivation);

template <class T>
T value_at(const Number<T>& number, std::span<const Scalar> launch) {
  const Scalar& value = launch[number.stand_in().index - 1];
  if constexpr (Complex<T>) {
    using Part = typename T::value_type;
    return {static_cast<Part>(std::bit_cast<double>(value.bits)),
            static_cast<Part>(std::bit_cast<double>(value.imaginary))};
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(std::bit_cast<double>(value.bits));
  } else {
    return static_cast<T>(value.bits);
  }
}

template <Numeric T>
T value_at(T constant, std::span<const Scalar> /*launch*/) {
  return constant;
}

template <class T>
StandIn stand_in_of(const T& value) {
  if constexpr (Numeric<T>) {
    return {};
  } else {
    return value.stand_in();
  }
}

}  // namespace detail

/// Stands for a number among the arguments of `prepare`, or for one computed from them. It has no
/// value to give: pass it to a kernel, to arithmetic or to `derive`, and each launch does the same.
template <class T>
class Number {
 public:
  explicit Number(detail::StandIn stand_in) : stand_in_(stand_in) {}

  detail::StandIn stand_in() const { return stand_in_; }

 private:
  detail::StandIn stand_in_;
};

/// The Number that `function` gives at each launch. Its arguments are Numbers or constants.
///
///     auto decayed = lanewise::derive([](double b, int t) { return std::pow(b, t); }, 0.9, step);
template <class F, class... Args>
auto derive(F function, const Args&... args) {
  const auto at = [=](std::span<const Scalar> launch) {
    return function(detail::value_at(args, launch)...);
  };
  return Number<decltype(at({}))>(detail::add_derivation(
      {detail::stand_in_of(args)...},
      [at](std::span<const Scalar> launch) { return Scalar::of(at(launch)); }));
}

namespace detail {

template <class T>
inline constexpr bool kIsNumber = false;
template <class T>
inline constexpr bool kIsNumber<Number<T>> = true;

template <class A, class B>
concept NumberOperands = (kIsNumber<A> && (kIsNumber<B> || Numeric<B>)) ||
                         (Numeric<A> && kIsNumber<B>);

template <class Operation, class A, class B>
auto arithmetic(const A& a, const B& b) {
  const auto function = [](auto x, auto y) {
    using Result = decltype(x + y);
    if constexpr (std::is_integral_v<Result> && std::is_same_v<Operation, std::divides<>>) {
      if (y == 0) throw Error(ErrorKind::ZeroDivision, "an integer Number is divided by zero");
      if (std::is_signed_v<Result> && static_cast<Result>(y) == static_cast<Result>(-1) &&
          static_cast<Result>(x) == std::numeric_limits<Result>::min()) {
        throw Error(ErrorKind::Overflow, "the least integer Number is divided by -1");
      }
    }
    return Operation{}(static_cast<Result>(x), static_cast<Result>(y));
  };
  return derive(function, a, b);
}

}  // namespace detail

// These are C++'s own arithmetic, on the types that the Numbers stand for.
// clang-format off
template <class A, class B> requires detail::NumberOperands<A, B>
auto operator+(const A& a, const B& b) { return detail::arithmetic<std::plus<>>(a, b); }
template <class A, class B> requires detail::NumberOperands<A, B>
auto operator-(const A& a, const B& b) { return detail::arithmetic<std::minus<>>(a, b); }
template <class A, class B> requires detail::NumberOperands<A, B>
auto operator*(const A& a, const B& b) { return detail::arithmetic<std::multiplies<>>(a, b); }
template <class A, class B> requires detail::NumberOperands<A, B>
auto operator/(const A& a, const B& b) { return detail::arithmetic<std::divides<>>(a, b); }
template <class T>
auto operator-(const Number<T>& a) { return derive(std::negate<>(), a); }
// clang-format on

}  // namespace lanewise
