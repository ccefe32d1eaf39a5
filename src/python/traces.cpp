#include "python/traces.hpp"

#include <algorithm>

namespace lanewise::python {
namespace {

namespace nb = nanobind;

constexpr std::size_t kMostTraces = 256;

/// Runs no Python code, which could change the entries while they are searched. A dtype is a
/// singleton, so a rare copy of one costs only another trace.
bool same_selector(const nb::object& kept, PyObject* given) {
  if (kept.ptr() == given) return true;
  return kept.is_valid() && given != nullptr && PyUnicode_CheckExact(kept.ptr()) &&
         PyUnicode_CheckExact(given) && PyUnicode_Compare(kept.ptr(), given) == 0;
}

}  // namespace

Trace Traces::find(nb::handle source, std::span<PyObject* const> selectors) {
  for (const Entry& entry : entries_) {
    if (std::equal(entry.selectors.begin(), entry.selectors.end(), selectors.begin(),
                   selectors.end(), same_selector)) {
      return entry.trace;
    }
  }
  Entry entry;
  nb::dict fixed;
  for (PyObject* selector : selectors) {
    if (selector != nullptr) fixed[nb::int_(entry.selectors.size())] = nb::handle(selector);
    entry.selectors.push_back(nb::borrow(selector));
  }
  entry.trace = nb::cast<Trace>(source.attr("trace")(selectors.size(), fixed));
  entries_.push_back(entry);
  if (entries_.size() > kMostTraces) {
    const Entry oldest = std::move(entries_.front());
    entries_.pop_front();
  }
  return entry.trace;
}

}  // namespace lanewise::python
