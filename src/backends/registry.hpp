#pragma once

#include <string_view>
#include <vector>

#include "backends/backend.hpp"

// The one table of back ends.
namespace lanewise::backends {

const Backend& backend_of(Target target);
inline const Traits& traits_of(Place place) {
  return backend_of(place.target).traits;
}
std::vector<std::string_view> backend_names();

/// For "cpu", "cuda:1", or "cuda" or "ascend", which is the current one. Refuses any other name.
Place find_place(std::string_view name);

struct OpenDevice {
  Place place;
  const Backend& backend;
  runtime::Device& device;
};

/// Refuses a device that cannot be used here.
OpenDevice open_device(Place place);
inline OpenDevice open_device(std::string_view name) {
  return open_device(find_place(name));
}
/// The devices other than the host that `open_device` has given in this process.
std::vector<Place> opened_places();

inline Target target_of(Place place) {
  return backend_of(place.target).target_of(place);
}

/// Memory of Lanewise's own, which must be kept while queued work uses it.
inline std::shared_ptr<char> make_buffer(Place place, std::size_t bytes) {
  return backend_of(place.target).allocate(place, bytes);
}

}  // namespace lanewise::backends
