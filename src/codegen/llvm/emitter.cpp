// A kernel's main loop has one copy of the formula, which keeps compiles short. A row is cut into
// runs that all go through that loop:
//
//   head   fewer elements than a step, up to where the first output is aligned
//   middle whole steps
//   tail   what is left
//
// A head or tail is computed as one whole step that overlaps the middle, if the row is long enough
// and nothing is in place. Otherwise it is staged: masked into the workspace, computed there and
// masked back out. Either way, only the outputs' elements are written, and nothing before a row's
// first element or after its last is read.
//
// A kernel that sums has no head, since the runs that it sums count from the start of the row.
// It streams only its last output, since a later pass may read the others.
//
// A short formula has a second loop, of one vector a step, for rows so short that cutting them into
// runs would take longer than computing them.
#include "codegen/llvm/emitter.hpp"

#include <algorithm>
#include <utility>

#include "base/arithmetic.hpp"
#include "codegen/llvm/body.hpp"
#include "codegen/llvm/instructions.hpp"
#include "codegen/llvm/sums.hpp"

namespace lanewise::codegen::llvm {
namespace {

/// Aligning costs one more step, so only rows of this many steps are aligned. It pays sooner
/// in a row that is streamed, since only aligned vectors can be.
constexpr int kStepsWorthAligning = 16;
constexpr int kStepsWorthStreaming = 3;

/// So many inputs that move keep memory busy unasked, and a stencil's are the same lines anyway.
/// That ends at so many operations for each, since a core then sees too few loads ahead.
constexpr std::size_t kTooManyToPrefetch = 5;
constexpr std::size_t kOperationsThatHideAnInput = 6;
/// With so many, the values of four parts spill from the registers.
constexpr std::size_t kTooManyForFourParts = 7;

/// A longer formula has no loop for short rows, since its arithmetic outweighs packing them.
constexpr std::ptrdiff_t kMostOperationsForShortRows = 24;

std::ptrdiff_t count_operations(const ir::Program& program) {
  return std::ranges::count_if(program.nodes,
                               [](const ir::Node& node) { return !node.arguments().empty(); });
}

std::size_t moving_inputs(const ir::Program& program, std::span<const Access> access) {
  const auto moves = [&](const ir::Node& node) {
    return node.primitive == ir::Primitive::Input &&
           (access.empty() || access[node.bits] != Access::Broadcast);
  };
  return static_cast<std::size_t>(std::ranges::count_if(program.nodes, moves));
}

bool is_worth_prefetching(const ir::Program& program, std::span<const Access> access) {
  const std::size_t inputs = moving_inputs(program, access);
  return count_sums(program) != 0 || inputs < kTooManyToPrefetch ||
         std::cmp_greater_equal(count_operations(program), kOperationsThatHideAnInput * inputs);
}

struct Operand {
  DType dtype{};
  Access access{};
  bool is_output = false;
  /// Where a head or tail is staged in the workspace.
  std::int64_t stage_offset = 0;
  /// The offset in bytes of what is prefetched.
  Name lead{};

  bool moves() const { return access != Access::Broadcast; }
};

std::vector<Cursor> all_advanced(std::span<const Cursor> cursors, const Name& elements) {
  std::vector<Cursor> moved;
  for (const Cursor& cursor : cursors) moved.push_back(cursor.advanced(elements));
  return moved;
}

int vector_bytes_for(const ir::Program& program, const Isa& isa) {
  // With no more operations than this, memory sets the pace at half the width too.
  constexpr std::ptrdiff_t kLight = 12;
  const bool is_light = program.routines.empty() && count_operations(program) <= kLight;
  return isa.throttles && is_light ? isa.vector_bytes / 2 : isa.vector_bytes;
}

class KernelEmitter {
 public:
  KernelEmitter(const ir::Program& program, std::span<const Access> access, const Isa& isa)
      : isa_(isa),
        vector_bytes_(vector_bytes_for(program, isa)),
        step_(step_of(program, isa, access)),
        flags_faults_(program.has(ir::Primitive::Flag)),
        prefetches_(is_worth_prefetching(program, access)),
        inputs_(access.size() - program.results.size()),
        w_(step_.lanes, isa),
        operands_(describe_operands(program, access)),
        sums_(take_sums(count_sums(program))),
        body_(w_, program, access, step_.parts, place_stages()) {}

