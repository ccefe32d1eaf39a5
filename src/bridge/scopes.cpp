#include "bridge/scopes.hpp"

#include <ATen/ThreadLocalPythonObjects.h>
#include <Python.h>
#include <torch/csrc/PyInterpreter.h>

#include <atomic>

#include "bridge/reach.hpp"

namespace lanewise::bridge {
namespace reach {

struct ThreadObjects {
  friend auto member(ThreadObjects tag);
};
template struct Member<ThreadObjects, &at::impl::ThreadLocalPythonObjects::obj_dict_>;

}  // namespace reach

namespace {

using at::impl::ThreadLocalPythonObjects;

constinit std::atomic<const takeover::Scope*> process_scope = nullptr;
/// How many threads have set a scope of their own. While none has, nothing is looked up.
constinit std::atomic<int> thread_scopes = 0;
const std::string& scope_key = *new std::string("lanewise");

/// PyTorch carries these objects into autograd's threads and into forked tasks.
const takeover::Scope* thread_scope() {
  if (!ThreadLocalPythonObjects::contains(scope_key)) return nullptr;
  const c10::SafePyObject& capsule = *ThreadLocalPythonObjects::get(scope_key);
  return static_cast<const takeover::Scope*>(
      PyCapsule_GetPointer(capsule.ptr(&capsule.pyinterpreter()), nullptr));
}

/// Only the later releases have a method for this. A None in the scope's place would go on being
/// copied to autograd's threads, which would need the GIL to drop it.
void erase_thread_scope() {
  ThreadLocalPythonObjects objects = ThreadLocalPythonObjects::get_state();
  (objects.*member(reach::ThreadObjects{})).erase(scope_key);
  ThreadLocalPythonObjects::set_state(std::move(objects));
}

}  // namespace

const takeover::Scope* current_scope() {
  const takeover::Scope* scope = nullptr;
  if (thread_scopes.load(std::memory_order_relaxed) != 0) scope = thread_scope();
  if (scope == nullptr) scope = process_scope.load(std::memory_order_acquire);
  return scope != nullptr && !Suspension::active() ? scope : nullptr;
}

void set_process_scope(const takeover::Scope* scope) {
  process_scope = scope;
}

const takeover::Scope* swap_thread_scope(const takeover::Scope* scope) {
  const takeover::Scope* last = thread_scope();
  if (scope == nullptr) {
    erase_thread_scope();
  } else {
    PyObject* capsule = PyCapsule_New(const_cast<takeover::Scope*>(scope), nullptr, nullptr);
    if (capsule == nullptr) throw std::bad_alloc();
    ThreadLocalPythonObjects::set(scope_key,
                                  std::make_shared<c10::SafePyObject>(capsule, getPyInterpreter()));
  }
  thread_scopes += (scope != nullptr ? 1 : 0) - (last != nullptr ? 1 : 0);
  return last;
}

}  // namespace lanewise::bridge
