#include "graph/strips.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"

namespace lanewise::graph {

Strip::Strip(const Argument& argument, const Sweep::Part& part)
    : buffer(argument.view.buffer), is_written(argument.writes()), rows(part.rows) {
  const plan::Layout& layout = *argument.view.layout;
  if (part.axis && !argument.is_table) step = layout.strides[*part.axis];
  const plan::Extent extent = plan::extent_of(layout).value();
  start = argument.view.offset + extent.low;
  end = argument.view.offset + extent.high;
  low = start - std::min<std::int64_t>(0, step * (rows - 1));
  high = end - std::max<std::int64_t>(0, step * (rows - 1));
}

std::optional<std::int64_t> rows_between(const Strip& earlier, const Strip& later) {
  if (earlier.rows == 1 && later.step <= 0) return 0;
  const std::int64_t step = earlier.rows > 1 ? earlier.step : later.step;
  if (step <= 0 || (later.rows > 1 && later.step != step)) return std::nullopt;
  const std::int64_t reach = later.high - 1 - earlier.low;
  return reach >= 0 ? reach / step : -ceil_div(-reach, step);
}

}  // namespace lanewise::graph
