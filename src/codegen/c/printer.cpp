#include "codegen/c/printer.hpp"

#include <charconv>
#include <cmath>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::codegen::c {
namespace {

using ir::Node;
using ir::Primitive;

/// Integers are computed in it, so that they wrap and nothing is undefined.
std::string_view wrapping_type(DType dtype) {
  return itemsize(dtype) == 8 ? "u64" : "u32";
}

bool has_arithmetic_of_floats(DType dtype) {
  return is_float(dtype) && !is_narrow(dtype);
}

/// `bits` is an expression of an unsigned type.
std::string from_bits(const std::string& bits, DType dtype) {
  if (!has_arithmetic_of_floats(dtype)) return fmt::format("({}){}", value_type(dtype), bits);
  return fmt::format("bit_cast<{}>(({}){})", value_type(dtype), wrapping_type(dtype), bits);
}

/// Exact: a float is written in hexadecimal, or by its bits.
std::string literal(std::uint64_t bits, DType dtype, const Dialect& dialect) {
  const bool is_built_in = dtype != DType::Float64 || dialect.has_float64;
  const double value =
      is_built_in && has_arithmetic_of_floats(dtype) ? ir::to_double(bits, dtype) : NAN;
  if (!std::isfinite(value)) return from_bits(fmt::format("{}ull", bits), dtype);
  std::array<char, 32> digits{};
  char* end =
      std::to_chars(digits.begin(), digits.end(), std::abs(value), std::chars_format::hex).ptr;
  return fmt::format("{}0x{}{}", std::signbit(value) ? "-" : "", std::string(digits.data(), end),
                     dtype == DType::Float32 ? "f" : "");
}

std::string_view operator_of(Primitive primitive) {
  switch (primitive) {
    case Primitive::Add: return "+";
    case Primitive::Sub: return "-";
    case Primitive::Mul: return "*";
    case Primitive::Div: return "/";
    case Primitive::And: return "&";
    case Primitive::Or: return "|";
    case Primitive::Xor: return "^";
    case Primitive::Eq: return "==";
    case Primitive::Ne: return "!=";
    case Primitive::Lt: return "<";
    case Primitive::Le: return "<=";
    default: throw InternalError(fmt::format("'{}' does not take this dtype", name(primitive)));
  }
}

std::string converted(const std::string& value, DType from, DType to, const Dialect& dialect) {
  if (is_unsigned(from) && to == DType::Float32 && !dialect.from_unsigned.empty())
    return fmt::format("{}({})", dialect.from_unsigned, value);
  if (is_half(from)) return fmt::format("from_{}({})", from, value);
  if (is_half(to)) return fmt::format("to_{}({})", to, value);
  if (to == DType::Bool) return fmt::format("{} != 0", value);
  if (is_float(from) && !is_float(to))
    return fmt::format("saturate<{}>({})", value_type(to), value);
  return fmt::format("({}){}", value_type(to), value);
}

std::string argument(const Node& node, std::size_t place) {
  return fmt::format("v{}", node.args[place]);
}

/// The statements of one program. The routine numbered `n` is called `<routines>_<n>`.
class Body {
 public:
  Body(const ir::Program& program, const Dialect& dialect, std::string routines)
      : program_(program), dialect_(dialect), routines_(std::move(routines)) {}

  void append_to(std::string& out, std::string_view indent) const {
    for (std::size_t id = 0; id < program_.nodes.size(); ++id) {
      const Node& node = program_.nodes[id];
      out += fmt::format("{}const {} v{} = {};\n", indent, value_type(node.dtype), id,
                         expression(node));
      if (node.primitive == Primitive::Flag)
        out += fmt::format("{}if ({}) faults |= {};\n", indent, argument(node, 0), node.bits);
    }
  }

