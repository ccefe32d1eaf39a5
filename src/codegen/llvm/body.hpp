#pragma once

#include <span>
#include <vector>

#include "codegen/llvm/memory.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// Emits a program's arithmetic, each node at the outermost place where it is constant.
class Body {
 public:
  /// No step has more than `parts` vectors.
  Body(Writer& writer, const ir::Program& program, std::span<const Access> access, int parts,
       std::int64_t workspace_offset);

  /// The end of the workspace that the body uses.
  std::int64_t workspace_end() const { return workspace_end_; }

  /// Before the kernel: the routines, and the functions of a long program.
  void emit_functions();
  /// At the kernel's entry.
  void emit_uniforms();
  /// At the start of a row. Only the cursors of broadcast inputs are used.
  void emit_row(std::span<const Cursor> inputs);
  /// In an inner loop: `parts` vectors, interleaved so that their latencies overlap. Returns the
  /// vectors of each result.
  std::vector<std::vector<Name>> emit_step(std::span<const Cursor> inputs, int parts);

 private:
  enum class Level : std::uint8_t { Constant, Uniform, Row, Step };

  bool is_cut() const { return program_.nodes.size() > kLongestFunction; }
  void assign_slots();
  Cursor slot(ir::Id id) const;
  /// A node's value. If this function has not computed it, it is fetched.
  Name use(ir::Id id, int part);
  void define(ir::Id id, int parts, std::span<const Cursor> inputs);
  void load_if_input(ir::Id id, std::span<const Cursor> inputs);
  /// A node of the inner loop, unless it is an input.
  void compute(ir::Id id, std::span<const Cursor> inputs);

  Writer& writer_;
  const ir::Program& program_;
  /// Of the step that is being emitted.
  int parts_ = 1;
  std::vector<Level> levels_;
  /// For each node, a name for each part, or one name for all. Empty if not yet emitted.
  std::vector<std::vector<Name>> names_;
  /// The nodes that have names, so that a new function can start without any.
  std::vector<ir::Id> named_;
  /// In a long program, where in the workspace a value passes between functions, or -1.
  std::vector<std::int64_t> slots_;
  /// Where a Load puts the indices of each part.
  std::int64_t indices_offset_ = 0;
  std::int64_t workspace_end_;
};

}  // namespace lanewise::codegen::llvm