  KernelSource emit() && {
    w_.line("target triple = \"{}\"", isa_.triple);
    body_.emit_functions();
    w_.line(
        "define i8 @{}(ptr %data, ptr %strides, ptr %uniforms, i64 %columns, i64 %rows, "
        "i64 %flags, ptr %workspace) #0 {{",
        kKernelSymbol);
    emit_entry();
    const std::vector<Cursor> row = emit_row_start();
    const std::vector<Cursor> run = emit_run_start(row);
    const std::vector<Cursor> stages = stage_cursors();
    w_.effect("br i1 %staged, label %stage_in, label %loop_start, !prof !1");
    emit_loop(run, stages, emit_staging("stage_in", run, stages, false, "loop_start"));
    emit_staging("stage_out", run, stages, true, "run_end");
    emit_ends();
    w_.line("}}");
    const int bits = 8 * vector_bytes_;
    w_.line(
        R"(attributes #0 = {{ nounwind "min-legal-vector-width"="{}" "prefer-vector-width"="{}" }})",
        bits, bits);
    w_.line(R"(!1 = !{{!"branch_weights", i32 1, i32 8}})");
    return {std::move(w_).finish(), body_.workspace_end()};
  }

 private:
  std::vector<Operand> describe_operands(const ir::Program& program,
                                         std::span<const Access> access) const {
    std::vector<Operand> operands;
    for (const Access kind : access) operands.push_back({{}, kind, operands.size() >= inputs_});
    for (const ir::Node& node : program.nodes) {
      if (node.primitive == ir::Primitive::Input) operands[node.bits].dtype = node.dtype;
    }
    for (std::size_t i = 0; i < program.results.size(); ++i) {
      operands[inputs_ + i].dtype = program.nodes[program.results[i]].dtype;
    }
    return operands;
  }

  std::vector<Operand> take_sums(std::size_t count) {
    std::vector<Operand> sums(operands_.end() - static_cast<std::ptrdiff_t>(count),
                              operands_.end());
    operands_.resize(operands_.size() - count);
    return sums;
  }

  /// Returns the workspace that the stages take.
  std::int64_t place_stages() {
    std::int64_t end = flags_faults_ ? kWorkspaceAlignment : 0;
    for (Operand& operand : operands_) {
      const int back = operand.access == Access::Reversed ? step_.elements() - 1 : 0;
      operand.stage_offset = end + std::int64_t{back} * itemsize(operand.dtype);
      end += round_up(step_bytes(operand), kWorkspaceAlignment);
    }
    return end;
  }

  int step_bytes(const Operand& operand) const {
    return step_.elements() * itemsize(operand.dtype);
  }

  bool is_masked(const Operand& operand) const {
    return operand.access == Access::Contiguous && isa_.least_masked_itemsize != 0 &&
           !is_complex(operand.dtype) && itemsize(operand.dtype) >= isa_.least_masked_itemsize;
  }

  bool streams(const Operand& operand) const {
    return operand.is_output && operand.access == Access::Contiguous &&
           (sums_.empty() || &operand == &operands_.back()) &&
           step_.lanes * itemsize(operand.dtype) >= 16;
  }

  bool any_streams() const {
    return std::any_of(operands_.begin(), operands_.end(), [&](auto& o) { return streams(o); });
  }

  Name load_argument(std::string_view type, std::string_view array, std::size_t index) {
    return w_.value("load {}, ptr {}", type,
                    w_.value("getelementptr {}, ptr {}, i64 {}", type, array, index));
  }

  Name has_flag(std::uint64_t flag) {
    return w_.value("icmp ne i64 {}, 0", w_.value("and i64 %flags, {}", flag));
  }

