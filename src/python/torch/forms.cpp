#include "python/torch/forms.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "backends/registry.hpp"
#include "base/names.hpp"
#include "python/arrays/operands.hpp"

namespace lanewise::python::torch {

Form::Form(nanobind::handle described) {
  if (!nanobind::isinstance<nanobind::tuple>(described)) {
    operand_ = describe_number(described.ptr());
    return;
  }
  std::string_view dtype_name;
  std::string_view device;
  std::tie(dtype_name, shape_, strides_, device) =
      nanobind::cast<std::tuple<std::string_view, plan::Dims, plan::Dims, std::string_view>>(
          described);
  ensure(shape_.size() == strides_.size(), "a shape and its strides differ in length");
  const DType dtype = find_dtype(dtype_name);
  operand_ = Operand::array(nullptr, dtype, shape_, nullptr, itemsize(dtype), true,
                            backends::find_place(device));
}

Operand Form::operand() const {
  Operand made = operand_;
  made.sizes = shape_.data();
  made.strides = strides_.data();
  return made;
}

Forms::Forms(const nanobind::list& described) {
  for (const nanobind::handle each : described) forms.emplace_back(each);
  for (const Form& form : forms) operands.push_back(form.operand());
}

}  // namespace lanewise::python::torch
