#pragma once

#include <memory>

#include "backends/ascend/schedule.hpp"
#include "call/plan_cache.hpp"
#include "codegen/ascend/emitter.hpp"
#include "runtime/ascend/device.hpp"

namespace lanewise::backends::ascend {

class Plan final : public DevicePlan {
 public:
  Plan(const codegen::ascend::Chip& chip, const call::Call& call, const call::CachedPlan& planned);

  std::string source() const override { return emit_kernel(routine(), chip_); }
  std::string summary() const override;
  std::string_view route(std::size_t operand) const override;
  bool is_slow() const override { return best().is_slow; }
  Effort effort() const override;
  runtime::Device& device() const override { return *device_; }
  std::string_view model() const override { return device_->model(); }
  void load() override;
  void launch(StreamHandle stream, const Arguments& arguments) const override;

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

  const codegen::ascend::Chip& chip_;
  std::shared_ptr<const call::LoweredFormula> program_;
  /// Null if it is only to be explained.
  runtime::ascend::Device* device_ = nullptr;
  /// The best first. Once the kernel is loaded, only the one that it is for.
  std::vector<Way> ways_;
  /// For each operand: the bytes of its value if that is on the host, or 0.
  std::vector<std::size_t> value_bytes_;
  std::size_t uniforms_ = 0;
  /// It is a step of a program, whose workers have its code.
  bool is_recorded_;
  std::vector<std::uint64_t> words_;
  const runtime::ascend::Kernel* kernel_ = nullptr;
};

/// That of a device's chip. Refuses a chip that is not known.
Target target_of(Place place);

/// Null for arrays on the host whose plan is only to be explained, if the target lacks a dtype.
std::shared_ptr<DevicePlan> make_plan(Target target, const call::Call& call,
                                      const call::CachedPlan& planned);

}  // namespace lanewise::backends::ascend
