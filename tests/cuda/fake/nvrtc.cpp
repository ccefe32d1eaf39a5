// A stand-in for NVRTC, whose cubin or PTX is the source under a line that names the architecture.

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <string>

struct _nvrtcProgram {  // NOLINT(bugprone-reserved-identifier): the header declares it.
  std::string source;
  std::string log{};
};

namespace {

constexpr std::array kArchitectures{75, 80, 86, 89, 90, 100, 120};

nvrtcResult give_size(const std::string& text, size_t* size) {
  *size = text.size() + 1;
  return NVRTC_SUCCESS;
}

nvrtcResult give_text(const std::string& text, char* room) {
  std::memcpy(room, text.c_str(), text.size() + 1);
  return NVRTC_SUCCESS;
}

}  // namespace

extern "C" {

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 13;
  *minor = 0;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* numArchs) {
  *numArchs = kArchitectures.size();
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* supportedArchs) {
  std::ranges::copy(kArchitectures, supportedArchs);
  return NVRTC_SUCCESS;
}

const char* nvrtcGetErrorString(nvrtcResult result) {
  return result == NVRTC_SUCCESS ? "NVRTC_SUCCESS" : "NVRTC_ERROR_COMPILATION";
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* prog, const char* src, const char* /*name*/,
                               int /*numHeaders*/, const char* const* /*headers*/,
                               const char* const* /*includeNames*/) {
  *prog = new _nvrtcProgram{src};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* prog) {
  delete *prog;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram prog, int numOptions, const char* const* options) {
  if (const char* log = std::getenv("FAKE_COMPILE_ERROR")) {
    prog->log = log;
    return NVRTC_ERROR_COMPILATION;
  }
  for (int i = 0; i < numOptions; ++i) {
    const std::string option = options[i];
    if (!option.starts_with("--gpu-architecture=")) continue;
    const int architecture = std::stoi(option.substr(option.find('_') + 1));
    if (std::ranges::count(kArchitectures, architecture) == 0) return NVRTC_ERROR_INVALID_OPTION;
    const char* form = option.find("=sm_") != std::string::npos ? "cubin" : "ptx";
    prog->source.insert(
        0, std::string("// fake ") + form + " for " + std::to_string(architecture) + "\n");
  }
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram prog, size_t* logSizeRet) {
  return give_size(prog->log, logSizeRet);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram prog, char* log) {
  return give_text(prog->log, log);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram prog, size_t* cubinSizeRet) {
  return give_size(prog->source, cubinSizeRet);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram prog, char* cubin) {
  if (std::getenv("FAKE_LOST_CUBIN") != nullptr) return NVRTC_ERROR_OUT_OF_MEMORY;
  return give_text(prog->source, cubin);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram prog, size_t* ptxSizeRet) {
  return give_size(prog->source, ptxSizeRet);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram prog, char* ptx) {
  return give_text(prog->source, ptx);
}
}