  void emit_entry() {
    w_.block("entry");
    if (flags_faults_) w_.effect("store i8 0, ptr %workspace");
    body_.emit_uniforms();
    Name long_enough = w_.value("icmp sge i64 %columns, {}", step_.elements());
    if (!sums_.empty()) {
      const Name rest = w_.value("and i64 %columns, {}", kSummedRun - 1);
      long_enough = w_.value("and i1 {}, {}", long_enough, w_.value("icmp eq i64 {}, 0", rest));
    }
    w_.effect("%may_overlap = and i1 {}, {}", has_flag(kMayRecompute), long_enough);
    w_.effect("%worth_aligning = select i1 {}, i64 {}, i64 {}", has_flag(kStreamStores),
              kStepsWorthStreaming * step_.elements(), kStepsWorthAligning * step_.elements());
    w_.effect("%last_step = sub i64 %columns, {}", step_.elements());
    emit_leads();
    if (!step_.has_short_loop) return w_.effect("br label %row");
    w_.effect("br i1 {}, label %short_rows, label %row", emit_short_row_test());
    emit_short_rows();
  }

  void emit_leads() {
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      Name& lead = operands_[k].lead;
      lead = load_argument("i64", "%strides", 2 * (operands_.size() + sums_.size()) + k);
      // A line that will be streamed must not be fetched.
      if (streams(operands_[k]))
        lead = w_.value("select i1 {}, i64 0, i64 {}", has_flag(kStreamStores), lead);
    }
  }

  /// Only the main loop streams, so it gets every row of a whole step that is to be streamed.
  Name emit_short_row_test() {
    const Name end = w_.value("select i1 {}, i64 {}, i64 {}", has_flag(kStreamStores),
                              step_.elements(), step_.short_rows_end());
    w_.effect("%last_vector = sub i64 %columns, {}", step_.lanes);
    return w_.value("icmp ult i64 %last_vector, {}", w_.value("sub i64 {}, {}", end, step_.lanes));
  }

  Cursor cursor_at(std::size_t k, const Name& address) {
    const Operand& operand = operands_[k];
    const bool strided = operand.access == Access::Strided;
    return {w_, operand.dtype, operand.access, address,
            strided ? load_argument("i64", "%strides", 2 * k) : ""};
  }

  Name row_address(std::size_t operand) {
    const Name offset =
        w_.value("mul i64 %row_index, {}", load_argument("i64", "%strides", 2 * operand + 1));
    return w_.value("getelementptr i8, ptr {}, i64 {}", load_argument("ptr", "%data", operand),
                    offset);
  }

  std::vector<Cursor> emit_row_start() {
    w_.block("row");
    w_.effect("%row_index = phi i64 [0, %entry], [%next_row, %row_end]");
    std::vector<Cursor> row;
    for (std::size_t k = 0; k < operands_.size(); ++k) row.push_back(cursor_at(k, row_address(k)));
    body_.emit_row(row);
    for (std::size_t i = 0; i < sums_.size(); ++i)
      sum_rows_.push_back(row_address(operands_.size() + i));
    first_span_ = sums_.empty() ? emit_head(row[inputs_]) : "%columns";
    row_block_ = w_.label();
    w_.effect("br label %run");
    return row;
  }

  /// A row's last vector backs up over the one before. It is computed first and stored last, so
  /// that an operand in place is read before it is written.
  void emit_short_rows() {
    w_.block("short_rows");
    std::vector<Cursor> row;
    std::vector<Name> pitches;
    std::vector<Name> corners;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      corners.push_back(load_argument("ptr", "%data", k));
      pitches.push_back(load_argument("i64", "%strides", 2 * k + 1));
      row.push_back(cursor_at(k, fmt::format("%row{}", k)));
    }
    w_.effect("br label %short_row");

