#pragma once

#include "bridge/bridge.hpp"

namespace lanewise::bridge {

Dispatcher& installed_dispatcher();

}  // namespace lanewise::bridge
