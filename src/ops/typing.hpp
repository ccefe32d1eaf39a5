#pragma once

#include <span>
#include <string>
#include <vector>

#include "ops/lowered.hpp"
#include "ops/op.hpp"
#include "ops/promotion.hpp"

namespace lanewise::ops {

/// A value of a formula, with the type that the framework would give it.
struct Term {
  /// Has `compute_dtype(type.dtype)`. Not present for an optional argument that was left out.
  ir::Value value{};
  Type type;
  /// For messages: the name of a parameter that it comes from, or null.
  const std::string* origin = nullptr;
  /// As memory holds it, if it was loaded or cast.
  ir::Value stored{};
  /// If present, the value plus 1, which is more accurate than an addition would give it.
  ir::Value plus_one{};

  /// A Python integer past 64 bits, whose value is a float64.
  bool huge() const { return is_integer(type.dtype) && is_float(value.dtype()); }
};

/// Applies ops to typed values: promotes, narrows Python numbers, and collects the checks on them.
class Typer {
 public:
  explicit Typer(Dialect dialect) : dialect_(dialect) {}

  struct Applied {
    Term result;
    /// The dtype that the operands were promoted to.
    DType common = DType::Bool;
    /// As the body was given them.
    Values operands{};
  };
  Applied apply(const Op& op, std::span<const Term> args);

  /// An explicit cast, which first rounds a narrow float to its own dtype.
  Term cast(const Term& term, DType dtype) const;
  /// A cast that treats a Python number as arithmetic does.
  Term promoted(Term term, DType dtype);
  /// The dtype of an array made from this term.
  DType dtype_of(const Term& term) const;

  const std::vector<ScalarCheck>& checks() const { return checks_; }
  /// For each check, whether it failed and the value at fault.
  const std::vector<ir::Id>& check_values() const { return check_values_; }

 private:
  DType common_dtype(const Op& op, std::span<const Term> promoted, bool python) const;
  ir::Value narrow(std::string_view function, const Term& term, std::size_t position, DType dtype,
                   Narrowing narrowing);
  ir::Value setting(const Op& op, std::size_t position, const Term& term, DType dtype);
  ir::Value guard(const Op& op, std::span<const Term> args, ir::Value failed, ir::Value result,
                  ir::Fault fault);
  void check_fits_int64(const Op& op, std::span<const Term> args, Operands operands,
                        ir::Value result);
  void check(ir::Value failed, ir::Value culprit, ScalarCheck error);

  Dialect dialect_;
  std::vector<ScalarCheck> checks_;
  std::vector<ir::Id> check_values_;
};

}  // namespace lanewise::ops
