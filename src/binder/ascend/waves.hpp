#pragma once

#include "binder/callable.hpp"

namespace lanewise::binder::ascend {

/// How the cores get through a graph with no scheduler. A wave is the tasks whose longest chain of
/// predecessors has one length, so they are independent, and need only the waves before theirs.
struct Waves {
  explicit Waves(std::span<const Blueprint::Task> tasks);

  /// For the workers' kernel: the number of waves; the place in this table where each begins, and
  /// where the last ends; and at those places, each task's number and its parts.
  std::vector<std::uint64_t> table;
  /// For each wave, those of all its tasks.
  std::vector<std::uint64_t> parts;
};

}  // namespace lanewise::binder::ascend
