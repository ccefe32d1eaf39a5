#pragma once

#include <cstddef>
#include <string>

#include "codegen/ascend/chip.hpp"

namespace lanewise::codegen::ascend {

using RtcProgram = struct OpaqueRtcProgram*;

// The name of each function after "aclrtc", and its parameters. `make npu` holds them to the
// installed header.
// clang-format off
#define LANEWISE_RTC_FUNCTIONS(X)                                                                \
  X(CreateProg, (RtcProgram*, const char*, const char*, int, const char**, const char**))        \
  X(CompileProg, (RtcProgram, int, const char**))                                                \
  X(GetBinDataSize, (RtcProgram, std::size_t*))                                                  \
  X(GetBinData, (RtcProgram, char*))                                                             \
  X(GetCompileLogSize, (RtcProgram, std::size_t*))                                               \
  X(GetCompileLog, (RtcProgram, char*))                                                          \
  X(DestroyProg, (RtcProgram*))
// clang-format on

/// Refuses if CANN's run-time compiler is missing, or lacks one of those.
void check_compiler();

/// By CANN's run-time compiler, which needs no device. Refuses if that is missing, or fails. The
/// caller holds Lock::Compiler.
std::string compile(const std::string& source, const Chip& chip);

}  // namespace lanewise::codegen::ascend
