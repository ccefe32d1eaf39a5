#pragma once

#include <ATen/ThreadLocalPythonObjects.h>
#include <torch/headeronly/version.h>

#include "bridge/reach.hpp"

// All of the bridge that differs between releases of PyTorch.
namespace lanewise::bridge {

#if TORCH_VERSION_MINOR >= 13
inline void erase_thread_object(const std::string& key) {
  at::impl::ThreadLocalPythonObjects::erase(key);
}
#else
namespace reach {
struct ThreadObjects {
  friend auto member(ThreadObjects tag);
};
template struct Member<ThreadObjects, &at::impl::ThreadLocalPythonObjects::obj_dict_>;
}  // namespace reach

inline void erase_thread_object(const std::string& key) {
  auto objects = at::impl::ThreadLocalPythonObjects::get_state();
  (objects.*member(reach::ThreadObjects{})).erase(key);
  at::impl::ThreadLocalPythonObjects::set_state(std::move(objects));
}
#endif

}  // namespace lanewise::bridge
