#include "call/batch.hpp"

#include <algorithm>

namespace lanewise::call {

Batch::Batch(std::size_t calls) {
  items_.reserve(calls);
  data_.reserve(4 * calls);
  uniforms_.reserve(calls);
}

void Batch::add(const BoundCall& bound) {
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

void Batch::launch_on(StreamHandle stream) const {
  for (const Item& item : items_) {
    item.plan->on_device->launch(
        stream, {data_.data() + item.data, uniforms_.data() + item.uniforms, nullptr});
  }
}

backends::Faults Batch::launch(backends::cpu::Team team, int threads) {
  std::vector<backends::cpu::Launch> launches;
  launches.reserve(items_.size());
  double nanoseconds = 0;
  for (const Item& item : items_) {
    launches.push_back(
        {item.plan->schedule,
         item.plan->kernel->kernel,
         {data_.data() + item.data, uniforms_.data() + item.uniforms, item.in_place}});
    nanoseconds += item.plan->schedule.nanoseconds;
  }
  const int members = backends::cpu::threads_worth(nanoseconds, threads);
  return backends::cpu::launch_all(launches, members > 1 && are_independent() ? members : 1, team);
}

}  // namespace lanewise::call
