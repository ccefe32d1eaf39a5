#pragma once

#include "backends/program_work.hpp"
#include "binder/callable.hpp"

namespace lanewise::backends {

/// A program's kernels as tasks that are each worth handing out. A task is a run of small kernels,
/// which one worker does in order, or one large kernel in several parts.
struct Tasks {
  /// The kernels, each after those that it depends on.
  std::vector<std::uint32_t> order;
  /// Task `i` is `order[starts[i]]` up to `order[starts[i + 1]]`.
  std::vector<std::uint32_t> starts;
  std::vector<binder::Blueprint::Task> graph;
  /// How many are worth waking.
  int workers = 1;
};

Tasks make_tasks(std::span<const ProgramKernel> kernels, int most_workers);

/// For each kernel, the length of the longest chain before it. Kernels of one level are
/// independent.
std::vector<std::uint32_t> find_levels(std::span<const ProgramKernel> kernels);

}  // namespace lanewise::backends
