#pragma once

#include <cstdint>

namespace lanewise::backends::cpu {

/// Copies from a buffer to an output, past the cache. Only whole lines can go that way, so the end
/// of one piece is held back, in case the next goes on from there.
class NonTemporalWriter {
 public:
  /// Leaves it unset, so that an array of these starts unwritten.
  NonTemporalWriter() = default;
  /// `line` is where it holds bytes back: the line before the buffer.
  NonTemporalWriter(char* line, std::int64_t vector_bytes);

  /// Takes the bytes from the start of the buffer.
  void write(char* to, std::int64_t bytes);
  /// Writes what is held back.
  void flush();

 private:
  void (*copy_lines_)(const char* from, char* to, std::int64_t bytes);
  char* buffer_;
  /// In the output, just past the bytes that are held back.
  char* end_;
  std::int64_t held_;
};

/// Streaming stores are weakly ordered, so they must be fenced before another thread reads them.
void fence_streams();

}  // namespace lanewise::backends::cpu
