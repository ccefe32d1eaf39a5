#include "python/formula/signature.hpp"

#include <nanobind/stl/string.h>

#include <algorithm>

#include "base/error.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

[[noreturn]] void refuse_input_count(const std::string& function, std::size_t inputs) {
  refuse(ErrorKind::Value, "{}: {} inputs and an output are past the limit of {} operands",
         function, inputs, kMaxOperands);
}

}  // namespace

Signature::Signature(nb::handle source)
    : name_(nb::cast<std::string>(source.attr("name"))),
      positional_only_(nb::cast<std::size_t>(source.attr("positional_only"))),
      positional_(nb::cast<std::size_t>(source.attr("positional"))),
      variadic_(nb::cast<std::string>(source.attr("variadic"))) {
  const nb::object defaults = source.attr("defaults");
  for (const nb::handle name : source.attr("names")) {
    parameters_.push_back({name.ptr(), PyDict_GetItem(defaults.ptr(), name.ptr())});
  }
  if (parameters_.size() >= kMaxOperands) refuse_input_count(name_, parameters_.size());
}

std::string Signature::parameter_name(std::size_t index) const {
  if (index < parameters_.size()) return nb::cast<std::string>(nb::handle(parameters_[index].name));
  return fmt::format("{}[{}]", variadic_, index - parameters_.size());
}

void Signature::bind(PyObject* const* args, std::size_t count, PyObject* keywords,
                     bool takes_target, Arguments& bound) const {
  const std::size_t placed = std::min(count, positional_);
  if (placed < count && variadic_.empty()) {
    refuse(ErrorKind::Type, "{}: takes {} positional argument{}, but {} were given", name_,
           positional_, positional_ == 1 ? "" : "s", count);
  }
  bound.count = parameters_.size() + count - placed;
  if (bound.count >= kMaxOperands) refuse_input_count(name_, bound.count);
  for (std::size_t i = 0; i < parameters_.size(); ++i)
    bound.slots[i] = i < placed ? args[i] : nullptr;
  std::copy(args + placed, args + count, &bound.slots[parameters_.size()]);

  for (Py_ssize_t i = 0; keywords != nullptr && i < PyTuple_GET_SIZE(keywords); ++i) {
    bind_keyword(PyTuple_GET_ITEM(keywords, i), (args + count)[i], takes_target, bound);
  }
  for (std::size_t i = placed; i < parameters_.size(); ++i) {
    if (bound.slots[i] == nullptr) bound.slots[i] = parameters_[i].fallback;
    if (bound.slots[i] == nullptr) {
      refuse(ErrorKind::Type, "{}: argument '{}' is missing", name_, parameter_name(i));
    }
  }
}

void Signature::bind_keyword(PyObject* keyword, PyObject* value, bool takes_target,
                             Arguments& bound) const {
  const auto take = [&](const char* option, PyObject*& place) {
    if (PyUnicode_CompareWithASCIIString(keyword, option) != 0) return false;
    place = value != Py_None ? value : nullptr;
    return true;
  };
  if (take("out", bound.out) || take("config", bound.config)) return;
  if (takes_target && PyUnicode_Check(value) && take("target", bound.target)) return;
  for (std::size_t i = positional_only_; i < parameters_.size(); ++i) {
    if (keyword != parameters_[i].name && PyUnicode_Compare(keyword, parameters_[i].name) != 0)
      continue;
    if (std::exchange(bound.slots[i], value) == nullptr) return;
    refuse(ErrorKind::Type, "{}: argument '{}' is given twice", name_, parameter_name(i));
  }
  if (takes_target && take("target", bound.target)) return;
  refuse(ErrorKind::Type, "{}: there is no keyword argument {}", name_, nb::repr(keyword).c_str());
}

}  // namespace lanewise::python
