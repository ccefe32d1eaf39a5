#pragma once

#include <string_view>
#include <vector>

#include "binder/context.hpp"

namespace lanewise::engine {

/// What streams and programs need of a device.
struct Backend {
  runtime::Device& device;
  binder::Entries entries;
};

/// From the one table of back ends. Refuses a name that is not there, or cannot run here.
Backend find_backend(std::string_view name);

/// Those that cannot be opened too.
std::vector<std::string_view> backend_names();

}  // namespace lanewise::engine
