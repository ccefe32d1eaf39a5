#include "backends/cpu/executable.hpp"

#include <array>

#include "backends/cpu/sharing.hpp"
#include "backends/cpu/walker.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/text.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/emitter.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::host_isa;

std::string_view route_text(const Schedule& schedule, std::size_t operand) {
  constexpr std::array<std::string_view, 4> kAccess{"contiguous", "broadcast", "reversed",
                                                    "strided"};
  const Tiling::Operand& way = schedule.tiling.operands[operand];
  if (way.route != Route::Packed)
    return kAccess[static_cast<std::size_t>(schedule.access[operand])];
  if (way.packing.method == Packing::Method::Squares) return "transposed in registers";
  return way.is_repeated ? "repeated across full vectors" : "packed into full vectors";
}

}  // namespace

CpuExecutable::CpuExecutable(Job given)
    : TiledExecutable(std::move(given)),
      schedule_(make_schedule(job().iteration, job().choice,
                              pace_of(*job().kernel, job().iteration, host_isa()), job().threads)) {
  shares_ = {schedule_.tiles, schedule_.grain, schedule_.threads, schedule_.nanoseconds};
  for (std::size_t k = 0; k < job().roles.size(); ++k) {
    ensure(job().roles[k] != Role::Table || schedule_.operands[k].route == Route::Direct,
           "a table would be copied in part");
  }
}

Executable::Description CpuExecutable::describe() const {
  Description made{
      .variant = host_isa().name,
      .sharing = fmt::format("{} thread{}", schedule_.threads, schedule_.threads == 1 ? "" : "s"),
      .threads = schedule_.threads};
  const Tiling& tiling = schedule_.tiling;
  if (schedule_.tiles > 1)
    made.tiles = fmt::format(", in tiles of {} x {}", tiling.rows, tiling.columns());
  if (tiling.streams) made.tiles += ", with streaming stores unless in place";
  for (std::size_t k = 0; k < schedule_.operands.size(); ++k)
    made.routes.push_back(job().roles[k] == Role::Table ? "a table" : route_text(schedule_, k));
  return made;
}

std::string CpuExecutable::source() const {
  return emit_kernel(*job().kernel, schedule_.access, host_isa()).text;
}

std::string CpuExecutable::assembly(std::string_view instruction_set) const {
  const codegen::llvm::Isa& isa = codegen::llvm::find_isa(instruction_set);
  const codegen::llvm::KernelSource emitted = emit_kernel(*job().kernel, schedule_.access, isa);
  const std::lock_guard lock(mutex(Lock::Compiler));
  return compile(emitted.text, isa, codegen::llvm::Output::Assembly);
}

std::size_t CpuExecutable::bytes_held() const {
  std::size_t bytes = kernel_ ? kernel_->bytes() : 0;
  for (const auto& operand : schedule_.operands)
    bytes += operand.packer.bytes_held() + operand.prefetcher.bytes_held();
  return bytes;
}

bool CpuExecutable::load(Reach reach) {
  kernel_ = load_kernel(*job().kernel, job().digest, schedule_.access, reach);
  return kernel_ != nullptr;
}

Faults CpuExecutable::run_tiles(const Arguments& arguments, char* scratch, std::int64_t first,
                                std::int64_t end) const {
  Walker walker(schedule_, *kernel_, arguments, scratch);
  walker.run(first, end);
  return walker.finish();
}

Faults CpuExecutable::run_alone(const Arguments& arguments, char* scratch) const {
  if (schedule_.scratch_bytes != 0 || schedule_.tiles != 1 || schedule_.tiling.streams)
    return run_tiles(arguments, scratch, 0, schedule_.tiles);
  // Most small calls are one tile that lies in the operands themselves, and need no walk.
  std::array<char*, kMaxOperands> data;  // NOLINT(*-member-init)
  for (std::size_t k = 0; k < schedule_.operands.size(); ++k)
    data[k] = arguments.data[k] + schedule_.operands[k].offset;
  const std::uint64_t flags = arguments.in_place ? 0 : codegen::llvm::kMayRecompute;
  return kernel_->function(data.data(), schedule_.kernel_strides.data(), arguments.uniforms,
                           schedule_.tiling.columns(), schedule_.tiling.rows, flags, scratch);
}

Faults CpuExecutable::run_shared(const Arguments& arguments, char* scratch, int members,
                                 Team team) const {
  const auto work = [&](int member, const auto& each) {
    Walker walker(schedule_, *kernel_, arguments, scratch + scratch_apart() * member);
    each([&](std::int64_t first, std::int64_t end) { walker.run(first, end); });
    return walker.finish();
  };
  return share_out(schedule_.tiles, schedule_.grain, members, team, work);
}

}  // namespace lanewise::backends::cpu
