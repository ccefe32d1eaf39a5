#include "codegen/cuda/compiler.hpp"

#include <array>
#include <charconv>
#include <memory>

#include "base/error.hpp"

namespace lanewise::codegen::cuda {
namespace {

/// NVRTC gives out each of its products by a pair of such functions.
std::string fetch(NvrtcProgram program, int (*size_of)(NvrtcProgram, std::size_t*),
                  int (*get)(NvrtcProgram, char*)) {
  std::size_t size = 0;
  if (size_of(program, &size) != 0) return "";
  std::string bytes(size, '\0');
  return get(program, bytes.data()) == 0 ? bytes : "";
}

std::string without_terminator(std::string words) {
  while (words.ends_with('\0') || words.ends_with('\n')) words.pop_back();
  return words;
}

}  // namespace

std::optional<int> find_architecture(std::string_view name) {
  if (!name.starts_with("sm_")) return std::nullopt;
  int number = 0;
  std::from_chars(name.data() + 3, name.data() + name.size(), number);
  if (name != text("sm_{}", number) || number < kOldestArchitecture || number > 999) {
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
  const std::string target = text("--gpu-architecture=sm_{}", architecture);
  const std::array options{target.c_str(),      "--std=c++17",     "--fmad=false",
                           "--ftz=false",       "--prec-div=true", "--prec-sqrt=true",
                           "--disable-warnings"};
  int result = nvrtc.CreateProgram(&program, source.c_str(), "lanewise.cu", 0, nullptr, nullptr);
  if (result == 0) result = nvrtc.CompileProgram(program, int{options.size()}, options.data());
  if (result != 0) {
    constexpr std::size_t kMostOfLog = 2000;
    const std::string log = fetch(program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog);
    refuse(ErrorKind::Runtime,
           "the compile for sm_{} failed with {}. If NVRTC {}.{} ({}) does not know this "
           "architecture, install one that does; otherwise report this, with the plan's source. "
           "Its log: {}",
           architecture, nvrtc.GetErrorString(result), nvrtc.major, nvrtc.minor, nvrtc.file,
           without_terminator(log.substr(0, kMostOfLog)));
  }
  if (output == Output::Ptx)
    return without_terminator(fetch(program, nvrtc.GetPTXSize, nvrtc.GetPTX));
  return fetch(program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN);
}

}  // namespace lanewise::codegen::cuda
