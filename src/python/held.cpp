#include "python/held.hpp"

#include "python/torch.hpp"

namespace lanewise::python {

Held::Held(PyObject* array)
    : array_(nanobind::borrow(array)),
      storage_(torch::is_tensor(array) ? torch::installed()->hold_storage(array) : nullptr) {}

void Held::ReleaseStorage::operator()(void* storage) const {
  torch::installed()->release_storage(storage);
}

}  // namespace lanewise::python