    w_.block("short_row");
    w_.effect("%rows_left = phi i64 [%rows, %short_rows], [%fewer_rows, %short_row_end]");
    for (std::size_t k = 0; k < operands_.size(); ++k)
      w_.effect("%row{0} = phi ptr [{1}, %short_rows], [%next_row{0}, %short_row_end]", k,
                corners[k]);
    body_.emit_row(row);
    const auto compute = [&](const Name& at) {
      return body_.emit_step(all_advanced(std::span(row).first(inputs_), at), 1);
    };
    const auto store = [&](const Name& at, const std::vector<std::vector<Name>>& results) {
      for (std::size_t k = inputs_; k < operands_.size(); ++k)
        row[k].advanced(at).store(0, results[k - inputs_][0]);
    };
    const auto last = compute("%last_vector");
    const std::string before = w_.label();
    w_.effect("br i1 {}, label %short_row_end, label %vector",
              w_.value("icmp eq i64 %last_vector, 0"));

    w_.block("vector");
    w_.effect("%at = phi i64 [0, %{}], [%next_at, %vector_end]", before);
    store("%at", compute("%at"));
    w_.effect("br label %vector_end");
    w_.block("vector_end");
    w_.effect("%next_at = add i64 %at, {}", step_.lanes);
    w_.effect("br i1 {}, label %vector, label %short_row_end",
              w_.value("icmp slt i64 %next_at, %last_vector"));

    w_.block("short_row_end");
    store("%last_vector", last);
    for (std::size_t k = 0; k < operands_.size(); ++k)
      w_.effect("%next_row{0} = getelementptr i8, ptr %row{0}, i64 {1}", k, pitches[k]);
    w_.effect("%fewer_rows = sub i64 %rows_left, 1");
    w_.effect("br i1 {}, label %exit, label %short_row", w_.value("icmp eq i64 %fewer_rows, 0"));
  }

  /// The elements before the first output is aligned, or the whole row if it has no head.
  Name emit_head(const Cursor& output) {
    const Operand& lead = operands_[inputs_];
    const int alignment =
        lead.access == Access::Contiguous ? std::min(step_bytes(lead), kCacheLine) : 1;
    const Name address = w_.value("ptrtoint ptr {} to i64", output.address());
    const Name gap = w_.value("and i64 {}, {}", w_.value("sub i64 0, {}", address), alignment - 1);
    const Name head = w_.value("udiv i64 {}, {}", gap, itemsize(lead.dtype));
    const Name aligns = w_.value("and i1 {}, {}", w_.value("icmp ne i64 {}, 0", head),
                                 w_.value("icmp sge i64 %columns, %worth_aligning"));
    return w_.value("select i1 {}, i64 {}, i64 %columns", aligns, head);
  }

  /// A run takes the whole steps of `%span` elements, or all of them if they are less than one.
  std::vector<Cursor> emit_run_start(const std::vector<Cursor>& row) {
    w_.block("run");
    w_.effect("%done = phi i64 [0, %{}], [%now_done, %run_end]", row_block_);
    w_.effect("%span = phi i64 [{}, %{}], [%left, %run_end]", first_span_, row_block_);
    const Name whole = w_.value("and i64 %span, {}", -step_.elements());
    w_.effect("%partial = icmp eq i64 {}, 0", whole);
    w_.effect("%count = select i1 %partial, i64 %span, i64 {}", whole);
    w_.effect("%staged = icmp ugt i1 %partial, %may_overlap");
    const Name backs_up =
        w_.value("and i1 %may_overlap, {}", w_.value("icmp sgt i64 %done, %last_step"));
    w_.effect("%first = select i1 {}, i64 %last_step, i64 %done", backs_up);
    return all_advanced(row, "%first");
  }

  std::vector<Cursor> stage_cursors() {
    std::vector<Cursor> stages;
    for (const Operand& operand : operands_) {
      stages.emplace_back(
          w_, operand.dtype,
          operand.access == Access::Reversed ? Access::Reversed : Access::Contiguous,
          w_.value("getelementptr i8, ptr %workspace, i64 {}", operand.stage_offset));
    }
    return stages;
  }

