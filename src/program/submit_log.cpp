#include "program/submit_log.hpp"

#include <utility>

#include "base/error.hpp"

namespace lanewise::program {
namespace {

constinit thread_local SubmitLog* innermost = nullptr;

std::string microseconds(std::chrono::nanoseconds time) {
  return text("{}.{}", time.count() / 1000, std::to_string(1000 + time.count() % 1000).substr(1));
}

std::string padded(std::string_view words, std::size_t width) {
  return std::string(words).append(width - std::min(width, words.size()), ' ');
}

std::string json_string(std::string_view words) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out = "\"";
  for (const char letter : words) {
    const auto code = static_cast<unsigned char>(letter);
    if (code >= 0x20 && letter != '"' && letter != '\\') {
      out += letter;
    } else {
      out += {'\\', 'u', '0', '0', kDigits[code / 16], kDigits[code % 16]};
    }
  }
  return out + '"';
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

binder::Trace* SubmitLog::room_for(const std::string& program) {
  if (innermost == nullptr) return nullptr;
  return &innermost->submits_.emplace_back(Submit{program, {}}).steps;
}

std::string SubmitLog::text() const {
  std::string out;
  for (const auto& [program, steps] : submits_) {
    out += lanewise::text("submit of {}\n", program);
    for (const binder::Trace::Entry& entry : steps.entries()) {
      out += lanewise::text("  {}{}{}{}{}\n", padded(name(role_of(entry.step)), 9),
                            padded(name(entry.step), 20),
                            padded(microseconds(entry.end - entry.begin) + " us", 12),
                            describe(entry.status), entry.compensates ? " (compensation)" : "");
    }
  }
  return out;
}

std::string SubmitLog::chrome() const {
  std::string events;
  for (int row = 0; row <= static_cast<int>(binder::Role::Compute); ++row) {
    events += lanewise::text(
        R"({}{"ph": "M", "name": "thread_name", "pid": 0, "tid": {}, "args": {"name": {}}})",
        row == 0 ? "" : ",\n", row, json_string(name(static_cast<binder::Role>(row))));
  }
  for (const auto& [program, steps] : submits_) {
    for (const binder::Trace::Entry& entry : steps.entries()) {
      events += lanewise::text(
          ",\n"
          R"({"ph": "X", "name": {}, "pid": 0, "tid": {}, "ts": {}, "dur": {}, )"
          R"("args": {"program": {}, "result": {}, "compensation": {}}})",
          json_string(name(entry.step)), static_cast<int>(role_of(entry.step)),
          microseconds(entry.begin.time_since_epoch()), microseconds(entry.end - entry.begin),
          json_string(program), json_string(describe(entry.status)),
          entry.compensates ? "true" : "false");
    }
  }
  return "{\"traceEvents\": [\n" + events + "\n]}\n";
}

}  // namespace lanewise::program
