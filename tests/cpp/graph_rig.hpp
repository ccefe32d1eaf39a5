#pragma once

#include <cmath>
#include <cstring>
#include <map>
#include <variant>

#include "call/probes.hpp"
#include "call/sweep.hpp"
#include "graph/fuse.hpp"
#include "graph/views.hpp"
#include "ir/interpreter.hpp"
#include "lanewise/limits.hpp"
#include "ops/lower.hpp"
#include "ops/spelling.hpp"
#include "plan/rows.hpp"
#include "support.hpp"

namespace lanewise::graph {

/// Builds a graph, and meanwhile runs each call alone, to know what the graph must give.
class Rig {
 public:
  struct Array {
    BufferId buffer;
    DType dtype;
    Strided strided;

    const plan::Dims& shape() const { return strided.layout.shape; }
    Array as(Strided view) const { return {buffer, dtype, std::move(view)}; }
    Array rows(std::optional<std::int64_t> start, std::optional<std::int64_t> stop) const {
      return as(slice(strided, 0, start, stop, 1));
    }
  };
  using Input = std::variant<Array, Scalar>;

  explicit Rig(Framework framework = Framework::NumPy, int seed = 0)
      : random_(seed), settings_{{framework, DType::Float32}} {}

  /// With small whole numbers and halves.
  Array input(const plan::Dims& shape, DType dtype = DType::Float32) {
    const Array bytes = allocate(DType::Int8, shape);
    for (char& byte : expected_.back()) byte = static_cast<char>(random_.between(-9, 9));
    Array array = allocate(dtype, shape);
    const std::string halve = is_inexact(dtype) ? "op div 0 1" : "op abs 0";
    run_alone(*formula("inputs 2; " + halve + "; return 2"), {bytes, Scalar::of(2)}, {array});
    graph.buffers[array.buffer] = {};
    initial_.back() = expected_.back();
    return array;
  }

  /// Equal spellings give one formula, as calls of one op have.
  static std::shared_ptr<const ops::Formula> formula(const std::string& spelling) {
    static std::map<std::string, std::shared_ptr<const ops::Formula>> known;
    auto& found = known[spelling];
    if (!found) found = ops::read_formula(spelling, "f");
    return found;
  }

  /// Outputs past those that are given are new temporaries. Throws before any change.
  std::vector<Array> call(const std::string& spelling, const std::vector<Input>& inputs,
                          std::vector<Array> outputs = {}) {
    const auto called = formula(spelling);
    std::vector<Operand> operands = describe(inputs, outputs, expected_, expected_);
    operands.resize(inputs.size() + called->results.size(), Operand::absent());
    const ops::Lowered lowered = ops::lower(*called, operands, settings_.dialect);
    plan::Dims shape;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      const Operand& x = operands[i];
      if (called->table_at(i) == nullptr) plan::broadcast_with(shape, {x.sizes, x.sizes + x.rank});
    }
    for (std::size_t i = outputs.size(); i < called->results.size(); ++i) {
      const std::optional<ops::Rows>& rows = called->rows;
      const bool is_reduced = rows && rows->is_reduced[i];
      outputs.push_back(allocate(lowered.output_dtype(i),
                                 is_reduced ? plan::reduced_shape(shape, *rows) : shape));
    }
    run_alone(*called, inputs, outputs);

    std::vector<Argument> arguments;
    for (const Input& input : inputs) {
      const Array* array = std::get_if<Array>(&input);
      arguments.push_back(array != nullptr ? Argument::read(view_of(*array))
                                           : Argument::of(std::get<Scalar>(input)));
    }
    for (const Array& output : outputs) arguments.push_back(Argument::write(view_of(output)));
    graph.add_call(*called, lowered, false, settings_, std::move(arguments));
    return outputs;
  }

  Array apply(const std::string& op, const std::vector<Input>& inputs,
              std::vector<Array> out = {}) {
    const std::string count = std::to_string(inputs.size());
    const std::string step = "op " + op + (inputs.size() == 1 ? " 0" : " 0 1");
    return call("inputs " + count + "; " + step + "; return " + count, inputs, std::move(out))[0];
  }

  void assign(const Array& target, const Array& value) {
    call("inputs 1; return 0", {value}, {target});
  }

  /// Over the axes in a mask, whose lowest bit is the last axis. They stay, with size 1.
  Array reduce(const std::string& name, const Array& array, int axes, std::vector<Array> out = {}) {
    const std::string rows = "rows " + std::to_string(axes) + " kept reduced";
    return call("inputs 1; reduce " + name + " 0 _; " + rows + "; return 1", {array},
                std::move(out))[0];
  }

  /// An index out of bounds gives the last element.
  Array look_up(const Array& table, const Array& indices) {
    return call("inputs 2; lookup last 0 1; return 2", {table, indices})[0];
  }

  /// Foreign work that copies an array.
  Array foreign(const Array& array) {
    Array copy = allocate(array.dtype, array.shape());
    run_alone(*formula("inputs 1; return 0"), {array}, {copy});
    graph.add_foreign({Argument::read(view_of(array)), Argument::write(view_of(copy))});
    return copy;
  }

  void keep(const Array& array) { graph.buffers[array.buffer].is_kept = true; }

