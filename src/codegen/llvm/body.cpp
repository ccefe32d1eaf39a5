#include "codegen/llvm/body.hpp"

#include <algorithm>

#include "codegen/llvm/lookups.hpp"
#include "codegen/llvm/primitives.hpp"
#include "codegen/llvm/routines.hpp"

namespace lanewise::codegen::llvm {

using ir::Primitive;

namespace {

/// Calls `visit` with each node that the code of this one reads.
void for_each_use(const ir::Program& program, const ir::Node& node, const auto& visit) {
  for (const ir::Id arg : node.arguments()) visit(arg);
  if (node.primitive != Primitive::Call) return;
  // A call computes its condition again.
  for (const ir::Id arg : program.nodes[node.args[0]].arguments()) visit(arg);
}

/// For one vector of a lookup's indices, which may take two registers.
constexpr std::int64_t kIndexBytes = 2 * kWorkspaceAlignment;

}  // namespace

Body::Body(Writer& writer, const ir::Program& program, std::span<const Access> access, int parts,
           std::int64_t workspace_offset)
    : writer_(writer),
      program_(program),
      names_(program.nodes.size()),
      slots_(program.nodes.size(), -1),
      workspace_end_(workspace_offset) {
  for (const ir::Node& node : program.nodes) {
    Level level = node.primitive == Primitive::Uniform ? Level::Uniform : Level::Constant;
    if (node.primitive == Primitive::Input) {
      level = access[node.bits] == Access::Broadcast ? Level::Row : Level::Step;
    }
    for (const ir::Id arg : node.arguments()) level = std::max({level, Level::Row, levels_[arg]});
    levels_.push_back(level);
  }
  if (program.has(Primitive::Load)) {
    indices_offset_ = workspace_end_;
    workspace_end_ += parts * kIndexBytes;
  }
  if (is_cut()) assign_slots();
}

void Body::assign_slots() {
  const auto keep = [&](ir::Id id) {
    if (slots_[id] >= 0 || levels_[id] < Level::Row) return;
    slots_[id] = workspace_end_;
    workspace_end_ += kWorkspaceAlignment * (is_complex(program_.nodes[id].dtype) ? 2 : 1);
  };
  for (ir::Id id = 0; id < program_.nodes.size(); ++id) {
    if (program_.nodes[id].primitive == Primitive::Input) keep(id);
    for_each_use(program_, program_.nodes[id], [&](ir::Id used) {
      if (used / kLongestFunction != id / kLongestFunction) keep(used);
    });
  }
  for (const ir::Id result : program_.results) keep(result);
}

Cursor Body::slot(ir::Id id) const {
  return {writer_, program_.nodes[id].dtype, Access::Contiguous,
          writer_.value("getelementptr i8, ptr %workspace, i64 {}", slots_[id])};
}

Name Body::use(ir::Id id, int part) {
  const ir::Node& node = program_.nodes[id];
  // The emitter takes the sum of a result.
  if (node.primitive == Primitive::Reduce) return use(node.args[0], part);
  if (levels_[id] == Level::Constant) return writer_.constant(node.dtype, node.bits);
  std::vector<Name>& names = names_[id];
  if (names.empty()) {
    names = {levels_[id] == Level::Uniform ? emit_uniform(writer_, node) : slot(id).load(0)};
    named_.push_back(id);
  }
  return names[names.size() == 1 ? 0 : static_cast<std::size_t>(part)];
}

void Body::define(ir::Id id, int parts, std::span<const Cursor> inputs) {
  const ir::Node& node = program_.nodes[id];
  if (node.primitive == Primitive::Reduce) return;
  if (node.primitive == Primitive::Call) {
    names_[id] = emit_call(writer_, program_, node, "", parts,
                           [&](ir::Id arg, int part) { return use(arg, part); });
  } else if (node.primitive == Primitive::Input) {
    names_[id] = inputs[node.bits].load_parts(parts);
  }
  for (int part = 0; std::ssize(names_[id]) < parts; ++part) {
    if (node.primitive == Primitive::Load) {
      names_[id].push_back(emit_load(writer_, program_, node, use(node.args[1], part),
                                     indices_offset_ + part * kIndexBytes));
      continue;
    }
    std::array<Name, 3> args;
    for (std::size_t i = 0; i < arity(node.primitive); ++i) args[i] = use(node.args[i], part);
    names_[id].push_back(emit_primitive(writer_, node, program_.nodes[node.args[0]].dtype, args));
  }
  named_.push_back(id);
  if (slots_[id] >= 0) slot(id).store(0, names_[id].front());
}

/// An input is loaded where it is first used, so that it holds no register until then.
void Body::load_if_input(ir::Id id, std::span<const Cursor> inputs) {
  if (program_.nodes[id].primitive == Primitive::Input && names_[id].empty())
    define(id, parts_, inputs);
}

void Body::compute(ir::Id id, std::span<const Cursor> inputs) {
  const ir::Node& node = program_.nodes[id];
  if (levels_[id] != Level::Step || node.arguments().empty()) return;
  for_each_use(program_, node, [&](ir::Id used) { load_if_input(used, inputs); });
  define(id, parts_, inputs);
}

void Body::emit_functions() {
  emit_routines(writer_, program_, "");
  if (!is_cut()) return;
  for (std::size_t first = 0; first < program_.nodes.size(); first += kLongestFunction) {
    writer_.line(
        "define internal void @from{}(ptr %data, ptr %uniforms, ptr %workspace) noinline #0 {{",
        first);
    writer_.block("entry");
    const std::size_t end = std::min(first + kLongestFunction, program_.nodes.size());
    for (auto id = static_cast<ir::Id>(first); id < end; ++id) {
      if (!program_.nodes[id].arguments().empty()) define(id, 1, {});
    }
    writer_.effect("ret void");
    writer_.line("}}");
    for (const ir::Id id : named_) names_[id].clear();
    named_.clear();
  }
}

void Body::emit_uniforms() {
  for (ir::Id id = 0; id < levels_.size() && !is_cut(); ++id) {
    if (levels_[id] == Level::Uniform) use(id, 0);
  }
}

void Body::emit_row(std::span<const Cursor> inputs) {
  for (ir::Id id = 0; id < levels_.size(); ++id) {
    const bool here = !is_cut() || program_.nodes[id].primitive == Primitive::Input;
    if (!here || levels_[id] != Level::Row) continue;
    names_[id].clear();
    define(id, 1, inputs);
  }
}

std::vector<std::vector<Name>> Body::emit_step(std::span<const Cursor> inputs, int parts) {
  parts_ = parts;
  for (ir::Id id = 0; id < levels_.size(); ++id) {
    if (levels_[id] != Level::Step) continue;
    names_[id].clear();
    // A strided load branches, and the arithmetic is compiled best as one block.
    const ir::Node& node = program_.nodes[id];
    if (node.primitive == Primitive::Input &&
        (is_cut() || inputs[node.bits].access() == Access::Strided))
      define(id, parts, inputs);
  }
  if (is_cut()) {
    for (std::size_t first = 0; first < program_.nodes.size(); first += kLongestFunction) {
      writer_.effect("call void @from{}(ptr %data, ptr %uniforms, ptr %workspace)", first);
    }
  } else {
    for (ir::Id id = 0; id < levels_.size(); ++id) compute(id, inputs);
    for (const ir::Id result : program_.results) load_if_input(result, inputs);
  }

  std::vector<std::vector<Name>> results;
  for (const ir::Id result : program_.results) {
    std::vector<Name>& vectors = results.emplace_back();
    for (int part = 0; part < parts_; ++part) vectors.push_back(use(result, part));
  }
  return results;
}

}  // namespace lanewise::codegen::llvm
