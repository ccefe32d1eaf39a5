#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

namespace lanewise::store {

/// An open file or folder. What fails throws an Error with the system's words for the cause, and
/// the caller adds the path.
class File {
 public:
  /// With the flags of `open`. It never waits, as it otherwise would for a pipe.
  File(const std::string& path, int flags, mode_t mode = 0);
  File(const File& folder, const std::string& name, int flags, mode_t mode = 0);
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&&) = delete;
  ~File();

  int descriptor() const { return descriptor_; }
  struct stat status() const;
  /// Refuses what is not a regular file.
  std::uint64_t size() const;

  /// Refuses a file that ends sooner.
  std::string read(std::uint64_t offset, std::uint64_t bytes) const;
  void write(std::string_view bytes) const;
  void resize(std::uint64_t bytes) const;

 private:
  int descriptor_;
};

/// Throws the cause in `errno` if `result` is negative.
void check_errno(std::int64_t result);

}  // namespace lanewise::store
