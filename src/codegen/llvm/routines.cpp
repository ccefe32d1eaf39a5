#include "codegen/llvm/routines.hpp"

#include "codegen/llvm/primitives.hpp"

namespace lanewise::codegen::llvm {
namespace {

using ir::Id;
using ir::Primitive;

/// Emits one routine, for one vector. Lanes outside `%active` are computed too, but prolong no
/// loop.
class RoutineEmitter {
 public:
  RoutineEmitter(Writer& writer, const ir::Program& routine, std::string name)
      : w_(writer), routine_(routine), name_(std::move(name)), names_(routine.nodes.size()) {}

  void emit(DType first, DType second) {
    emit_routines(w_, routine_, name_ + ".");
    const std::string type = w_.type(routine_.nodes[routine_.results[0]].dtype);
    w_.line("define internal {} @routine{}({} %active, {} %input0, {} %input1) noinline #0 {{",
            type, name_, w_.type(DType::Bool), w_.type(first), w_.type(second));
    w_.block("entry");
    // A step calls it for all of its vectors if any of them needs it.
    active_bits_ = as_bits("%active");
    w_.effect("br i1 {}, label %needed, label %idle", any_bit(active_bits_));
    w_.block("idle");
    w_.effect("ret {} zeroinitializer", type);
    w_.block("needed");
    if (routine_.loops()) emit_loop();
    for (Id id = 0; id < names_.size(); ++id) define(id);
    w_.effect("ret {} {}", type, use(routine_.results[0]));
    w_.line("}}");
  }

 private:
  /// An integer with a bit for each lane of a vector of bools.
  Name as_bits(const Name& mask) {
    return w_.value("bitcast {} {} to i{}", w_.type(DType::Bool), mask, w_.lanes());
  }
  Name any_bit(const Name& bits) { return w_.value("icmp ne i{} {}, 0", w_.lanes(), bits); }

  Name use(Id id) {
    const ir::Node& node = routine_.nodes[id];
    if (node.primitive == Primitive::Input) return fmt::format("%input{}", node.bits);
    return node.primitive == Primitive::Const ? w_.constant(node.dtype, node.bits) : names_[id];
  }

  void define(Id id) {
    const ir::Node& node = routine_.nodes[id];
    if (!names_[id].empty() || node.arguments().empty()) return;
    if (node.primitive == Primitive::Call) {
      names_[id] =
          emit_call(w_, routine_, node, name_ + ".", 1, [&](Id arg, int) { return use(arg); })[0];
      return;
    }
    std::array<Name, 3> args;
    for (std::size_t i = 0; i < arity(node.primitive); ++i) args[i] = use(node.args[i]);
    names_[id] = emit_primitive(w_, node, routine_.nodes[node.args[0]].dtype, args);
  }

  /// Defines what does not depend on the state, and then the loop with what decides its next pass.
  void emit_loop() {
    std::vector<bool> changes(names_.size());
    std::vector<std::pair<Id, Name>> carried;
    for (Id id = 0; id < names_.size(); ++id) {
      const ir::Node& node = routine_.nodes[id];
      changes[id] = node.primitive == Primitive::Carry;
      if (changes[id]) carried.emplace_back(id, use(node.args[0]));
      for (const Id arg : node.arguments()) changes[id] = changes[id] || changes[arg];
      if (!changes[id]) define(id);
    }
    const std::string before = w_.label();
    w_.effect("br label %pass");
    w_.block("pass");
    for (const auto& [id, first] : carried) {
      names_[id] = w_.value("phi {} [{}, %{}], [%next{}, %passed]",
                            w_.type(routine_.nodes[id].dtype), first, before, id);
    }
    const std::vector<bool> needed = needed_for_next_pass();
    for (Id id = 0; id < names_.size(); ++id) {
      if (needed[id]) define(id);
    }
    w_.effect("br label %passed");

    // A lane that has finished keeps its state, and so computes the same in each further pass.
    // Only the branch reads `%active`, so the next pass does not wait for that.
    w_.block("passed");
    const std::string mask = w_.type(DType::Bool);
    const Name again = use(routine_.results[1]);
    for (const auto& [id, first] : carried) {
      const ir::Node& node = routine_.nodes[id];
      const std::string type = w_.type(node.dtype);
      w_.effect("%next{} = select {} {}, {} {}, {} {}", id, mask, again, type,
                use(routine_.results[2 + node.bits]), type, names_[id]);
    }
    const Name unfinished = w_.value("and i{} {}, {}", w_.lanes(), as_bits(again), active_bits_);
    w_.effect("br i1 {}, label %pass, label %done", any_bit(unfinished));
    w_.block("done");
  }

