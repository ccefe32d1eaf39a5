// Takes the place of compiler.cpp in the small runtime.

#include "base/error.hpp"
#include "codegen/llvm/compiler.hpp"

namespace lanewise::codegen::llvm {

std::string compile(const std::string& /*source*/, const Isa& /*isa*/, Output /*output*/) {
  refuse(ErrorKind::Runtime, "this runtime has no compiler");
}

std::string_view compiler_version() {
  return {};
}

}  // namespace lanewise::codegen::llvm
