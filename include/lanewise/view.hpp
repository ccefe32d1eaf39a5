#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/config.hpp"
#include "lanewise/containers.hpp"
#include "lanewise/dtype.hpp"
#include "lanewise/export.hpp"

namespace lanewise {
namespace detail {

struct ArgumentReader;
class Deferral;
class WatchedMemory;

/// What a value stands for while `prepare` records. `recorder` is 0 for an ordinary value.
struct StandIn {
  std::uint64_t recorder = 0;
  std::uint32_t index = 0;
};

}  // namespace detail

/// A strided array in memory that the caller keeps alive, unless the view was made from an Array. A
/// view of const data cannot be an output.
class LANEWISE_API View {
 public:
  using Bound = std::optional<std::int64_t>;

  /// `strides` are in elements, and may be 0 or negative. Without them the array is row-major.
  template <Element T>
  View(T* data, std::vector<std::int64_t> shape, std::vector<std::int64_t> strides = {})
      : View(data, dtype_of<T>(), std::move(shape), std::move(strides), !std::is_const_v<T>) {}
  View(const void* data, DType dtype, std::vector<std::int64_t> shape,
       std::vector<std::int64_t> strides, bool writable);

  /// The same view, of memory on a device: "cuda", which is the current GPU, "cuda:1" or "cpu".
  View on(std::string_view device) const;
  /// Where its memory is: "cpu", or such as "cuda:0".
  std::string device() const;

  DType dtype() const { return dtype_; }
  std::span<const std::int64_t> shape() const { return shape_; }
  std::span<const std::int64_t> strides() const { return strides_; }
  bool writable() const { return writable_; }
  /// The number of elements.
  std::int64_t size() const;

  /// The first element, of any dtype. Both refuse a stand-in of `prepare`.
  const void* address() const;
  /// The first element. Refuses a `T` that is not the dtype, or not const if the view is.
  template <Element T>
  T* data() const {
    check_access(dtype_of<T>(), !std::is_const_v<T>);
    return static_cast<T*>(const_cast<void*>(data_));
  }
  /// One element, in the host's memory. Refuses what `data` does, and an index that is out of
  /// range.
  template <Element T, std::integral... Index>
  T& at(Index... index) const {
    T* first = data<T>();
    return first[offset_of(std::array<std::int64_t, sizeof...(Index)>{to_index(index)...})];
  }

  // Views of the same memory. A negative dimension or index counts from the end.

  /// As Python's `start:stop:step` along one dimension. Write `std::nullopt` for an open end.
  View slice(std::int64_t dim, Bound start, Bound stop = std::nullopt, std::int64_t step = 1) const;
  /// One index of a dimension, which the result lacks.
  View select(std::int64_t dim, std::int64_t index) const;
  /// With the dimensions in reverse order.
  View transpose() const;
  /// Dimension `i` of the result is dimension `order[i]` of this view.
  View permute(const std::vector<std::int64_t>& order) const;
  /// In row-major order. One size may be -1. Refuses a shape that only a copy could have.
  View reshape(const std::vector<std::int64_t>& shape) const;
  View broadcast_to(const std::vector<std::int64_t>& shape) const;

 private:
  friend class Array;
  friend struct detail::ArgumentReader;
  friend class detail::Deferral;

  /// A huge unsigned index must not become a negative one, which would count from the end.
  template <std::integral Index>
  static std::int64_t to_index(Index index) {
    const auto converted = static_cast<std::int64_t>(index);
    return std::is_unsigned_v<Index> && converted < 0 ? INT64_MAX : converted;
  }

  void check_access(DType dtype, bool writes) const;
  /// In elements, from the first.
  std::int64_t offset_of(std::span<const std::int64_t> index) const;
  /// The view whose elements lie where `move` says. `method` is for messages.
  template <class Move>
  View rearranged(std::string_view method, Move move) const;

  const void* data_ = nullptr;
  DType dtype_ = DType::Bool;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
  bool writable_ = false;
  Target target_ = Target::Cpu;
  std::uint8_t device_index_ = 0;
  detail::StandIn stand_in_;
  /// Null unless the memory is an Array's.
  std::shared_ptr<void> owner_;
  /// Not null if a fused function may have calls pending on its memory.
  std::shared_ptr<detail::WatchedMemory> watched_;
};

/// An output that a call allocated. Copies and views share its memory, and the last one frees it.
class Array : public View {
 public:
  Array(View view, std::shared_ptr<void> owner) : View(std::move(view)) {
    owner_ = std::move(owner);
  }

  Array slice(std::int64_t dim, Bound start, Bound stop = std::nullopt,
              std::int64_t step = 1) const {
    return {View::slice(dim, start, stop, step), owner_};
  }
  Array select(std::int64_t dim, std::int64_t index) const {
    return {View::select(dim, index), owner_};
  }
  Array transpose() const { return {View::transpose(), owner_}; }
  Array permute(const std::vector<std::int64_t>& order) const {
    return {View::permute(order), owner_};
  }
  Array reshape(const std::vector<std::int64_t>& shape) const {
    return {View::reshape(shape), owner_};
  }
  Array broadcast_to(const std::vector<std::int64_t>& shape) const {
    return {View::broadcast_to(shape), owner_};
  }
};

/// A View of a container's elements, to slice them. The container must outlive it.
template <StridedContainer Container>
View view_of(Container& array) {
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  detail::for_each_dimension(array, [&](std::int64_t size, std::int64_t stride) {
    shape.push_back(size);
    strides.push_back(stride);
  });
  return {detail::first_element(array), std::move(shape), std::move(strides)};
}

template <std::ranges::contiguous_range Range>
requires(!StridedContainer<Range>) View view_of(Range& range) {
  return {std::ranges::data(range), {static_cast<std::int64_t>(std::ranges::size(range))}};
}

/// A temporary would be gone before the view is used.
template <class Container>
View view_of(const Container&& temporary) = delete;

}  // namespace lanewise
