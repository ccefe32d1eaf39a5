#include "backends/ascend/executable.hpp"

#include <algorithm>
#include <cstring>

#include "backends/code_cache.hpp"
#include "backends/faults.hpp"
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

AscendExecutable::AscendExecutable(Job given)
    : Executable(std::move(given)), chip_(codegen::ascend::chip_of(job().target)) {
  const Job& own = job();
  if (own.place.target == Target::Ascend) device_ = &runtime::ascend::Device::open(own.place.index);
  const ir::Program& kernel = *own.kernel;
  const std::vector<Access> fixed = own.fixed_accesses<Access>();
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    const auto bytes = static_cast<std::size_t>(own.iteration.operands[k].itemsize);
    value_bytes_.push_back(own.roles[k] == Role::Value ? bytes : 0);
  }
  for (const ir::Node& node : kernel.nodes) {
    if (node.primitive == ir::Primitive::Uniform)
      uniforms_ = std::max<std::size_t>(uniforms_, node.bits + 1);
  }
  const auto status_for = [&](ir::Fault fault) {
    return static_cast<std::uint64_t>(error_of(static_cast<Faults>(fault), *job().rules));
  };
  for (const Variant& variant : choose_variants(own.iteration, own.choice, fixed)) {
    const codegen::ascend::Fit fit =
        fit_routine(kernel, variant, chip_, /*must_fit=*/ways_.empty());
    if (fit.lanes == 0) continue;
    Schedule made(own.iteration, own.choice, variant, fit.lanes,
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

codegen::ascend::Routine AscendExecutable::routine() const {
  return emit_routine(*job().kernel, variant(), chip_);
}

Digest AscendExecutable::key() const {
  return store::AscendSource{job().kernel.get(), job().digest, variant()}.key(chip_);
}

bool AscendExecutable::load(Reach reach) {
  if (job().is_for_program) return true;  // The program's workers have its code.
  std::vector<CodeSource> sources;
  for (const Way& way : ways_) {
    const store::AscendSource source{job().kernel.get(), job().digest, way.variant};
    sources.push_back({source.key(chip_), nullptr, [this, source] { return source.compile(chip_); },
                       std::string(chip_.architecture)});
  }
  const FoundModule found =
      find_module(*device_, sources, std::array{codegen::ascend::kKernelSymbol}, reach);
  if (found.functions.empty()) return false;
  kernel_ = &runtime::ascend::Kernel::of(found.functions.front());
  ways_ = {ways_[found.source]};
  words_ = {0};  // The driver puts the address of the rest here.
  schedule().append_to(words_);
  return true;
}

Faults AscendExecutable::launch(const Arguments& arguments, const Venue& venue) const {
  ensure(kernel_ != nullptr, "a program's kernel is launched alone");
  // NOLINTNEXTLINE(*-member-init): it is written as far as it is sent.
  std::array<std::uint64_t, kMostWords> words;
  std::uint64_t* next = std::ranges::copy(words_, words.data()).out;
  *next++ = reinterpret_cast<std::uintptr_t>(device_->on_device(venue.report));
  for (std::size_t k = 0; k < value_bytes_.size(); ++k, ++next) {
    *next = value_bytes_[k] == 0 ? reinterpret_cast<std::uintptr_t>(arguments.data[k]) : 0;
    if (value_bytes_[k] != 0) std::memcpy(next, arguments.data[k], value_bytes_[k]);
  }
  next = std::copy_n(arguments.uniforms, uniforms_, next);
  constexpr std::array<Placeholder, 1> kToPlan{{{0, sizeof(std::uint64_t)}}};
  const auto blocks =
      std::min(schedule().head.tiles, static_cast<std::uint64_t>(device_->vector_cores()));
  runtime::check(
      device_->launch_blocks(device_->or_default(venue.stream), *kernel_,
                             static_cast<std::uint32_t>(blocks),
                             {std::as_writable_bytes(std::span(words.data(), next)), kToPlan}),
      "launching its kernel");
  return 0;
}

Executable::Effort AscendExecutable::effort() const {
  // A guess, which only sizes a program's tasks: a tile waits for a copy, and a call does 64 lanes
  // at once.
  constexpr double kPerTile = 1000;
  const codegen::ascend::Head& head = schedule().head;
  const std::size_t steps = job().kernel->nodes.size() * head.lanes / (is_slow() ? 1 : 64);
  return {static_cast<double>(head.tiles) * (kPerTile + static_cast<double>(steps)),
          static_cast<std::int64_t>(head.tiles)};
}

std::string AscendExecutable::sharing() const {
  const codegen::ascend::Head& head = schedule().head;
  return fmt::format("{} tile{} of {} x {} on {}{}", head.tiles, head.tiles == 1 ? "" : "s",
                     head.height, head.width, chip_.architecture,
                     is_slow() ? ", partly on the scalar unit" : "");
}

std::string_view AscendExecutable::route(std::size_t operand) const {
  switch (variant().access[operand]) {
    case Access::Contiguous: return "copied by rows";
    case Access::Gathered: return "put in place on the core";
    case Access::Strided: return "copied by elements";
    default: return "one element";
  }
}

Executable::Description AscendExecutable::describe() const {
  Description made{.sharing = sharing()};
  for (std::size_t k = 0; k < job().roles.size(); ++k) made.routes.push_back(route(k));
  return made;
}

}  // namespace lanewise::backends::ascend
