#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace lanewise::codegen::cuda {

using NvrtcProgram = struct OpaqueProgram*;

// The name of each function after "nvrtc", its result, and its parameters. A test holds them to the
// vendor's header.
// clang-format off
#define LANEWISE_NVRTC_FUNCTIONS(X)                                                              \
  X(Version, int, (int*, int*))                                                                  \
  X(GetNumSupportedArchs, int, (int*))                                                           \
  X(GetSupportedArchs, int, (int*))                                                              \
  X(GetErrorString, const char*, (int))                                                          \
  X(CreateProgram, int,                                                                          \
    (NvrtcProgram*, const char*, const char*, int, const char* const*, const char* const*))      \
  X(CompileProgram, int, (NvrtcProgram, int, const char* const*))                                \
  X(GetProgramLogSize, int, (NvrtcProgram, std::size_t*))                                        \
  X(GetProgramLog, int, (NvrtcProgram, char*))                                                   \
  X(GetCUBINSize, int, (NvrtcProgram, std::size_t*))                                             \
  X(GetCUBIN, int, (NvrtcProgram, char*))                                                        \
  X(GetPTXSize, int, (NvrtcProgram, std::size_t*))                                               \
  X(GetPTX, int, (NvrtcProgram, char*))                                                          \
  X(DestroyProgram, int, (NvrtcProgram*))
// clang-format on

/// NVIDIA's run-time compiler. It needs no GPU and no driver.
struct Nvrtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LANEWISE_MEMBER(name, Result, parameters) Result(*name) parameters = nullptr;
  LANEWISE_NVRTC_FUNCTIONS(LANEWISE_MEMBER)
#undef LANEWISE_MEMBER

  std::string file;
  int major = 0;
  int minor = 0;
  /// Those that it compiles for, in rising order.
  std::vector<int> architectures{};
};

/// Stands for a driver that runs code from any release.
inline constexpr int kAnyRelease = 1000;

/// The one that LANEWISE_NVRTC names, or else the newest whose code a driver of this major release
/// runs. Refuses if there is none. The caller holds Lock::Compiler, for this and the next.
const Nvrtc& find_nvrtc(int newest_release);
/// Folders in which NVIDIA's Python packages may be installed.
void set_package_folders(std::vector<std::string> folders);

}  // namespace lanewise::codegen::cuda
