#pragma once

#include <array>
#include <concepts>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "lanewise/argument.hpp"
#include "lanewise/expr.hpp"
#include "lanewise/limits.hpp"
#include "lanewise/plan.hpp"

namespace lanewise {
namespace ops {
struct Formula;
}

namespace detail {

using Function = std::function<std::vector<Expr>(std::span<const Expr>)>;
using FormulaPointer = std::shared_ptr<const ops::Formula>;

LANEWISE_API FormulaPointer trace(std::string name, std::size_t inputs, const Function& function);
LANEWISE_API std::vector<Expr> call_traced(const ops::Formula& formula, std::span<const Expr> args);
/// `made` has a place for each output, which is filled if the call allocates that one.
LANEWISE_API void run(const ops::Formula& formula, const Config& config,
                      std::span<const Argument> inputs, std::span<const Argument> outputs,
                      std::span<std::optional<Array>> made);
LANEWISE_API Plan explain(const ops::Formula& formula, const Config& config,
                          std::span<const Argument> inputs, std::optional<Target> target);

template <std::size_t>
using ExprAt = const Expr&;

template <class F, std::size_t... kIndex>
constexpr bool takes(std::index_sequence<kIndex...> /*indices*/) {
  return std::is_invocable_v<F&, ExprAt<kIndex>...>;
}

/// The fewest arguments that `F` takes.
template <class F, std::size_t kCount = 1>
constexpr std::size_t arity() {
  static_assert(kCount < kMaxOperands, "a formula must take 1 to 255 arguments of type Expr");
  if constexpr (kCount >= kMaxOperands || takes<F>(std::make_index_sequence<kCount>{})) {
    return kCount;
  } else {
    return arity<F, kCount + 1>();
  }
}

template <class Result>
auto as_tuple(const Result& result) {
  if constexpr (std::is_convertible_v<Result, Expr>) {
    return std::tuple<Expr>(result);
  } else {
    return result;
  }
}

/// The one item, or a std::array of them all.
template <std::size_t kCount, class Get>
auto one_or_many(Get get) {
  if constexpr (kCount == 1) {
    return get(0);
  } else {
    return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...> /*indices*/) {
      return std::array{get(kIndex)...};
    }
    (std::make_index_sequence<kCount>{});
  }
}

}  // namespace detail

/// A traced formula. It is immutable and cheap to copy, and any threads may call it at once. Calls
/// follow PyTorch's rules, and throw Error for arguments that they refuse.
template <std::size_t kInputs, std::size_t kOutputs>
class Pointwise {
 public:
  explicit Pointwise(detail::FormulaPointer formula) : formula_(std::move(formula)) {}

  /// Returns a new Array, or a std::array of them for several outputs.
  template <std::convertible_to<Argument>... Args>
  requires(sizeof...(Args) == kInputs) auto operator()(Args&&... args) const {
    auto made = into({}, std::forward<Args>(args)...);
    return detail::one_or_many<kOutputs>([&](std::size_t i) { return *std::move(made[i]); });
  }

  /// Inside another formula, returns an Expr or a std::array of them.
  template <std::convertible_to<Expr>... Args>
  requires(sizeof...(Args) == kInputs && (std::same_as<Args, Expr> || ...)) auto operator()(
      const Args&... args) const {
    const auto results = detail::call_traced(*formula_, std::array<Expr, kInputs>{args...});
    return detail::one_or_many<kOutputs>([&](std::size_t i) { return results[i]; });
  }

  /// Writes to `outputs`, which may be inputs too. Returns an Array for each that is std::nullopt.
  template <std::convertible_to<Argument>... Args>
  requires(sizeof...(Args) == kInputs) std::array<std::optional<Array>, kOutputs> into(
      const std::array<Argument, kOutputs>& outputs, Args&&... args)
  const {
    std::array<std::optional<Array>, kOutputs> made;
    detail::run(*formula_, config_, std::array<Argument, kInputs>{std::forward<Args>(args)...},
                outputs, made);
    return made;
  }

  /// The plan that a call with these arguments would follow. Nothing is run or compiled.
  template <std::convertible_to<Argument>... Args>
  requires(sizeof...(Args) == kInputs) Plan explain(Args&&... args)
  const { return explain_for(std::nullopt, std::forward<Args>(args)...); }

  template <std::convertible_to<Argument>... Args>
  requires(sizeof...(Args) == kInputs) Plan
      explain_for(std::optional<Target> target, Args&&... args)
  const {
    return detail::explain(*formula_, config_,
                           std::array<Argument, kInputs>{std::forward<Args>(args)...}, target);
  }

  /// The same formula, with other options.
  Pointwise with(const Config& config) const {
    Pointwise changed = *this;
    changed.config_ = config;
    return changed;
  }

 private:
  detail::FormulaPointer formula_;
  Config config_;
};

/// Runs `function` once, on stand-ins, and returns the formula that it computes. It returns an
/// Expr, or a tuple, pair or array of them. `name` is for messages. Give `kInputs` if the function
/// is variadic.
///
///     auto axpy = lanewise::pointwise([](auto a, auto x, auto y) { return a * x + y; });
template <std::size_t kInputs = 0, class F>
auto pointwise(F function, std::string name = "formula") {
  if constexpr (kInputs == 0) {
    return pointwise<detail::arity<F>()>(std::move(function), std::move(name));
  } else {
    const auto results_of = [&](std::span<const Expr> args) {
      return [&]<std::size_t... kIndex>(std::index_sequence<kIndex...> /*indices*/) {
        return detail::as_tuple(function(args[kIndex]...));
      }
      (std::make_index_sequence<kInputs>{});
    };
    const auto listed = [&](std::span<const Expr> args) {
      return std::apply([](const auto&... result) { return std::vector<Expr>{Expr(result)...}; },
                        results_of(args));
    };
    return Pointwise<kInputs, std::tuple_size_v<decltype(results_of({}))>>(
        detail::trace(std::move(name), kInputs, listed));
  }
}

}  // namespace lanewise
