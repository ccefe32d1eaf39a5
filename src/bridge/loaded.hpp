#pragma once

#include <dlfcn.h>

namespace lanewise::bridge {

/// A function of a device's library that PyTorch has loaded, and that the bridge does not link to.
/// Null if there is none.
template <class Function>
Function* find_loaded(const char* library, const char* symbol) {
  void* handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  return reinterpret_cast<Function*>(dlsym(handle != nullptr ? handle : RTLD_DEFAULT, symbol));
}

}  // namespace lanewise::bridge
