#include "python/formula/traces.hpp"

#include <nanobind/stl/vector.h>

#include <algorithm>

namespace lanewise::python {
namespace {

namespace nb = nanobind;

constexpr std::size_t kMostTraces = 256;

}  // namespace

Traces::Entry::Entry(nb::object given)
    : traced(std::move(given)),
      arguments(nb::cast<std::size_t>(traced.attr("arguments"))),
      reads(traced.attr("steps")),
      operands(nb::cast<std::vector<std::uint32_t>>(traced.attr("operands"))),
      trace(traced.attr("hand_over").is_none() ? nb::cast<Trace>(traced.attr("trace")) : Trace{}),
      rebuild(traced.attr("rebuild").is_none() ? nullptr : traced.attr("rebuild").ptr()),
      heeds_errstate(nb::cast<bool>(traced.attr("heeds_errstate"))),
      sets_errstate(nb::cast<bool>(traced.attr("sets_errstate"))) {}

std::shared_ptr<Traces::Entry> Traces::find(std::span<PyObject* const> arguments,
                                            Reads::Values& values) {
  // A read may run Python code, during which another thread may change the list.
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    std::shared_ptr<Entry> entry = entries_[i];
    if (entry->arguments != arguments.size() ||
        entry->reads.follow(arguments, values) != entry->reads.size())
      continue;
    if (i != 0 && i < entries_.size()) {
      const auto place = entries_.begin() + static_cast<std::ptrdiff_t>(i);
      std::rotate(entries_.begin(), place, place + 1);
    }
    return entry;
  }
  return nullptr;
}

std::shared_ptr<Traces::Entry> Traces::add(nb::object traced, std::span<PyObject* const> arguments,
                                           Reads::Values& values) {
  auto entry = std::make_shared<Entry>(std::move(traced));
  if (entry->reads.follow(arguments, values) != entry->reads.size()) return nullptr;
  entries_.insert(entries_.begin(), entry);
  if (entries_.size() > kMostTraces) {
    const std::shared_ptr<Entry> oldest = std::move(entries_.back());
    entries_.pop_back();
  }
  return entry;
}

int Traces::traverse(visitproc visit, void* arg) const {
  for (const auto& entry : entries_) Py_VISIT(entry->traced.ptr());
  return 0;
}

}  // namespace lanewise::python
