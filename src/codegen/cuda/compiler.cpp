#include "codegen/cuda/compiler.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>

#include "base/error.hpp"
#include "codegen/fetch.hpp"

namespace lanewise::codegen::cuda {

std::optional<int> find_architecture(std::string_view name) {
  if (!name.starts_with("sm_")) return std::nullopt;
  int number = 0;
  std::from_chars(name.data() + 3, name.data() + name.size(), number);
  if (name != fmt::format("sm_{}", number) || number < kOldestArchitecture || number > 999) {
    refuse(ErrorKind::Value,
           "{} is not a CUDA architecture; expected sm_{} or later, with no suffix",
           in_quotes(name), kOldestArchitecture);
  }
  return number;
}

std::string compile(const Nvrtc& nvrtc, const std::string& source, int architecture,
                    Output output) {
  NvrtcProgram program = nullptr;
  const std::unique_ptr<NvrtcProgram, int (*)(NvrtcProgram*)> owner(&program, nvrtc.DestroyProgram);
  const std::string target = fmt::format("--gpu-architecture={}_{}",
                                         output == Output::Ptx ? "compute" : "sm", architecture);
  const std::array options{target.c_str(),    "--std=c++17",       "--fmad=false",
                           "--ftz=false",     "--prec-div=true",   "--prec-sqrt=true",
                           "--device-int128", "--disable-warnings"};
  int result = nvrtc.CreateProgram(&program, source.c_str(), "lanewise.cu", 0, nullptr, nullptr);
  if (result == 0) result = nvrtc.CompileProgram(program, int{options.size()}, options.data());
  std::string bytes;
  if (result == 0) {
    result = output == Output::Ptx ? fetch(bytes, program, nvrtc.GetPTXSize, nvrtc.GetPTX)
                                   : fetch(bytes, program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN);
  }
  if (result != 0) {
    refuse(ErrorKind::Runtime,
           "the compile for sm_{} failed with {}. If NVRTC {}.{} ({}) does not know this "
           "architecture, install one that does; otherwise report this, with the plan's source. "
           "Its log: {}",
           architecture, nvrtc.GetErrorString(result), nvrtc.major, nvrtc.minor, nvrtc.file,
           fetch_log(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog));
  }
  return output == Output::Ptx ? without_terminator(bytes) : bytes;
}

std::string compile_to_load(const Nvrtc& nvrtc, const std::string& source, int architecture) {
  const auto later = std::ranges::upper_bound(nvrtc.architectures, architecture);
  if (later == nvrtc.architectures.begin() || later[-1] == architecture)
    return compile(nvrtc, source, architecture);
  return compile(nvrtc, source, later[-1], Output::Ptx);
}

}  // namespace lanewise::codegen::cuda
