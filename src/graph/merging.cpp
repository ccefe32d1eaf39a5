#include "graph/merging.hpp"

#include <algorithm>

#include "base/sorted_set.hpp"
#include "ops/formula_cache.hpp"

namespace lanewise::graph {
namespace {

// The low bits of an input's word in the wiring.
constexpr std::uint64_t kIsValue = 1;
constexpr std::uint64_t kIsZeroDim = 2;
constexpr unsigned kWireShift = 2;

constexpr std::size_t kLongestName = 60;

/// Such as "fused_mul_add".
std::string name_for(std::span<Node* const> calls) {
  constexpr std::string_view kPrefix = "fused_";
  std::string name(kPrefix);
  for (const Node* call : calls) {
    std::string_view part = call->formula->name;
    if (part.starts_with(kPrefix)) part.remove_prefix(kPrefix.size());
    const std::string word = '_' + std::string(part) + '_';
    const bool fits = name == kPrefix || name.size() + part.size() <= kLongestName;
    if (fits && name.find(word) == std::string::npos) name.append(word, 1);
  }
  name.pop_back();
  return name;
}

}  // namespace

std::uint64_t Merger::wire(const Argument& input) {
  for (std::size_t i = values_.size(); input.reads() && i-- > 0;) {
    if (values_[i].result->view == input.view)
      return i << kWireShift | kIsValue | (input.is_zero_dim ? kIsZeroDim : 0);
  }
  // Equal constants stay apart, or their values would decide what is compiled.
  const auto is_same = [&](const Argument& other) {
    if (other.kind != input.kind || other.is_table != input.is_table ||
        other.is_zero_dim != input.is_zero_dim)
      return false;
    if (!input.is_array()) return input.variable != 0 && other.variable == input.variable;
    return input.reads() ? other.view == input.view : other.view.dtype == input.view.dtype;
  };
  const auto place =
      static_cast<std::size_t>(std::ranges::find_if(parameters_, is_same) - parameters_.begin());
  if (place == parameters_.size()) parameters_.push_back(input);
  return place << kWireShift;
}

void Merger::add(Node& node, FunctionRef<bool(std::size_t argument)> needs_store) {
  calls_.push_back(&node);
  if (node.is_foreign() || node.can_fail) return;
  wiring_.push_back(node.formula->id);
  for (std::size_t i = 0; i < node.arguments.size(); ++i) {
    const Argument& argument = node.arguments[i];
    if (!argument.writes()) {
      wiring_.push_back(wire(argument));
      continue;
    }
    bool is_stored = needs_store(i);
    for (Value& earlier : values_) {
      if (earlier.result->view == argument.view)
        is_stored |= std::exchange(earlier.is_stored, false);
    }
    values_.push_back({&argument, is_stored});
    wiring_.push_back(static_cast<std::uint64_t>(argument.view.dtype));
  }
}

/// For rows, or by PyTorch's rules, the inputs alone give the shape, and a copy of a 0-d call has
/// no such input.
void Merger::make_inputs_span_loop() {
  const Node& call = *calls_.front();
  const auto spans = [](const Argument& x) {
    return x.is_array() && !x.is_zero_dim && !x.is_table;
  };
  const bool has_rows = std::ranges::any_of(calls_, &Node::has_rows);
  if ((call.settings.dialect.rules().inputs_broadcast_to_out && !has_rows) ||
      std::ranges::any_of(parameters_, spans) || plan::element_count(call.shape()) == 1)
    return;
  parameters_.push_back({.kind = Argument::Kind::Unread, .view = call.arguments.back().view});
}

bool Merger::finish(std::vector<Node>& nodes) {
  const std::size_t given = parameters_.size();
  if (!values_.empty()) make_inputs_span_loop();
  const bool changes = calls_.size() > 1 || parameters_.size() > given ||
                       !std::ranges::all_of(values_, &Value::is_stored);
  if (!changes) {
    nodes.push_back(std::move(*calls_.front()));
  } else if (std::ranges::any_of(values_, &Value::is_stored)) {
    nodes.push_back(merge());
  }
  calls_.clear();
  parameters_.clear();
  values_.clear();
  wiring_.clear();
  return changes;
}

Node Merger::merge() {
  Node merged{.settings = calls_.front()->settings, .arguments = parameters_};
  for (const Node* call : calls_) {
    merged.origins.insert(merged.origins.end(), call->origins.begin(), call->origins.end());
    merged.length += call->length;
    merged.reductions = static_cast<std::uint8_t>(merged.reductions + call->reductions);
    merged.indices = static_cast<std::uint8_t>(merged.indices + call->indices);
  }
  merged.origins = sorted_set(std::move(merged.origins));
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!values_[i].is_stored) continue;
    merged.arguments.push_back(*values_[i].result);
    wiring_.push_back(i);
  }
  wiring_.insert(wiring_.end(), {calls_.size(), parameters_.size()});

  merged.formula =
      ops::find_formula(ops::MadeAs::Fused, wiring_, [this] { return make_formula(); });
  return merged;
}

std::shared_ptr<const ops::Formula> Merger::make_formula() const {
  std::vector<std::string> names(parameters_.size());
  auto word = wiring_.begin();
  for (const Node* call : calls_) {
    const auto inputs = ++word;
    for (const std::string& name : call->formula->parameters) {
      if ((*word & kIsValue) == 0) names[*word >> kWireShift] = name;
      ++word;
    }
    word = inputs + std::ssize(call->arguments);
  }
  ops::FormulaBuilder builder(name_for(calls_), std::move(names));
  std::vector<ops::StepId> steps;
  const auto read_back = [&](std::size_t value, bool is_zero_dim) {
    return builder.seam(steps[value], values_[value].result->view.dtype, is_zero_dim);
  };
  word = wiring_.begin();
  for (const Node* call : calls_) {
    std::vector<ops::StepId> inputs;
    for (++word; inputs.size() < call->formula->parameters.size(); ++word) {
      const std::size_t place = *word >> kWireShift;
      inputs.push_back((*word & kIsValue) != 0 ? read_back(place, (*word & kIsZeroDim) != 0)
                                               : static_cast<ops::StepId>(place));
    }
    const std::vector<ops::StepId> results = builder.call(*call->formula, inputs);
    steps.insert(steps.end(), results.begin(), results.end());
    word += std::ssize(results);
  }
  std::vector<ops::StepId> results;
  std::vector<bool> is_reduced;
  for (std::size_t i = 0; i < values_.size(); ++i) {
    if (!values_[i].is_stored) continue;
    results.push_back(steps[i]);
    is_reduced.push_back(values_[i].result->reduced != nullptr);
  }
  for (const Node* call : calls_) {
    if (const auto& rows = call->formula->rows) builder.set_rows({rows->axes, true, is_reduced});
  }
  return std::move(builder).finish(std::move(results));
}

}  // namespace lanewise::graph
