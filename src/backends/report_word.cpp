#include "backends/report_word.hpp"

#include <map>

#include "base/fork.hpp"
#include "runtime/error_word.hpp"
#include "runtime/handles.hpp"

namespace lanewise::backends {
namespace {

/// Under Lock::Launches. Words are allocated by the page, and never freed.
auto& spare_words = *new std::multimap<runtime::Device*, std::uint32_t*>;

}  // namespace

ReportWord::ReportWord(runtime::Device& device) : device_(device) {
  std::unique_lock lock(mutex(Lock::Launches));
  if (const auto spare = spare_words.extract(&device)) {
    word_ = spare.mapped();
    return;
  }
  lock.unlock();
  constexpr std::size_t kWords = 1024;
  void* page = nullptr;
  runtime::check(device.allocate(kWords * sizeof *word_, runtime::MemoryKind::Shared, page),
                 "allocating memory for a device's errors");
  word_ = static_cast<std::uint32_t*>(page);
  lock.lock();
  for (std::size_t i = 1; i < kWords; ++i) spare_words.emplace(&device, word_ + i);
}

ReportWord::~ReportWord() {
  std::ignore = take();
  const std::lock_guard lock(mutex(Lock::Launches));
  spare_words.emplace(&device_, word_);
}

Status ReportWord::take() {  // NOLINT(readability-make-member-function-const): it clears the word.
  return runtime::take_error(*word_);
}

}  // namespace lanewise::backends
