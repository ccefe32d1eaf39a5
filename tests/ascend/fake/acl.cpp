// Devices and contexts, and what the tests control.

#include "acl.hpp"

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <utility>

#include "hooks.hpp"

namespace fake_acl {
namespace {

thread_local Context* current = nullptr;
bool is_forked = false;

std::string setting(const char* variable, const char* otherwise) {
  const char* value = std::getenv(variable);
  return value != nullptr ? value : otherwise;
}

Stream* find_stream(Stream* stream) {
  if (stream == nullptr) return &(current != nullptr ? *current : acl().devices[0]).default_stream;
  return acl().streams.contains(stream) ? stream : nullptr;
}

}  // namespace

Acl::Acl()
    : chip(setting("FAKE_ASCEND_CHIP", "Ascend910B3")),
      cores(std::stoi(setting("FAKE_ASCEND_CORES", "3"))),
      refuses_every_query(setting("FAKE_ASCEND_QUERIES", "") == "any"),
      has_blind_aicpu(setting("FAKE_ASCEND_AICPU", "") == "blind") {
  for (const int index : {0, 1}) {
    devices.emplace_back().index = index;
    streams.insert(&devices.back().default_stream);
  }
}

Acl& acl() {
  static auto* const only = new Acl;
  return *only;
}

int count_call(const char* name) {
  const Guard guard(acl().mutex);
  if (acl().listener == std::this_thread::get_id()) acl().heard.append(name).push_back(' ');
  const long count = ++acl().calls[name];
  for (auto [each, end] = acl().failures.equal_range(name); each != end; ++each) {
    if (each->second.at == 0 || each->second.at == count) return each->second.code;
  }
  return kOk;
}

int call(const char* name, const std::function<Code(Guard&)>& body) {
  if (is_forked) return kDriverError;
  if (const int chosen = count_call(name); chosen != kOk) return chosen;
  Guard guard(acl().mutex);
  return acl().initialised ? body(guard) : kUninitialised;
}

int call_in_context(const char* name, const std::function<Code(Guard&, Context&)>& body) {
  return call(
      name, [&](Guard& guard) { return current != nullptr ? body(guard, *current) : kNoContext; });
}

int call_on(const char* name, Stream* stream, const std::function<Code(Guard&, Stream&)>& body) {
  return call_in_context(name, [&](Guard& guard, Context& context) {
    Stream* found = find_stream(stream);
    if (found == nullptr) return kBadHandle;
    return found->context == &context ? body(guard, *found) : kOtherContext;
  });
}

void stop(Context& context, Code code, const std::string& rule) {
  std::fprintf(stderr, "the fake NPU stops: %s\n", rule.c_str());
  const Guard guard(acl().mutex);
  if (context.error == kOk) context.error = code;
}

extern "C" {

void fake_ascend_fail(const char* name, long nth, int code) {
  const Guard guard(acl().mutex);
  acl().failures.insert({name, {nth == 0 ? 0 : acl().calls[name] + nth, code}});
}

long fake_ascend_count(const char* name) {
  const Guard guard(acl().mutex);
  return acl().calls[name];
}

void fake_ascend_listen() {
  const Guard guard(acl().mutex);
  acl().heard.clear();
  acl().listener = std::this_thread::get_id();
}

const char* fake_ascend_heard() {
  const Guard guard(acl().mutex);
  acl().listener = {};
  return acl().heard.c_str();
}

void fake_ascend_age_aicpu(int seconds_per_part, int milliseconds_per_poll) {
  acl().seconds_per_part = seconds_per_part;
  acl().milliseconds_per_poll = milliseconds_per_poll;
}

void fake_ascend_hold(void* stream) {
  const Guard guard(acl().mutex);
  Stream& held = *find_stream(static_cast<Stream*>(stream));
  held.at.point = held.holds.emplace_back(add_node({}, {held.at.point}, true));
}

void fake_ascend_release(void* stream) {
  const Guard guard(acl().mutex);
  for (const Point& hold : std::exchange(find_stream(static_cast<Stream*>(stream))->holds, {}))
    release(hold);
}

void fake_ascend_refuse_every_query(int every) {
  const Guard guard(acl().mutex);
  acl().refuses_every_query = every != 0;
}

void fake_ascend_reset() {
  const Guard guard(acl().mutex);
  acl().calls.clear();
  acl().failures.clear();
  fake_ascend_age_aicpu(0, 0);
  for (Context& device : acl().devices) device.error = kOk;
}

int aclInit(const char* /*configuration*/) {
  if (is_forked) return kDriverError;
  if (const int chosen = count_call(__func__); chosen != kOk) return chosen;
  const Guard guard(acl().mutex);
  if (std::exchange(acl().initialised, true)) return kRepeatedInit;
  pthread_atfork(nullptr, nullptr, [] { is_forked = true; });
  return kOk;
}

const char* aclrtGetSocName() {
  return acl().chip.c_str();
}

int aclrtGetDeviceCount(std::uint32_t* count) {
  return call(__func__, [&](Guard&) {
    *count = static_cast<std::uint32_t>(acl().devices.size());
    return kOk;
  });
}

int aclrtSetDevice(std::int32_t index) {
  return call(__func__, [&](Guard&) {
    if (index < 0 || index >= std::ssize(acl().devices)) return kBadDevice;
    current = &acl().devices[static_cast<std::size_t>(index)];
    return kOk;
  });
}

int aclrtGetDevice(std::int32_t* index) {
  return call_in_context(__func__, [&](Guard&, const Context& context) {
    *index = context.index;
    return kOk;
  });
}

int aclrtGetDeviceInfo(std::uint32_t index, int attribute, std::int64_t* value) {
  return call(__func__, [&](Guard&) {
    constexpr int kVectorCores = 201;
    if (index >= acl().devices.size()) return kBadDevice;
    if (attribute != kVectorCores) return kBadParameter;
    *value = acl().cores;
    return kOk;
  });
}

int aclrtGetCurrentContext(Context** found) {
  return call_in_context(__func__, [&](Guard&, Context& context) {
    *found = &context;
    return kOk;
  });
}

int aclrtSetCurrentContext(Context* context) {
  return call(__func__, [&](Guard&) {
    if (context == nullptr) return kBadParameter;
    current = context;
    return kOk;
  });
}

int aclrtCtxGetCurrentDefaultStream(Stream** stream) {
  return call_in_context(__func__, [&](Guard&, Context& context) {
    *stream = &context.default_stream;
    return kOk;
  });
}
}

}  // namespace fake_acl
