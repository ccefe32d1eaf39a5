#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/operand.hpp"
#include "ops/lowered.hpp"

namespace lanewise::engine {

/// A kernel's uniforms, computed on the host from a call's scalars.
class Uniforms {
 public:
  /// Refuses scalars that fail a check. Allocates only for hundreds of operations on scalars.
  Uniforms(const ops::Lowered& lowered, std::span<const Operand> operands);
  Uniforms(const Uniforms&) = delete;
  Uniforms& operator=(const Uniforms&) = delete;
  ~Uniforms() = default;

  std::span<const std::uint64_t> values() const { return values_; }

 private:
  std::array<std::uint64_t, 1024> nearby_;
  std::vector<std::uint64_t> spilled_;
  std::span<const std::uint64_t> values_;
};

}  // namespace lanewise::engine
