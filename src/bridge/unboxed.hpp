#pragma once

#include <ATen/core/dispatch/CppSignature.h>

#include <string_view>

namespace lanewise::bridge {

/// The entry of an Override for callers in C++, who pass arguments as they are.
struct Unboxed {
  std::string_view spelling;
  void* function;
  c10::impl::CppSignature signature;
};

/// Null for an op on lists, and for a schema that is new. Those are served boxed.
const Unboxed* find_unboxed(std::string_view spelling);

}  // namespace lanewise::bridge
