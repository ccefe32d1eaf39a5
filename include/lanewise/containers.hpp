#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <type_traits>

#include "lanewise/dtype.hpp"

// The arrays of other libraries, told by their members so that none of those libraries is needed.
namespace lanewise {
namespace detail {

template <class Pointer>
concept ElementPointer = std::is_pointer_v<Pointer> && Element<std::remove_pointer_t<Pointer>>;

/// An expression such as `a + b` has no `data()`, and a sparse matrix no strides.
template <class T>
concept EigenLike = requires(T& array) {
  { array.data() } -> ElementPointer;
  array.rows();
  array.cols();
  array.innerStride();
  array.outerStride();
  T::IsRowMajor;
  T::IsVectorAtCompileTime;
};

/// The strides count the items of `storage()`, which for `xt::real(z)` are not its elements.
template <class T>
concept XtensorLike = requires(T& array) {
  { array.data() } -> ElementPointer;
  array.data_offset();
  array.shape().size();
  array.strides()[0];
  requires sizeof(*array.data()) == sizeof(*array.storage().data());
};

/// An accessor that computes its elements, as one that scales them does, gives no reference.
template <class T>
concept ComputesElements = !std::is_lvalue_reference_v<typename T::reference>;

template <class T>
concept MayLackStrides = !std::bool_constant<T::is_always_strided()>::value;

/// Then the standard's `stride` does not compile.
template <class T>
concept HasRankZero = std::bool_constant<T::rank() == 0>::value;

// Each of those three is false for a type that lacks the member.
template <class T>
concept MdspanLike = !ComputesElements<T> && !MayLackStrides<T> && requires(T & array) {
  requires ElementPointer<std::remove_cvref_t<decltype(array.data_handle())>>;
  array.rank();
  array.extent(0);
  array.stride(0);
};

}  // namespace detail

/// One of Eigen's dense types, an xtensor container or strided view, or a type like std::mdspan.
template <class T, class U = std::remove_reference_t<T>>
concept StridedContainer = detail::EigenLike<U> || detail::XtensorLike<U> || detail::MdspanLike<U>;

namespace detail {

template <StridedContainer T>
auto* first_element(T& array) {
  if constexpr (EigenLike<T>) {
    return array.data();
  } else if constexpr (XtensorLike<T>) {
    return array.data() + array.data_offset();
  } else {
    return array.data_handle();
  }
}

/// Calls `visit(size, stride)` for each dimension, from the outermost. Strides are in elements.
template <StridedContainer T, class Visit>
void for_each_dimension(T& array, Visit visit) {
  const auto add = [&](auto size, auto stride) {
    visit(static_cast<std::int64_t>(size), static_cast<std::int64_t>(stride));
  };
  if constexpr (EigenLike<T>) {
    if constexpr (T::IsVectorAtCompileTime) {
      add(array.size(), array.innerStride());
    } else {
      add(array.rows(), T::IsRowMajor ? array.outerStride() : array.innerStride());
      add(array.cols(), T::IsRowMajor ? array.innerStride() : array.outerStride());
    }
  } else if constexpr (XtensorLike<T>) {
    for (std::size_t dim = 0; dim < array.shape().size(); ++dim)
      add(array.shape()[dim], array.strides()[dim]);
  } else if constexpr (!HasRankZero<T>) {
    for (decltype(array.rank() + 0) dim = 0; dim < array.rank(); ++dim)
      add(array.extent(dim), array.stride(dim));
  }
}

/// Whether the elements may end with the object: it has something to free, or holds them itself.
template <StridedContainer T>
bool may_own_elements(T& array) {
  const void* first = first_element(array);
  const void* begin = std::addressof(array);
  const void* end = std::addressof(array) + 1;
  const std::less<> precedes;
  return !std::is_trivially_destructible_v<T> || (!precedes(first, begin) && precedes(first, end));
}

}  // namespace detail
}  // namespace lanewise
