#include "codegen/ascend/rtc.hpp"

#include <memory>

#include "base/error.hpp"
#include "base/library.hpp"
#include "codegen/fetch.hpp"

namespace lanewise::codegen::ascend {
namespace {

struct Rtc {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define LANEWISE_RTC_MEMBER(name, parameters) int(*name) parameters = nullptr;
  LANEWISE_RTC_FUNCTIONS(LANEWISE_RTC_MEMBER)
#undef LANEWISE_RTC_MEMBER
};

Rtc open_rtc() {
  constexpr std::string_view kAdvice =
      "install CANN's toolkit 8.5 or later, and source its set_env.sh";
  const Library library = find_library("libacl_rtc.so", "ASCEND_HOME_PATH");
  if (!library)
    refuse(ErrorKind::Runtime, "CANN's compiler cannot be loaded ({}); {}", library.failure(),
           kAdvice);
  Rtc rtc;
#define LANEWISE_RTC_FIND(name, parameters)    \
  if (!library.find("aclrtc" #name, rtc.name)) \
    refuse(ErrorKind::Runtime, "CANN's compiler has no aclrtc" #name "; {}", kAdvice);
  LANEWISE_RTC_FUNCTIONS(LANEWISE_RTC_FIND)
#undef LANEWISE_RTC_FIND
  return rtc;
}

/// aclrtc gives this, with no log, when it finds no compiler or no headers beside itself.
constexpr int kRtcFailure = 576000;

std::string_view meaning_of(int result) {
  switch (result) {
    case 176000: return "an invalid program";
    case 176001: return "an invalid input";
    case 176002: return "an invalid option";
    case 176003: return "a compile error";
    case 176004: return "a link error";
    case 276000: return "a program that cannot be made";
    case 276001: return "out of memory";
    case kRtcFailure: return "a failure of the compiler's own";
    default: return "an unknown error";
  }
}

}  // namespace

void check_compiler() {
  open_rtc();
}

std::string compile(const std::string& source, const Chip& chip) {
  const Rtc rtc = open_rtc();
  const auto fail = [&](std::string_view step, int result, std::string_view log) {
    const std::string_view advice =
        result == kRtcFailure
            ? "its library (ccec_compiler/lib/libasrtc.so) or its include folders "
              "(compiler/tikcpp) are likely missing, so install all of CANN's toolkit"
            : "report this, with the plan's source";
    refuse(ErrorKind::Runtime, "the compile for {} failed in {} with {}, {}; {}. Its log: {}",
           chip.architecture, step, result, meaning_of(result), advice, log);
  };
  RtcProgram program = nullptr;
  if (const int result =
          rtc.CreateProg(&program, source.c_str(), "lanewise.asc", 0, nullptr, nullptr))
    fail("aclrtcCreateProg", result, "");
  const std::unique_ptr<RtcProgram, int (*)(RtcProgram*)> owner(&program, rtc.DestroyProg);
  const std::string target = fmt::format("--npu-arch={}", chip.architecture);
  std::array options{target.c_str()};
  if (const int result = rtc.CompileProg(program, int{options.size()}, options.data()))
    fail("aclrtcCompileProg", result, fetch_log(program, rtc.GetCompileLogSize, rtc.GetCompileLog));
  std::string bytes;
  if (const int result = fetch(bytes, program, rtc.GetBinDataSize, rtc.GetBinData))
    fail("aclrtcGetBinData", result, "");
  return bytes;
}

}  // namespace lanewise::codegen::ascend
