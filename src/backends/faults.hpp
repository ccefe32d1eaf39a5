#pragma once

#include "base/framework.hpp"
#include "ir/program.hpp"
#include "lanewise/status.hpp"

namespace lanewise::backends {

/// A set of ir::Fault.
using Faults = std::uint8_t;

/// The error that a framework makes of these faults. If that is Ok, any that are left are a
/// warning.
constexpr Status error_of(Faults faults, const Rules& rules) {
  const auto has = [&](ir::Fault fault) { return (faults & static_cast<Faults>(fault)) != 0; };
  if (has(ir::Fault::IndexOutOfRange)) return Status::IndexOutOfRange;
  if (has(ir::Fault::GatherOutOfRange)) return Status::GatherOutOfRange;
  if (has(ir::Fault::NegativePower)) return Status::NegativePower;
  return has(ir::Fault::DivisionByZero) && !rules.zero_division_warns ? Status::DivisionByZero
                                                                      : Status::Ok;
}

}  // namespace lanewise::backends
