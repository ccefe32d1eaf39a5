// A stand-in for libacl_rtc.so, which compiles for the model.

#include <cstring>
#include <span>
#include <utility>

#include "../model/model.hpp"
#include "acl.hpp"

namespace fake_acl {

struct Program {
  std::string source;
  ascend_model::Compiled compiled{};
};

namespace {

int call_compiler(const char* name, const std::function<void()>& body) {
  const int chosen = count_call(name);
  if (chosen == kOk) body();
  return chosen;
}

}  // namespace

extern "C" {

int aclrtcCreateProg(Program** program, const char* source, const char* /*name*/, int /*headers*/,
                     const char** /*texts*/, const char** /*names*/) {
  return call_compiler(__func__, [&] { *program = new Program{source}; });
}

int aclrtcCompileProg(Program* program, int count, const char** options) {
  constexpr std::string_view kOption = "--npu-arch=";
  program->compiled = {"", "error: a test has made this compile fail"};
  if (const int chosen = count_call(__func__); chosen != kOk) return chosen;
  program->compiled.log = "error: --npu-arch must be dav-2201 or dav-3510";
  for (const std::string_view option : std::span(options, static_cast<std::size_t>(count))) {
    if (option == "--npu-arch=dav-2201" || option == "--npu-arch=dav-3510")
      program->compiled = ascend_model::compile(program->source, option.substr(kOption.size()));
  }
  return program->compiled.binary.empty() ? kCompileFailed : kOk;
}

int aclrtcGetBinDataSize(Program* program, std::size_t* size) {
  return call_compiler(__func__, [&] { *size = program->compiled.binary.size(); });
}

int aclrtcGetBinData(Program* program, char* data) {
  return call_compiler(__func__, [&] { program->compiled.binary.copy(data, std::string::npos); });
}

int aclrtcGetCompileLogSize(Program* program, std::size_t* size) {
  return call_compiler(__func__, [&] { *size = program->compiled.log.size() + 1; });
}

int aclrtcGetCompileLog(Program* program, char* log) {
  const std::string& text = program->compiled.log;
  return call_compiler(__func__, [&] { std::memcpy(log, text.c_str(), text.size() + 1); });
}

int aclrtcDestroyProg(Program** program) {
  return call_compiler(__func__, [&] { delete std::exchange(*program, nullptr); });
}
}

}  // namespace fake_acl
