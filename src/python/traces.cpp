#include "python/traces.hpp"

#include <algorithm>

#include "python/operands.hpp"

namespace lanewise::python {
namespace {

namespace nb = nanobind;

constexpr std::size_t kMostTraces = 256;

}  // namespace

Trace Traces::find(nb::handle source, std::span<PyObject* const> selectors) {
  const auto same = [](const nb::object& kept, PyObject* given) {
    return same_selector(kept.ptr(), given);
  };
  for (const Entry& entry : entries_) {
    if (std::equal(entry.selectors.begin(), entry.selectors.end(), selectors.begin(),
                   selectors.end(), same)) {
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