  std::vector<bool> needed_for_next_pass() const {
    std::vector<bool> needed(names_.size());
    for (const Id result : std::span(routine_.results).subspan(1)) needed[result] = true;
    for (std::size_t id = needed.size(); id-- > 0;) {
      for (const Id arg : routine_.nodes[id].arguments()) needed[arg] = needed[arg] || needed[id];
    }
    return needed;
  }

  Writer& w_;
  const ir::Program& routine_;
  std::string name_;
  std::vector<Name> names_;
  Name active_bits_;
};

bool is_comparison(const ir::Node& node) {
  return node.primitive >= Primitive::Eq && node.primitive <= Primitive::Le;
}

}  // namespace

void emit_routines(Writer& writer, const ir::Program& program, const std::string& prefix) {
  std::vector<bool> emitted(program.routines.size());
  for (const ir::Node& node : program.nodes) {
    if (node.primitive != Primitive::Call || emitted[node.bits]) continue;
    emitted[node.bits] = true;
    RoutineEmitter(writer, program.routines[node.bits], fmt::format("{}{}", prefix, node.bits))
        .emit(program.nodes[node.args[2]].dtype, program.nodes[node.args[3]].dtype);
  }
}

std::vector<Name> emit_call(Writer& writer, const ir::Program& program, const ir::Node& node,
                            const std::string& prefix, int parts, FunctionRef<Name(Id, int)> use) {
  const auto type_of = [&](std::size_t arg) {
    return writer.type(program.nodes[node.args[arg]].dtype);
  };
  const std::string mask = type_of(0);
  const std::string type = type_of(1);
  // All are named before the branch, since what `use` emits must reach both sides of it.
  std::vector<std::array<Name, 6>> args;
  const ir::Node& test = program.nodes[node.args[0]];
  Name any;
  for (int part = 0; part < parts; ++part) {
    std::array<Name, 6>& names = args.emplace_back();
    for (std::size_t i = 0; i < 4; ++i) names[i] = use(node.args[i], part);
    for (std::size_t i = 0; i < 2 && is_comparison(test); ++i)
      names[4 + i] = use(test.args[i], part);
    any = part == 0 ? names[0] : writer.value("or {} {}, {}", mask, any, names[0]);
  }
  const std::string before = writer.label();
  const std::string called = writer.new_label();
  const std::string after = writer.new_label();
  writer.declare(R"(!2 = !{!"branch_weights", i32 1, i32 1000})");
  writer.effect("br i1 {}, label %{}, label %{}, !prof !2", writer.any(any), called, after);

  writer.block(called);
  std::vector<Name> results;
  for (const auto& [condition, otherwise, a, b, left, right] : args) {
    // Without mask registers, carrying bools into another block costs more than comparing again.
    const Name active =
        is_comparison(test)
            ? emit_primitive(writer, test, program.nodes[test.args[0]].dtype, {left, right})
            : condition;
    const Name wanted = prefix.empty() ? active : writer.value("and {} {}, %active", mask, active);
    const Name value = writer.value("call {} @routine{}{}({} {}, {} {}, {} {})", type, prefix,
                                    node.bits, mask, wanted, type_of(2), a, type_of(3), b);
    results.push_back(
        writer.value("select {} {}, {} {}, {} {}", mask, active, type, value, type, otherwise));
  }
  writer.effect("br label %{}", after);

  writer.block(after);
  for (std::size_t part = 0; part < results.size(); ++part) {
    results[part] = writer.value("phi {} [{}, %{}], [{}, %{}]", type, args[part][1], before,
                                 results[part], called);
  }
  return results;
}

}  // namespace lanewise::codegen::llvm
