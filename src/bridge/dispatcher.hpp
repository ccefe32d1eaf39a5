#pragma once

#include "bridge/takeover.hpp"

namespace lanewise::bridge {

/// That of the PyTorch which the bridge was built for. It is never destroyed.
Dispatcher& installed_dispatcher();

}  // namespace lanewise::bridge
