#include "runtime/ascend/api.hpp"

#include <algorithm>
#include <charconv>

#include "base/error.hpp"
#include "base/library.hpp"
#include "runtime/handles.hpp"

namespace lanewise::runtime::ascend {
namespace {

struct Known {
  int code;
  Status status;
  const char* words;
  const char* advice;
};

constexpr const char* kSeeLog = "CANN's log in ~/ascend/log has the cause";
constexpr const char* kCaptureAgain = "end the capture, and capture again without that call";
constexpr const char* kCheckDevice =
    "check that npu-smi lists a device, and ASCEND_RT_VISIBLE_DEVICES";

// clang-format off
constexpr auto kKnown = std::to_array<Known>({
    {100000, Status::DriverFailure, "100000, an invalid parameter", kSeeLog},
    {107000, Status::DriverFailure, "107000, an invalid parameter", kSeeLog},
    {107001, Status::DriverFailure, "107001, no such device", kCheckDevice},
    {107003, Status::InvalidHandle, "107003, a stream of another context", "use a stream of the arrays' device"},
    {107017, Status::InvalidHandle, "107017, an invalid handle", kSeeLog},
    {107019, Status::DeadlinePassed, "107019, a wait timed out", kSeeLog},
    {107020, Status::DeadlinePassed, "107020, a task timed out", kSeeLog},
    {107024, Status::EventOutsideCapture, "107024, a dependency outside the capture", kCaptureAgain},
    {107025, Status::CaptureUnjoined, "107025, an unjoined stream", "make the capturing stream wait for it"},
    {107027, Status::RefusedUnderCapture, "107027, a stream that is capturing", kCaptureAgain},
    {107028, Status::EventOfOtherCapture, "107028, an event that is captured", kCaptureAgain},
    {107030, Status::RefusedUnderCapture, "107030, a call that the capture's mode forbids", kCaptureAgain},
    {107031, Status::RefusedUnderCapture, "107031, the default stream in a capture", kCaptureAgain},
    {107032, Status::EventOfOtherCapture, "107032, two captures in conflict", kCaptureAgain},
    {107036, Status::CaptureUnmatched, "107036, an end on another stream", "end it where it began"},
    {207000, Status::DriverFailure, "207000, a feature that is not supported", "install a later CANN and driver"},
    {207001, Status::OutOfMemory, "207001, out of memory", "free some arrays, or call torch.npu.empty_cache()"},
    {207004, Status::DriverFailure, "207004, no device", kCheckDevice},
    {207007, Status::DriverFailure, "207007, no event is left", "close some programs and graphs"},
    {207008, Status::DriverFailure, "207008, no stream is left", "close some programs and graphs, or share a context"},
    {507014, Status::DeadlinePassed, "507014, an AICore timeout", kSeeLog},
    {507015, Status::DriverFailure, "507015, an AICore exception", kSeeLog},
    {507017, Status::DeadlinePassed, "507017, an AICPU timeout", kSeeLog},
    {507018, Status::DriverFailure, "507018, an AICPU exception", kSeeLog},
    {507034, Status::DeadlinePassed, "507034, a vector core's timeout", kSeeLog},
    {507035, Status::DriverFailure, "507035, a vector core's exception", kSeeLog},
    {507046, Status::DeadlinePassed, "507046, a stream's synchronisation timed out", kSeeLog},
    {507899, Status::DriverFailure, "507899, a driver error", kCheckDevice},
    {507903, Status::CaptureInvalidated, "507903, an invalidated capture", kCaptureAgain},
});
// clang-format on

std::string release_of(const Library& library) {
  int (*version_of)(char* package, char* version) = nullptr;
  std::string package = "runtime";
  std::array<char, 128> version{};
  const bool known = library.find("aclsysGetVersionStr", version_of) &&
                     version_of(package.data(), version.data()) == 0;
  return known ? printable(version.data()) : "unknown";
}

/// A release that gives no numbers is judged by its functions alone.
bool is_too_old(const std::string& release) {
  std::pair<int, int> version;
  const char* end = release.data() + release.size();
  const auto major = std::from_chars(release.data(), end, version.first);
  return major.ec == std::errc{} && major.ptr != end &&
         std::from_chars(major.ptr + 1, end, version.second).ec == std::errc{} &&
         version < std::pair(8, 5);
}

Api open_acl() {
  const Library library = find_library("libacl_rt.so", "ASCEND_HOME_PATH");
  if (!library) {
    refuse(ErrorKind::Runtime,
           "CANN cannot be loaded ({}); install CANN 8.5 or later, and source its set_env.sh",
           library.failure());
  }
  Api table;
  table.release = release_of(library);
  const char* missing =
      library.find("aclrtGetSocName", table.soc_name) ? nullptr : "aclrtGetSocName";
#define LANEWISE_FIND(name, parameters) \
  if (!library.find("acl" #name, table.name.function)) missing = "acl" #name;
  LANEWISE_ACL_FUNCTIONS(LANEWISE_FIND)
#undef LANEWISE_FIND
  if (missing != nullptr || is_too_old(table.release)) {
    refuse(ErrorKind::Runtime,
           "CANN is too old (207000, a feature that is not supported): this is release {}{}; "
           "install CANN 8.5 or later",
           table.release, missing != nullptr ? fmt::format(", which has no {}", missing) : "");
  }
  library.find("aclmdlRIDestroyRegisterCallback", table.call_on_destroy);
  // It is never finalised, since a framework may still need it.
  if (const int result = table.Init.function(nullptr); result != 0 && result != kAlreadyInitialised)
    check(failure("aclInit", result), "starting ACL");
  return table;
}

}  // namespace

Status failure(const char* call, int result) noexcept {
  const auto* known = std::ranges::find(kKnown, result, &Known::code);
  if (known != kKnown.end()) return note_cause(known->status, {call, known->words, known->advice});
  static constinit thread_local std::array<char, 16> digits{};
  *std::to_chars(digits.begin(), digits.end() - 1, result).ptr = '\0';
  return note_cause(Status::DriverFailure, {call, digits.data(), kSeeLog});
}

const Api& api() {
  static constinit PerProcess<Api> table;
  return table.get(open_acl);
}

}  // namespace lanewise::runtime::ascend
