#include "lanewise/view.hpp"

#include <algorithm>

#include "api/deferral.hpp"
#include "backends/registry.hpp"
#include "base/error.hpp"
#include "graph/views.hpp"
#include "plan/layout.hpp"

namespace lanewise {

View::View(const void* data, DType dtype, std::vector<std::int64_t> shape,
           std::vector<std::int64_t> strides, bool writable)
    : data_(data),
      dtype_(dtype),
      shape_(std::move(shape)),
      strides_(std::move(strides)),
      writable_(writable) {
  const bool negative =
      std::any_of(shape_.begin(), shape_.end(), [](auto size) { return size < 0; });
  if (negative || !plan::element_count(shape_)) {
    refuse(ErrorKind::Value, "View: no array has shape {}", tuple_text(shape_));
  }
  if (strides_.empty()) {
    strides_ = plan::dense_layout(shape_, plan::row_major_order(shape_.size()), 1).strides;
  }
  if (strides_.size() != shape_.size()) {
    refuse(ErrorKind::Value, "View: shape {} and strides {} differ in length", tuple_text(shape_),
           tuple_text(strides_));
  }
  if (data == nullptr && size() != 0) {
    refuse(ErrorKind::Value, "View: the data of shape {} is null", tuple_text(shape_));
  }
}

View View::on(std::string_view device) const {
  check_access(dtype_, false);
  const Place place = backends::find_place(device);
  View moved = *this;
  moved.watched_ = nullptr;
  moved.target_ = place.target;
  moved.device_index_ = place.index;
  return moved;
}

std::string View::device() const {
  return name(Place{target_, device_index_});
}

std::int64_t View::size() const {
  return plan::element_count(shape_).value_or(0);
}

const void* View::address() const {
  check_access(dtype_, false);
  return data_;
}

std::int64_t View::offset_of(std::span<const std::int64_t> index) const {
  if (!backends::backend_of(target_).traits.is_addressable)
    refuse(ErrorKind::Type, "View::at: the elements are on {}; copy them to the host", device());
  bool fits = index.size() == shape_.size();
  std::int64_t offset = 0;
  for (std::size_t dim = 0; fits && dim < index.size(); ++dim) {
    const std::int64_t place = index[dim] < 0 ? index[dim] + shape_[dim] : index[dim];
    fits = place >= 0 && place < shape_[dim];
    if (fits) offset += place * strides_[dim];
  }
  if (!fits) {
    refuse(ErrorKind::Value, "View::at: shape {} has no index {}", tuple_text(shape_),
           tuple_text(index));
  }
  return offset;
}

template <class Move>
View View::rearranged(std::string_view method, Move move) const {
  try {
    // With an item size of 1, offsets and strides count elements.
    const graph::Strided whole{0, {shape_, strides_, 1}};
    if (!plan::extent_of(whole.layout)) {
      refuse(ErrorKind::Value, "no memory can hold shape {} with strides {}", tuple_text(shape_),
             tuple_text(strides_));
    }
    graph::Strided part = move(whole);
    View made = *this;
    if (size() != 0) made.data_ = static_cast<const char*>(data_) + part.offset * itemsize(dtype_);
    made.shape_ = std::move(part.layout.shape);
    made.strides_ = std::move(part.layout.strides);
    return made;
  } catch (const Error& error) {
    refuse(error.kind(), "View::{}: {}", method, error.what());
  }
}

View View::slice(std::int64_t dim, Bound start, Bound stop, std::int64_t step) const {
  return rearranged("slice",
                    [&](const auto& whole) { return graph::slice(whole, dim, start, stop, step); });
}

View View::select(std::int64_t dim, std::int64_t index) const {
  return rearranged("select", [&](const auto& whole) { return graph::select(whole, dim, index); });
}

View View::transpose() const {
  return rearranged("transpose", [](graph::Strided whole) {
    std::reverse(whole.layout.shape.begin(), whole.layout.shape.end());
    std::reverse(whole.layout.strides.begin(), whole.layout.strides.end());
    return whole;
  });
}

View View::permute(const std::vector<std::int64_t>& order) const {
  return rearranged("permute", [&](const auto& whole) { return graph::permute(whole, order); });
}

View View::reshape(const std::vector<std::int64_t>& shape) const {
  return rearranged("reshape", [&](const auto& whole) {
    if (auto reshaped = graph::reshape(whole, shape)) return *std::move(reshaped);
    refuse(ErrorKind::Value, "shape {} with strides {} would have to be copied to have shape {}",
           tuple_text(shape_), tuple_text(strides_), tuple_text(shape));
  });
}

View View::broadcast_to(const std::vector<std::int64_t>& shape) const {
  return rearranged("broadcast_to",
                    [&](const auto& whole) { return graph::broadcast(whole, shape); });
}

void View::check_access(DType dtype, bool writes) const {
  if (stand_in_.recorder != 0) {
    refuse(ErrorKind::Type, "View: a stand-in of prepare has no data; only a kernel can use it");
  }
  if (dtype != dtype_) refuse(ErrorKind::Type, "View: the dtype is {}, not {}", dtype_, dtype);
  if (writes && !writable_) refuse(ErrorKind::Value, "View: the data is read-only");
  call::naming_errors("View", [&] { detail::Deferral::expose(this); });
}

}  // namespace lanewise
