#include "backends/executable.hpp"

#include "backends/cpu/schedule.hpp"
#include "base/error.hpp"
#include "base/sorted_set.hpp"

namespace lanewise::backends {

std::string Executable::assembly(std::string_view /*instruction_set*/) const {
  refuse(ErrorKind::Value, "there is no assembly for {}", plan::info(job_.target).name);
}

Executable::Accesses Executable::accesses() const {
  Accesses steps;
  for (const auto& operand : job_.iteration.operands)
    steps.push_back(cpu::access_of(operand.strides[0], operand.itemsize));
  return steps;
}

// A record that is made on one target serves every other, so each adds what the CPU would need.
std::vector<Executable::Accesses> Executable::recorded_accesses() const {
  std::vector patterns = cpu::access_at_other_sizes(job_.iteration, job_.choice);
  patterns.push_back(accesses());
  return sorted_set(std::move(patterns));
}

}  // namespace lanewise::backends
