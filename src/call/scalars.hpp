#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/operand.hpp"
#include "ops/lowered.hpp"

namespace lanewise::call {

/// The host program reads two words for each operand.
inline void put_scalar(std::span<std::uint64_t> words, std::size_t operand, const Scalar& value) {
  words[2 * operand] = value.bits;
  words[2 * operand + 1] = value.imaginary;
}

/// Computes a kernel's uniforms from the words of a call's operands, and refuses scalars that fail
/// a check. `nodes` is room for each node of the host program.
void compute_uniforms(const ops::Lowered& lowered, std::span<const std::uint64_t> operands,
                      std::span<std::uint64_t> nodes, std::uint64_t* uniforms);

/// A kernel's uniforms, computed on the host from a call's scalars.
class Uniforms {
 public:
  /// Allocates only for hundreds of operations on scalars. With no `table_words`, it serves only
  /// to check the scalars.
  Uniforms(const ops::Lowered& lowered, std::span<const Operand> operands,
           std::span<const std::uint64_t> table_words);
  Uniforms(const Uniforms&) = delete;
  Uniforms& operator=(const Uniforms&) = delete;
  ~Uniforms() = default;

  std::span<const std::uint64_t> values() const { return values_; }

 private:
  std::array<std::uint64_t, 1024> nearby_;
  std::vector<std::uint64_t> spilled_;
  std::span<const std::uint64_t> values_;
};

}  // namespace lanewise::call
