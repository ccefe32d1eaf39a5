#include "base/library.hpp"

#include <dlfcn.h>

namespace lanewise {

Library::Library(const std::string& file)
    : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)),
      failure_(handle_ == nullptr ? dlerror() : "") {}

void* Library::address_of(const char* symbol) const {
  return dlsym(handle_, symbol);
}

}  // namespace lanewise
