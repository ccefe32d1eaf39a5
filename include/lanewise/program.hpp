#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "lanewise/capacity.hpp"
#include "lanewise/number.hpp"

namespace lanewise {
namespace detail {
struct ContextState;
}

/// The streams, events and slots that programs are submitted with. Copies share one context.
class LANEWISE_API Context {
 public:
  /// A run fails if it waits for longer than `deadline` with no progress.
  explicit Context(std::string_view device = "cpu", const Capacity& capacity = {},
                   std::chrono::nanoseconds deadline = std::chrono::seconds(30));

  Phase phase() const;
  /// Waits for its launches, and refuses any more. If it throws, it can be called again.
  void close() const;

 private:
  friend class Program;
  explicit Context(std::shared_ptr<detail::ContextState> context) : context_(std::move(context)) {}

  std::shared_ptr<detail::ContextState> context_;
};

namespace detail {

template <class T>
concept ArrayList =
    std::ranges::contiguous_range<T> && std::derived_from<std::ranges::range_value_t<T>, View>;

/// One argument of a program, borrowed: an Argument, or a list of Views or Arrays.
struct ProgramArgument {
  template <std::convertible_to<Argument> T>
  ProgramArgument(T&& value)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : single(std::forward<T>(value)) {}

  template <ArrayList List>
  ProgramArgument(const List& list)
      : items(std::ranges::data(list)),
        count(std::ranges::size(list)),
        item([](const void* first, std::size_t index) {
          return Argument(static_cast<const std::ranges::range_value_t<List>*>(first)[index]);
        }) {}

  Argument single;
  const void* items = nullptr;
  std::size_t count = 1;
  /// Null unless it is a list.
  Argument (*item)(const void* first, std::size_t index) = nullptr;
};

/// What stands in for one argument.
struct StandIns {
  StandIn number;
  std::vector<View> arrays;
};

template <class T>
auto stand_in_for(const StandIns& given) {
  if constexpr (detail::Numeric<T>) {
    return Number<T>(given.number);
  } else if constexpr (ArrayList<T>) {
    return given.arrays;
  } else {
    return given.arrays.front();
  }
}

template <class... Args, class F, std::size_t... kIndex>
void call_on(F& function, std::span<const StandIns> given, std::index_sequence<kIndex...> /*all*/) {
  static_assert(std::is_void_v<decltype(function(stand_in_for<Args>(given[kIndex])...))>,
                "a prepared function returns nothing; write its results with `into`");
  function(stand_in_for<Args>(given[kIndex])...);
}

}  // namespace detail

/// Kernel calls that are submitted as one operator. Copies share one program, and any threads may
/// launch it.
class LANEWISE_API Program {
 public:
  /// See `prepare`.
  Program(const std::optional<Context>& context, std::span<const detail::ProgramArgument> arguments,
          const std::function<void(std::span<const detail::StandIns>)>& function);

  /// Takes new numbers, and arrays with the prepared dtypes, layouts and aliasing. Outside a
  /// StreamScope, it waits for the work to end.
  template <std::convertible_to<detail::ProgramArgument>... Args>
  void operator()(Args&&... args) const {
    launch(std::array<detail::ProgramArgument, sizeof...(Args)>{std::forward<Args>(args)...});
  }

  Context context() const;
  /// Refuses further launches. Its code and memory go once no run or graph holds them.
  void close() const;

 private:
  struct Handle;

  void launch(std::span<const detail::ProgramArgument> arguments) const;

  std::shared_ptr<Handle> handle_;
};

/// As below, with a context to share.
template <class F, std::convertible_to<detail::ProgramArgument>... Args>
Program prepare(const std::optional<Context>& context, F function, Args&&... args) {
  const auto record = [&](std::span<const detail::StandIns> given) {
    detail::call_on<std::remove_cvref_t<Args>...>(function, given,
                                                  std::index_sequence_for<Args...>{});
  };
  const std::array<detail::ProgramArgument, sizeof...(Args)> arguments{std::forward<Args>(args)...};
  return {context, arguments, record};
}

/// Runs `function` once and records its kernel calls, which write nothing. It is given a Number for
/// each number, a View with no data for each array, and a std::vector of those for each list.
///
///     auto step = lanewise::prepare([&](auto a, auto x) { scale.into({x}, 2 * a, x); }, 0.5, x);
///     step(0.25, x);
template <class F, std::convertible_to<detail::ProgramArgument>... Args>
requires(!std::convertible_to<F, std::optional<Context>>) Program
    prepare(F function, Args&&... args) {
  return prepare(std::nullopt, std::move(function), std::forward<Args>(args)...);
}

}  // namespace lanewise
