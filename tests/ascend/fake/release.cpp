// Alone, this is a libacl_rt.so from before the functions that Lanewise needs.

#include <cstdio>

extern "C" int aclsysGetVersionStr(char* /*package*/, char* version) {
#ifdef FAKE_OLD_RELEASE
  std::snprintf(version, 128, "8.0.0");
#else
  std::snprintf(version, 128, "9.0.0-fake");
#endif
  return 0;
}
