#pragma once

#include "runtime/device.hpp"
#include "stream/failures.hpp"

namespace lanewise::stream {

/// The errors of kernels on a device, which write to a word that it shares with the host. Whatever
/// keeps such a kernel queued must keep this.
class Report final : public Fallible {
 public:
  explicit Report(runtime::Device& device);
  ~Report() override;

  std::uint32_t* word() override { return word_; }
  /// The first error since this was last asked, or Ok.
  Status take();

 private:
  void poll() override;

  runtime::Device& device_;
  std::uint32_t* word_ = nullptr;
};

}  // namespace lanewise::stream
