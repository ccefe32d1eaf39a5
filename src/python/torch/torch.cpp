#include "python/torch/torch.hpp"

#include "backends/places.hpp"
#include "base/error.hpp"
#include "base/fork.hpp"
#include "base/library.hpp"
#include "runtime/cpu/borrowed_team.hpp"
#include "runtime/cpu/buffer_pool.hpp"

namespace lanewise::python::torch {
namespace {

bridge::Torch* connected = nullptr;  // Set once, under the GIL.

StreamHandle stream_of_torch(Place place) {
  return static_cast<StreamHandle>(connected->current_stream(place));
}

}  // namespace

void connect(const std::string& path) {
  if (connected != nullptr) return;
  const Library library(path);
  bridge::Connect* entry = nullptr;
  if (!library || !library.find(bridge::kConnectSymbol, entry)) {
    refuse(ErrorKind::Runtime,
           "the PyTorch bridge cannot be loaded ({}); delete it, and it will be built again",
           library ? fmt::format("{} has no {}", path, bridge::kConnectSymbol) : library.failure());
  }
  connected = entry({runtime::cpu::allocate_buffer, runtime::cpu::free_buffer});
}

bridge::Torch* installed() {
  return connected;
}

char* Frontend::allocate(const call::NewOutput& output) {
  char* data = nullptr;
  keep(output.index, connected->allocate(output.dtype, output.layout.shape, output.layout.strides,
                                         output.place, data));
  return data;
}

void follow(Place place) {
  backends::follow_framework(place, stream_of_torch);
}

std::optional<StreamHandle> Frontend::stream_on(Place place) const {
  return stream_of_torch(place);
}

void Frontend::before_writing() {
  for (PyObject* out : given()) {
    if (out != nullptr) connected->mark_written(out);
  }
}

runtime::cpu::Team torch_team() {
  // PyTorch's OpenMP threads do not survive a fork, and it would wait for them forever.
  if (fork_depth() != 0) return runtime::cpu::run_on_pool;
  static constinit runtime::cpu::BorrowedTeam team(
      [](int members, FunctionRef<void(int)> work) { connected->run_team(members, work); });
  return [](int members, FunctionRef<void(int)> work) { team.run(members, work); };
}

PyObject* Frontend::take(std::size_t index) {
  // An empty `out` gets new storage, since growing its own could move an input that shares it.
  if (given()[index] != nullptr && made(index) != nullptr)
    connected->adopt(given()[index], made(index));
  return PythonFrontend::take(index);
}

}  // namespace lanewise::python::torch
