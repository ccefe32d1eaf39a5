#pragma once

#include <nanobind/nanobind.h>

#include "base/operand.hpp"
#include "plan/layout.hpp"

namespace lanewise::python::torch {

/// A number, or a tensor without its memory, as `lanewise._torch.shapes.form_of` describes it.
class Form {
 public:
  explicit Form(nanobind::handle described);

  /// It borrows from this.
  Operand operand() const;

 private:
  Operand operand_{};
  plan::Dims shape_;
  plan::Dims strides_;
};

/// Forms, and their operands.
struct Forms {
  explicit Forms(const nanobind::list& described);

  std::vector<Form> forms;
  std::vector<Operand> operands;
};

}  // namespace lanewise::python::torch
