#pragma once

#include "backends/cpu/launch.hpp"

namespace lanewise::backends::cpu {

class CpuExecutable final : public Executable {
 public:
  explicit CpuExecutable(Job given);

  Description describe() const override;
  std::string source() const override;
  std::string assembly(std::string_view instruction_set) const override;
  Effort effort() const override { return {schedule_.nanoseconds, schedule_.tiles}; }
  std::size_t bytes_held() const override;
  bool load(Reach reach) override;
  Faults launch(const Arguments& arguments, const Venue& venue) const override;

  const Schedule& schedule() const { return schedule_; }
  const Kernel& kernel() const { return *kernel_; }

 private:
  Accesses accesses() const override { return schedule_.access; }

  Schedule schedule_;
  std::shared_ptr<const Kernel> kernel_;
};

/// For an executable that this back end made.
inline const CpuExecutable& own(const Executable& executable) {
  return static_cast<const CpuExecutable&>(executable);
}

}  // namespace lanewise::backends::cpu
