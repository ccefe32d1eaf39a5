#pragma once

#include "program/neighbours.hpp"

namespace lanewise::program {

/// Which of a program's buffers share memory, and how. The dependencies rest on it, so it is part
/// of the signature. Temporaries and results share with nothing.
class Aliases {
 public:
  /// `recording` must outlive this.
  explicit Aliases(const PreparedCalls& recording);

  /// The others that share memory with this buffer.
  std::span<const std::uint32_t> of(std::uint32_t buffer) const { return neighbours_[buffer]; }

  /// Refuses addresses, one for each buffer, at which they would share otherwise. Allocates
  /// nothing.
  void check(std::span<char* const> addresses);

 private:
  /// Calls `found` with each two buffers that share memory and that `matters` holds for.
  template <class Matters, class Found>
  void sweep(std::span<char* const> addresses, Matters matters, Found found);

  const std::deque<PreparedCalls::Array>& buffers_;
  /// Each in rising order.
  std::vector<std::vector<std::uint32_t>> neighbours_;
  std::vector<BufferSpan> spans_;
};

/// Refuses a launch in which two arrays alias otherwise than they did at prepare.
[[noreturn]] void refuse_aliasing(const std::string& first, const std::string& second, bool did);

}  // namespace lanewise::program
