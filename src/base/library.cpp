#include "base/library.hpp"

#include <dlfcn.h>

#include "base/environment.hpp"

namespace lanewise {

Library::Library(const std::string& file)
    : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)),
      failure_(handle_ == nullptr ? dlerror() : "") {}

void* Library::address_of(const char* symbol) const {
  return dlsym(handle_, symbol);
}

Library find_library(const char* name, const char* home_variable) {
  Library library(name);
  const auto home = environment_text(home_variable);
  return library || !home ? library : Library(std::string(*home) + "/lib64/" + name);
}

}  // namespace lanewise
