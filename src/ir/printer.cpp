#include "ir/printer.hpp"

#include <charconv>

#include "base/text.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::ir {

std::string print(std::uint64_t bits, DType dtype) {
  if (is_signed(dtype)) return std::to_string(to_int64(bits, dtype));
  if (!is_float(dtype)) return std::to_string(bits);
  std::array<char, 32> digits{};
  const double value = to_double(bits, dtype);
  char* const end = digits.data() + digits.size();
  const auto written = dtype == DType::Float64
                           ? std::to_chars(digits.data(), end, value)
                           : std::to_chars(digits.data(), end, static_cast<float>(value));
  return {digits.data(), written.ptr};
}

std::string print(const Program& program, const std::string& prefix) {
  std::string out;
  for (std::size_t id = 0; id < program.nodes.size(); ++id) {
    const Node& node = program.nodes[id];
    out += fmt::format("%{}: {} = {}", id, node.dtype, name(node.primitive));
    for (const Id arg : node.arguments()) out += fmt::format(" %{}", arg);
    switch (node.primitive) {
      case Primitive::Const: out += fmt::format(" {}", print(node.bits, node.dtype)); break;
      case Primitive::Input:
      case Primitive::Uniform:
      case Primitive::Carry:
      case Primitive::Load:
      case Primitive::Flag: out += fmt::format(" {}", node.bits); break;
      case Primitive::Call: out += fmt::format(" of routine {}{}", prefix, node.bits); break;
      case Primitive::Reduce:
        out += fmt::format(" by {}", name(static_cast<Fold>(node.bits)));
        break;
      default: break;
    }
    out += '\n';
  }
  out += "return";
  for (const Id result : program.results) out += fmt::format(" %{}", result);
  out += '\n';
  for (std::size_t i = 0; i < program.routines.size(); ++i) {
    const std::string name = fmt::format("{}{}", prefix, i);
    out += fmt::format("\nroutine {}:\n", name) + print(program.routines[i], name + ".");
  }
  return out;
}

}  // namespace lanewise::ir
