#pragma once

#include "runtime/device.hpp"

namespace lanewise::backends {

/// A word that a device shares with the host, where a queued kernel writes its first error.
/// Whatever keeps such a kernel queued must keep this.
class ReportWord {
 public:
  explicit ReportWord(runtime::Device& device);
  ReportWord(const ReportWord&) = delete;
  ReportWord& operator=(const ReportWord&) = delete;
  ~ReportWord();

  std::uint32_t* address() const { return word_; }
  /// The first error since this was last asked, or Ok.
  Status take();

 private:
  runtime::Device& device_;
  std::uint32_t* word_ = nullptr;
};

}  // namespace lanewise::backends
