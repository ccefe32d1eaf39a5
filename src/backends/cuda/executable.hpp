#pragma once

#include <memory>

#include "backends/cuda/launch.hpp"
#include "call/plan_cache.hpp"

namespace lanewise::backends::cuda {

class Plan final : public DevicePlan {
 public:
  Plan(const call::Call& call, const call::CachedPlan& planned);

  std::string source() const override;
  std::string summary() const override;
  std::string_view route(std::size_t operand) const override;
  /// Past the speed of memory, PyTorch's less accurate functions are the faster.
  bool is_slow() const override { return instructions_ > affordable_; }
  runtime::Device& device() const override { return *device_; }
  std::string_view model() const override { return device_->model(); }
  void load() override;
  void launch(StreamHandle stream, const Arguments& arguments) const override;

  const Schedule& schedule() const { return schedules_.front(); }
  const runtime::cuda::Kernel& kernel() const { return *kernel_; }
  std::span<const HostValue> host_values() const { return host_values_; }

 private:
  void place_host_values();

  std::shared_ptr<const call::LoweredFormula> program_;
  /// Null if it is only to be explained.
  runtime::cuda::Device* device_ = nullptr;
  /// The best first. Once the kernel is loaded, only the one that it is for.
  std::vector<Schedule> schedules_;
  std::vector<HostValue> host_values_;
  const runtime::cuda::Kernel* kernel_ = nullptr;
  /// For each element: the kernel's, and those that the GPU issues while it moves the operands.
  double instructions_ = 0;
  double affordable_ = 0;
};

std::shared_ptr<DevicePlan> make_plan(Target target, const call::Call& call,
                                      const call::CachedPlan& planned);

}  // namespace lanewise::backends::cuda
