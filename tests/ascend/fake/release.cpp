// What differs between releases of CANN. Alone, this is a libacl_rt.so from before the functions
// that Lanewise needs.

#include <cstdio>
#include <cstdlib>

#include "acl.hpp"

#ifndef FAKE_RELEASE
#define FAKE_RELEASE 90
#endif

namespace fake_acl {
extern "C" {

int aclsysGetVersionStr(char* /*package*/, char* version) {
  const char* chosen = std::getenv("FAKE_ASCEND_RELEASE");
  if (chosen != nullptr) std::snprintf(version, 128, "%s", chosen);
  if (chosen == nullptr)
    std::snprintf(version, 128, "%d.%d.0-fake", FAKE_RELEASE / 10, FAKE_RELEASE % 10);
  return 0;
}

#if FAKE_RELEASE >= 90
int aclmdlRIDestroyRegisterCallback(Model* model, void (*function)(void*), void* argument) {
  return call(__func__, [&](Guard&) {
    if (!acl().graphs.contains(model) && !acl().captures.contains(model)) return kBadHandle;
    return model->on_destroy.emplace(function, argument).second ? kOk : kBadParameter;
  });
}
#endif
}
}  // namespace fake_acl
