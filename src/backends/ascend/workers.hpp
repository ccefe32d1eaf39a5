#pragma once

#include <functional>
#include <string>

#include "runtime/ascend/device.hpp"

namespace lanewise::backends::ascend {

/// The workers' kernel around the text that `tasks` gives, from a cache or else the compiler.
/// `name` is different for different texts.
const runtime::ascend::Kernel& find_workers(runtime::ascend::Device& device, std::string_view name,
                                            const std::function<std::string()>& tasks);

}  // namespace lanewise::backends::ascend
