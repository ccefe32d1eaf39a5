#pragma once

#include <nanobind/nanobind.h>

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "ops/formula.hpp"

namespace lanewise::python {

/// One run of a Python function on stand-ins.
struct Trace {
  std::shared_ptr<const ops::Formula> formula;
  /// A function that returns a tuple of one gets a tuple of one back.
  bool returns_tuple = false;
};

/// A function's traces, one for each choice of selectors. Used under the GIL.
class Traces {
 public:
  /// Traces through `source` on a miss.
  Trace find(nanobind::handle source, std::span<PyObject* const> selectors);

 private:
  struct Entry {
    std::vector<nanobind::object> selectors;
    Trace trace;
  };

  /// The oldest first.
  std::deque<Entry> entries_;
};

}  // namespace lanewise::python
