#pragma once

#include "backends/cpu/kernel.hpp"
#include "backends/cpu/schedule.hpp"
#include "backends/cpu/tiled.hpp"

namespace lanewise::backends::cpu {

/// One kernel over one loop nest.
class CpuExecutable final : public TiledExecutable {
 public:
  explicit CpuExecutable(Job given);

  Description describe() const override;
  std::string source() const override;
  std::string assembly(std::string_view instruction_set) const override;
  std::size_t bytes_held() const override;
  bool load(Reach reach) override;
  Faults launch(const Arguments& arguments, const Venue& venue) const override;

  std::int64_t scratch_apart() const override {
    return schedule_.scratch_bytes + kernel_->workspace_bytes + kScratchGap;
  }
  Faults run_tiles(const Arguments& arguments, char* scratch, std::int64_t first,
                   std::int64_t end) const override;
  Faults run_alone(const Arguments& arguments, char* scratch) const override;
  Faults run_shared(const Arguments& arguments, char* scratch, int members,
                    Team team) const override;

 private:
  Accesses accesses() const override { return schedule_.access; }

  Schedule schedule_;
  std::shared_ptr<const Kernel> kernel_;
};

}  // namespace lanewise::backends::cpu
