#pragma once

#include <ATen/record_function.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

#include "bridge/takeover.hpp"

// Whether a thread's ops are offered to Lanewise, and with which options.
namespace lanewise::bridge {

/// Null where this thread's ops are PyTorch's own.
const takeover::Scope* current_scope();

// As the Dispatcher's.
void set_process_scope(const takeover::Scope* scope);
const takeover::Scope* swap_thread_scope(const takeover::Scope* scope);

/// While one lives, this thread's ops are PyTorch's own. A native kernel may call other ops.
class Suspension {
 public:
  Suspension() { ++depth; }
  Suspension(const Suspension&) = delete;
  Suspension& operator=(const Suspension&) = delete;
  ~Suspension() { --depth; }

  static bool active() { return depth != 0; }

 private:
  static inline constinit thread_local int depth = 0;
};

/// While one lives, this thread's ops are PyTorch's own, and no profiler or mode sees them.
struct Rehearsing {
  Suspension native_only;
  at::RecordFunctionGuard unprofiled{false};
  c10::impl::ExcludeDispatchKeyGuard unseen{
      c10::DispatchKeySet({c10::DispatchKey::Python, c10::DispatchKey::PythonTLSSnapshot})};
};

}  // namespace lanewise::bridge
