#pragma once

#include <memory>

#include "base/place.hpp"

namespace lanewise::backends {

/// Memory of Lanewise's own, anywhere. On a device, it must be kept while queued work uses it.
std::shared_ptr<char> make_buffer(Place place, std::size_t bytes);

}  // namespace lanewise::backends
