#include "ops/sketch.hpp"

#include <map>
#include <tuple>
#include <vector>

namespace lanewise::ops {
namespace {

using ir::Primitive;
using ir::Value;

/// The real values that make up `value`.
std::vector<Value> parts_of(Value value) {
  if (!value.present()) return {};
  return is_complex(value.dtype()) ? std::vector{real(value), imag(value)} : std::vector{value};
}

/// Every input is a part of an operand or of a symbol's result, so no node that matters is complex.
class Sketch : public ir::Builder {
 public:
  struct Symbol {
    const Symbolic* function;
    std::array<Value, 2> operands;
    Value result;
  };

  Value input(DType dtype) {
    const auto part = [&] {
      return Value(*this, leaf(Primitive::Input, part_dtype(dtype), inputs_++));
    };
    const Value first = part();
    return is_complex(dtype) ? complex(first, part()) : first;
  }

  Value symbol(const Symbolic& function, Value a, Value b, DType dtype) {
    const auto [known, added] = results_.try_emplace({&function, a.id(), b.id()});
    if (!added) return known->second;
    known->second = input(dtype);
    for (const Value part : parts_of(known->second))
      symbols_.emplace(part.id(), Symbol{&function, {a, b}, known->second});
    return known->second;
  }

  /// Null unless the node is a part of a symbol's result.
  const Symbol* symbol_at(ir::Id id) const {
    const auto found = symbols_.find(id);
    return found != symbols_.end() ? &found->second : nullptr;
  }

  /// Which nodes `result` needs.
  std::vector<bool> needed_by(Value result) const {
    std::vector<bool> live(result.id() + 1);
    const auto keep = [&](Value value) {
      for (const Value part : parts_of(value)) live[part.id()] = true;
    };
    keep(result);
    for (std::size_t at = live.size(); at-- > 0;) {
      const auto id = static_cast<ir::Id>(at);
      if (!live[id]) continue;
      for (const ir::Id arg : (*this)[id].arguments()) live[arg] = true;
      if (const Symbol* symbol = symbol_at(id)) {
        for (const Value operand : symbol->operands) keep(operand);
      }
    }
    return live;
  }

 private:
  std::uint64_t inputs_ = 0;
  std::map<std::tuple<const Symbolic*, ir::Id, ir::Id>, Value> results_;
  std::map<ir::Id, Symbol> symbols_;
};

// A tangent that is not present is zero. Leaving it out keeps an infinity from making a NaN.
Value plus(Value a, Value b) {
  if (!a.present()) return b;
  return b.present() ? a + b : a;
}

Value scaled(Value tangent, Value factor) {
  if (!tangent.present()) return {};
  return tangent.is(1) ? factor : tangent * factor;
}

/// Copies a sketch into another builder, with each node's derivative along one direction. This is
/// forward mode, in which the side of a select that is not taken has no effect.
class Tangents {
 public:
  Tangents(const Sketch& sketch, ir::Builder& target) : sketch_(sketch), target_(target) {}

  void give(Value input, Value value) {
    const std::vector<Value> inputs = parts_of(input);
    const std::vector<Value> values = parts_of(value);
    for (std::size_t i = 0; i < inputs.size(); ++i) nodes_[inputs[i].id()] = {values[i]};
  }

  void move(Value part, Value tangent) { nodes_[part.id()].tangent = tangent; }

  /// The derivative of each part of `result`.
  std::vector<Share> of(Value result) && {
    const std::vector<bool> live = sketch_.needed_by(result);
    for (ir::Id id = 0; id < live.size(); ++id) {
      if (!live[id] || nodes_.contains(id)) continue;
      if (const Sketch::Symbol* symbol = sketch_.symbol_at(id)) {
        copy_symbol(*symbol);
      } else {
        nodes_[id] = copy_node(sketch_[id]);
      }
    }
    std::vector<Share> shares;
    for (const Value part : parts_of(result))
      shares.push_back({nodes_[part.id()].tangent, nodes_[part.id()].is_known});
    return shares;
  }

 private:
  struct Dual {
    Value value{};
    Value tangent{};
    bool is_known = true;
  };

  Value copy_of(Value sketched) {
    if (!sketched.present()) return {};
    const Value first = nodes_[real(sketched).id()].value;
    return is_complex(sketched.dtype()) ? complex(first, nodes_[imag(sketched).id()].value) : first;
  }

  void copy_symbol(const Sketch::Symbol& symbol) {
    const Values operands{copy_of(symbol.operands[0]), copy_of(symbol.operands[1])};
    const Value result = (*symbol.function)(operands[0], operands[1]);
    give(symbol.result, result);
    const Derivative& derivative = symbol.function->op().derivative;
    if (derivative.is_flat()) return;
    const std::vector<Value> parts = parts_of(symbol.result);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      // The rule gives how the real part of the result times this factor changes.
      const Value one = real(result).constant(1);
      const Value factor = i == 0 ? cast(one, result.dtype()) : complex(0, -one);
      const Values slopes = derivative({factor, result}, operands);
      for (const std::size_t side : {0U, 1U})
        add_change(nodes_[parts[i].id()], symbol.operands[side], slopes[side]);
    }
  }

