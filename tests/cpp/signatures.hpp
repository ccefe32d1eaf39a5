#pragma once

#include <type_traits>

/// Compares Lanewise's declaration of a driver's function with the vendor's.
namespace lanewise::signatures {

/// The vendor's type for each of ours that differs in name.
template <class T>
struct Vendors {
  using Type = T;
};
template <class T>
struct Vendors<T*> {
  using Type = typename Vendors<T>::Type*;
};
template <class T>
struct Vendors<const T> {
  using Type = const typename Vendors<T>::Type;
};
// NOLINTBEGIN(bugprone-macro-parentheses)
#define STANDS_FOR(Ours, Theirs) \
  template <>                    \
  struct Vendors<Ours> {         \
    using Type = Theirs;         \
  }
// NOLINTEND(bugprone-macro-parentheses)

/// An int stands for any enumeration of its size, as itself or behind a pointer.
template <class Ours, class Theirs>
constexpr bool is_passed_as() {
  if constexpr (std::is_same_v<Ours, int*> && std::is_pointer_v<Theirs>) {
    return is_passed_as<int, std::remove_pointer_t<Theirs>>();
  } else if constexpr (std::is_enum_v<Theirs>) {
    return std::is_same_v<Ours, int> && sizeof(Theirs) == sizeof(int);
  } else {
    return std::is_same_v<typename Vendors<Ours>::Type, Theirs>;
  }
}

template <class Ours, class Theirs>
inline constexpr bool kAgrees = false;
template <class Result, class... Ours, class TheirResult, class... Theirs>
requires(sizeof...(Ours) ==
         sizeof...(Theirs)) inline constexpr bool kAgrees<Result(Ours...), TheirResult(Theirs...)> =
    is_passed_as<Result, TheirResult>() && (is_passed_as<Ours, Theirs>() && ...);

}  // namespace lanewise::signatures
