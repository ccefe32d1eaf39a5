#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/launch.hpp"
#include "call/bound_call.hpp"

namespace lanewise::call {

/// Calls that run as one launch, with the results that they would give one after another.
class Batch {
 public:
  explicit Batch(std::size_t calls);

  /// The call has its outputs, some elements, and no input that must be copied. Its arrays must
  /// outlive the launch.
  void add(const BoundCall& bound);
  backends::Faults launch(backends::cpu::Team team, int threads);
  /// For calls that are all on one device: one after another, with no report of their faults.
  void launch_on(StreamHandle stream) const;

 private:
  struct Item {
    std::shared_ptr<const CachedPlan> plan;
    /// Where its own begin in `data_` and `uniforms_`.
    std::size_t data;
    std::size_t uniforms;
    bool in_place;
  };

  bool are_independent() const;

  std::vector<Item> items_;
  std::vector<char*> data_;
  std::vector<std::uint64_t> uniforms_;
};

}  // namespace lanewise::call
