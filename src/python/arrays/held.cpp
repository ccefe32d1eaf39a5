#include "python/arrays/held.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "python/gil.hpp"
#include "python/torch/torch.hpp"

namespace lanewise::python {

Held::Held(PyObject* array, bool is_queued)
    : array_(nanobind::borrow(array)),
      storage_(torch::is_tensor(array) ? torch::installed()->hold_storage(array) : nullptr),
      address_(storage_ ? torch::installed()->memory_of(storage_.get()) : nullptr),
      memory_(storage_ && is_queued ? torch::installed()->hold_memory(storage_.get()) : nullptr,
              {storage_.get()}) {}

void Held::guard_replays(stream::CaptureNotes& capture) const {
  if (!storage_) return;
  std::function<void()> check = [held = share_without_gil(Held(array()))] {
    if (!Whereabouts{held->storage_.get(), held->address_}.has_moved()) return;
    refuse(ErrorKind::Runtime,
           "replay: a captured tensor has moved to other memory, as resize_ and share_memory_ do");
  };
  const std::lock_guard lock(mutex(Lock::Launches));
  capture.checks.push_back(std::move(check));
}

bool Held::Whereabouts::has_moved() const {
  return torch::installed()->memory_of(storage) != address;
}

void Held::note_in(std::vector<Whereabouts>& all) const {
  if (storage_) all.push_back({storage_.get(), address_});
}

std::function<void()> check_writes(std::vector<Held::Whereabouts> written) {
  if (written.empty()) return {};
  return [written = std::move(written)] {
    if (std::ranges::none_of(written, &Held::Whereabouts::has_moved)) return;
    refuse(
        ErrorKind::Runtime,
        "a result is lost: its tensor moved to other memory, as resize_ and share_memory_ make it "
        "do, while the write was queued; synchronize the stream first");
  };
}

void Held::ReleaseMemory::operator()(void* memory) const {
  torch::installed()->release_memory(storage, memory);
}

void Held::ReleaseStorage::operator()(void* storage) const {
  torch::installed()->release_storage(storage);
}

}  // namespace lanewise::python
