#include "program/dependencies.hpp"

#include <algorithm>

#include "base/sorted_set.hpp"

namespace lanewise::program {
namespace {

/// What has been done to a buffer so far.
struct History {
  std::optional<std::uint32_t> writer;
  /// Since that write.
  std::vector<std::uint32_t> readers;
};

void find_dependencies(std::span<backends::ProgramKernel> kernels, std::size_t buffers,
                       const Aliases& aliases) {
  std::vector<History> histories(buffers);
  for (std::uint32_t index = 0; index < kernels.size(); ++index) {
    backends::ProgramKernel& kernel = kernels[index];
    std::vector<std::uint32_t> after;
    for (std::size_t k = 0; k < kernel.slots.size(); ++k) {
      const History& own = histories[kernel.slots[k]];
      const auto follow = [&](const History& history) {
        if (history.writer) after.push_back(*history.writer);
        if (!kernel.writes(k)) return;
        // The buffer's last writer has waited for the readers before it.
        const auto& readers = history.readers;
        after.insert(after.end(), std::upper_bound(readers.begin(), readers.end(), own.writer),
                     readers.end());
      };
      follow(own);
      for (const std::uint32_t other : aliases.of(kernel.slots[k])) follow(histories[other]);
    }
    kernel.after = sorted_set(std::move(after));
    for (std::size_t k = 0; k < kernel.slots.size(); ++k) {
      History& history = histories[kernel.slots[k]];
      kernel.writes(k) ? void(history = {index, {}}) : history.readers.push_back(index);
    }
  }
}

}  // namespace

backends::ProgramWork work_of(const PreparedCalls& calls, const Aliases& aliases) {
  std::vector<std::uint32_t> by_value;
  for (const backends::ProgramKernel& kernel : calls.kernels) {
    for (std::size_t k = 0; k < kernel.slots.size(); ++k) {
      if (kernel.executable->job().roles[k] == backends::Role::Value)
        by_value.push_back(kernel.slots[k]);
    }
  }
  backends::ProgramWork work{calls.place.value_or(Place{}),
                             calls.kernels,
                             {calls.buffers.size(), calls.uniform_values.size(), by_value},
                             calls.threads};
  find_dependencies(work.kernels, calls.buffers.size(), aliases);
  return work;
}

}  // namespace lanewise::program
