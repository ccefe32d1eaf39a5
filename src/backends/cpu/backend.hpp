#pragma once

#include "backends/backend.hpp"

namespace lanewise::backends::cpu {

class CpuBackend final : public Backend {
 public:
  constexpr CpuBackend()
      : Backend({.queues_launches = false,
                 .has_free_host_functions = true,
                 .needs_aligned_elements = false,
                 .is_addressable = true}) {}

  runtime::Device& open(Place place) const override;
  void check_usable(Place place) const override;
  std::shared_ptr<char> allocate(Place place, std::size_t bytes) const override;
  void check_size(std::size_t bytes) const override;
  std::shared_ptr<Executable> make_executable(Job job) const override;
  RowStages make_row_stages(const Job& job, const plan::RowLoops& loops) const override;
  std::optional<plan::StagePrices> stage_prices(const Job& job) const override;
  Faults run_blocking(const Workload& workload, Caller& caller,
                      FunctionRef<Faults(const Venue&)> launch) const override;
  Faults launch_all(std::span<const Launch> launches, const Venue& venue, int threads,
                    FunctionRef<bool()> are_independent) const override;
  bool await_room(StreamHandle stream, runtime::Timeout timeout) const override;
  void queue_without_waiting(StreamHandle stream, FunctionRef<void()> work) const override;
  binder::Entries entries() const override;
  binder::Blueprint make_blueprint(const ProgramWork& work) const override;
  std::unique_ptr<DirectProgram> make_direct(const ProgramWork& work) const override;
};

inline constexpr CpuBackend kBackend;

}  // namespace lanewise::backends::cpu
