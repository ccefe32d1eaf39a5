#pragma once

#include <ATen/core/ivalue.h>
#include <pybind11/pybind11.h>

#include "bridge/graphs.hpp"

namespace lanewise::bridge {

/// The number of a value, or the complement of the number of a constant.
using ValueRef = std::int32_t;

/// The state of one run of a compiled graph.
struct GraphFrame {
  std::vector<c10::IValue> values;
  std::span<const c10::IValue> constants;
  /// A tuple.
  pybind11::handle functions{};

  // Room that each step may use, so that it need not allocate its own.
  std::vector<c10::IValue> stack{};
  std::vector<Operand> operands{};

  const c10::IValue& operator[](ValueRef ref) const {
    const auto number = static_cast<std::size_t>(ref);
    return ref >= 0 ? values[number] : constants[~number];
  }
};

/// A step of a compiled graph. It never changes, so any threads may run it.
class GraphStep {
 public:
  GraphStep() = default;
  GraphStep(const GraphStep&) = delete;
  GraphStep& operator=(const GraphStep&) = delete;
  virtual ~GraphStep() = default;

  /// Without the GIL.
  virtual void run(GraphFrame& frame, std::span<c10::IValue> results) const = 0;
};

/// From a row of the listing. `frame` has only the constants.
std::unique_ptr<const GraphStep> read_step(
    const std::string& kind, const pybind11::tuple& action, const pybind11::list& arguments,
    const GraphFrame& frame, std::span<const std::shared_ptr<const GraphKernel>> kernels);

}  // namespace lanewise::bridge