  std::string expression(const Node& node) const {
    const std::string a = argument(node, 0);
    const std::string b = argument(node, 1);
    const DType from = program_.nodes[node.args[0]].dtype;
    switch (node.primitive) {
      case Primitive::Const: return literal(node.bits, node.dtype, dialect_);
      case Primitive::Input:
        return fmt::format("x{}{}", node.bits, node.dtype == DType::Bool ? " != 0" : "");
      case Primitive::Uniform: return from_bits(fmt::format("uniforms[{}]", node.bits), node.dtype);
      case Primitive::Eq:
      case Primitive::Ne:
      case Primitive::Lt:
      case Primitive::Le: return fmt::format("{} {} {}", a, operator_of(node.primitive), b);
      case Primitive::Select: return fmt::format("{} ? {} : {}", a, b, argument(node, 2));
      case Primitive::Cast: return converted(a, from, node.dtype, dialect_);
      case Primitive::Bitcast: return bits_of(node);
      case Primitive::Real: return a + ".real";
      case Primitive::Imag: return a + ".imag";
      case Primitive::Complex: return fmt::format("{{{}, {}}}", a, b);
      case Primitive::Call:
        return fmt::format("{} ? {}_{}({}, {}) : {}", a, routines_, node.bits, argument(node, 2),
                           argument(node, 3), b);
      case Primitive::Carry: return fmt::format("first ? {} : carried{}", a, node.bits);
      case Primitive::Flag: return argument(node, 1);
      case Primitive::Load:
        return fmt::format("*global<const {}>(data[{}] + {} * {} + {})", value_type(node.dtype),
                           program_.nodes[node.args[0]].bits, b, argument(node, 2), node.bits);
      default:
        if (is_float(node.dtype)) return on_floats(node);
        return fmt::format("({})({})", value_type(node.dtype), on_integers(node));
    }
  }

 private:
  /// A device may drop the sign of a NaN as it widens a half, and `signbit` would show that.
  std::string bits_of(const Node& node) const {
    const Node& value = program_.nodes[node.args[0]];
    const std::string bits =
        fmt::format("bit_cast<{}>({})", value_type(node.dtype), argument(node, 0));
    const bool is_widened =
        value.primitive == Primitive::Cast && program_.nodes[value.args[0]].dtype == DType::Float16;
    return is_widened ? fmt::format("{} | ((u32){} & 0x8000) << 16", bits, argument(value, 0))
                      : bits;
  }

  static std::string apply(const BySize& names, const Node& node) {
    std::string list;
    for (const ir::Id id : node.arguments())
      list += fmt::format("{}v{}", list.empty() ? "" : ", ", id);
    return fmt::format("{}({})", names[itemsize(node.dtype) == 8 ? 1 : 0], list);
  }

  std::string on_floats(const Node& node) const {
    switch (node.primitive) {
      case Primitive::Neg: return fmt::format("-{}", argument(node, 0));
      case Primitive::Abs: return apply(dialect_.abs, node);
      case Primitive::Sqrt: return apply(dialect_.sqrt, node);
      case Primitive::Fma: return apply(dialect_.fma, node);
      case Primitive::Floor: return apply(dialect_.floor, node);
      case Primitive::Ceil: return apply(dialect_.ceil, node);
      case Primitive::Trunc: return apply(dialect_.trunc, node);
      case Primitive::Round: return apply(dialect_.round, node);
      case Primitive::EstimateExp2:
      case Primitive::EstimateReciprocal:
        return fmt::format("{}({})", name(node.primitive), argument(node, 0));
      default:
        return fmt::format("{} {} {}", argument(node, 0), operator_of(node.primitive),
                           argument(node, 1));
    }
  }

  /// The result may have stray high bits.
  std::string on_integers(const Node& node) const {
    const int width = 8 * itemsize(node.dtype);
    const std::string own = argument(node, 0);
    const std::string a = fmt::format("({}){}", wrapping_type(node.dtype), own);
    const std::string b = fmt::format("({}){}", wrapping_type(node.dtype), argument(node, 1));
    switch (node.primitive) {
      case Primitive::Neg: return fmt::format("0 - {}", a);
      case Primitive::Abs:
        return is_signed(node.dtype) ? fmt::format("{} < 0 ? 0 - {} : {}", own, a, a) : a;
      case Primitive::Div: return fmt::format("{} / ({} != 0 ? {} : 1)", a, b, b);
      case Primitive::Shl: return fmt::format("{} << ({} & {})", a, b, width - 1);
      case Primitive::Shr: return fmt::format("{} >> ({} & {})", own, b, width - 1);
      case Primitive::MulHigh:
        return width < 32 ? fmt::format("{} * {} >> {}", a, b, width)
                          : apply(dialect_.mul_high, node);
      case Primitive::LeadingZeros:
        return fmt::format("{} - {}", apply(dialect_.leading_zeros, node), std::max(0, 32 - width));
      case Primitive::CountOnes: return apply(dialect_.count_ones, node);
      default: return fmt::format("{} {} {}", a, operator_of(node.primitive), b);
    }
  }

