#include "backends/registry.hpp"
#include "base/text.hpp"
#include "call/plan_cache.hpp"
#include "codegen/llvm/emitter.hpp"
#include "ir/printer.hpp"

namespace lanewise::call {
namespace {

std::string_view route_text(const backends::cpu::Schedule& schedule, std::size_t operand) {
  constexpr std::array<std::string_view, 4> kAccess{"contiguous", "broadcast", "reversed",
                                                    "strided"};
  const backends::cpu::Tiling::Operand& way = schedule.tiling.operands[operand];
  if (way.route != backends::cpu::Route::Packed)
    return kAccess[static_cast<std::size_t>(schedule.access[operand])];
  if (way.packing.method == backends::cpu::Packing::Method::Squares)
    return "transposed in registers";
  return way.is_repeated ? "repeated across full vectors" : "packed into full vectors";
}

std::string summarise(const Call& call, const CachedPlan& made, const Plan& plan, bool scheduled) {
  const plan::Iteration& iteration = made.plan.iteration;
  const auto slowest_first = [](const plan::Dims& dims) {
    return tuple_text(plan::Dims(dims.rbegin(), dims.rend()));
  };
  std::string out = fmt::format("{} on {}", call.formula.name, plan::info(plan.target).name);
  if (plan.target == Target::Cpu) out += fmt::format(" ({})", codegen::llvm::host_isa().name);
  out += fmt::format(
      ": {} addressing, {}-bit indices, {}\n", name(plan.addressing), plan.index_bits,
      made.on_device ? made.on_device->summary()
                     : fmt::format("{} thread{}", plan.threads, plan.threads == 1 ? "" : "s"));
  out += fmt::format("  why: {}\n  loops: {}", plan.reason, slowest_first(iteration.shape));
  if (scheduled && made.schedule.tiles > 1) {
    out += fmt::format(", in tiles of {} x {}", made.schedule.tiling.rows,
                       made.schedule.tiling.columns());
  }
  if (scheduled && made.schedule.tiling.streams) out += ", with streaming stores unless in place";

  const std::size_t inputs = call.formula.parameters.size();
  for (std::size_t k = 0; k < iteration.operands.size(); ++k) {
    const std::size_t slot = made.plan.operand_slots[k];
    if (iteration.operands[k].is_index) continue;
    out += fmt::format("\n  {}: {} {}, steps of {} bytes", call.formula.operand_name(slot),
                       slot < inputs ? call.operands[slot].dtype : plan.dtypes[slot - inputs],
                       tuple_text(made.plan.slots[slot].layout.shape),
                       slowest_first(iteration.operands[k].strides));
    if (scheduled) out += fmt::format(", {}", route_text(made.schedule, k));
    if (k < codegen::llvm::kMemoInputs && (made.schedule.tiling.steady >> k & 1U) != 0)
      out += ", with its part of the formula kept from row to row";
    if (made.on_device) out += fmt::format(", {}", made.on_device->route(k));
  }
  return out;
}

}  // namespace

Plan explain(const Call& call, std::optional<Target> target) {
  const CachedPlan made = naming_errors(call.formula.name, [&] { return make_plan(call, target); });
  const ops::Lowered& lowered = made.program->lowered;
  const bool scheduled = !made.schedule.access.empty();
  Plan plan;
  plan.target = target ? *target : backends::target_of(made.place);
  plan.addressing = made.plan.choice.addressing;
  plan.index_bits = made.plan.choice.index_bits;
  plan.threads = made.schedule.threads;
  plan.reason = made.plan.choice.reason;
  plan.ir = ir::print(lowered.kernel);
  plan.source =
      scheduled ? emit_kernel(lowered.kernel, made.schedule.access, codegen::llvm::host_isa()).text
                : plan.ir;
  if (made.on_device)
    plan.source = naming_errors(call.formula.name, [&] { return made.on_device->source(); });
  plan.shape = made.plan.shape;
  for (std::size_t i = 0; i < call.formula.results.size(); ++i) {
    plan.dtypes.push_back(lowered.output_dtype(i));
  }
  plan.summary = summarise(call, made, plan, scheduled);
  return plan;
}

}  // namespace lanewise::call
