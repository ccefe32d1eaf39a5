#pragma once

#include <memory>

#include "backends/ascend/schedule.hpp"
#include "backends/executable.hpp"
#include "codegen/ascend/emitter.hpp"
#include "runtime/ascend/device.hpp"

namespace lanewise::backends::ascend {

class AscendExecutable final : public Executable {
 public:
  explicit AscendExecutable(Job given);

  Description describe() const override;
  std::string source() const override { return emit_kernel(routine(), chip_); }
  Effort effort() const override;
  bool is_slow() const override { return best().is_slow; }
  std::string_view model() const override { return device_->model(); }
  bool load(Reach reach) override;
  Faults launch(const Arguments& arguments, const Venue& venue) const override;

  codegen::ascend::Routine routine() const;
  const Schedule& schedule() const { return best().schedule; }
  const Variant& variant() const { return best().variant; }
  /// Different for different routines.
  Digest key() const;

 private:
  struct Way {
    Variant variant;
    Schedule schedule;
    bool is_slow = false;
  };
  const Way& best() const { return ways_.front(); }
  std::string sharing() const;
  std::string_view route(std::size_t operand) const;

  const codegen::ascend::Chip& chip_;
  /// Null if it is only to be explained.
  runtime::ascend::Device* device_ = nullptr;
  /// The best first. Once the kernel is loaded, only the one that it is for.
  std::vector<Way> ways_;
  /// For each operand: the bytes of its value if that is on the host, or 0.
  std::vector<std::size_t> value_bytes_;
  std::size_t uniforms_ = 0;
  std::vector<std::uint64_t> words_;
  const runtime::ascend::Kernel* kernel_ = nullptr;
};

}  // namespace lanewise::backends::ascend
