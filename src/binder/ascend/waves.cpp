#include "binder/ascend/waves.hpp"

#include <algorithm>

namespace lanewise::binder::ascend {

Waves::Waves(std::span<const Blueprint::Task> tasks) {
  std::vector<std::size_t> wave_of;
  std::vector<std::vector<std::uint64_t>> entries;
  for (const Blueprint::Task& task : tasks) {
    std::size_t wave = 0;
    for (const std::uint32_t earlier : task.after) wave = std::max(wave, wave_of.at(earlier) + 1);
    entries.resize(std::max(entries.size(), wave + 1));
    parts.resize(entries.size());
    entries[wave].insert(entries[wave].end(), {wave_of.size(), task.parts});
    parts[wave] += task.parts;
    wave_of.push_back(wave);
  }
  table = {entries.size(), 2 + entries.size()};
  for (const auto& wave : entries) table.push_back(table.back() + wave.size());
  for (const auto& wave : entries) table.insert(table.end(), wave.begin(), wave.end());
}

}  // namespace lanewise::binder::ascend
