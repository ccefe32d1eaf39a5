#include "backends/tasks.hpp"

#include <algorithm>
#include <numeric>

#include "base/sorted_set.hpp"

namespace lanewise::backends {
namespace {

using Indices = std::vector<std::uint32_t>;

// In nanoseconds, as a Schedule models them.
constexpr double kPerKernel = 30;
/// About what it costs to pass a finished task to the scheduler and get the next.
constexpr double kLeastGrain = 8'000;
constexpr double kMostGrain = 50'000;
/// For work that is not shared, and gains nothing from being cut but a sign of progress.
constexpr double kLongGrain = 3'000'000;
constexpr std::int64_t kMostParts = 4096;

using Kernels = std::span<const ProgramKernel>;

double cost_of(const ProgramKernel& kernel) {
  return kPerKernel + kernel.executable->effort().nanoseconds;
}

/// Each kernel's level, and the cost of each level.
struct Levels {
  explicit Levels(Kernels kernels) {
    for (const ProgramKernel& kernel : kernels) {
      std::uint32_t level = 0;
      for (const std::uint32_t earlier : kernel.after) level = std::max(level, of[earlier] + 1);
      costs.resize(std::max<std::size_t>(costs.size(), level + 1));
      costs[level] += cost_of(kernel);
      of.push_back(level);
    }
  }

  Indices of;
  std::vector<double> costs;
};

/// Cuts `tasks.order` into tasks. Levels that are too small to share are run together.
void cut(Tasks& tasks, Kernels kernels, const Levels& levels, double grain) {
  const auto is_shared = [&](std::uint32_t level) { return levels.costs[level] >= 2 * grain; };
  double filled = grain;
  std::uint32_t level = 0;
  for (std::uint32_t place = 0; place < tasks.order.size(); ++place) {
    const ProgramKernel& kernel = kernels[tasks.order[place]];
    const std::uint32_t before = std::exchange(level, levels.of[tasks.order[place]]);
    const std::int64_t parts =
        std::clamp<std::int64_t>(static_cast<std::int64_t>(std::min(cost_of(kernel) / grain, 1e9)),
                                 1, std::min(kernel.executable->effort().tiles, kMostParts));
    const double full = is_shared(level) ? grain : kLongGrain;
    const bool new_level = level != before && (is_shared(level) || is_shared(before));
    if (place == 0 || parts > 1 || new_level || filled >= full) {
      tasks.starts.push_back(place);
      tasks.graph.push_back({static_cast<std::uint32_t>(parts)});
      filled = 0;
    }
    filled = parts > 1 ? kLongGrain : filled + cost_of(kernel);
  }
  tasks.starts.push_back(static_cast<std::uint32_t>(tasks.order.size()));
}

void connect(Tasks& tasks, Kernels kernels) {
  Indices task_of(tasks.order.size());
  for (std::uint32_t task = 0; task < tasks.graph.size(); ++task) {
    Indices& after = tasks.graph[task].after;
    for (std::uint32_t place = tasks.starts[task]; place < tasks.starts[task + 1]; ++place) {
      task_of[tasks.order[place]] = task;
      for (const std::uint32_t earlier : kernels[tasks.order[place]].after) {
        if (task_of[earlier] != task) after.push_back(task_of[earlier]);
      }
    }
    after = sorted_set(std::move(after));
  }
}

}  // namespace

std::vector<std::uint32_t> find_levels(Kernels kernels) {
  return Levels(kernels).of;
}

Tasks make_tasks(Kernels kernels, int most_workers) {
  const Levels levels(kernels);
  Tasks tasks;
  tasks.order.resize(kernels.size());
  std::iota(tasks.order.begin(), tasks.order.end(), 0U);
  std::stable_sort(tasks.order.begin(), tasks.order.end(),
                   [&](std::uint32_t a, std::uint32_t b) { return levels.of[a] < levels.of[b]; });

  // Several tasks to a worker let the others make up for one that starts late.
  const double widest = levels.costs.empty() ? 0 : std::ranges::max(levels.costs);
  const double grain = std::clamp(widest / (8 * most_workers), kLeastGrain, kMostGrain);
  tasks.workers =
      static_cast<int>(std::clamp(widest / grain, 1.0, static_cast<double>(most_workers)));
  cut(tasks, kernels, levels, tasks.workers > 1 ? grain : kLongGrain);
  connect(tasks, kernels);
  return tasks;
}

}  // namespace lanewise::backends
