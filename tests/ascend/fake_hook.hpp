#pragma once

#include "base/library.hpp"
#include "fake/hooks.hpp"

/// A hook of the fake. It is not linked, so that a test can go without it.
#define FAKE_ASCEND(name) lanewise::find_in_acl<decltype(fake_ascend_##name)>("fake_ascend_" #name)

namespace lanewise {

template <class Function>
Function* find_in_acl(const char* symbol) {
  Function* function = nullptr;
  find_library("libacl_rt.so", "ASCEND_HOME_PATH").find(symbol, function);
  return function;
}

}  // namespace lanewise
