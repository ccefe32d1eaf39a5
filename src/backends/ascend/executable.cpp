#include "backends/ascend/executable.hpp"

#include <algorithm>
#include <cstring>

#include "backends/faults.hpp"
#include "backends/modules.hpp"
#include "backends/operands.hpp"
#include "base/error.hpp"
#include "runtime/handles.hpp"
#include "store/ascend_entry.hpp"

namespace lanewise::backends::ascend {
namespace {

/// Of a direct call's arguments.
constexpr std::size_t kMostWords = 4096;
/// For a plan with no device.
constexpr int kUsualCores = 48;

}  // namespace

Plan::Plan(const codegen::ascend::Chip& chip, const call::Call& call,
           const call::CachedPlan& planned)
    : chip_(chip), program_(planned.program), is_recorded_(call.is_recorded) {
  if (planned.place.target == Target::Ascend)
    device_ = &runtime::ascend::Device::open(planned.place.index);
  const plan::CallPlan& plan = planned.plan;
  const ir::Program& kernel = program_->lowered.kernel;
  const std::vector<Access> fixed = fixed_accesses<Access>(call, plan);
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    const bool is_value =
        fixed[k] == Access::Single && call.operands[plan.operand_slots[k]].place.is_host();
    value_bytes_.push_back(is_value ? static_cast<std::size_t>(plan.iteration.operands[k].itemsize)
                                    : 0);
  }
  for (const ir::Node& node : kernel.nodes) {
    if (node.primitive == ir::Primitive::Uniform)
      uniforms_ = std::max<std::size_t>(uniforms_, node.bits + 1);
  }
  const auto status_for = [&](ir::Fault fault) {
    return static_cast<std::uint64_t>(error_of(static_cast<Faults>(fault), *program_->rules));
  };
  for (const Variant& variant : choose_variants(plan.iteration, plan.choice, fixed)) {
    const codegen::ascend::Fit fit = fit_routine(kernel, variant, chip, /*must_fit=*/ways_.empty());
    if (fit.lanes == 0) continue;
    Schedule made(plan.iteration, plan.choice, variant, fit.lanes,
                  device_ != nullptr ? device_->vector_cores() : kUsualCores);
    made.head.if_divided_by_zero = status_for(ir::Fault::DivisionByZero);
    made.head.if_negative_power = status_for(ir::Fault::NegativePower);
    for (std::size_t k = 0; k < fixed.size(); ++k)
      made.operands[k].is_value = value_bytes_[k] != 0 ? 1 : 0;
    ways_.push_back({variant, std::move(made), fit.is_slow});
  }
  if (const std::size_t words = 1 + schedule().head.words + schedule().head.uniforms + uniforms_;
      words > kMostWords) {
    refuse(ErrorKind::Value,
           "its arguments take {} bytes on Ascend, past the limit of {}; use fewer operands or "
           "dimensions",
           8 * words, 8 * kMostWords);
  }
}

codegen::ascend::Routine Plan::routine() const {
  return emit_routine(program_->lowered.kernel, variant(), chip_);
}

Digest Plan::key() const {
  return store::AscendSource{&program_->lowered.kernel, program_->kernel_digest, variant()}.key(
      chip_);
}

void Plan::load() {
  if (is_recorded_) return;
  std::vector<ModuleSource> sources;
  for (const Way& way : ways_) {
    const store::AscendSource source{&program_->lowered.kernel, program_->kernel_digest,
                                     way.variant};
    sources.push_back({source.key(chip_),
                       std::string(chip_.architecture),
                       {codegen::ascend::kKernelSymbol},
                       [this, source] { return source.compile(chip_); }});
  }
  const FoundModule found = find_module(*device_, sources);
  kernel_ = &runtime::ascend::Kernel::of(found.functions.front());
  ways_ = {ways_[found.source]};
  words_ = {0};  // The driver puts the address of the rest here.
  schedule().append_to(words_);
}

void Plan::launch(StreamHandle stream, const Arguments& arguments) const {
  ensure(kernel_ != nullptr, "a program's kernel is launched alone");
  // NOLINTNEXTLINE(*-member-init): it is written as far as it is sent.
  std::array<std::uint64_t, kMostWords> words;
  std::uint64_t* next = std::ranges::copy(words_, words.data()).out;
  *next++ = reinterpret_cast<std::uintptr_t>(device_->on_device(arguments.report));
  for (std::size_t k = 0; k < value_bytes_.size(); ++k, ++next) {
    *next = value_bytes_[k] == 0 ? reinterpret_cast<std::uintptr_t>(arguments.data[k]) : 0;
    if (value_bytes_[k] != 0) std::memcpy(next, arguments.data[k], value_bytes_[k]);
  }
  next = std::copy_n(arguments.uniforms, uniforms_, next);
  constexpr std::array<Placeholder, 1> kToPlan{{{0, sizeof(std::uint64_t)}}};
  const auto blocks =
      std::min(schedule().head.tiles, static_cast<std::uint64_t>(device_->vector_cores()));
  runtime::check(device_->launch_blocks(
                     device_->or_default(stream), *kernel_, static_cast<std::uint32_t>(blocks),
                     {std::as_writable_bytes(std::span(words.data(), next)), kToPlan}),
                 "launching its kernel");
}

DevicePlan::Effort Plan::effort() const {
  // A guess, which only sizes a program's tasks: a tile waits for a copy, and a call does 64 lanes
  // at once.
  constexpr double kPerTile = 1000;
  const codegen::ascend::Head& head = schedule().head;
  const std::size_t steps =
      program_->lowered.kernel.nodes.size() * head.lanes / (is_slow() ? 1 : 64);
  return {static_cast<double>(head.tiles) * (kPerTile + static_cast<double>(steps)),
          static_cast<std::int64_t>(head.tiles)};
}

std::string Plan::summary() const {
  const codegen::ascend::Head& head = schedule().head;
  return fmt::format("{} tile{} of {} x {} on {}{}", head.tiles, head.tiles == 1 ? "" : "s",
                     head.height, head.width, chip_.architecture,
                     is_slow() ? ", partly on the scalar unit" : "");
}

std::string_view Plan::route(std::size_t operand) const {
  switch (variant().access[operand]) {
    case Access::Contiguous: return "copied by rows";
    case Access::Gathered: return "put in place on the core";
    case Access::Strided: return "copied by elements";
    default: return "one element";
  }
}

Target target_of(Place place) {
  return codegen::ascend::chip_named(runtime::ascend::Device::open(place.index).model()).target;
}

std::shared_ptr<DevicePlan> make_plan(Target target, const call::Call& call,
                                      const call::CachedPlan& planned) {
  if (planned.place.is_host() && codegen::ascend::lacking_dtype(planned.program->lowered.kernel))
    return nullptr;
  return std::make_shared<Plan>(codegen::ascend::chip_of(target), call, planned);
}

}  // namespace lanewise::backends::ascend
