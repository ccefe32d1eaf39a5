#pragma once

#include <optional>
#include <string>

namespace lanewise::backends::ascend {

/// Why programs on this device must use the ordered kind of submit, or nothing if the AICPU's
/// handshake works. The first call for a device finds out by a trial run, whose every wait has a
/// deadline, and is refused under capture.
const std::optional<std::string>& handshake_failure(int index);

}  // namespace lanewise::backends::ascend
