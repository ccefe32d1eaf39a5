#include "bridge/shared_memory.hpp"

#include <c10/core/CPUAllocator.h>

#include <atomic>
#include <utility>

namespace lanewise::bridge {
namespace {

struct SharedMemory {
  c10::DataPtr memory;
  /// The storage is the first.
  std::atomic<int> owners = 1;
};

void drop_share(void* share) {
  auto* shared = static_cast<SharedMemory*>(share);
  if (--shared->owners == 0) delete shared;
}

/// The deleter of memory from NumPy, DLPack or a buffer.
c10::DeleterFnPtr deleter_of_borrowed_memory() {
  return c10::InefficientStdFunctionContext::makeDataPtr(
             nullptr, [](void* /*data*/) {}, c10::kCPU)
      .get_deleter();
}

}  // namespace

void* share_memory(c10::StorageImpl& storage, c10::DeleterFnPtr pooled) {
  c10::DataPtr& current = storage._mutable_data_ptr_no_checks();
  if (const c10::DeleterFnPtr deleter = current.get_deleter(); deleter != drop_share) {
    if (!current.device().is_cpu() ||
        (deleter != pooled && deleter != c10::GetDefaultCPUAllocator()->raw_deleter() &&
         deleter != deleter_of_borrowed_memory())) {
      return nullptr;
    }
    auto* shared = new SharedMemory;
    shared->memory = std::exchange(current, {current.get(), shared, drop_share, current.device()});
  }
  ++static_cast<SharedMemory*>(current.get_context())->owners;
  return current.get_context();
}

void unshare_memory(c10::StorageImpl& storage, void* share) {
  c10::DataPtr& current = storage._mutable_data_ptr_no_checks();
  auto* shared = static_cast<SharedMemory*>(share);
  if (current.get_context() == share && shared->owners == 2) current = std::move(shared->memory);
  drop_share(share);
}

}  // namespace lanewise::bridge
