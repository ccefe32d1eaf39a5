#pragma once

#include <span>
#include <vector>

#include "codegen/llvm/memory.hpp"
#include "codegen/llvm/memos.hpp"
#include "ir/program.hpp"

namespace lanewise::codegen::llvm {

/// Emits a program's arithmetic, each node at the outermost place where it is constant. It reads
/// the kernel's `%flags`, `%row_index`, `%index` and `%staged`.
class Body {
 public:
  /// One step computes `parts` vectors, interleaved, so that their latencies overlap.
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
  /// Before the inner loop, which will start at this column.
  void emit_run(const Name& column);
  /// In the inner loop. Returns the vectors of each result.
  std::vector<std::vector<Name>> emit_step(std::span<const Cursor> inputs);

 private:
  enum class Level : std::uint8_t { Constant, Uniform, Row, Step };

  /// A memo's place in the workspace, and what the present run does with it.
  struct Kept {
    Memo memo;
    std::vector<std::int64_t> offsets;
    Name is_read;
    /// All ones if the run goes along the memo's row, and otherwise 0.
    Name index_mask;
    /// One for each result.
    std::vector<Cursor> starts;
  };

  bool is_cut() const { return program_.nodes.size() > kLongestFunction; }
  void assign_slots();
  void place_memos();
  Cursor in_workspace(ir::Id id, std::int64_t offset) const;
  Cursor slot(ir::Id id) const { return in_workspace(id, slots_[id]); }
  /// A node's value. If this function has not computed it, it is fetched.
  Name use(ir::Id id, int part);
  void define(ir::Id id, int parts, std::span<const Cursor> inputs);
  void load_if_input(ir::Id id, std::span<const Cursor> inputs);
  /// A node of the inner loop, unless it is an input or is emitted already.
  void compute(ir::Id id, std::span<const Cursor> inputs);
  void emit_memo(const Kept& kept, std::span<const Cursor> inputs);

  Writer& writer_;
  const ir::Program& program_;
  int parts_;
  std::vector<Level> levels_;
  /// For each node, a name for each part, or one name for all. Empty if not yet emitted.
  std::vector<std::vector<Name>> names_;
  /// The nodes that have names, so that a new function can start without any.
  std::vector<ir::Id> named_;
  /// In a long program, where in the workspace a value passes between functions, or -1.
  std::vector<std::int64_t> slots_;
  std::vector<Kept> kept_;
  std::int64_t workspace_end_;
};

}  // namespace lanewise::codegen::llvm
