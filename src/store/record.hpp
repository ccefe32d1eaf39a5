#pragma once

#include <set>
#include <string>

#include "base/digest.hpp"
#include "store/file.hpp"

namespace lanewise::store {

/// A file of JSON lines that grows by those it does not have yet. Several processes may add to it
/// at once. Within one, the caller lets one thread at a time use any Record.
class Record {
 public:
  /// Makes the file, or refuses one that cannot be written or holds something else.
  explicit Record(const std::string& path);

  /// A line that cannot be written is complained of, and tried again with the next.
  void add(const std::string& line);
  /// Throws if there are lines that still cannot be written.
  void flush();

 private:
  void write_waiting();
  /// Learns the lines that others have added. Returns what the next line has to begin with.
  std::string catch_up(const File& file);

  std::string path_;
  std::set<std::string> waiting_;
  bool complained_ = false;
  /// The lines in the first `read_` bytes of the file numbered `inode_`.
  std::set<Digest> known_;
  std::uint64_t read_ = 0;
  ino_t inode_ = 0;
};

}  // namespace lanewise::store
