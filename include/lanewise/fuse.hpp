#pragma once

#include <memory>
#include <ranges>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/argument.hpp"

namespace lanewise {
namespace detail {

class Deferral;

/// While it lives, this thread's calls of formulas are deferred.
class LANEWISE_API FuseScope {
 public:
  FuseScope();
  FuseScope(const FuseScope&) = delete;
  FuseScope& operator=(const FuseScope&) = delete;
  /// If `finish` was not reached, it still runs the calls that were made.
  ~FuseScope();

  /// Lets calls on these views be deferred.
  void watch(const std::vector<View*>& views) const;
  /// Runs what is pending.
  void finish();

 private:
  /// Null inside another scope, on a stream and in `prepare`, which each take the calls themselves.
  std::shared_ptr<Deferral> deferral_;
};

template <class T>
concept ViewList = std::ranges::range<T> && std::derived_from<std::ranges::range_value_t<T>, View>;

/// What a fused function gets for an argument.
template <class T>
decltype(auto) fused_argument(T&& argument) {
  using Plain = std::remove_cvref_t<T>;
  if constexpr (std::derived_from<Plain, View>) {
    return Plain(argument);
  } else if constexpr (ViewList<Plain>) {
    return std::vector<std::ranges::range_value_t<Plain>>(std::ranges::begin(argument),
                                                          std::ranges::end(argument));
  } else if constexpr (std::convertible_to<T, Argument> &&
                       !std::convertible_to<T, std::string_view> &&
                       (StridedContainer<T> || std::ranges::range<T>)) {
    return view_of(argument);
  } else {
    return std::forward<T>(argument);
  }
}

template <class T>
void gather_views(T& given, std::vector<View*>& views) {
  if constexpr (std::derived_from<T, View>) {
    views.push_back(&given);
  } else if constexpr (ViewList<T>) {
    for (View& view : given) views.push_back(&view);
  }
}

}  // namespace detail

/// Returns a function that calls `function`, defers the calls of formulas that it makes, and runs
/// them as fused kernels when an element is asked for, or at its end. It gets a View for each
/// container among the arguments, and must reach that memory only through Views.
///
///     auto steps = lanewise::fuse([&](auto x) { return sub(x.slice(0, 1), x.slice(0, 0, -1)); });
template <class F>
[[nodiscard]] auto fuse(F function) {
  return [function = std::move(function)]<class... Args>(Args&&... args) {
    std::tuple<decltype(detail::fused_argument(std::declval<Args>()))...> given{
        detail::fused_argument(std::forward<Args>(args))...};
    std::vector<View*> views;
    std::apply([&](auto&... each) { (detail::gather_views(each, views), ...); }, given);
    detail::FuseScope scope;
    scope.watch(views);
    if constexpr (std::is_void_v<decltype(std::apply(function, std::move(given)))>) {
      std::apply(function, std::move(given));
      scope.finish();
    } else {
      auto result = std::apply(function, std::move(given));
      scope.finish();
      return result;
    }
  };
}

}  // namespace lanewise
