#pragma once

#include "backends/report_word.hpp"
#include "stream/failures.hpp"

namespace lanewise::stream {

/// The errors of kernels that are queued on a device. Whatever keeps such a kernel queued must keep
/// this.
class Report final : public Fallible {
 public:
  explicit Report(runtime::Device& device) : word_(device) {}
  ~Report() override { Report::poll(); }

  std::uint32_t* word() override { return word_.address(); }

 private:
  void poll() override { fail_unless_ok(word_.take(), "a queued kernel"); }

  backends::ReportWord word_;
};

}  // namespace lanewise::stream
