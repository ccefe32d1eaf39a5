#pragma once

#include <array>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core.hpp"

namespace ascend_model {

[[noreturn]] inline void reject(const std::string& rule) {
  throw std::runtime_error(rule);
}
inline void require(bool holds, const char* rule) {
  if (!holds) reject(rule);
}

/// The Unified Buffer. Work is done as it is issued, but a pipe may touch only what it is sure of:
/// what flags and barriers have told it that the others have finished with.
class Buffer {
 public:
  explicit Buffer(bool is_a5);

  /// Begins an instruction.
  void issue(Pipe pipe);
  unsigned char* touch(std::int64_t place, std::int64_t bytes, bool writes);
  /// Likewise, for what must begin at a block of 32 bytes.
  unsigned char* blocks(std::int64_t place, std::int64_t bytes, bool writes);

  void set_flag(Pipe from, Pipe to, int id);
  void wait_flag(Pipe from, Pipe to, int id);
  void barrier(Pipe pipe);
  bool has_flags() const;
  /// No pipe but the scalar unit has had work since the last barrier on all.
  bool is_drained() const { return is_drained_; }
  /// As far as the scalar unit knows.
  bool stores_are_done() const;

 private:
  /// For each pipe, a number of its instructions.
  using Clock = std::array<std::uint64_t, 4>;
  struct Block {
    Clock written{};
    Clock read{};
  };

  std::optional<Clock>& flag(Pipe from, Pipe to, int id);

  /// Its vector calls need no barrier between them.
  bool is_a5_;
  std::vector<unsigned char> bytes_;
  std::vector<Block> blocks_;
  Clock issued_{};
  std::array<Clock, 4> known_{};
  std::array<std::optional<Clock>, std::size_t{4} * 4 * 6> flags_{};
  std::size_t pipe_ = 0;
  bool is_drained_ = true;
};

/// In core.cpp: gives a kernel's library its way to the core that runs it.
void connect(void* library);
/// In vector_unit.cpp.
void compute(Buffer& buffer, const Call& call, bool is_a5, bool saturates);

}  // namespace ascend_model
