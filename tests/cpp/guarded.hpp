#pragma once

#include <sys/mman.h>

#include <cstdint>

namespace lanewise {

/// Pages with a guard on each side, which faults when it is touched.
class GuardedPages {
 public:
  static constexpr std::int64_t kPage = 4096;

  explicit GuardedPages(std::int64_t pages = 1)
      : size_(static_cast<std::size_t>(pages * kPage)),
        mapping_(static_cast<char*>(
            mmap(nullptr, size_ + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    mprotect(begin(), size_, PROT_READ | PROT_WRITE);
  }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(mapping_, size_ + 2 * kPage); }

  char* begin() const { return mapping_ + kPage; }
  /// Makes one of the pages a guard too.
  void close(std::int64_t page) const { mprotect(begin() + page * kPage, kPage, PROT_NONE); }

 private:
  std::size_t size_;
  char* mapping_;
};

}  // namespace lanewise
