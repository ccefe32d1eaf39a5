// Holds Lanewise's own declarations of ACL and of its compiler to CANN's headers, as it compiles.
// test_headers.py gives the folder of those headers, and says what they have.
#ifdef HAS_CANN_HEADERS

#include <acl/acl.h>
#ifdef HAS_ACLRTC
#include <acl/acl_rt_compile.h>
#endif

#include <string_view>

#include "../../cpp/signatures.hpp"
#include "codegen/ascend/rtc.hpp"
// The table of errors is private to it.
#include "runtime/ascend/api.cpp"

// Each of the vendor's handles is a void*, so one kind cannot be told from another.
namespace lanewise::signatures {
STANDS_FOR(StreamHandle, aclrtStream);
STANDS_FOR(Placeholder, aclrtPlaceHolderInfo);
STANDS_FOR(runtime::ascend::RawContext, aclrtContext);
STANDS_FOR(runtime::ascend::RawEvent, aclrtEvent);
STANDS_FOR(runtime::ascend::RawExecutable, aclmdlRI);
STANDS_FOR(runtime::ascend::RawModule, aclrtBinHandle);
STANDS_FOR(runtime::ascend::RawFunction, aclrtFuncHandle);
STANDS_FOR(runtime::ascend::LoadOption, aclrtBinaryLoadOption);
STANDS_FOR(runtime::ascend::LoadOptions, aclrtBinaryLoadOptions);
STANDS_FOR(runtime::ascend::LaunchAttribute, aclrtLaunchKernelAttr);
STANDS_FOR(runtime::ascend::LaunchOptions, aclrtLaunchKernelCfg);
#ifdef HAS_ACLRTC
STANDS_FOR(codegen::ascend::RtcProgram, aclrtcProg);
#endif
}  // namespace lanewise::signatures

namespace lanewise::runtime::ascend {

using codegen::ascend::RtcProgram;
using signatures::kAgrees;
using signatures::Vendors;

#define CHECK_FUNCTION(name, parameters) \
  static_assert(kAgrees<int parameters, decltype(acl##name)>, "acl" #name);
LANEWISE_ACL_FUNCTIONS(CHECK_FUNCTION)
CHECK_FUNCTION(sysGetVersionStr, (char*, char*))
static_assert(std::is_same_v<decltype(Api::soc_name), decltype(&aclrtGetSocName)>,
              "aclrtGetSocName");

#ifdef HAS_DESTROY_CALLBACK
static_assert(kAgrees<std::remove_pointer_t<decltype(Api::call_on_destroy)>,
                      decltype(aclmdlRIDestroyRegisterCallback)>,
              "aclmdlRIDestroyRegisterCallback");
#endif

#ifdef HAS_ACLRTC
#define CHECK_RTC(name, parameters) \
  static_assert(kAgrees<int parameters, decltype(aclrtc##name)>, "aclrtc" #name);
LANEWISE_RTC_FUNCTIONS(CHECK_RTC)
#endif

#define CHECK_CONSTANT(name, vendors, value) \
  static_assert((name) == static_cast<int>(vendors), #name);
LANEWISE_ACL_CONSTANTS(CHECK_CONSTANT)

#define CHECK_FIELD(Ours, ours, theirs)                                              \
  static_assert(sizeof(Ours) == sizeof(Vendors<Ours>::Type) &&                       \
                    alignof(Ours) == alignof(Vendors<Ours>::Type) &&                 \
                    offsetof(Ours, ours) == offsetof(Vendors<Ours>::Type, theirs) && \
                    sizeof(Ours::ours) == sizeof(Vendors<Ours>::Type::theirs),       \
                #Ours "::" #ours)
CHECK_FIELD(LoadOption, type, type);
CHECK_FIELD(LoadOption, value, value);
CHECK_FIELD(LoadOptions, options, options);
CHECK_FIELD(LoadOptions, count, numOpt);
CHECK_FIELD(LaunchAttribute, id, id);
CHECK_FIELD(LaunchAttribute, value, value);
CHECK_FIELD(LaunchOptions, attributes, attrs);
CHECK_FIELD(LaunchOptions, count, numAttrs);
CHECK_FIELD(Placeholder, address_offset, addrOffset);
CHECK_FIELD(Placeholder, data_offset, dataOffset);

/// Whether Lanewise's message for a code has these words.
constexpr bool is_explained_as(int code, std::string_view words) {
  return std::ranges::any_of(kKnown, [&](const Known& known) {
    return known.code == code && std::string_view(known.words).find(words) != words.npos;
  });
}

// clang-format off
#define ERRORS(X)                                                   \
  X(ACL_ERROR_INVALID_PARAM, "invalid parameter")                   \
  X(ACL_ERROR_RT_PARAM_INVALID, "invalid parameter")                \
  X(ACL_ERROR_RT_INVALID_DEVICEID, "no such device")                \
  X(ACL_ERROR_RT_STREAM_CONTEXT, "another context")                 \
  X(ACL_ERROR_RT_INVALID_HANDLE, "invalid handle")                  \
  X(ACL_ERROR_RT_WAIT_TIMEOUT, "wait timed out")                    \
  X(ACL_ERROR_RT_TASK_TIMEOUT, "task timed out")                    \
  X(ACL_ERROR_RT_CAPTURE_DEPENDENCY, "dependency")                  \
  X(ACL_ERROR_RT_STREAM_UNJOINED, "unjoined")                       \
  X(ACL_ERROR_RT_STREAM_CAPTURED, "stream that is capturing")       \
  X(ACL_ERROR_RT_EVENT_CAPTURED, "event that is captured")          \
  X(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT, "mode forbids")          \
  X(ACL_ERROR_RT_STREAM_CAPTURE_IMPLICIT, "default stream")         \
  X(ACL_ERROR_STREAM_CAPTURE_CONFLICT, "conflict")                  \
  X(ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED, "end on another stream") \
  X(ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "not supported")              \
  X(ACL_ERROR_RT_MEMORY_ALLOCATION, "out of memory")                \
  X(ACL_ERROR_RT_NO_DEVICE, "no device")                            \
  X(ACL_ERROR_RT_NO_EVENT_RESOURCE, "no event")                     \
  X(ACL_ERROR_RT_NO_STREAM_RESOURCE, "no stream")                   \
  X(ACL_ERROR_RT_AICORE_TIMEOUT, "AICore timeout")                  \
  X(ACL_ERROR_RT_AICORE_EXCEPTION, "AICore exception")              \
  X(ACL_ERROR_RT_AICPU_TIMEOUT, "AICPU timeout")                    \
  X(ACL_ERROR_RT_AICPU_EXCEPTION, "AICPU exception")                \
  X(ACL_ERROR_RT_VECTOR_CORE_TIMEOUT, "vector core's timeout")      \
  X(ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, "vector core's exception")  \
  X(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "synchronisation timed out")  \
  X(ACL_ERROR_RT_DRV_INTERNAL_ERROR, "driver error")                \
  X(ACL_ERROR_RT_STREAM_CAPTURE_INVALIDATED, "invalidated")
// clang-format on

#define CHECK_ERROR(vendors, words) static_assert(is_explained_as(vendors, words), #vendors);
ERRORS(CHECK_ERROR)
#define COUNT(vendors, words) +1
static_assert(kKnown.size() == ERRORS(COUNT), "an error code has no vendor's name above");

}  // namespace lanewise::runtime::ascend

#endif
