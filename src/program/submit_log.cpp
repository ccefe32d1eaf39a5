#include "program/submit_log.hpp"

#include <utility>

#include "base/error.hpp"
#include "store/chrome_trace.hpp"

namespace lanewise::program {
namespace {

constinit thread_local SubmitLog* innermost = nullptr;

double microseconds(std::chrono::nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace

void SubmitLog::begin() {
  if (open_) refuse(ErrorKind::Runtime, "the trace is open already");
  open_ = true;
  outer_ = std::exchange(innermost, this);
}

void SubmitLog::end() noexcept {
  for (SubmitLog** link = &innermost; *link != nullptr; link = &(*link)->outer_) {
    if (*link != this) continue;
    *link = outer_;
    open_ = false;
    return;
  }
}

bool SubmitLog::is_open() {
  return innermost != nullptr;
}

binder::Trace* SubmitLog::room_for(const std::string& program) {
  if (innermost == nullptr) return nullptr;
  return &innermost->submits_.emplace_back(Submit{program, {}}).steps;
}

std::string SubmitLog::text() const {
  std::string out;
  for (const auto& [program, steps] : submits_) {
    out += fmt::format("submit of {}\n", program);
    for (const binder::Trace::Entry& entry : steps.entries()) {
      out += fmt::format("  {:9}{:20}{:12}{}{}\n", name(role_of(entry.step)), name(entry.step),
                         fmt::format("{:.3f} us", microseconds(entry.end - entry.begin)),
                         describe(entry.status), entry.compensates ? " (compensation)" : "");
    }
  }
  return out;
}

std::string SubmitLog::chrome() const {
  store::Timeline timeline;
  for (int row = 0; row <= static_cast<int>(binder::Role::Compute); ++row)
    timeline.rows.emplace_back(name(static_cast<binder::Role>(row)));
  for (const auto& [program, steps] : submits_) {
    for (const binder::Trace::Entry& entry : steps.entries()) {
      timeline.steps.push_back({.name = name(entry.step),
                                .row = static_cast<std::size_t>(role_of(entry.step)),
                                .begin = microseconds(entry.begin.time_since_epoch()),
                                .duration = microseconds(entry.end - entry.begin),
                                .program = program,
                                .result = std::string(describe(entry.status)),
                                .compensates = entry.compensates});
    }
  }
  return store::chrome_trace(timeline);
}

}  // namespace lanewise::program
