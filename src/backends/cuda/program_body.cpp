#include "backends/cuda/program_body.hpp"

#include <cstring>
#include <map>

#include "backends/cuda/executable.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/program_work.hpp"
#include "backends/tasks.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends::cuda {
namespace {

using Calls = std::vector<const ProgramKernel*>;

const CudaExecutable& executable_of(const ProgramKernel& call) {
  return static_cast<const CudaExecutable&>(*call.executable);
}

/// Lays out each call's arguments on the device, and notes which of their words a launch gives.
class Tables {
 public:
  explicit Tables(const ProgramArguments& layout)
      : layout_(layout), state_(binder::cuda::kReservedWords) {}

  /// As one launch, or as several if they are more than a grid.
  void add(std::span<const ProgramKernel* const> calls) {
    while (!calls.empty()) {
      const CudaExecutable& first = executable_of(*calls.front());
      const std::size_t start = state_.size();
      std::vector<std::uint32_t> ends;
      for (std::uint32_t end = 0; !calls.empty(); calls = calls.subspan(1)) {
        const std::uint32_t grid = executable_of(*calls.front()).schedule().grid;
        if (grid > kMostBlocks - end) break;
        ends.push_back(end += grid);
        add_arguments(*calls.front());
      }
      launches_.push_back({&first.kernel(), ends.back(),
                           static_cast<std::uint32_t>(first.schedule().geometry.threads), start,
                           state_.size(), ends.size()});
      state_.resize(state_.size() + (ends.size() + 1) / 2);
      std::memcpy(&state_[launches_.back().ends], ends.data(), ends.size() * sizeof ends[0]);
    }
  }

  binder::Blueprint finish(binder::cuda::Uploads uploads) && {
    return binder::cuda::make_blueprint(layout_.bytes, std::move(state_), std::move(patches_),
                                        std::move(launches_), uploads);
  }

 private:
  void add_arguments(const ProgramKernel& call) {
    const CudaExecutable& plan = executable_of(call);
    const Schedule& schedule = plan.schedule();
    const std::size_t start = state_.size();
    if (start > std::numeric_limits<std::int32_t>::max())
      runtime::check(Status::CapacityExceeded, "preparing more than 16 GiB of arguments");
    state_.insert(state_.end(), schedule.words.begin(), schedule.words.end());
    const auto patch = [&](std::size_t byte, std::size_t word) {
      patches_.push_back({static_cast<std::uint32_t>(byte / 8),
                          static_cast<std::uint32_t>(start + word), schedule.words[word]});
    };
    auto on_host = plan.host_values().begin();
    for (std::size_t k = 0; k < call.slots.size(); ++k) {
      if (on_host != plan.host_values().end() && on_host->operand == k) {
        const std::size_t value = layout_.values.at(call.slots[k]);
        patch(value, on_host->word);
        patch(value + 8, on_host++->word + 1);
      } else if (plan.job().roles[k] != Role::Index) {
        patch(ProgramArguments::kAddresses + 8 * std::size_t{call.slots[k]},
              codegen::cuda::ArgumentLayout::kData + k);
      }
    }
    for (std::size_t i = 0; i < schedule.layout.sizes - schedule.layout.uniforms; ++i)
      patch(layout_.uniforms + 8 * (call.first_uniform + i), schedule.layout.uniforms + i);
  }

  const ProgramArguments& layout_;
  std::vector<std::uint64_t> state_;
  std::vector<binder::cuda::Patch> patches_;
  std::vector<binder::cuda::Launch> launches_;
};

}  // namespace

binder::Blueprint make_blueprint(const ProgramWork& work) {
  const std::vector<std::uint32_t> levels = find_levels(work.kernels);
  // Kernels are numbered as they are met, so that the order does not depend on their addresses.
  std::map<const runtime::cuda::Kernel*, std::size_t> numbers;
  std::map<std::pair<std::uint32_t, std::size_t>, Calls> groups;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const ProgramKernel& call = work.kernels[i];
    const std::size_t number =
        numbers.emplace(&executable_of(call).kernel(), numbers.size()).first->second;
    groups[{levels[i], number}].push_back(&call);
  }
  Tables tables(work.layout);
  for (const auto& [key, calls] : groups) tables.add(calls);
  return std::move(tables).finish(find_uploads(runtime::cuda::Device::open(work.place.index)));
}

}  // namespace lanewise::backends::cuda
