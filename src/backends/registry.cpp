#include "backends/registry.hpp"

#include <fmt/ranges.h>

#include <array>
#include <charconv>

#include "backends/ascend/executable.hpp"
#include "backends/ascend/program_body.hpp"
#include "backends/cpu/program_body.hpp"
#include "backends/cuda/executable.hpp"
#include "backends/cuda/program_body.hpp"
#include "base/error.hpp"
#include "binder/cpu/entries.hpp"
#include "binder/cuda/entries.hpp"
#include "runtime/cpu/device.hpp"
#include "runtime/cuda/device.hpp"

namespace lanewise::backends {
namespace {

struct Row {
  Target target = Target::Cpu;
  Backend (*open)(Place place) = nullptr;
  /// Null if its devices have no numbers.
  int (*current_index)() = nullptr;
  std::shared_ptr<DevicePlan> (*plan)(Target target, const call::Call& call,
                                      const call::CachedPlan& plan) = nullptr;
  /// Null if all its devices are planned for as `target`.
  Target (*target_of)(Place place) = nullptr;

  std::string_view name() const { return kTargetNames[static_cast<std::size_t>(target)]; }
};

Backend open_cpu(Place place) {
  return {place, runtime::cpu::device(), binder::cpu::entries(), cpu::make_blueprint};
}

Backend open_cuda(Place place) {
  return {place, runtime::cuda::Device::open(place.index), binder::cuda::entries(),
          cuda::make_blueprint};
}

Backend open_ascend(Place place) {
  ascend::target_of(place);
  // Each blueprint names its entries.
  return {place, runtime::ascend::Device::open(place.index), {}, ascend::make_blueprint};
}

constexpr std::array<Row, 3> kBackends{{
    {Target::Cpu, open_cpu},
    {Target::Cuda, open_cuda, runtime::cuda::Device::current_index, cuda::make_plan},
    {Target::Ascend, open_ascend, runtime::ascend::Device::current_index, ascend::make_plan,
     ascend::target_of},
}};

const Row& row_of(Target target) {
  return *std::ranges::find(kBackends, target == Target::AscendA5 ? Target::Ascend : target,
                            &Row::target);
}

/// For each place, the depth of forks at which it was opened, plus 1.
constinit std::array<std::array<std::atomic<std::uint32_t>, kMostDevices>, kTargetNames.size()>
    opened{};

}  // namespace

std::vector<std::string_view> backend_names() {
  std::vector<std::string_view> names;
  names.reserve(kBackends.size());
  for (const Row& row : kBackends) names.push_back(row.name());
  return names;
}

Place find_place(std::string_view name) {
  for (const Row& row : kBackends) {
    const bool is_numbered = row.current_index != nullptr;
    if (name == row.name())
      return {row.target, static_cast<std::uint8_t>(is_numbered ? row.current_index() : 0)};
    if (is_numbered && name.starts_with(row.name())) {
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

Backend find_backend(Place place) {
  const Backend backend = row_of(place.target).open(place);
  opened[static_cast<std::size_t>(place.target)][place.index] = fork_depth() + 1;
  return backend;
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

Target target_of(Place place) {
  const Row& row = row_of(place.target);
  return row.target_of != nullptr ? row.target_of(place) : place.target;
}

std::shared_ptr<DevicePlan> plan_for_device(Target target, const call::Call& call,
                                            const call::CachedPlan& plan) {
  const Row& row = row_of(target);
  return row.plan != nullptr ? row.plan(target, call, plan) : nullptr;
}

}  // namespace lanewise::backends
