#include "backends/buffers.hpp"

#include "backends/registry.hpp"
#include "runtime/cpu/buffer_pool.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends {

std::shared_ptr<char> make_buffer(Place place, std::size_t bytes) {
  if (place.is_host()) return runtime::cpu::make_buffer(bytes);
  const auto memory = runtime::make_retiring<runtime::Memory>(
      runtime::allocate(find_backend(place).device, bytes, runtime::MemoryKind::Scratch));
  return {memory, static_cast<char*>(memory->get())};
}

}  // namespace lanewise::backends
