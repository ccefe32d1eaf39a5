#pragma once

#include <memory>
#include <vector>

#include "call/bound_call.hpp"

namespace lanewise::call {

/// Calls that run as one launch, with the results that they would give one after another.
class Batch {
 public:
  explicit Batch(std::size_t calls);

  /// The call has its outputs, some elements, and no input that must be copied. Its arrays must
  /// outlive the launch.
  void add(const BoundCall& bound);
  /// For at least one call, and for calls that are all in one place.
  backends::Faults launch(backends::Caller& caller, int threads) const;

 private:
  struct Item {
    std::shared_ptr<const CachedPlan> plan;
    /// Where its own begin in `data_` and `uniforms_`.
    std::size_t data;
    std::size_t uniforms;
    bool in_place;
  };

  backends::Arguments arguments_of(const Item& item) const;
  bool are_independent() const;

  backends::Workload workload_;
  bool has_scratch_ = false;
  std::vector<Item> items_;
  std::vector<char*> data_;
  std::vector<std::uint64_t> uniforms_;
};

}  // namespace lanewise::call