  /// Ends the block `label` with a loop from 0 to `end`, and opens the block `<label>_<name>`.
  template <class Emit>
  std::string emit_counted_loop(const std::string& label, std::string_view name, const Name& end,
                                int step, Emit body) {
    std::string after = fmt::format("{}_{}", label, name);
    const Name index = fmt::format("%{}_index", after);
    w_.effect("br label %{}_loop", after);
    w_.block(after + "_loop");
    w_.effect("{} = phi i64 [0, %{}], [{}_next, %{}_loop]", index, label, index, after);
    body(index);
    w_.effect("{}_next = add i64 {}, {}", index, index, step);
    w_.effect("br i1 {}, label %{}_loop, label %{}",
              w_.value("icmp slt i64 {}_next, {}", index, end), after, after);
    w_.block(after);
    return after;
  }

  /// Moves `%count` elements of each input to its stage, or of each output from it, then goes to
  /// `next`. Returns its last block. Unused lanes get the first element, so that they take no slow
  /// path and flag no fault that the others do not.
  std::string emit_staging(std::string label, const std::vector<Cursor>& run,
                           const std::vector<Cursor>& stages, bool outputs, std::string_view next) {
    w_.block(label);
    std::vector<std::size_t> masked;
    std::vector<std::size_t> unmasked;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      if (operands_[k].is_output != outputs || !operands_[k].moves()) continue;
      (is_masked(operands_[k]) ? masked : unmasked).push_back(k);
    }
    const auto move_vector = [&](const Name& index) {
      const Name left = w_.value("trunc i64 {} to i32", w_.value("sub i64 %count, {}", index));
      const Name mask = w_.value("icmp sgt {} {}, {}", w_.type(DType::Int32),
                                 w_.splat(DType::Int32, left), w_.sequence(0, 1));
      for (const std::size_t k : masked) {
        const Cursor in_array = run[k].advanced(index);
        const Cursor in_stage = stages[k].advanced(index);
        outputs ? in_stage.store_masked(mask, in_array)
                : in_array.load_masked(mask, in_stage, run[k]);
      }
      if (outputs) return;
      for (const std::size_t k : unmasked) stages[k].advanced(index).fill(run[k]);
    };
    const auto move_element = [&](const Name& index) {
      for (const std::size_t k : unmasked) {
        const Cursor in_array = run[k].advanced(index);
        const Cursor in_stage = stages[k].advanced(index);
        outputs ? in_stage.copy_element(in_array) : in_array.copy_element(in_stage);
      }
    };
    if (!outputs || !masked.empty()) {
      const Name end = outputs ? "%count" : std::to_string(step_.elements());
      label = emit_counted_loop(label, "vectors", end, step_.lanes, move_vector);
    }
    if (!unmasked.empty()) label = emit_counted_loop(label, "elements", "%count", 1, move_element);
    w_.effect("br label %{}", next);
    return label;
  }

  void emit_loop(const std::vector<Cursor>& run, const std::vector<Cursor>& stages,
                 const std::string& staged_from) {
    w_.block("loop_start");
    std::vector<Cursor> starts;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      const auto either = [&](std::string_view type, const Name& direct, const Name& staged) {
        return w_.value("phi {} [{}, %run], [{}, %{}]", type, direct, staged, staged_from);
      };
      const Name address = either("ptr", run[k].address(), stages[k].address());
      const bool strided = operands_[k].access == Access::Strided;
      starts.emplace_back(w_, operands_[k].dtype, operands_[k].access, address,
                          strided ? either("i64", run[k].stride(), stages[k].stride()) : "");
    }
    for (std::size_t k = 0; k < operands_.size(); ++k)
      prefetched_.push_back(starts[k].shifted(operands_[k].lead));
    const Name streaming = emit_streaming_test(starts);
    w_.effect("br label %loop");

    w_.block("loop");
    w_.effect("%index = phi i64 [0, %loop_start], [%after_store, %store]{}",
              any_streams() ? ", [%after_stream, %stream]" : "");
    const std::vector<Cursor> inputs = all_advanced(std::span(starts).first(inputs_), "%index");
    for (std::size_t k = 0; prefetches_ && k < inputs_; ++k)
      prefetched_[k].advanced("%index").prefetch(step_.parts);
    const auto results = body_.emit_step(inputs, step_.parts);
    if (!sums_.empty()) {
      w_.effect("br i1 %staged, label %short_step, label %whole_step, !prof !1");
      w_.block("short_step");
      store_outputs(starts, results, false);
      emit_sums(results, true);
      w_.effect("br label %stage_out");
      w_.block("whole_step");
      emit_sums(results, false);
    }
    // Each kind of store closes the loop itself, so the usual one takes one branch a step.
    const auto emit_stores = [&](std::string_view label, bool stream) {
      w_.block(label);
      store_outputs(starts, results, stream);
      w_.effect("%after_{} = add i64 %index, {}", label, step_.elements());
      w_.effect("br i1 {}, label %loop, label %loop_done",
                w_.value("icmp slt i64 %after_{}, %count", label));
    };
    if (any_streams()) {
      w_.effect("br i1 {}, label %stream, label %store, !prof !1", streaming);
      emit_stores("stream", true);
    } else {
      w_.effect("br label %store");
    }
    emit_stores("store", false);

    w_.block("loop_done");
    w_.effect("br i1 {}, label %stage_out, label %run_end, !prof !1",
              sums_.empty() ? "%staged" : "false");
  }

  void store_outputs(const std::vector<Cursor>& starts,
                     const std::vector<std::vector<Name>>& results, bool stream) {
    for (std::size_t k = inputs_; k < operands_.size(); ++k) {
      const Cursor here = starts[k].advanced("%index");
      if (prefetches_ && !stream) prefetched_[k].advanced("%index").prefetch(step_.parts);
      int part = 0;
      for (const Name& vector : results[k - inputs_])
        here.store(part++, vector, stream && streams(operands_[k]));
    }
  }

  /// In a step that `is_short`, the lanes past the end of the row count as 0.
  void emit_sums(const std::vector<std::vector<Name>>& results, bool is_short) {
    const Name count = is_short ? w_.splat(DType::Int32, w_.value("trunc i64 %count to i32")) : "";
    std::vector<Name> masks;
    for (int part = 0; is_short && part < step_.parts; ++part) {
      masks.push_back(w_.value("icmp sgt {} {}, {}", w_.type(DType::Int32), count,
                               w_.sequence(part * step_.lanes, 1)));
    }
    const Name element = w_.value("add i64 %first, %index");
    for (std::size_t i = 0; i < sums_.size(); ++i) {
      const DType dtype = sums_[i].dtype;
      std::vector<Name> vectors = results[results.size() - sums_.size() + i];
      for (std::size_t part = 0; part < masks.size(); ++part)
        vectors[part] =
            Instructions(w_, dtype).select(masks[part], vectors[part], "zeroinitializer");
      const Name offset = w_.value("udiv i64 {}, {}", element, kSummedRun / itemsize(dtype));
      store_sums(w_, dtype, vectors,
                 w_.value("getelementptr i8, ptr {}, i64 {}", sum_rows_[i], offset));
    }
  }

  /// A run streams if it is asked to, has whole steps, and finds each streamed output aligned.
  Name emit_streaming_test(const std::vector<Cursor>& starts) {
    Name stray = w_.value("zext i1 %partial to i64");
    for (std::size_t k = inputs_; k < operands_.size(); ++k) {
      if (!streams(operands_[k])) continue;
      const Name address = w_.value("ptrtoint ptr {} to i64", starts[k].address());
      const int alignment = streaming_alignment(operands_[k].dtype, step_.lanes);
      stray = w_.value("or i64 {}, {}", stray, w_.value("and i64 {}, {}", address, alignment - 1));
    }
    return w_.value("and i1 {}, {}", has_flag(kStreamStores), w_.value("icmp eq i64 {}, 0", stray));
  }

  void emit_ends() {
    w_.block("run_end");
    w_.effect("%now_done = add i64 %done, %count");
    w_.effect("%left = sub i64 %columns, %now_done");
    w_.effect("br i1 {}, label %run, label %row_end", w_.value("icmp sgt i64 %left, 0"));
    w_.block("row_end");
    w_.effect("%next_row = add i64 %row_index, 1");
    w_.effect("br i1 {}, label %row, label %exit", w_.value("icmp slt i64 %next_row, %rows"));
    w_.block("exit");
    w_.effect("ret i8 {}", flags_faults_ ? w_.value("load i8, ptr %workspace") : "0");
  }

  const Isa& isa_;
  int vector_bytes_;
  Step step_;
  bool flags_faults_;
  bool prefetches_;
  std::size_t inputs_;
  Writer w_;
  /// All but the sums, which follow them among the kernel's arguments.
  std::vector<Operand> operands_;
  std::vector<Operand> sums_;
  Body body_;
  /// Where the present row's sums go.
  std::vector<Name> sum_rows_;
  /// What each operand prefetches at the start of the present run.
  std::vector<Cursor> prefetched_;
  Name first_span_;
  /// The last block of a row's start.
  std::string row_block_;
};

