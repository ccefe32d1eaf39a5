#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lanewise/config.hpp"
#include "lanewise/dtype.hpp"
#include "lanewise/export.hpp"

namespace lanewise {
namespace detail {

struct ArgumentReader;

/// What a value stands for while `prepare` records. `recorder` is 0 for an ordinary value.
struct StandIn {
  std::uint64_t recorder = 0;
  std::uint32_t index = 0;
};

}  // namespace detail

/// A strided array in memory that the caller owns and keeps alive. A view of const data cannot be
/// an output.
class LANEWISE_API View {
 public:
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

 private:
  friend struct detail::ArgumentReader;

  void check_access(DType dtype, bool writes) const;

  const void* data_ = nullptr;
  DType dtype_ = DType::Bool;
  std::vector<std::int64_t> shape_;
  std::vector<std::int64_t> strides_;
  bool writable_ = false;
  Target target_ = Target::Cpu;
  std::uint8_t device_index_ = 0;
  detail::StandIn stand_in_;
};

/// An output that a call allocated. Copies share its memory, and the last one frees it.
class Array : public View {
 public:
  Array(View view, std::shared_ptr<void> owner) : View(std::move(view)), owner_(std::move(owner)) {}

 private:
  friend struct detail::ArgumentReader;

  std::shared_ptr<void> owner_;
};

}  // namespace lanewise
