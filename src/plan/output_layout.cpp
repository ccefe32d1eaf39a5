#include "plan/output_layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

namespace lanewise::plan {
namespace {

using Order = std::vector<std::size_t>;
using Sources = std::vector<const Layout*>;

bool dense_in(const Layout& layout, const Order& order) {
  std::int64_t expected = layout.itemsize;
  for (const std::size_t dim : order) {
    if (layout.shape[dim] != 1 && layout.strides[dim] != expected) return false;
    expected *= layout.shape[dim];
  }
  return true;
}

Order order_by_stride(const Layout& layout) {
  Order order = row_major_order(layout.rank());
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return std::abs(layout.strides[a]) < std::abs(layout.strides[b]);
  });
  return order;
}

bool is_dense(const Layout& layout) {
  return dense_in(layout, order_by_stride(layout));
}

/// The same strides, for an item size of 1.
Layout in_elements(Layout layout) {
  for (std::int64_t& stride : layout.strides) stride /= layout.itemsize;
  layout.itemsize = 1;
  return layout;
}

/// Whether the dimension `fast`, now the faster, should be slower than `slow`. Nothing where no
/// input has an opinion, as when one of the two is broadcast in each.
std::optional<bool> out_of_order(const std::vector<Dims>& strides, const Dims& shape,
                                 std::size_t fast, std::size_t slow, StrideOrder order) {
  std::optional<bool> verdict;
  for (const Dims& input : strides) {
    const std::int64_t a = std::abs(input[fast]);
    const std::int64_t b = std::abs(input[slow]);
    if (a == 0 || b == 0) continue;
    if (order == StrideOrder::FirstWins) {
      if (a != b) return a > b;
      if (shape[fast] > shape[slow]) return true;
    } else if (shape[fast] != 1 && shape[slow] != 1) {
      verdict = verdict.value_or(true) && a > b;
    }
  }
  return verdict;
}

/// An insertion sort, because the comparison is not a strict weak order. PyTorch swaps across
/// undecided dimensions, where NumPy shifts them along.
Layout sorted_layout(const Sources& sources, const Dims& shape, StrideOrder rule) {
  std::vector<Dims> strides;
  for (const Layout* source : sources) strides.push_back(broadcast_strides(*source, shape));
  Order order = row_major_order(shape.size());
  for (auto next = order.begin(); next != order.end(); ++next) {
    auto moving = next;
    for (auto place = next; place-- != order.begin();) {
      const auto verdict = out_of_order(strides, shape, *place, *moving, rule);
      if (!verdict) continue;
      if (!*verdict) break;
      if (rule == StrideOrder::FirstWins) {
        std::iter_swap(place, moving);
      } else {
        std::rotate(place, moving, moving + 1);
      }
      moving = place;
    }
  }
  return dense_layout(shape, order, 1);
}

/// PyTorch does not sort for operands of one shape that are all dense in one way. The outcome
/// differs only in the strides of dimensions of size 1.
std::optional<Layout> shared_dense_layout(const Sources& sources, const Dims& shape) {
  const auto all = [&](const auto& holds) {
    return std::all_of(sources.begin(), sources.end(), [&](const Layout* s) { return holds(*s); });
  };
  if (!all([&](const Layout& source) { return source.shape == shape; })) return std::nullopt;
  std::vector<Order> formats{row_major_order(shape.size())};
  if (shape.size() == 4) formats.push_back({1, 3, 2, 0});  // channels last
  for (const Order& format : formats) {
    if (all([&](const Layout& source) { return dense_in(source, format); })) {
      return dense_layout(shape, format, 1);
    }
  }
  const Layout first = in_elements(*sources.front());
  if (all([&](const Layout& source) { return is_dense(source) && in_elements(source) == first; })) {
    return first;
  }
  return std::nullopt;
}

Layout elementwise_layout(const Sources& sources, StrideOrder order) {
  Dims shape;
  for (const Layout* source : sources) broadcast_with(shape, source->shape);
  if (order == StrideOrder::FirstWins) {
    if (auto shared = shared_dense_layout(sources, shape)) return std::move(*shared);
  }
  return sorted_layout(sources, shape, order);
}

Layout copy_layout(const Layout& source, StrideOrder order) {
  if (order == StrideOrder::FirstWins)
    return is_dense(source) ? in_elements(source) : sorted_layout({&source}, source.shape, order);
  // NumPy keeps no stride of a dimension of size 1.
  const Order by_rows = row_major_order(source.rank());
  for (const Order& format : {by_rows, Order(by_rows.rbegin(), by_rows.rend())}) {
    if (dense_in(source, format)) return dense_layout(source.shape, format, 1);
  }
  return dense_layout(source.shape, order_by_stride(source), 1);
}

/// The layouts of a formula's arrays. A long formula has few distinct ones, so each is found once.
class Propagation {
 public:
  Propagation(std::span<const Layout> inputs, StrideOrder order) : order_(order) {
    for (const Layout& input : inputs) arrays_.push_back(&input);
  }

  const Layout* find(std::int32_t array) const {
    return array < 0 ? &scalar_ : arrays_[static_cast<std::size_t>(array)];
  }

  void add(const ops::Dataflow::Temporary& temporary) {
    Sources sources;
    for (const std::int32_t source : temporary.sources) sources.push_back(find(source));
    auto [entry, added] = found_.try_emplace({temporary.is_copy, sources});
    if (added) {
      entry->second = temporary.is_copy ? copy_layout(*sources[0], order_)
                                        : elementwise_layout(sources, order_);
    }
    const auto same = std::find_if(sources.begin(), sources.end(),
                                   [&made = entry->second](const Layout* s) { return *s == made; });
    arrays_.push_back(same != sources.end() ? *same : &entry->second);
  }

 private:
  StrideOrder order_;
  Layout scalar_;
  Sources arrays_;
  std::map<std::pair<bool, Sources>, Layout> found_;
};

}  // namespace

std::vector<Layout> output_layouts(const ops::Dataflow& dataflow, std::span<const Layout> inputs,
                                   const Dims& shape, StrideOrder order) {
  Propagation propagation(inputs, order);
  for (const auto& temporary : dataflow.temporaries) propagation.add(temporary);
  std::vector<Layout> outputs;
  for (const std::int32_t result : dataflow.results) {
    if (result == ops::Dataflow::kRowMajor) {
      outputs.push_back(dense_layout(shape, row_major_order(shape.size()), 1));
      continue;
    }
    const Layout* natural = propagation.find(result);
    if (natural->shape == shape) {
      const bool is_input = std::cmp_less(result, inputs.size());
      outputs.push_back(is_input ? copy_layout(*natural, order) : in_elements(*natural));
      continue;
    }
    Sources sources{natural};
    for (const Layout& input : inputs) sources.push_back(&input);
    outputs.push_back(sorted_layout(sources, shape, order));
  }
  return outputs;
}

}  // namespace lanewise::plan
