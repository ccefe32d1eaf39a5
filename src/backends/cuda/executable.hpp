#pragma once

#include <memory>

#include "backends/cuda/launch.hpp"

namespace lanewise::backends::cuda {

class CudaExecutable : public Executable {
 public:
  explicit CudaExecutable(Job given);

  Description describe() const override;
  std::string source() const override;
  /// Past the speed of memory, PyTorch's less accurate functions are the faster.
  bool is_slow() const override { return instructions_ > affordable_; }
  std::string_view model() const override { return device_->model(); }
  bool load(Reach reach) override;
  Faults launch(const Arguments& arguments, const Venue& venue) const override;

  const Schedule& schedule() const { return schedules_.front(); }
  const runtime::cuda::Kernel& kernel() const { return *kernel_; }
  std::span<const HostValue> host_values() const { return host_values_; }

 protected:
  /// `candidates` has the best first.
  CudaExecutable(Job given, std::vector<Schedule> candidates);

  runtime::cuda::Device& device() const { return *device_; }
  /// Tells the kernel which faults are errors.
  void set_errors(Schedule& schedule) const;
  std::string blocks_text(std::uint64_t blocks) const;

 private:
  void place_host_values();
  std::string sharing() const;
  std::string_view route(std::size_t operand) const;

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

}  // namespace lanewise::backends::cuda
