#include "backends/fault_order.hpp"

#include <algorithm>

namespace lanewise::backends {

std::vector<Faults> errors_in_order(const ir::Program& kernel, const Rules& rules) {
  std::vector<Faults> order;
  for (const ir::Node& node : kernel.nodes) {
    const auto fault = static_cast<Faults>(node.bits);
    if (node.primitive == ir::Primitive::Flag && error_of(fault, rules) != Status::Ok &&
        std::ranges::count(order, fault) == 0)
      order.push_back(fault);
  }
  return order;
}

Status first_error(Faults faults, const ir::Program& kernel, const Rules& rules) {
  if (error_of(faults, rules) == Status::Ok) return Status::Ok;
  for (const Faults fault : errors_in_order(kernel, rules)) {
    if ((faults & fault) != 0) return error_of(fault, rules);
  }
  return error_of(faults, rules);
}

}  // namespace lanewise::backends