  const ir::Program& program_;
  const Dialect& dialect_;
  std::string routines_;
};

void print_loop(std::string& out, const ir::Program& routine, const Body& body) {
  const std::span next = std::span(routine.results).subspan(2);
  for (std::size_t i = 0; i < next.size(); ++i)
    out += fmt::format("  {} carried{} = 0;\n", value_type(routine.nodes[next[i]].dtype), i);
  out += "  for (bool first = true;; first = false) {\n";
  body.append_to(out, "    ");
  out += fmt::format("    if (!v{}) return v{};\n", routine.results[1], routine.results[0]);
  for (std::size_t i = 0; i < next.size(); ++i)
    out += fmt::format("    carried{} = v{};\n", i, next[i]);
  out += "  }\n";
}

/// Each after those that it calls.
void append_routines(std::string& out, const ir::Program& caller, const Dialect& dialect,
                     const std::string& prefix) {
  std::vector<bool> printed(caller.routines.size());
  for (const Node& call : caller.nodes) {
    if (call.primitive != Primitive::Call || printed[call.bits]) continue;
    printed[call.bits] = true;
    const ir::Program& routine = caller.routines[call.bits];
    const std::string own = fmt::format("{}_{}", prefix, call.bits);
    append_routines(out, routine, dialect, own);
    out += fmt::format("{} {} {}({} x0, {} x1) {{\n", dialect.called, value_type(call.dtype), own,
                       value_type(caller.nodes[call.args[2]].dtype),
                       value_type(caller.nodes[call.args[3]].dtype));
    const Body body(routine, dialect, own);
    if (routine.loops()) {
      print_loop(out, routine, body);
    } else {
      body.append_to(out, "  ");
      out += fmt::format("  return v{};\n", routine.results[0]);
    }
    out += "}\n\n";
  }
}

}  // namespace

std::string_view storage_type(DType dtype) {
  constexpr std::array<std::string_view, kDTypeCount> kTypes{
      "u8", "i8", "i16", "i32", "i64",   "u8",  "u16",       "u32",        "u64",
      "u8", "u8", "u16", "u16", "float", "f64", "complex64", "complex128",
  };
  return kTypes[static_cast<std::size_t>(dtype)];
}

std::string_view value_type(DType dtype) {
  return dtype == DType::Bool ? "bool" : storage_type(dtype);
}

std::string print_routines(const ir::Program& program, const Dialect& dialect) {
  std::string out;
  append_routines(out, program, dialect, "routine");
  return out;
}

std::string print_value(const ir::Program& program, const ir::Node& node, const Dialect& dialect) {
  return Body(program, dialect, "routine").expression(node);
}

std::string print_element(const ir::Program& program, const Dialect& dialect) {
  std::string out = print_routines(program, dialect);
  out += fmt::format("{} u32 element(const u64* uniforms", dialect.inlined);
  if (program.has(Primitive::Load)) out += ", const u64* data";
  const std::vector<DType> dtypes = program.operand_dtypes();
  const std::size_t inputs = dtypes.size() - program.results.size();
  for (std::size_t k = 0; k < dtypes.size(); ++k) {
    const auto type = storage_type(dtypes[k]);
    out +=
        k < inputs ? fmt::format(", {} x{}", type, k) : fmt::format(", {}& y{}", type, k - inputs);
  }
  out += ") {\n  u32 faults = 0;\n";
  Body(program, dialect, "routine").append_to(out, "  ");
  for (std::size_t i = 0; i < program.results.size(); ++i)
    out += fmt::format("  y{} = v{};\n", i, program.results[i]);
  return out + "  return faults;\n}\n";
}

}  // namespace lanewise::codegen::c
