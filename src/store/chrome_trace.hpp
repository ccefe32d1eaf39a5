#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lanewise::store {

/// The steps of some submits, with a row for each stream.
struct Timeline {
  struct Step {
    std::string_view name;
    std::size_t row;
    /// In microseconds.
    double begin, duration;
    std::string_view program;
    std::string result;
    bool compensates;
  };

  std::vector<std::string_view> rows;
  std::vector<Step> steps;
};

/// JSON in the trace event format, which chrome://tracing and Perfetto read.
std::string chrome_trace(const Timeline& timeline);

}  // namespace lanewise::store