/// The size of the elements that fill a register.
int widest_item(const ir::Program& program, std::span<const Access> access) {
  std::vector<bool> is_stride(program.nodes.size());  // A Load takes its stride as a scalar.
  std::vector<bool> moves;
  for (const ir::Node& node : program.nodes) {
    if (node.primitive == ir::Primitive::Load)
      is_stride[node.args[2]] = program.nodes[node.args[2]].primitive == ir::Primitive::Uniform;
    moves.push_back(
        node.primitive == ir::Primitive::Input
            ? access.empty() || access[node.bits] != Access::Broadcast
            : std::ranges::any_of(node.arguments(), [&](ir::Id x) { return moves[x]; }));
  }
  for (const ir::Id result : program.results) moves[result] = true;
  // What is computed once for a row may take two registers, unless it passes through the workspace.
  const bool may_spread = !access.empty() && program.nodes.size() <= kLongestFunction &&
                          !program.has(ir::Primitive::Load);
  int widest = 1;
  std::ptrdiff_t wide_values = 0;
  for (ir::Id id = 0; id < moves.size(); ++id) {
    const int size = itemsize(part_dtype(program.nodes[id].dtype));
    if (moves[id] && size == 8) ++wide_values;
    if (!is_stride[id]) widest = std::max(widest, may_spread && !moves[id] ? size / 2 : size);
  }
  // So may a few 64-bit values among many narrower ones, such as the indices of a lookup.
  const bool are_few = program.nodes.size() <= kLongestFunction &&
                       3 * wide_values <= std::ranges::count(moves, true);
  return are_few ? std::min(widest, 4) : widest;
}

}  // namespace

