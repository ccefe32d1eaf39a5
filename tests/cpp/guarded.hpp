#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>

namespace lanewise {

/// Pages with a guard on each side, which faults when it is touched.
class GuardedPages {
 public:
  /// 64 KiB on many AArch64 servers.
  static inline const std::int64_t kPage = getpagesize();

  explicit GuardedPages(std::int64_t pages = 1)
      : size_(static_cast<std::size_t>(pages * kPage)),
        mapping_(static_cast<char*>(
            mmap(nullptr, with_guards(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))) {
    mprotect(begin(), size_, PROT_READ | PROT_WRITE);
  }
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages() { munmap(mapping_, with_guards()); }

  char* begin() const { return mapping_ + kPage; }
  /// Makes one of the pages a guard too.
  void close(std::int64_t page) const {
    mprotect(begin() + page * kPage, static_cast<std::size_t>(kPage), PROT_NONE);
  }

 private:
  std::size_t with_guards() const { return size_ + static_cast<std::size_t>(2 * kPage); }

  std::size_t size_;
  char* mapping_;
};

}  // namespace lanewise
