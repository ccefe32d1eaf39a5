#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lanewise/pointwise.hpp"

// Functions of whole rows, under PyTorch's rules. Each returns a new Array. Inside `prepare` they
// fuse with the formulas before and after them.
//
//     const Array totals = lanewise::sum(x, {.axes = {-1}, .keepdims = true});
namespace lanewise {

/// What a reduction is over.
struct Over {
  /// A negative axis counts from the last. With none, it is over all of them.
  std::vector<int> axes{};
  /// The result has those axes, with size 1.
  bool keepdims = false;
  Config config{};
};

namespace detail {

LANEWISE_API Array reduce(std::string_view name, const Argument& input, const Over& over,
                          std::optional<double> setting = std::nullopt);

}  // namespace detail

inline Array sum(const Argument& input, const Over& over = {}) {
  return detail::reduce("sum", input, over);
}
inline Array prod(const Argument& input, const Over& over = {}) {
  return detail::reduce("prod", input, over);
}
inline Array mean(const Argument& input, const Over& over = {}) {
  return detail::reduce("mean", input, over);
}
inline Array amax(const Argument& input, const Over& over = {}) {
  return detail::reduce("amax", input, over);
}
inline Array amin(const Argument& input, const Over& over = {}) {
  return detail::reduce("amin", input, over);
}
inline Array argmax(const Argument& input, const Over& over = {}) {
  return detail::reduce("argmax", input, over);
}
inline Array argmin(const Argument& input, const Over& over = {}) {
  return detail::reduce("argmin", input, over);
}
inline Array any(const Argument& input, const Over& over = {}) {
  return detail::reduce("any", input, over);
}
inline Array all(const Argument& input, const Over& over = {}) {
  return detail::reduce("all", input, over);
}
inline Array count_nonzero(const Argument& input, const Over& over = {}) {
  return detail::reduce("count_nonzero", input, over);
}
inline Array logsumexp(const Argument& input, const Over& over = {}) {
  return detail::reduce("logsumexp", input, over);
}
inline Array softmax(const Argument& input, const Over& over = {}) {
  return detail::reduce("softmax", input, over);
}
inline Array log_softmax(const Argument& input, const Over& over = {}) {
  return detail::reduce("log_softmax", input, over);
}
inline Array nansum(const Argument& input, const Over& over = {}) {
  return detail::reduce("nansum", input, over);
}
inline Array nanprod(const Argument& input, const Over& over = {}) {
  return detail::reduce("nanprod", input, over);
}
inline Array nanmean(const Argument& input, const Over& over = {}) {
  return detail::reduce("nanmean", input, over);
}
inline Array nanmax(const Argument& input, const Over& over = {}) {
  return detail::reduce("nanmax", input, over);
}
inline Array nanmin(const Argument& input, const Over& over = {}) {
  return detail::reduce("nanmin", input, over);
}

// These divide by the number of elements less `correction`.
inline Array var(const Argument& input, const Over& over = {}, double correction = 1) {
  return detail::reduce("var", input, over, correction);
}
inline Array stddev(const Argument& input, const Over& over = {}, double correction = 1) {
  return detail::reduce("std", input, over, correction);
}
inline Array nanvar(const Argument& input, const Over& over = {}, double correction = 1) {
  return detail::reduce("nanvar", input, over, correction);
}
inline Array nanstd(const Argument& input, const Over& over = {}, double correction = 1) {
  return detail::reduce("nanstd", input, over, correction);
}

/// An `order` of 0 counts the nonzero elements, and one of infinity gives the greatest size.
LANEWISE_API Array vector_norm(const Argument& input, const Over& over = {}, double order = 2);

}  // namespace lanewise
