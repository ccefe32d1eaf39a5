#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/function_ref.hpp"
#include "base/text.hpp"
#include "codegen/llvm/isa.hpp"

namespace lanewise::codegen::llvm {

/// An operand in LLVM's text: a name or a constant.
using Name = std::string;

/// The text of one module, written an instruction at a time, for vectors of one number of lanes.
class Writer {
 public:
  Writer(int lanes, const Isa& isa) : lanes_(lanes), isa_(isa) {}

  int lanes() const { return lanes_; }
  const Isa& isa() const { return isa_; }

  template <class... Args>
  void line(fmt::format_string<Args...> pattern, Args&&... args) {
    text_ += fmt::format(pattern, std::forward<Args>(args)...);
    text_ += '\n';
  }
  /// An instruction with no result.
  template <class... Args>
  void effect(fmt::format_string<Args...> pattern, Args&&... args) {
    text_ += "  ";
    line(pattern, std::forward<Args>(args)...);
  }
  /// An instruction whose result gets a new name.
  template <class... Args>
  Name value(fmt::format_string<Args...> pattern, Args&&... args) {
    Name name = "%v" + std::to_string(next_name_++);
    text_ += fmt::format("  {} = ", name);
    line(pattern, std::forward<Args>(args)...);
    return name;
  }

  void declare(std::string declaration) { declarations_.insert(std::move(declaration)); }

  /// The type of one element in a register. A narrow float is its bits.
  static std::string element_type(DType dtype);
  /// A vector of complex numbers has twice the lanes, with the parts side by side as in memory.
  std::string type(DType dtype) const;
  std::string vector_of(std::string_view element) const;
  /// As an overloaded intrinsic's name spells the vector type, such as "v8f32".
  std::string suffix(DType dtype) const;

  /// Starts a basic block.
  void block(std::string_view label);
  const std::string& label() const { return label_; }
  std::string new_label() { return fmt::format("b{}", next_name_++); }

  /// A vector with `bits` in each lane, valid in this block. Floats are written by their bits.
  Name constant(DType dtype, std::uint64_t bits);
  /// A vector of i32 that holds `first`, `first + step` and so on.
  Name sequence(int first, int step) const;
  Name splat(DType dtype, const Name& element);
  /// `count` lanes of `a` and then `b`, which have one type: lane `i` is `source(i)`.
  Name shuffle(std::string_view type, const Name& a, const Name& b, int count,
               FunctionRef<int(int)> source);
  /// A call to `@llvm.<name>` on vectors of one dtype, and then on a false if it `has_option`.
  Name intrinsic(std::string_view name, DType dtype, std::initializer_list<Name> args,
                 bool has_option = false);
  /// An i1: whether any lane of a vector of bools is true.
  Name any(const Name& mask);

  std::string finish() &&;

 private:
  int lanes_;
  Isa isa_;
  std::size_t next_name_ = 0;
  std::string text_;
  std::string label_;
  std::set<std::string> declarations_;
  /// Those of the present block. LLVM selects instructions a block at a time, and does not see that
  /// a value from another is constant.
  std::map<std::pair<DType, std::uint64_t>, Name> constants_;
};

}  // namespace lanewise::codegen::llvm
