#include "python/held.hpp"

#include "base/error.hpp"
#include "python/gil.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python {

Held::Held(PyObject* array)
    : array_(nanobind::borrow(array)),
      storage_(torch::is_tensor(array) ? torch::installed()->hold_storage(array) : nullptr),
      memory_(storage_ ? torch::installed()->memory_of(storage_.get()) : nullptr) {}

void Held::guard_replays(engine::CaptureNotes& capture) const {
  if (!storage_) return;
  std::function<void()> check = [held = share_without_gil(Held(array()))] {
    if (torch::installed()->memory_of(held->storage_.get()) == held->memory_) return;
    refuse(ErrorKind::Runtime,
           "replay: a captured tensor has moved to other memory, as resize_ and share_memory_ do");
  };
  const std::lock_guard lock(mutex(Lock::Launches));
  capture.checks.push_back(std::move(check));
}

void Held::ReleaseStorage::operator()(void* storage) const {
  torch::installed()->release_storage(storage);
}

}  // namespace lanewise::python
