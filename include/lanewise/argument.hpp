#pragma once

#include <cstdint>
#include <optional>
#include <ranges>
#include <type_traits>

#include "lanewise/scalar.hpp"
#include "lanewise/view.hpp"

namespace lanewise {

template <class T>
class Number;

/// One operand, borrowed for the length of a call: a View, a contiguous range such as a
/// std::vector, or a number, which behaves as a Python number does beside a tensor. For an output,
/// std::nullopt asks the call to allocate it.
class Argument {
 public:
  Argument(std::nullopt_t /*absent*/ = std::nullopt) {}
  Argument(const View& view) : kind_(Kind::View), view_(&view) {}
  Argument(const Array& array) : kind_(Kind::Array), view_(&array) {}

  template <class T>
  Argument(const Number<T>& number)
      : kind_(Kind::Scalar), scalar_(Scalar::of(T{})), stand_in_(number.stand_in()) {}

  template <detail::Numeric T>
  Argument(T number) : kind_(Kind::Scalar), scalar_(Scalar::of(number)) {}

  template <std::ranges::contiguous_range Range,
            Element T = std::remove_reference_t<std::ranges::range_reference_t<Range>>>
  Argument(Range&& range)  // NOLINT(bugprone-forwarding-reference-overload): it is constrained.
      : kind_(Kind::Range),
        writable_(!std::is_const_v<T>),
        is_temporary_(!std::ranges::borrowed_range<Range>),
        dtype_(dtype_of<T>()),
        data_(std::ranges::data(range)),
        size_(static_cast<std::int64_t>(std::ranges::size(range))) {}

 private:
  friend struct detail::ArgumentReader;
  enum class Kind : std::uint8_t { Absent, Scalar, View, Array, Range };

  Kind kind_ = Kind::Absent;
  Scalar scalar_{};
  detail::StandIn stand_in_;
  const View* view_ = nullptr;
  bool writable_ = false;
  bool is_temporary_ = false;
  DType dtype_ = DType::Bool;
  const void* data_ = nullptr;
  std::int64_t size_ = 0;
};

}  // namespace lanewise
