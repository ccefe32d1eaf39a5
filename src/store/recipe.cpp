#include "store/recipe.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "base/fork.hpp"
#include "base/names.hpp"
#include "codegen/ascend/emitter.hpp"
#include "codegen/cuda/compiler.hpp"
#include "codegen/llvm/pipelined.hpp"
#include "codegen/llvm/sums.hpp"
#include "ir/canonical.hpp"
#include "ops/lower.hpp"
#include "ops/spelling.hpp"
#include "store/cpu_entry.hpp"
#include "store/record_lines.hpp"

namespace lanewise::store {
namespace {

using codegen::llvm::Access;

/// Indexed by Access.
constexpr std::string_view kLetters = "cbrs";
/// For an operand that the kernel does not read.
constexpr char kUnread = '-';
constexpr std::array<std::string_view, 2> kFrameworks{kRules[0].name, kRules[1].name};

std::string spell_operand(const Operand& operand) {
  if (operand.kind == Operand::Kind::Absent) return "new";
  if (operand.is_array())
    return fmt::format("{} {}", operand.dtype, operand.rank == 0 ? "0-d" : "array");
  return fmt::format("{} {}", operand.dtype, name_in(ops::kNumberKinds, operand.number));
}

Operand read_operand(std::string_view spelling, bool is_output) {
  static constexpr std::array<std::int64_t, 1> kOne{1};
  if (is_output && spelling == "new") return Operand::absent();
  const std::string_view dtype = take_until(spelling, ' ');
  if (spelling == "array" || spelling == "0-d") {
    const auto shape = std::span(kOne).first(spelling == "array" ? 1 : 0);
    return Operand::array(nullptr, find_dtype(dtype), shape, kOne.data(), 1, true);
  }
  if (is_output) refuse(ErrorKind::Value, "an output must be 'new' or an array");
  return Operand::scalar(ops::read_number_type(dtype, spelling));
}

/// For each operand of a stage, where an access has its letter. An index or a table has none.
std::vector<std::optional<std::size_t>> letter_places(const ops::Lowered& lowered,
                                                      std::size_t operands, const ir::Stages& cut,
                                                      std::size_t stage) {
  std::vector<std::optional<std::size_t>> places;
  for (const std::uint32_t array : cut.stages[stage].arrays) {
    if (array >= cut.given) {
      places.emplace_back(operands + cut.temporaries[array - cut.given].stage);
    } else if (array >= lowered.inputs.size()) {
      places.emplace_back(operands - (cut.given - array));
    } else {
      places.push_back(lowered.inputs[array] < operands
                           ? std::optional<std::size_t>(lowered.inputs[array])
                           : std::nullopt);
    }
  }
  return places;
}

}  // namespace

std::string record_line(const ops::Formula& formula, std::span<const Operand> operands,
                        ops::Dialect dialect, const ops::Lowered& lowered, const ir::Stages& cut,
                        std::size_t stage, std::span<const Accesses> patterns) {
  RecordFields fields{formula.name, dialect.rules().name, name(dialect.default_float), {},
                      {},           ops::spell(formula)};
  fields.has_seams =
      std::ranges::count(formula.steps, ops::Step::Kind::Seam, &ops::Step::kind) != 0;
  fields.reduces = formula.rows.has_value();
  fields.stage = stage;
  for (const ir::InputSet& inputs : cut.hoisted) {
    std::vector<std::uint32_t>& listed = fields.hoisted.emplace_back();
    for (std::size_t k = 0; k < lowered.inputs.size(); ++k) {
      if (inputs[k]) listed.push_back(lowered.inputs[k]);
    }
  }
  for (const Operand& operand : operands) fields.operands.push_back(spell_operand(operand));
  const auto places = letter_places(lowered, operands.size(), cut, stage);
  for (const Accesses& access : patterns) {
    std::string& letters =
        fields.access.emplace_back(operands.size() + cut.hoisted.size(), kUnread);
    for (std::size_t k = 0; k < access.size(); ++k) {
      if (const auto place = places[k])
        letters[*place] = kLetters[static_cast<std::size_t>(access[k])];
    }
  }
  return write_line(fields);
}

Recipe::Recipe(std::string_view formula, std::string_view framework, std::string_view default_float,
               const std::vector<std::string>& operands,
               const std::vector<std::vector<std::uint32_t>>& hoisted, std::size_t stage)
    : operands_(operands.size()), letters_(operands.size() + hoisted.size()) {
  if (stage > hoisted.size())
    refuse(ErrorKind::Value, "the stage is {}; expected 0 to {}", stage, hoisted.size());
  const ExactFloats exact;
  const ops::Dialect dialect{find_named<Framework>(kFrameworks, framework, "a framework"),
                             find_dtype(default_float)};
  if (!is_float(dialect.default_float) || is_float8(dialect.default_float))
    refuse(ErrorKind::Value, "{} cannot be the default float", dialect.default_float);
  const auto read = ops::read_formula(formula, "the formula");
  inputs_ = read->parameters.size();
  if (operands_ != inputs_ + read->results.size()) {
    refuse(ErrorKind::Value, "there are {} operands, and the formula has {}", operands_,
           inputs_ + read->results.size());
  }
  std::vector<Operand> types;
  for (const std::string& operand : operands) {
    try {
      types.push_back(read_operand(operand, types.size() >= inputs_));
    } catch (const Error& error) {
      refuse(ErrorKind::Value, "operand {}: {}", types.size() + 1, error.what());
    }
  }
  for (const Operand& type : types) is_zero_dim_.push_back(type.rank == 0);
  if (read->rows && !hoisted.empty())
    refuse(ErrorKind::Value, "a formula that reduces has no hoisted stages");
  exact_ = kernel_of(ops::lower(*read, types, dialect), hoisted, stage);
  if (read->rows) {
    for (const bool keeps : {true, false})
      passes_.push_back(cut_passes(exact_.value().program, read->rows->is_reduced, keeps));
    is_reduced_ = read->rows->is_reduced;
    for (const ir::Passes& cut : passes_) {
      for (std::size_t pass = 0; pass < cut.passes.size(); ++pass) {
        if (auto made = codegen::llvm::summing_kernel(cut, pass)) summing_.push_back(made->kernel);
      }
    }
    if (auto made = codegen::llvm::pipelined_kernel(passes_.front())) summing_.push_back(*made);
  }
  estimated_ = kernel_of(ops::lower(*read, types, {dialect.framework, dialect.default_float, true}),
                         hoisted, stage);
}

std::optional<Recipe::Kernel> Recipe::kernel_of(
    const ops::Lowered& lowered, const std::vector<std::vector<std::uint32_t>>& hoisted,
    std::size_t stage) const {
  ir::Stages cut(lowered.kernel);
  for (const std::vector<std::uint32_t>& listed : hoisted) {
    ir::InputSet inputs;
    for (std::size_t k = 0; k < lowered.inputs.size(); ++k)
      inputs[k] = std::ranges::count(listed, lowered.inputs[k]) != 0;
    std::optional<ir::Stages> next = hoist(cut, inputs);
    if (!next) return std::nullopt;
    cut = std::move(*next);
  }
  const ir::Program& program = cut.stages[stage].kernel;
  return Kernel{program, ir::digest(program), letter_places(lowered, operands_, cut, stage)};
}

Accesses Recipe::read_access(const Kernel& kernel, std::string_view letters) const {
  const auto is_written = [&](std::optional<std::size_t> place) {
    return letters[place.value()] != 'b' && letters[place.value()] != kUnread;
  };
  if (letters.size() != letters_ || letters.find_first_not_of("cbrs-") != std::string_view::npos ||
      !std::ranges::all_of(std::span(kernel.places).last(kernel.program.results.size()),
                           is_written)) {
    refuse(ErrorKind::Value,
           "the access {} is not valid; expected c, r or s for each of {} operands, or b or - for "
           "an input",
           in_quotes(letters), letters_);
  }
  // An index has no letter, nor has an input that the release which made the record did not read.
  const bool takes_any = letters.find_first_not_of('s') == std::string_view::npos;
  const Access usual = takes_any ? Access::Strided : Access::Contiguous;
  Accesses access;
  for (const std::optional<std::size_t> place : kernel.places) {
    const bool is_broadcast = !takes_any && kernel.program.is_table(access.size());
    const char letter = place ? letters[*place] : is_broadcast ? 'b' : kUnread;
    access.push_back(letter != kUnread ? static_cast<Access>(kLetters.find(letter)) : usual);
  }
  return access;
}

std::vector<Digest> Recipe::keys(std::string_view letters, std::string_view target) const {
  std::vector<Digest> found;
  if (const std::optional<int> architecture = codegen::cuda::find_architecture(target)) {
    for (const CudaSource& source : cuda_sources(letters, *architecture))
      found.push_back(source.key(*architecture));
  } else if (const auto* chip = codegen::ascend::find_architecture(target)) {
    if (const auto source = ascend_source(letters, *chip)) found.push_back(source->key(*chip));
  } else {
    const codegen::llvm::Isa& isa = codegen::llvm::find_isa(target);
    for (const CpuKernel& kernel : cpu_kernels(letters))
      found.push_back(key_of(ir::digest(*kernel.program), kernel.access, isa));
  }
  return found;
}

std::string Recipe::compile(std::string_view letters, std::string_view target,
                            std::size_t which) const {
  const ExactFloats exact;
  const Digest key = keys(letters, target).at(which);
  const std::lock_guard lock(mutex(Lock::Compiler));
  if (const std::optional<int> architecture = codegen::cuda::find_architecture(target)) {
    const CudaSource source = cuda_sources(letters, *architecture)[which];
    return pack_entry(key, source.compile(*architecture));
  }
  if (const auto* chip = codegen::ascend::find_architecture(target))
    return pack_entry(key, ascend_source(letters, *chip).value().compile(*chip));
  const CpuKernel kernel = cpu_kernels(letters)[which];
  return pack_entry(
      key, store::compile(*kernel.program, kernel.access, codegen::llvm::find_isa(target)));
}

std::vector<Recipe::CpuKernel> Recipe::cpu_kernels(std::string_view letters) const {
  if (!exact_) return {};
  const Accesses given = read_access(*exact_, letters);
  if (passes_.empty()) return {{&exact_->program, given}};
  const bool takes_any = letters.find_first_not_of('s') == std::string_view::npos;
  const Access usual = takes_any ? Access::Strided : Access::Contiguous;
  std::vector<CpuKernel> kernels;
  const auto add = [&](const ir::Passes::Kernel& cut, bool is_per_element, Access of_rows) {
    if (cut.is_idle()) return;
    Accesses access(cut.inputs.size() + cut.program.results.size(), usual);
    for (std::size_t k = 0; !takes_any && k < cut.inputs.size(); ++k) {
      const auto [id, home] = cut.inputs[k];
      if (!is_per_element && cut.is_fixed[k]) access[k] = Access::Broadcast;
      if (!is_per_element) continue;
      if (home == ir::Passes::Home::Array) access[k] = given[exact_->program.nodes[id].bits];
      if (home == ir::Passes::Home::Row) access[k] = of_rows;
    }
    kernels.push_back({&cut.program, std::move(access)});
  };
  for (const ir::Passes& cut : passes_) {
    for (const ir::Passes::Pass& pass : cut.passes) {
      add(pass.per_row, false, usual);
      add(pass.per_element, true, Access::Broadcast);
      add(pass.per_element, true, Access::Contiguous);
    }
    add(cut.finish, false, usual);
  }
  for (const ir::Passes::Kernel& cut : summing_) add(cut, true, Access::Broadcast);
  return kernels;
}

template <class DeviceAccess>
std::vector<DeviceAccess> Recipe::fixed_accesses(const Kernel& kernel) const {
  std::vector<DeviceAccess> fixed;
  for (const std::optional<std::size_t> place : kernel.places) {
    if (kernel.program.is_table(fixed.size())) {
      fixed.push_back(DeviceAccess::Single);
    } else if (!place) {
      fixed.push_back(DeviceAccess::Index);
    } else {
      fixed.push_back(*place < inputs_ && is_zero_dim_[*place] ? DeviceAccess::Single
                                                               : DeviceAccess::Strided);
    }
  }
  return fixed;
}

std::vector<CudaSource> Recipe::cuda_sources(std::string_view letters, int architecture) const {
  if (!estimated_) return {};
  const Accesses steps = read_access(*estimated_, letters);
  std::vector fixed = fixed_accesses<codegen::cuda::Access>(*estimated_);
  for (std::size_t i = 0; i < is_reduced_.size(); ++i) {
    if (is_reduced_[i])
      fixed[fixed.size() - is_reduced_.size() + i] = codegen::cuda::Access::Reduced;
  }
  if (!is_reduced_.empty()) {
    return cuda_row_sources(estimated_->program, estimated_->digest, fixed,
                            letters.find_first_not_of('s') == std::string_view::npos);
  }
  std::vector<CudaSource> sources =
      store::cuda_sources(estimated_->program, estimated_->digest, steps, fixed, architecture);
  // On a device only programs have stages.
  if (letters_ != operands_)
    std::erase_if(sources, [](const CudaSource& x) { return !x.variant.shared; });
  return sources;
}

std::optional<AscendSource> Recipe::ascend_source(std::string_view letters,
                                                  const codegen::ascend::Chip& chip) const {
  // Only programs have stages there, and no bundle holds a program's workers.
  if (!exact_ || letters_ != operands_ || !passes_.empty()) return std::nullopt;
  const ir::Program& kernel = exact_->program;
  const auto variant = bundled_variant(kernel, read_access(*exact_, letters),
                                       fixed_accesses<codegen::ascend::Access>(*exact_));
  if (codegen::ascend::lacking_dtype(kernel) || kernel.has(ir::Primitive::Load) ||
      fit_routine(kernel, variant, chip, false).lanes == 0)
    return std::nullopt;
  return AscendSource{&kernel, exact_->digest, variant};
}

}  // namespace lanewise::store
