#include "call/scalars.hpp"

#include "ir/interpreter.hpp"
#include "ir/printer.hpp"

namespace lanewise::call {

namespace {

std::size_t uniform_count(const ops::Lowered& lowered) {
  return lowered.host.results.size() - 2 * lowered.checks.size();
}

}  // namespace

void compute_uniforms(const ops::Lowered& lowered, std::span<const std::uint64_t> operands,
                      std::span<std::uint64_t> nodes, std::uint64_t* uniforms) {
  const ir::Program& host = lowered.host;
  const std::size_t count = uniform_count(lowered);
  ir::interpret(host, {}, operands, nodes);
  for (std::size_t i = 0; i < lowered.checks.size(); ++i) {
    if (nodes[host.results[count + 2 * i]] == 0) continue;
    const ir::Id culprit = host.results[count + 2 * i + 1];
    const ops::ScalarCheck& check = lowered.checks[i];
    throw Error(check.kind,
                check.before + ir::print(nodes[culprit], host.nodes[culprit].dtype) + check.after);
  }
  for (std::size_t i = 0; i < count; ++i) uniforms[i] = nodes[host.results[i]];
}

// NOLINTNEXTLINE(*-member-init): `nearby_` is written as far as it is used.
Uniforms::Uniforms(const ops::Lowered& lowered, std::span<const Operand> operands,
                   std::span<const std::uint64_t> table_words) {
  const std::size_t nodes = lowered.host.nodes.size();
  if (nodes == 0) return;
  const std::size_t count = uniform_count(lowered);
  const std::size_t words = 2 * operands.size() + lowered.table_words;
  const std::size_t needed = words + nodes + count;
  if (needed > nearby_.size()) spilled_.resize(needed);
  const std::span<std::uint64_t> room(spilled_.empty() ? nearby_.data() : spilled_.data(), needed);
  for (std::size_t i = 0; i < operands.size(); ++i) put_scalar(room, i, operands[i].to_scalar());
  for (std::size_t i = 0; i < lowered.table_words; ++i)
    room[2 * operands.size() + i] = table_words.empty() ? 1 : table_words[i];
  compute_uniforms(lowered, room.first(words), room.subspan(words, nodes), room.last(count).data());
  values_ = room.last(count);
}

}  // namespace lanewise::call
