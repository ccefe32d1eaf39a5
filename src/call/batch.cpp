#include "call/batch.hpp"

#include <algorithm>

#include "call/launch.hpp"

namespace lanewise::call {

Batch::Batch(std::size_t calls) {
  items_.reserve(calls);
  data_.reserve(4 * calls);
  uniforms_.reserve(calls);
}

void Batch::add(const BoundCall& bound) {
  const CachedPlan& plan = bound.cached();
  workload_ = {plan.place, workload_.nanoseconds + plan.nanoseconds,
               workload_.can_fail || plan.can_fail};
  has_scratch_ = has_scratch_ || plan.scratch_bytes != 0;
  items_.push_back({bound.share_plan(), data_.size(), uniforms_.size(), bound.aliasing().in_place});
  data_.insert(data_.end(), bound.data().begin(), bound.data().end());
  uniforms_.insert(uniforms_.end(), bound.uniforms().begin(), bound.uniforms().end());
}

/// Whether no span of memory that one call writes meets another span.
bool Batch::are_independent() const {
  struct Span {
    std::intptr_t low;
    std::intptr_t high;
    bool written;
  };
  const auto writes_to_out = [](const Item& item) { return item.plan->writes_to_out; };
  if (std::ranges::none_of(items_, writes_to_out)) return true;
  std::vector<Span> spans;
  spans.reserve(data_.size());
  for (const Item& item : items_) {
    const plan::CallPlan& plan = item.plan->plan;
    const auto first = std::ssize(spans);
    for (std::size_t k = plan.operand_slots.size(); k-- > 0;) {
      if (plan.iteration.operands[k].is_index) continue;
      const plan::Extent& extent = plan.slots[plan.operand_slots[k]].extent;
      const auto base = reinterpret_cast<std::intptr_t>(data_[item.data + k]);
      const Span span{base + extent.low, base + extent.high, plan.iteration.operands[k].is_output};
      // Outputs come first, and one stands for an input that it replaces.
      const auto same = [&](const Span& own) {
        return own.low == span.low && own.high == span.high;
      };
      if (std::none_of(spans.begin() + first, spans.end(), same)) spans.push_back(span);
    }
  }
  std::ranges::sort(spans, {}, &Span::low);
  std::intptr_t used_to = 0;
  std::intptr_t written_to = 0;
  for (const Span& span : spans) {
    if (span.low < (span.written ? used_to : written_to)) return false;
    used_to = std::max(used_to, span.high);
    if (span.written) written_to = std::max(written_to, span.high);
  }
  return true;
}

backends::Arguments Batch::arguments_of(const Item& item) const {
  return {data_.data() + item.data, uniforms_.data() + item.uniforms, item.in_place};
}

backends::Faults Batch::launch(backends::Caller& caller, int threads) const {
  const backends::Backend& backend = *items_.front().plan->backend;
  return backend.run(workload_, caller, [&](const backends::Venue& venue) {
    if (has_scratch_) {  // The calls use it one after another.
      backends::Faults faults = 0;
      for (const Item& item : items_) faults |= call::launch(*item.plan, arguments_of(item), venue);
      return faults;
    }
    std::vector<backends::Launch> launches;
    launches.reserve(items_.size());
    for (const Item& item : items_)
      launches.push_back({item.plan->stages.front().executable.get(), arguments_of(item)});
    return backend.launch_all(launches, venue, threads, [this] { return are_independent(); });
  });
}

}  // namespace lanewise::call
