#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <deque>

#include "base/fork.hpp"
#include "base/names.hpp"
#include "python/bindings.hpp"
#include "python/formula/traces.hpp"
#include "python/torch/forms.hpp"
#include "python/torch/torch.hpp"
#include "takeover/draws/take.hpp"
#include "takeover/eligibility.hpp"
#include "takeover/scope.hpp"
#include "takeover/take.hpp"

namespace lanewise::python::torch {
namespace {

namespace nb = nanobind;

/// Python names an overload or a scope by its place here. All of it is changed under the GIL.
struct Registry {
  std::deque<takeover::Overload> overloads;
  /// The overloads that `enable` takes over, with their names.
  std::deque<std::tuple<std::string, std::string, takeover::Overload*>> overridden;
  /// The overloads that count the draws of each bridge::Distribution.
  std::vector<takeover::Overload*> draws;
  /// The overloads of random ops that only PyTorch has, whose calls are counted.
  std::vector<takeover::Overload*> lacking;
  std::deque<takeover::Scope> scopes;

  const takeover::Scope* scope(std::optional<std::size_t> id) const {
    return id ? &scopes.at(*id) : nullptr;
  }
};

auto& registry = *new Registry;

/// For each argument the codes that it may have. Then, for the host and for devices, the formula
/// and the dtypes in which it gives PyTorch's bits. Last, the dtypes that it is written for.
using VariantRow = std::tuple<std::vector<nb::bytes>, std::vector<Trace>,
                              std::vector<std::vector<std::string>>, std::vector<std::string>>;

std::bitset<kDTypeCount> set_of(const std::vector<std::string>& dtypes) {
  std::bitset<kDTypeCount> set;
  for (const std::string& dtype : dtypes) set.set(static_cast<std::size_t>(find_dtype(dtype)));
  return set;
}

std::uint64_t add_overload(bool takes_lists, bool uniform, int on_device,
                           const std::vector<std::string>& leaves,
                           const std::vector<VariantRow>& variants) {
  takeover::Overload& overload = registry.overloads.emplace_back();
  overload.id = registry.overloads.size() - 1;
  overload.takes_lists = takes_lists;
  overload.uniform = uniform;
  overload.on_device = static_cast<takeover::OnDevice>(on_device);
  overload.leaves = set_of(leaves);
  for (const auto& [sets, traces, same_bits, dtypes] : variants) {
    takeover::Variant& variant = overload.variants.emplace_back();
    variant.formulas = {traces.at(0).formula, traces.at(1).formula};
    variant.same_bits = {set_of(same_bits.at(0)), set_of(same_bits.at(1))};
    variant.dtypes = set_of(dtypes);
    for (const nb::bytes& set : sets) {
      std::bitset<256>& accepts = variant.accepts.emplace_back();
      for (const char code : std::string_view(set.c_str(), set.size()))
        accepts.set(static_cast<unsigned char>(code));
    }
  }
  return overload.id;
}

/// Returns the overload of each distribution.
std::vector<std::uint64_t> serve_draws() {
  if (registry.draws.empty()) {
    for (int i = 0; i < static_cast<int>(bridge::Distribution::Count); ++i)
      registry.draws.push_back(&registry.overloads[add_overload(false, false, 0, {}, {})]);
    installed()->dispatcher().serve_draws([](const takeover::Scope* scope, bridge::DrawCall& call) {
      takeover::Overload& overload = *registry.draws[static_cast<std::size_t>(call.distribution())];
      return takeover::draws::take(overload, scope, call, torch_team());
    });
  }
  std::vector<std::uint64_t> ids;
  for (const takeover::Overload* overload : registry.draws) ids.push_back(overload->id);
  return ids;
}

void override_overload(std::size_t id, std::string name, std::string overload_name,
                       std::size_t op) {
  takeover::Overload& overload = registry.overloads.at(id);
  overload.op = op;
  registry.overridden.emplace_back(std::move(name), std::move(overload_name), &overload);
}

/// Returns the overload that counts its calls.
std::uint64_t count_lacking(std::string name, std::string overload_name) {
  takeover::Overload& overload = registry.overloads[add_overload(false, false, 0, {}, {})];
  registry.lacking.push_back(&overload);
  registry.overridden.emplace_back(std::move(name), std::move(overload_name), &overload);
  return overload.id;
}

void count_call(takeover::Overload& overload) {
  overload.outcomes[static_cast<std::size_t>(bridge::Outcome::Lacking)].add();
  backends::counters.fallbacks.add();
}

/// For a node of a compiled graph: the place of its variant, and its side. `codes` has one for each
/// argument, and `inputs` a form for each tensor and number.
std::optional<std::tuple<std::ptrdiff_t, bool>> eligible_variant(std::size_t id,
                                                                 const std::vector<int>& codes,
                                                                 const nb::list& inputs,
                                                                 std::string_view result) {
  const takeover::Overload& overload = registry.overloads.at(id);
  const Forms forms(inputs);
  if (std::max(codes.size(), forms.operands.size()) > bridge::kMostArguments) return std::nullopt;
  bridge::Entry entry{};
  entry.count = forms.operands.size();
  std::ranges::copy(forms.operands, entry.operands.begin());
  for (std::size_t i = 0; i < codes.size(); ++i)
    entry.codes |= static_cast<std::uint64_t>(codes[i]) << (8 * i);
  const takeover::Variant* variant = takeover::find_variant(overload, entry, entry.all());
  if (variant == nullptr ||
      !takeover::matches_native(*variant, entry, entry.all(), find_dtype(result)))
    return std::nullopt;
  return std::tuple(variant - overload.variants.data(), entry.has_device_kernel());
}

using RangeRow = std::tuple<std::string, int, std::int64_t, std::int64_t, std::string>;

std::size_t add_scope(const std::vector<std::optional<std::vector<RangeRow>>>& ops,
                      const Config& config, bool weighs_speed) {
  takeover::Scope scope{registry.scopes.size(), {}, config, weighs_speed};
  for (const auto& rows : ops) {
    auto& ranges = scope.ops.emplace_back();
    if (!rows) continue;
    ranges.emplace();
    for (const auto& [dtype, layout, from, below, model] : *rows)
      ranges->push_back(
          {find_dtype(dtype), static_cast<takeover::LayoutKind>(layout), from, below, model});
  }
  return registry.scopes.emplace_back(std::move(scope)).id;
}

void install() {
  std::vector<bridge::Dispatcher::Route> routes;
  for (const auto& [name, overload_name, overload] : registry.overridden) {
    routes.push_back({name, overload_name, overload, std::nullopt});
    if (const auto found = std::ranges::find(registry.draws, overload);
        found != registry.draws.end())
      routes.back().draws = static_cast<bridge::Distribution>(found - registry.draws.begin());
    if (std::ranges::count(registry.lacking, overload) != 0) routes.back().count = count_call;
  }
  installed()->dispatcher().install(
      routes,
      [](takeover::Overload& overload, const takeover::Scope& scope, bridge::AtenCall& call) {
        return takeover::take(overload, scope, call, torch_team());
      });
}

/// The count of each outcome of an overload's calls, and why its last compile failed.
std::tuple<std::vector<std::uint64_t>, std::string> outcomes(std::size_t id) {
  const takeover::Overload& overload = registry.overloads.at(id);
  std::vector<std::uint64_t> counts;
  for (const backends::Counter& counter : overload.outcomes) counts.push_back(counter.read());
  const std::lock_guard lock(mutex(Lock::Decisions));
  return {std::move(counts), overload.failure};
}

}  // namespace

void bind_takeover(nb::module_& module) {
  module.def("number_code", [](double number) { return bridge::code_of(number); });
  module.def("word_code", [](std::string_view word) { return bridge::code_of(word); });
  module.def("add_overload", add_overload);
  module.def("serve_draws", serve_draws);
  module.def("override_overload", override_overload);
  module.def("count_lacking", count_lacking);
  module.def("eligible_variant", eligible_variant);
  module.def("add_scope", add_scope);
  module.def("install_overrides", install);
  module.def("uninstall_overrides", [] { installed()->dispatcher().uninstall(); });
  module.def(
      "set_process_scope",
      [](std::optional<std::size_t> id) {
        installed()->dispatcher().set_process_scope(registry.scope(id));
      },
      nb::arg().none());
  module.def(
      "swap_thread_scope",
      [](std::optional<std::size_t> id) {
        const takeover::Scope* last =
            installed()->dispatcher().swap_thread_scope(registry.scope(id));
        return last != nullptr ? std::optional(last->id) : std::nullopt;
      },
      nb::arg().none());
  module.def("outcomes", outcomes);
}

}  // namespace lanewise::python::torch
