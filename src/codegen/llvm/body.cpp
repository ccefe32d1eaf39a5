#include "codegen/llvm/body.hpp"

#include <algorithm>

#include "base/arithmetic.hpp"
#include "codegen/llvm/primitives.hpp"
#include "codegen/llvm/routines.hpp"

namespace lanewise::codegen::llvm {

using ir::Primitive;

Body::Body(Writer& writer, const ir::Program& program, std::span<const Access> access, int parts,
           std::int64_t workspace_offset)
    : writer_(writer),
      program_(program),
      parts_(parts),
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
  is_cut() ? assign_slots() : place_memos();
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

/// Each value has a row, with a step after it for a tail, and one before it for runs that keep
/// none.
void Body::place_memos() {
  const std::int64_t step = std::int64_t{parts_} * writer_.lanes();
  for (Memo& memo : memos_of(program_)) {
    if (levels_[memo.nodes.front()] != Level::Step) continue;
    Kept& kept = kept_.emplace_back(Kept{std::move(memo), {}, {}, {}, {}});
    for (const ir::Id id : kept.memo.results) {
      const std::int64_t size = itemsize(program_.nodes[id].dtype);
      kept.offsets.push_back(workspace_end_ + step * size);
      workspace_end_ += round_up((kMemoColumns + 2 * step) * size, kWorkspaceAlignment);
    }
  }
}

Cursor Body::in_workspace(ir::Id id, std::int64_t offset) const {
  return {writer_, program_.nodes[id].dtype, Access::Contiguous,
          writer_.value("getelementptr i8, ptr %workspace, i64 {}", offset)};
}

Name Body::use(ir::Id id, int part) {
  const ir::Node& node = program_.nodes[id];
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
  if (node.primitive == Primitive::Call) {
    names_[id] = emit_call(writer_, program_, node, "", parts,
                           [&](ir::Id arg, int part) { return use(arg, part); });
  }
  for (int part = 0; part < parts && node.primitive != Primitive::Call; ++part) {
    std::array<Name, 3> args;
    for (std::size_t i = 0; i < arity(node.primitive); ++i) args[i] = use(node.args[i], part);
    names_[id].push_back(
        node.primitive == Primitive::Input
            ? inputs[node.bits].load(part)
            : emit_primitive(writer_, node, program_.nodes[node.args[0]].dtype, args));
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
  if (levels_[id] != Level::Step || node.arguments().empty() || !names_[id].empty()) return;
  for_each_use(program_, node, [&](ir::Id used) { load_if_input(used, inputs); });
  define(id, parts_, inputs);
}

void Body::emit_memo(const Kept& kept, std::span<const Cursor> inputs) {
  const std::vector<InputSet> read = inputs_of_nodes(program_);
  for (ir::Id id = 0; id < read.size(); ++id) {
    if (read[id] != kept.memo.inputs && (read[id] & ~kept.memo.inputs) == 0) compute(id, inputs);
  }
  const Name index = writer_.value("and i64 %index, {}", kept.index_mask);
  std::vector<Cursor> places;
  for (const Cursor& start : kept.starts) places.push_back(start.advanced(index));
  const std::string computed = writer_.new_label();
  const std::string after = writer_.new_label();
  writer_.effect("br i1 {}, label %{}, label %{}", kept.is_read, after, computed);

  writer_.block(computed);
  const std::size_t named_before = named_.size();
  for (const ir::Id id : kept.memo.nodes) compute(id, inputs);
  for (std::size_t i = 0; i < places.size(); ++i) {
    for (int part = 0; part < parts_; ++part)
      places[i].store(part, use(kept.memo.results[i], part));
  }
  writer_.effect("br label %{}", after);

  writer_.block(after);
  for (const ir::Id id : std::span(named_).subspan(named_before)) {
    if (program_.nodes[id].primitive == Primitive::Input) names_[id].clear();
  }
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::vector<Name>& names = names_[kept.memo.results[i]];
    for (int part = 0; part < parts_; ++part)
      names[static_cast<std::size_t>(part)] = places[i].load(part);
  }
}

void Body::emit_functions() {
  emit_routines(writer_, program_, "");
  if (!is_cut()) return;
  for (std::size_t first = 0; first < program_.nodes.size(); first += kLongestFunction) {
    writer_.line("define internal void @from{}(ptr %uniforms, ptr %workspace) noinline #0 {{",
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
    if (here && levels_[id] == Level::Row) define(id, 1, inputs);
  }
}

/// The first row fills a memo, and later ones read it. But a staged run computes it again, since
/// its unused lanes must hold what its first one does.
void Body::emit_run(const Name& column) {
  Writer& w = writer_;
  for (Kept& kept : kept_) {
    const auto has_all = [&](unsigned shift) {
      const std::uint64_t bits = std::uint64_t{kept.memo.inputs} << shift;
      return w.value("icmp eq i64 {}, {}", w.value("and i64 %flags, {}", bits), bits);
    };
    const Name is_steady = has_all(kSteadyShift);
    const Name is_later = w.value("icmp ne i64 %row_index, 0");
    const Name is_filled = w.value("or i1 {}, {}", has_all(kUnchangedShift), is_later);
    const Name passes_by = w.value("and i1 {}, %staged", is_filled);
    const Name is_used = w.value("icmp ugt i1 {}, {}", is_steady, passes_by);
    kept.is_read = w.value("and i1 {}, {}", is_used, is_filled);
    kept.index_mask = w.value("sext i1 {} to i64", is_used);
    const Name start =
        w.value("select i1 {}, i64 {}, i64 {}", is_used, column, -parts_ * w.lanes());
    for (std::size_t i = 0; i < kept.offsets.size(); ++i) {
      const Cursor row = in_workspace(kept.memo.results[i], kept.offsets[i]);
      kept.starts.push_back(row.advanced(start));
    }
  }
}

std::vector<std::vector<Name>> Body::emit_step(std::span<const Cursor> inputs) {
  if (is_cut()) {
    for (ir::Id id = 0; id < levels_.size(); ++id) {
      const bool input = program_.nodes[id].primitive == Primitive::Input;
      if (input && levels_[id] == Level::Step) define(id, 1, inputs);
    }
    for (std::size_t first = 0; first < program_.nodes.size(); first += kLongestFunction) {
      writer_.effect("call void @from{}(ptr %uniforms, ptr %workspace)", first);
    }
  } else {
    for (const Kept& kept : kept_) emit_memo(kept, inputs);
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
