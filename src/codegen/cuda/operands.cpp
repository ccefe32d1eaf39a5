#include "codegen/cuda/operands.hpp"

#include "base/text.hpp"
#include "codegen/c/printer.hpp"

namespace lanewise::codegen::cuda {
namespace {

std::string fill(std::string_view pattern, const Operands::One& operand) {
  std::string out;
  for (const char letter : pattern) {
    if (letter == '@') {
      out += std::to_string(operand.number);
    } else if (letter == '$') {
      out += c::storage_type(operand.dtype);
    } else {
      out += letter;
    }
  }
  return out;
}

std::string indent(int depth) {
  return std::string(2 * static_cast<std::size_t>(depth), ' ');  // NOLINT(*-braced-init-list)
}

}  // namespace

Operands::Operands(const ir::Program& kernel, const Variant& variant)
    : layout_(kernel, variant), has_tables_(kernel.has(ir::Primitive::Load)) {
  const std::vector<DType> dtypes = kernel.operand_dtypes();
  for (std::size_t k = 0; k < dtypes.size(); ++k)
    all_.push_back({k, dtypes[k], variant.access[k], k + kernel.results.size() >= dtypes.size()});
}

std::string Operands::lines(int depth, Pattern pattern) const {
  std::string out;
  for (const One& operand : all_) {
    if (const std::string_view line = pattern(operand); !line.empty())
      out += indent(depth) + fill(line, operand) + '\n';
  }
  return out;
}

std::string Operands::compute(int depth, Pattern pattern) const {
  std::string out = indent(depth) + "faults |= element(uniforms" + (has_tables_ ? ", a.data" : "");
  for (const One& operand : all_)
    out += ", " + fill(operand.access == Access::Single ? "x@" : pattern(operand), operand);
  return out + ");\n";
}

std::string Operands::declarations() const {
  std::string list;
  for (std::size_t i = 0; i < layout_.sizes - layout_.uniforms; ++i)
    list += fmt::format("a.uniforms[{}], ", i);
  std::string out = fmt::format("  const u64 uniforms[] = {{{}0}};\n", list);
  std::size_t value = 0;
  for (const One& operand : all_) {
    if (operand.access != Access::Single) continue;
    out +=
        fill(fmt::format("  const $ x@ = single<$>(a.data[@], a.values + {});\n", value), operand);
    value += 2;
  }
  return out + lines(1, [](const One& operand) {
           if (operand.access == Access::Single) return "";
           if (operand.access == Access::Index) return "i64 p@ = a.data[@];";
           return operand.is_output ? "$* p@ = global<$>(a.data[@]);"
                                    : "const $* p@ = global<$>(a.data[@]);";
         });
}

std::string Operands::aligned(int lanes) const {
  std::string out = "(0";
  for (const One& operand : all_) {
    if (operand.access != Access::Contiguous && operand.access < Access::Transposed) continue;
    out += fmt::format(" | (a.data[{}] & {})", operand.number, lanes * itemsize(operand.dtype) - 1);
  }
  return out + ") == 0";
}

}  // namespace lanewise::codegen::cuda