  /// Adds the real part of `slope` times the operand's tangent.
  void add_change(Dual& sum, Value operand, Value slope) {
    const std::vector<Value> parts = parts_of(operand);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Dual& part = nodes_[parts[i].id()];
      if (!part.is_known || (part.tangent.present() && !slope.present())) sum.is_known = false;
      if (part.tangent.present() && slope.present())
        sum.tangent = plus(sum.tangent, scaled(part.tangent, i == 0 ? real(slope) : -imag(slope)));
    }
  }

  Dual copy_node(ir::Node node) {
    std::array<Dual, ir::kMostArguments> args{};
    bool moves = false;
    bool is_known = true;
    for (std::size_t i = 0; i < arity(node.primitive); ++i) {
      args[i] = nodes_[node.args[i]];
      node.args[i] = args[i].value.id();
      moves = moves || args[i].tangent.present();
      is_known = is_known && args[i].is_known;
    }
    const Value value(target_, target_.copy(node, sketch_));
    if (node.dtype == DType::Bool) return {value};
    if (!moves || !is_known) return {value, {}, is_known};
    const Share share = tangent_of(node.primitive, value, args[0], args[1], args[2]);
    return {value, share.value, share.is_known};
  }

  /// At least one argument has a tangent.
  static Share tangent_of(Primitive primitive, Value result, Dual a, Dual b, Dual c) {
    const auto negated = [](Value x) { return x.present() ? -x : x; };
    const auto or_zero = [&](Value x) { return x.present() ? x : result.constant(0); };
    switch (primitive) {
      case Primitive::Add: return {plus(a.tangent, b.tangent)};
      case Primitive::Sub: return {plus(a.tangent, negated(b.tangent))};
      case Primitive::Neg: return {-a.tangent};
      case Primitive::Mul:
      case Primitive::Fma:
        return {plus(plus(scaled(a.tangent, b.value), scaled(b.tangent, a.value)), c.tangent)};
      case Primitive::Div: return {plus(a.tangent, negated(scaled(b.tangent, result))) / b.value};
      // From the right at 0, as the selects beside it are, so that a smooth whole is right there.
      case Primitive::Abs: return {select(a.value < 0, -a.tangent, a.tangent)};
      case Primitive::Sqrt: return {a.tangent / (result * 2)};
      case Primitive::Select: return {select(a.value, or_zero(b.tangent), or_zero(c.tangent))};
      case Primitive::Cast:
        return is_float(result.dtype()) ? Share{cast(a.tangent, result.dtype())} : Share{};
      case Primitive::Floor:
      case Primitive::Ceil:
      case Primitive::Trunc:
      case Primitive::Round: return {};
      default: return {{}, false};
    }
  }

  const Sketch& sketch_;
  ir::Builder& target_;
  std::map<ir::Id, Dual> nodes_;
};

}  // namespace

bool is_sketched(Value value) {
  return dynamic_cast<Sketch*>(&value.builder()) != nullptr;
}

Value Symbolic::operator()(Value a, Value b) const {
  if (auto* sketch = dynamic_cast<Sketch*>(&a.builder()))
    return sketch->symbol(*this, a, b, op_ == "abs" ? part_dtype(a.dtype()) : a.dtype());
  return unary_ != nullptr ? unary_(a) : binary_(a, b);
}

namespace {

/// From the change with each part of an operand. It is absent if they all are.
Value gradient_of(const std::vector<Value>& changes, Value zero) {
  if (changes.size() == 1 || (!changes[0].present() && !changes[1].present())) return changes[0];
  return complex(changes[0].present() ? changes[0] : zero,
                 changes[1].present() ? -changes[1] : zero);
}

}  // namespace

Share pull_back(const Rule& rule, std::span<const Value> operands, std::size_t position,
                Value gradient) {
  Sketch sketch;
  std::vector<Value> inputs;
  for (const Value x : operands) inputs.push_back(x.present() ? sketch.input(x.dtype()) : x);
  const Value result = rule(inputs);
  const Value zero = real(operands[position]).constant(0);

  // How the real part of the result times `gradient` changes with each part of the operand.
  std::vector<Value> changes;
  for (const Value part : parts_of(inputs[position])) {
    Tangents tangents(sketch, gradient.builder());
    for (std::size_t i = 0; i < inputs.size(); ++i) tangents.give(inputs[i], operands[i]);
    // A real gradient goes through the rule's selects, which then drop one that is not finite.
    const bool goes_through = gradient.dtype() == zero.dtype() && result.dtype() == zero.dtype();
    tangents.move(part, goes_through ? gradient : zero.constant(1));
    const std::vector<Share> slopes = std::move(tangents).of(result);
    Value change;
    for (std::size_t i = 0; i < slopes.size(); ++i) {
      if (!slopes[i].is_known) return {{}, false};
      if (!slopes[i].value.present()) continue;
      const Value slope = cast(slopes[i].value, zero.dtype());
      const Value weight = cast(i == 0 ? real(gradient) : -imag(gradient), zero.dtype());
      change = plus(change, goes_through ? slope : slope * weight);
    }
    changes.push_back(change);
  }
  return {gradient_of(changes, zero)};
}

}  // namespace lanewise::ops
