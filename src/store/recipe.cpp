#include "store/recipe.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/exact_floats.hpp"
#include "base/fork.hpp"
#include "base/names.hpp"
#include "codegen/ascend/emitter.hpp"
#include "codegen/cuda/compiler.hpp"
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

std::string spell_access(const Accesses& access, const ops::Lowered& lowered,
                         std::size_t operands) {
  std::string letters(operands, kUnread);
  const auto letter = [&](std::size_t k) { return kLetters[static_cast<std::size_t>(access[k])]; };
  for (std::size_t k = 0; k < access.size(); ++k) {
    const std::size_t operand =
        k < lowered.inputs.size() ? lowered.inputs[k] : operands - (access.size() - k);
    if (operand < operands) letters[operand] = letter(k);
  }
  return letters;
}

}  // namespace

std::string record_line(const ops::Formula& formula, std::span<const Operand> operands,
                        ops::Dialect dialect, const ops::Lowered& lowered,
                        std::span<const Accesses> patterns) {
  RecordFields fields{formula.name, dialect.rules().name, name(dialect.default_float), {},
                      {},           ops::spell(formula)};
  for (const Operand& operand : operands) fields.operands.push_back(spell_operand(operand));
  for (const Accesses& access : patterns)
    fields.access.push_back(spell_access(access, lowered, operands.size()));
  return write_line(fields);
}

Recipe::Recipe(std::string_view formula, std::string_view framework, std::string_view default_float,
               const std::vector<std::string>& operands)
    : operands_(operands.size()) {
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
  lowered_ = ops::lower(*read, types, dialect);
  kernel_ = ir::digest(lowered_.kernel);
  estimated_ = ops::lower(*read, types, {dialect.framework, dialect.default_float, true}).kernel;
  estimated_digest_ = ir::digest(estimated_);
}

Accesses Recipe::read_access(std::string_view letters) const {
  if (letters.size() != operands_ || letters.find_first_not_of("cbrs-") != std::string_view::npos ||
      letters.find_first_of("b-", inputs_) != std::string_view::npos) {
    refuse(ErrorKind::Value,
           "the access {} is not valid; expected c, r or s for each of {} operands, or b or - for "
           "an input",
           in_quotes(letters), operands_);
  }
  // An index has no letter, nor has an input that the release which made the record did not read.
  const bool takes_any = letters.find_first_not_of('s') == std::string_view::npos;
  const auto of = [&](std::size_t operand) {
    if (operand < operands_ && letters[operand] != kUnread)
      return static_cast<Access>(kLetters.find(letters[operand]));
    return takes_any ? Access::Strided : Access::Contiguous;
  };
  Accesses access;
  for (const std::uint32_t operand : lowered_.inputs) access.push_back(of(operand));
  for (std::size_t operand = inputs_; operand < operands_; ++operand) access.push_back(of(operand));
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
    found.push_back(key_of(kernel_, read_access(letters), isa));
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
  return pack_entry(
      key, store::compile(lowered_.kernel, read_access(letters), codegen::llvm::find_isa(target)));
}

template <class DeviceAccess>
std::vector<DeviceAccess> Recipe::fixed_accesses() const {
  std::vector<DeviceAccess> fixed;
  for (const std::uint32_t operand : lowered_.inputs) {
    if (operand >= operands_) {
      fixed.push_back(DeviceAccess::Index);
    } else {
      fixed.push_back(is_zero_dim_[operand] ? DeviceAccess::Single : DeviceAccess::Strided);
    }
  }
  fixed.resize(fixed.size() + operands_ - inputs_, DeviceAccess::Strided);
  return fixed;
}

std::vector<CudaSource> Recipe::cuda_sources(std::string_view letters, int architecture) const {
  return store::cuda_sources(estimated_, estimated_digest_, read_access(letters),
                             fixed_accesses<codegen::cuda::Access>(), architecture);
}

std::optional<AscendSource> Recipe::ascend_source(std::string_view letters,
                                                  const codegen::ascend::Chip& chip) const {
  const ir::Program& kernel = lowered_.kernel;
  const auto variant =
      bundled_variant(kernel, read_access(letters), fixed_accesses<codegen::ascend::Access>());
  if (codegen::ascend::lacking_dtype(kernel) ||
      fit_routine(kernel, variant, chip, false).lanes == 0)
    return std::nullopt;
  return AscendSource{&kernel, kernel_, variant};
}

}  // namespace lanewise::store
