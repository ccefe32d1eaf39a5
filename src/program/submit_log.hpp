#pragma once

#include <deque>
#include <string>

#include "lanewise/binder.hpp"

namespace lanewise::program {

/// The submits that this thread makes between `begin` and `end`, failed ones too.
class SubmitLog {
 public:
  struct Submit {
    std::string program;
    binder::Trace steps;
  };

  SubmitLog() = default;
  SubmitLog(const SubmitLog&) = delete;
  SubmitLog& operator=(const SubmitLog&) = delete;
  ~SubmitLog() { end(); }

  /// It must live until `end`. While an inner trace is open, an outer one sees nothing.
  void begin();
  void end() noexcept;
  /// Whether this thread has a log.
  static bool is_open();
  /// Where a submit should note its steps. Null if this thread has no trace.
  static binder::Trace* room_for(const std::string& program);

  const std::deque<Submit>& submits() const { return submits_; }
  std::string text() const;
  /// JSON in the Trace Event Format, with a row for each stream.
  std::string chrome() const;

 private:
  std::deque<Submit> submits_;
  bool open_ = false;
  SubmitLog* outer_ = nullptr;
};

}  // namespace lanewise::program