Step step_of(const ir::Program& program, const Isa& isa, std::span<const Access> access) {
  const int lanes = vector_bytes_for(program, isa) / widest_item(program, access);
  const auto loads = static_cast<std::size_t>(
      std::ranges::count(program.nodes, ir::Primitive::Load, &ir::Node::primitive));
  // Four chains hide most of an instruction's latency, but each copy adds to the compile time.
  // A Load has instructions for each lane.
  const std::size_t length = program.nodes.size() + 2 * loads * static_cast<std::size_t>(lanes);
  int parts = 4;
  if (count_sums(program) != 0) return {lanes, parts};  // At least kSummedRun elements.
  if (moving_inputs(program, access) >= kTooManyForFourParts) parts = 2;
  while (parts > 1 && static_cast<std::size_t>(parts) * length > 2 * kLongestFunction) parts /= 2;
  const bool has_short_loop = program.routines.empty() && loads == 0 &&
                              program.nodes.size() <= kLongestFunction &&
                              count_operations(program) <= kMostOperationsForShortRows;
  return {lanes, std::min(parts, kCacheLine / lanes), has_short_loop};
}

KernelSource emit_kernel(const ir::Program& program, std::span<const Access> access,
                         const Isa& isa) {
  return KernelEmitter(program, access, isa).emit();
}

}  // namespace lanewise::codegen::llvm
