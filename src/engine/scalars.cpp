#include "engine/scalars.hpp"

#include "ir/interpreter.hpp"
#include "ir/printer.hpp"

namespace lanewise::engine {

// NOLINTNEXTLINE(*-member-init): `nearby_` is written as far as it is used.
Uniforms::Uniforms(const ops::Lowered& lowered, std::span<const Operand> operands) {
  const ir::Program& host = lowered.host;
  if (host.nodes.empty()) return;
  const std::size_t count = host.results.size() - 2 * lowered.checks.size();
  const std::size_t needed = operands.size() + host.nodes.size() + count;
  if (needed > nearby_.size()) spilled_.resize(needed);
  const std::span<std::uint64_t> room(spilled_.empty() ? nearby_.data() : spilled_.data(), needed);
  const auto arguments = room.first(operands.size());
  const auto nodes = room.subspan(operands.size(), host.nodes.size());
  const auto uniforms = room.last(count);

  for (std::size_t i = 0; i < operands.size(); ++i) arguments[i] = operands[i].bits;
  ir::interpret(host, {}, arguments, nodes);
  for (std::size_t i = 0; i < lowered.checks.size(); ++i) {
    if (nodes[host.results[count + 2 * i]] == 0) continue;
    const ir::Id culprit = host.results[count + 2 * i + 1];
    const ops::ScalarCheck& check = lowered.checks[i];
    throw Error(check.kind,
                check.before + ir::print(nodes[culprit], host.nodes[culprit].dtype) + check.after);
  }
  for (std::size_t i = 0; i < count; ++i) uniforms[i] = nodes[host.results[i]];
  values_ = uniforms;
}

}  // namespace lanewise::engine
