#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/function_ref.hpp"
#include "bridge/outcome.hpp"
#include "lanewise/dtype.hpp"

// What passes between the core and PyTorch's CPU generator, which is an MT19937.

namespace lanewise::takeover {
struct Scope;
}  // namespace lanewise::takeover

namespace lanewise::bridge {

/// ATen's `bernoulli_`, `uniform_`, `normal_` and `random_`. `rand`, dropout and the like call
/// them.
enum class Distribution : std::uint8_t { Bernoulli, Uniform, Normal, Integers, Count };

struct TwisterState {
  static constexpr std::size_t kWords = 624;

  bool operator==(const TwisterState&) const = default;

  std::array<std::uint32_t, kWords> words;
  /// How many of the words have been drawn.
  std::size_t used;
};

/// A request for random elements that lie one after another in memory.
struct Draw {
  Distribution distribution;
  DType dtype = DType::Float32;
  std::int64_t count = 0;
  /// The probability; the two bounds; or the mean and the standard deviation.
  double first = 0;
  double second = 0;
  /// The bounds of integers. One that is missing follows from the dtype.
  std::optional<std::int64_t> from{};
  std::optional<std::int64_t> to{};
  /// A probability for each element, in place of `first`. They are float32 or float64.
  const void* chances = nullptr;
  DType chance_dtype = DType::Float32;
};

/// One call of a random op on a tensor.
class DrawCall {
 public:
  DrawCall(const DrawCall&) = delete;
  DrawCall& operator=(const DrawCall&) = delete;

  virtual Distribution distribution() const = 0;
  virtual std::int64_t elements() const = 0;
  virtual int threads() const = 0;
  /// Returns Ran, or why it cannot.
  virtual Outcome describe(Draw& described) = 0;
  /// Runs PyTorch's own kernel for any draw, on a generator of its own. False if that raises.
  virtual bool rehearse(const Draw& draw, TwisterState& state, char* elements) const = 0;
  /// Lends `write` the tensor's elements and its generator's state, under the generator's mutex.
  /// False, with nothing written, for a state that no seed leads to.
  virtual bool fill(FunctionRef<void(TwisterState& state, char* elements)> write) = 0;

 protected:
  DrawCall() = default;
  ~DrawCall() = default;
};

/// The core's side. `scope` is null for a compiled graph's call. Unless it returns Ran, neither the
/// tensor nor the generator has changed.
using TakeDraw = Outcome (*)(const takeover::Scope* scope, DrawCall& call);

}  // namespace lanewise::bridge
