#include "backends/registry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>

#include "backends/ascend/backend.hpp"
#include "backends/cpu/backend.hpp"
#include "backends/cuda/backend.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"

namespace lanewise::backends {
namespace {

struct Row {
  Target target;
  const Backend* backend;

  std::string_view name() const { return kTargetNames[static_cast<std::size_t>(target)]; }
};

constexpr std::array<Row, 3> kBackends{{
    {Target::Cpu, &cpu::kBackend},
    {Target::Cuda, &cuda::kBackend},
    {Target::Ascend, &ascend::kBackend},
}};

/// For each place, the depth of forks at which it was opened, plus 1.
constinit std::array<std::array<std::atomic<std::uint32_t>, kMostDevices>, kTargetNames.size()>
    opened{};

}  // namespace

const Backend& backend_of(Target target) {
  return *std::ranges::find(kBackends, target == Target::AscendA5 ? Target::Ascend : target,
                            &Row::target)
              ->backend;
}

std::vector<std::string_view> backend_names() {
  std::vector<std::string_view> names;
  names.reserve(kBackends.size());
  for (const Row& row : kBackends) names.push_back(row.name());
  return names;
}

Place find_place(std::string_view name) {
  for (const Row& row : kBackends) {
    if (name == row.name())
      return {row.target, static_cast<std::uint8_t>(row.backend->current_index())};
    if (name.starts_with(row.name())) {
      std::uint8_t index = 0;
      std::from_chars(name.data() + std::min(name.size(), row.name().size() + 1), name.end(),
                      index);
      const Place place{row.target, index};
      if (name == lanewise::name(place) && index < kMostDevices) return place;
    }
  }
  refuse(ErrorKind::Value,
         "the device is {}; expected one of '{}', or a GPU's number as in 'cuda:1'",
         in_quotes(name), fmt::join(backend_names(), "', '"));
}

OpenDevice open_device(Place place) {
  const Backend& backend = backend_of(place.target);
  runtime::Device& device = backend.open(place);
  opened[static_cast<std::size_t>(place.target)][place.index] = fork_depth() + 1;
  return {place, backend, device};
}

std::vector<Place> opened_places() {
  std::vector<Place> places;
  for (const Row& row : kBackends) {
    for (std::uint8_t index = 0; row.target != Target::Cpu && index < kMostDevices; ++index) {
      if (opened[static_cast<std::size_t>(row.target)][index] == fork_depth() + 1)
        places.push_back({row.target, index});
    }
  }
  return places;
}

}  // namespace lanewise::backends
