#include "call/repeated_launch.hpp"

#include <algorithm>

#include "backends/counters.hpp"
#include "backends/registry.hpp"
#include "call/bound_call.hpp"
#include "call/launch.hpp"

namespace lanewise::call {

std::optional<RepeatedLaunch> RepeatedLaunch::of(const graph::Graph& graph, const graph::Node& node,
                                                 Frontend& frontend) {
  const graph::Settings& settings = node.settings;
  if (node.can_fail || !settings.config.plan_cache ||
      backends::traits_of(settings.place).queues_launches) {
    return std::nullopt;
  }
  // Made-up addresses, too far apart for any two buffers to meet.
  const auto address_of = [](graph::BufferId id) {
    return reinterpret_cast<char*>((std::uintptr_t{id} + 1) << 44U);  // NOLINT(*-no-int-to-ptr)
  };
  std::array<Operand, kMaxOperands> room;  // NOLINT(*-member-init): written as far as it is used.
  const std::span<Operand> operands = graph::operands_of(graph, node, address_of, room);
  const Call call{*node.formula, operands, settings.dialect, settings.config, settings.threads};
  const BoundCall bound =
      naming_errors(call.formula.name, [&] { return BoundCall(call, frontend); });
  const CachedPlan& plan = bound.cached();
  if (plan.can_fail || !plan.has_elements() || bound.aliasing().must_copy.any())
    return std::nullopt;

  RepeatedLaunch made;
  made.plan_ = bound.share_plan();
  made.uniforms_.assign(bound.uniforms().begin(), bound.uniforms().end());
  made.is_in_place_ = bound.aliasing().in_place;
  for (std::uint32_t place = 0; place < plan.plan.operand_slots.size(); ++place) {
    const std::size_t slot = plan.plan.operand_slots[place];
    if (slot >= node.arguments.size()) continue;
    const graph::Argument& argument = node.arguments[slot];
    if (argument.reads() || argument.writes())
      made.arrays_.push_back({place, argument.view.buffer, argument.view.offset});
  }
  for (const graph::Argument& argument : node.arguments) {
    if (argument.variable != 0) made.variables_.push_back({argument.variable - 1, argument.number});
  }
  return made;
}

bool RepeatedLaunch::run(std::span<const Scalar> numbers, AddressOf address_of,
                         Frontend& frontend) const {
  const auto is_as_before = [&](const Variable& variable) {
    const Scalar& now = numbers[variable.index];
    return now.bits == variable.sample.bits && now.imaginary == variable.sample.imaginary;
  };
  const auto plan = std::ranges::all_of(variables_, is_as_before) ? plan_.lock() : nullptr;
  if (!plan) return false;
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
  std::fill_n(data.begin(), plan->plan.operand_slots.size(), nullptr);
  for (const Array& array : arrays_) data[array.place] = address_of(array.buffer) + array.offset;
  backends::counters.launches.add();
  plan->backend->run(plan->workload(), frontend, [&](const backends::Venue& venue) {
    return launch(*plan, {data.data(), uniforms_.data(), is_in_place_}, venue);
  });
  return true;
}

}  // namespace lanewise::call
