#pragma once

#include <cstdint>
#include <string>

#include "codegen/llvm/isa.hpp"

namespace lanewise::codegen::llvm {

enum class Output : std::uint8_t {
  /// A position-independent ELF object.
  Object,
  Assembly,
};

/// Compiles a module's text for any instruction set in the table, in this process. The caller
/// holds Lock::Compiler.
std::string compile(const std::string& source, const Isa& isa, Output output = Output::Object);

/// Empty in a build without LLVM, where `compile` refuses.
std::string_view compiler_version();

}  // namespace lanewise::codegen::llvm
