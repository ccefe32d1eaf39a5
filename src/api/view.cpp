#include "lanewise/view.hpp"

#include <algorithm>

#include "backends/registry.hpp"
#include "base/error.hpp"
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

void View::check_access(DType dtype, bool writes) const {
  if (stand_in_.recorder != 0) {
    refuse(ErrorKind::Type, "View: a stand-in of prepare has no data; only a kernel can use it");
  }
  if (dtype != dtype_) refuse(ErrorKind::Type, "View: the dtype is {}, not {}", dtype_, dtype);
  if (writes && !writable_) refuse(ErrorKind::Value, "View: the data is read-only");
}

}  // namespace lanewise
