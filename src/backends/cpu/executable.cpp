#include "backends/cpu/executable.hpp"

#include <array>

#include "base/fork.hpp"
#include "base/text.hpp"
#include "codegen/llvm/compiler.hpp"
#include "codegen/llvm/emitter.hpp"
#include "store/cpu_entry.hpp"

namespace lanewise::backends::cpu {
namespace {

using codegen::llvm::Access;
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

/// For each instruction set that this process may run, from the highest.
std::vector<Digest> usable_keys(const Digest& kernel, std::span<const Access> access) {
  std::vector<Digest> keys;
  for (const codegen::llvm::Isa& isa : codegen::llvm::isa_table()) {
    if (isa.vector_bytes <= host_isa().vector_bytes && runs_here(isa))
      keys.push_back(store::key_of(kernel, access, isa));
  }
  return keys;
}

}  // namespace

CpuExecutable::CpuExecutable(Job given)
    : Executable(std::move(given)),
      schedule_(make_schedule(job().iteration, job().choice,
                              pace_of(*job().kernel, job().iteration, host_isa()), job().threads)) {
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
    made.routes.push_back(route_text(schedule_, k));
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

Faults CpuExecutable::launch(const Arguments& arguments, const Venue& venue) const {
  return cpu::launch(schedule_, *kernel_, arguments, venue.team);
}

std::size_t CpuExecutable::bytes_held() const {
  std::size_t bytes = kernel_ ? kernel_->bytes() : 0;
  for (const auto& operand : schedule_.operands)
    bytes += operand.packer.bytes_held() + operand.prefetcher.bytes_held();
  return bytes;
}

bool CpuExecutable::load(Reach reach) {
  const Digest key = store::key_of(job().digest, schedule_.access, host_isa());
  // The kernel for any strides takes the same arguments, so in memory it goes by the same key.
  std::array candidates{
      CodeSource{key, [this] { return usable_keys(job().digest, schedule_.access); }},
      CodeSource{key, [this] {
                   return usable_keys(job().digest,
                                      Accesses(schedule_.access.size(), Access::Strided));
                 }}};
  if (!codegen::llvm::compiler_version().empty()) {
    candidates[0].compile = [this] {
      return store::compile(*job().kernel, schedule_.access, host_isa());
    };
  }
  const auto map_code = [](const store::Code& code) -> std::shared_ptr<const LoadedCode> {
    return std::make_shared<const Kernel>(code);
  };
  kernel_ = std::static_pointer_cast<const Kernel>(
      find_code(candidates, {nullptr, map_code}, reach).code);
  return kernel_ != nullptr;
}

}  // namespace lanewise::backends::cpu
