#include "codegen/llvm/writer.hpp"

#include <bit>

#include "base/dtype.hpp"
#include "ir/interpreter.hpp"

namespace lanewise::codegen::llvm {
namespace {

bool is_native_float(DType dtype) {
  return is_float(dtype) && !is_narrow(dtype);
}

std::string element_constant(DType dtype, std::uint64_t bits) {
  if (!is_native_float(dtype)) return std::to_string(ir::to_int64(bits, dtype));
  // LLVM spells a float as the bits of the double with the same value.
  const auto wide = std::bit_cast<std::uint64_t>(ir::to_double(bits, dtype));
  return fmt::format("{:#x}", wide);
}

}  // namespace

std::string Writer::type(DType dtype) const {
  return fmt::format("<{} x {}>", lanes_ * (is_complex(dtype) ? 2 : 1),
                     element_type(part_dtype(dtype)));
}

std::string Writer::element_type(DType dtype) {
  if (is_complex(dtype)) return fmt::format("<2 x {}>", element_type(part_dtype(dtype)));
  if (is_native_float(dtype)) return dtype == DType::Float32 ? "float" : "double";
  return dtype == DType::Bool ? "i1" : fmt::format("i{}", 8 * itemsize(dtype));
}

std::string Writer::vector_of(std::string_view element) const {
  return fmt::format("<{} x {}>", lanes_, element);
}

std::string Writer::suffix(DType dtype) const {
  return fmt::format("v{}{}{}", lanes_, is_native_float(dtype) ? "f" : "i", 8 * itemsize(dtype));
}

void Writer::block(std::string_view label) {
  line("{}:", label);
  label_ = label;
  constants_.clear();
}

Name Writer::constant(DType dtype, std::uint64_t bits) {
  if (bits == 0) return "zeroinitializer";
  Name& name = constants_[{dtype, bits}];
  if (name.empty()) name = splat(dtype, element_constant(dtype, bits));
  return name;
}

Name Writer::sequence(int first, int step) const {
  std::string out;
  for (int i = 0; i < lanes_; ++i)
    out += fmt::format("{}i32 {}", i == 0 ? "<" : ", ", first + i * step);
  return out + ">";
}

Name Writer::shuffle(std::string_view type, const Name& a, const Name& b, int count,
                     FunctionRef<int(int)> source) {
  std::string order;
  for (int i = 0; i < count; ++i) order += fmt::format("{}i32 {}", i == 0 ? "" : ", ", source(i));
  return value("shufflevector {} {}, {} {}, <{} x i32> <{}>", type, a, type, b, count, order);
}

Name Writer::splat(DType dtype, const Name& element) {
  if (is_complex(dtype))
    return shuffle(element_type(dtype), element, "undef", 2 * lanes_, [](int i) { return i % 2; });
  const std::string vector = type(dtype);
  const Name first =
      value("insertelement {} undef, {} {}, i32 0", vector, element_type(dtype), element);
  return value("shufflevector {} {}, {} undef, {} zeroinitializer", vector, first, vector,
               vector_of("i32"));
}

Name Writer::intrinsic(std::string_view name, DType dtype, std::initializer_list<Name> args,
                       bool has_option) {
  const std::string vector = type(dtype);
  std::string parameters;
  std::string arguments;
  for (const Name& arg : args) {
    const char* separator = parameters.empty() ? "" : ", ";
    parameters += separator + vector;
    arguments += fmt::format("{}{} {}", separator, vector, arg);
  }
  if (has_option) {
    parameters += ", i1";
    arguments += ", i1 false";
  }
  const std::string callee = fmt::format("{} @llvm.{}.{}", vector, name, suffix(dtype));
  declare(fmt::format("declare {}({})", callee, parameters));
  return value("call {}({})", callee, arguments);
}

Name Writer::any(const Name& mask) {
  return value("icmp ne i{} {}, 0", lanes_,
               value("bitcast {} {} to i{}", type(DType::Bool), mask, lanes_));
}

std::string Writer::finish() && {
  for (const std::string& declaration : declarations_) line("{}", declaration);
  return std::move(text_);
}

}  // namespace lanewise::codegen::llvm