  /// Runs the graph as it now is, and holds each buffer that is kept to its expected bits.
  void check(bool compiles = false, std::span<const Sweep> sweeps = {}) {
    Memory memory = initial_;
    memory.resize(graph.buffers.size());
    for (BufferId id = 0; id < memory.size(); ++id)
      memory[id].resize(std::max(memory[id].size(), std::size_t(graph.buffers[id].bytes)));
    const auto address_of = [&](BufferId id) { return memory[id].data(); };
    NoOutputs frontend;
    for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
      if (const auto sweep = std::ranges::find(sweeps, id, &Sweep::first); sweep != sweeps.end()) {
        call::run_sweep(graph, *sweep, address_of, {}, frontend);
        id += sweep->parts.size() - 1;
        continue;
      }
      const Node node = graph.nodes[id].is_foreign() ? as_copy(graph.nodes[id]) : graph.nodes[id];
      std::array<Operand, kMaxOperands> room{};
      const auto operands = operands_of(graph, node, address_of, room);
      carry_out({*node.formula, operands, node.settings.dialect, {}, 1}, compiles);
    }
    for (BufferId id = 0; id < expected_.size(); ++id) {
      if (!graph.buffers[id].is_kept) continue;
      EXPECT_TRUE(without_nans(id, memory[id]) == without_nans(id, expected_[id]))
          << "buffer " << id;
    }
  }

  /// Fuses and checks. Returns how many arrays each call then stores, or 0 for foreign work.
  std::vector<int> fused() {
    fuse(graph);
    check();
    std::vector<int> stores;
    for (const Node& node : graph.nodes) {
      const auto count = std::ranges::count_if(node.arguments, &Argument::writes);
      stores.push_back(node.is_foreign() ? 0 : static_cast<int>(count));
    }
    return stores;
  }

  Graph graph;  // NOLINT(*-non-private-member-variables-in-classes)

 private:
  using Memory = std::vector<std::vector<char>>;

  struct NoOutputs final : call::Frontend {
    char* allocate(const call::NewOutput& /*output*/) override { return nullptr; }
    std::shared_ptr<const void> hold() override { return nullptr; }
  };

  Array allocate(DType dtype, const plan::Dims& shape) {
    std::vector<std::size_t> order = plan::row_major_order(shape.size());
    const plan::Layout layout = plan::dense_layout(shape, order, itemsize(dtype));
    const std::int64_t bytes = plan::extent_of(layout).value().high;
    initial_.emplace_back(bytes);
    expected_.emplace_back(bytes);
    dtypes_.push_back(dtype);
    return {graph.add_buffer({.bytes = bytes, .is_kept = false}), dtype, {0, layout}};
  }

  View view_of(const Array& array) {
    return {array.buffer, array.dtype, array.strided.offset, graph.intern(array.strided.layout)};
  }

  static std::vector<Operand> describe(const std::vector<Input>& inputs,
                                       const std::vector<Array>& outputs, Memory& read,
                                       Memory& written) {
    const auto in = [](Memory& memory, const Array& x) {
      return Operand::array(memory[x.buffer].data() + x.strided.offset, x.dtype, x.shape(),
                            x.strided.layout.strides.data(), 1, true);
    };
    std::vector<Operand> operands;
    for (const Input& input : inputs) {
      const Array* array = std::get_if<Array>(&input);
      operands.push_back(array != nullptr ? in(read, *array)
                                          : Operand::scalar(std::get<Scalar>(input)));
    }
    for (const Array& output : outputs) operands.push_back(in(written, output));
    return operands;
  }

  /// It reads a copy of the memory, so no overlap can matter.
  void run_alone(const ops::Formula& called, const std::vector<Input>& inputs,
                 const std::vector<Array>& outputs) {
    Memory before(expected_.size());
    for (const Input& input : inputs) {
      if (const Array* x = std::get_if<Array>(&input)) before[x->buffer] = expected_[x->buffer];
    }
    carry_out({called, describe(inputs, outputs, before, expected_), settings_.dialect, {}, 1},
              false);
  }

  /// The interpreter does not reduce.
  static void carry_out(const call::Call& made, bool compiles) {
    NoOutputs frontend;
    compiles || made.formula.rows ? call::run(made, frontend) : call::interpret(made, frontend);
  }

  Node as_copy(Node node) const {
    node.formula = formula("inputs 1; return 0");
    node.settings = settings_;
    return node;
  }

  /// The bits of a NaN are not specified.
  std::vector<char> without_nans(BufferId id, std::vector<char> bytes) const {
    const DType dtype = part_dtype(dtypes_[id]);
    const auto size = static_cast<std::size_t>(itemsize(dtype));
    for (std::size_t at = 0; is_float(dtype) && at < bytes.size(); at += size) {
      std::uint64_t bits = 0;
      std::memcpy(&bits, &bytes[at], size);
      if (std::isnan(ir::to_double(bits, dtype))) std::memset(&bytes[at], -1, size);
    }
    return bytes;
  }

  Random random_;
  Settings settings_;
  Memory initial_;
  Memory expected_;
  std::vector<DType> dtypes_;
};

}  // namespace lanewise::graph
