#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <ranges>
#include <type_traits>

#include "lanewise/containers.hpp"
#include "lanewise/limits.hpp"
#include "lanewise/scalar.hpp"
#include "lanewise/view.hpp"

namespace lanewise {

template <class T>
class Number;

/// One operand, borrowed for the length of a call: a View, a StridedContainer, a contiguous range
/// such as a std::vector, or a number, which behaves as a Python number does beside a tensor. For
/// an output, std::nullopt asks the call to allocate it.
class Argument {
 public:
  Argument(std::nullopt_t /*absent*/ = std::nullopt) {}
  Argument(const View& view) : kind_(Kind::View), view_(&view) {}

  template <class T>
  Argument(const Number<T>& number)
      : kind_(Kind::Scalar), scalar_(Scalar::of(T{})), stand_in_(number.stand_in()) {}

  template <detail::Numeric T>
  Argument(T number) : kind_(Kind::Scalar), scalar_(Scalar::of(number)) {}

  template <std::ranges::contiguous_range Range,
            Element T = std::remove_reference_t<std::ranges::range_reference_t<Range>>>
  requires(!StridedContainer<Range>)
      Argument(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : Argument(static_cast<T*>(std::ranges::data(range)), !std::ranges::borrowed_range<Range>) {
    add_dimension(static_cast<std::int64_t>(std::ranges::size(range)), 1);
  }

  template <StridedContainer Container>
  Argument(Container&& array)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : Argument(detail::first_element(array),
                 !std::is_lvalue_reference_v<Container> && detail::may_own_elements(array)) {
    detail::for_each_dimension(array,
                               [this](auto size, auto stride) { add_dimension(size, stride); });
  }

 private:
  friend struct detail::ArgumentReader;
  enum class Kind : std::uint8_t { Absent, Scalar, View, Container };

  template <Element T>
  Argument(T* data, bool is_temporary)
      : kind_(Kind::Container),
        writable_(!std::is_const_v<T>),
        is_temporary_(is_temporary),
        dtype_(dtype_of<T>()),
        data_(data) {}

  /// Dimensions past the limit are only counted, and the call refuses them.
  void add_dimension(std::int64_t size, std::int64_t stride) {
    if (rank_ < kMaxContainerRank) {
      shape_[rank_] = size;
      strides_[rank_] = stride;
    }
    ++rank_;
  }

  Kind kind_ = Kind::Absent;
  Scalar scalar_{};
  detail::StandIn stand_in_;
  const View* view_ = nullptr;
  bool writable_ = false;
  bool is_temporary_ = false;
  DType dtype_ = DType::Bool;
  const void* data_ = nullptr;
  std::size_t rank_ = 0;
  // Kept here so that a call allocates nothing.
  std::array<std::int64_t, kMaxContainerRank> shape_{};
  std::array<std::int64_t, kMaxContainerRank> strides_{};
};

}  // namespace lanewise
