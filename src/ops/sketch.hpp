#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "ops/op.hpp"

// Derivatives of the rules in the op table, which give every order after the first. A rule is
// sketched: run on fresh inputs, with each elementary function left as a symbol. The arithmetic of
// the sketch is differentiated as it stands, and each symbol by its own op's rule. So no polynomial
// that approximates a function is ever differentiated.
namespace lanewise::ops {

/// A function that stays a symbol in a sketch, and has the derivative of the op named `op`.
class Symbolic {
 public:
  using Unary = ir::Value(ir::Value);
  using Binary = ir::Value(ir::Value, ir::Value);

  constexpr Symbolic(std::string_view op, Unary* function) : op_(op), unary_(function) {}
  constexpr Symbolic(std::string_view op, Binary* function) : op_(op), binary_(function) {}

  ir::Value operator()(ir::Value a, ir::Value b = {}) const;
  const Op& op() const { return find_op(op_); }

 private:
  std::string_view op_;
  Unary* unary_ = nullptr;
  Binary* binary_ = nullptr;
};

bool is_sketched(ir::Value value);

/// Builds one value from these, in whichever builder holds them.
using Rule = std::function<ir::Value(std::span<const ir::Value>)>;

struct Share {
  /// Not present if the gradient is zero, or not known.
  ir::Value value{};
  bool is_known = true;
};

/// The gradient of `operands[position]`, where that of `rule(operands)` is `gradient`. Complex
/// numbers are as for a Derivative. It is not known if the rule works on that operand's bits, or
/// gives it to a routine.
Share pull_back(const Rule& rule, std::span<const ir::Value> operands, std::size_t position,
                ir::Value gradient);

}  // namespace lanewise::ops
