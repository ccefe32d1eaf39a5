#pragma once

#include <optional>
#include <string>

#include "store/entry.hpp"
#include "store/file.hpp"

namespace lanewise::store {

/// Kernels in a folder that is one user's alone, a file for each. Any number of threads, processes
/// and machines may use it at once, with no lock: a file appears whole by a rename, and is checked
/// when it is read.
class DiskCache {
 public:
  /// Its folder lies in `root`. With no root or no bytes, it keeps nothing.
  DiskCache(const std::string& root, std::uint64_t most_bytes);

  /// The one that the environment asks for. Refuses a bad setting.
  static const DiskCache& configured();

  // Trouble with the disk is only a miss, or a kernel that is not kept.
  std::optional<Code> load(const Digest& key) const;
  void keep(const Digest& key, const Code& code) const;

  struct Survey {
    std::uint64_t kernels = 0;
    std::uint64_t bytes = 0;
    /// Why no kernel can be kept, or nothing.
    std::string obstacle;
  };
  /// It makes no folder.
  Survey survey() const;
  /// Removes only files of its own kinds. Throws if one stays.
  void clear() const;

  const std::string& folder() const { return folder_; }
  std::uint64_t most_bytes() const { return most_bytes_; }

 private:
  /// Refuses a folder that another user could have written to.
  File open_folder() const;
  void account_for(const File& folder, std::uint64_t bytes) const;

  std::string folder_;
  std::uint64_t most_bytes_;
};

}  // namespace lanewise::store
