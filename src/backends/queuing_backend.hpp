#pragma once

#include "backends/backend.hpp"

namespace lanewise::backends {

/// What the back ends share whose kernels are queued on a driver's streams.
class QueuingBackend : public Backend {
 public:
  constexpr QueuingBackend()
      : Backend({.queues_launches = true,
                 .has_free_host_functions = false,
                 .needs_aligned_elements = true,
                 .is_addressable = false}) {}

  void check_usable(Place place) const final;
  std::shared_ptr<char> allocate(Place place, std::size_t bytes) const final;
  /// It waits if the caller has no stream. It also waits for a kernel that can fail, unless a
  /// capture is in the way, since nothing later could raise that error.
  Faults run_blocking(const Workload& workload, Caller& caller,
                      FunctionRef<Faults(const Venue&)> launch) const final;
  Faults launch_all(std::span<const Launch> launches, const Venue& venue, int threads,
                    FunctionRef<bool()> are_independent) const final;

 protected:
  ~QueuingBackend() = default;
};

}  // namespace lanewise::backends
