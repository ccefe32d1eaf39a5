#include "takeover/draws/sampler.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numbers>

#include "base/dtype.hpp"
#include "base/float_environment.hpp"
#include "takeover/draws/distributions.hpp"
#include "takeover/draws/twister.hpp"

namespace lanewise::takeover::draws {
namespace {

using bridge::Distribution;
using bridge::Draw;
using bridge::Outcome;

/// The least elements that pay for another thread.
constexpr std::size_t kLeastShare = 1 << 15;
/// Each thread must skip the words of those before it, so that more than these gain nothing.
constexpr std::size_t kMostShares = 8;

int digits_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::Float16 ? 11 : 8;
  return dtype == DType::Float32 ? 24 : 53;
}

double largest_of(DType dtype) {
  if (is_half(dtype)) return dtype == DType::Float16 ? 65504 : 0x1.fep127;
  return dtype == DType::Float32 ? std::numeric_limits<float>::max()
                                 : std::numeric_limits<double>::max();
}

Outcome settle_bernoulli(Sampler& sampler) {
  const Draw& draw = sampler.draw;
  const bool has_chances = draw.chances != nullptr;
  sampler.words = has_chances && draw.chance_dtype == DType::Float32 ? 1 : 2;
  const bool is_valid = has_chances ? has_valid_chances(draw) : draw.first >= 0 && draw.first <= 1;
  return is_valid ? Outcome::Ran : Outcome::Refused;
}

Outcome settle_real(Sampler& sampler) {
  Draw& draw = sampler.draw;
  const bool is_normal = draw.distribution == Distribution::Normal;
  if (!is_inexact(draw.dtype) || !(draw.second >= (is_normal ? 0 : draw.first)))
    return Outcome::Refused;
  if (is_complex(draw.dtype)) {
    draw.dtype = part_dtype(draw.dtype);
    draw.count *= 2;
    if (is_normal) draw.second /= std::numbers::sqrt2;
  }
  sampler.words = draw.dtype == DType::Float64 ? 2 : 1;
  // No normal lies 9 deviations from its mean. So the loops meet no infinity and no NaN.
  const double reach = std::abs(draw.first) + std::abs(draw.second) * (is_normal ? 9 : 1);
  const bool is_served = reach < largest_of(draw.dtype) * 0.999 &&
                         (!is_normal || draw.count >= std::int64_t{kNormalBlock});
  return is_served ? Outcome::Ran : Outcome::Settings;
}

Outcome settle_integers(Sampler& sampler) {
  Draw& draw = sampler.draw;
  if (is_complex(draw.dtype)) return Outcome::Refused;
  // Beyond these, PyTorch raises, or warns that a float cannot hold each integer.
  const bool is_real = is_float(draw.dtype);
  const std::int64_t most =
      is_real ? std::int64_t{1} << digits_of(draw.dtype)
              : static_cast<std::int64_t>(std::min(integer_max(draw.dtype), ~std::uint64_t{0} / 2));
  const std::int64_t least = is_real ? -most : integer_min(draw.dtype);
  const std::int64_t from = draw.from.value_or(0);
  if (draw.to && *draw.to <= from) return Outcome::Refused;
  const std::int64_t last = draw.to ? *draw.to - 1 : most;
  if (from < least || last > most) return Outcome::Refused;
  const bool has_own_rule = from >= most || from == std::numeric_limits<std::int64_t>::min() ||
                            draw.dtype == DType::UInt32 || draw.dtype == DType::UInt64;
  if (!draw.to && has_own_rule) return Outcome::Settings;
  sampler.range = static_cast<std::uint64_t>(last) - static_cast<std::uint64_t>(from) + 1;
  const bool is_wide = draw.from ? sampler.range >= 1U << 28U
                                 : draw.dtype == DType::Int64 || draw.dtype == DType::Float64;
  sampler.words = is_wide ? 2 : 1;
  return Outcome::Ran;
}

void sample_run(const Sampler& sampler, Twister& twister, char* elements, std::size_t first,
                std::size_t end) {
  alignas(64) std::array<std::uint32_t, 2 * kMostInBlock> words;  // NOLINT(*-member-init)
  const auto size = static_cast<std::size_t>(itemsize(sampler.draw.dtype));
  for (std::size_t at = first; at < end; at += kMostInBlock) {
    const std::size_t count = std::min(kMostInBlock, end - at);
    twister.draw(words.data(), count * sampler.words);
    convert(sampler, {words.data(), at, count, elements + at * size});
  }
}

void sample_in_shares(const Sampler& sampler, Twister& twister, char* elements, std::size_t count,
                      runtime::cpu::Team team, std::size_t shares) {
  const Twister start = twister;
  const auto edge = [&](std::size_t share) {
    return share == shares ? count : count / kMostInBlock * share / shares * kMostInBlock;
  };
  const FloatEnvironment environment = current_float_environment();
  std::atomic<std::size_t> next = 0;
  team(static_cast<int>(shares), [&](int /*member*/) {
    const BorrowedFloatEnvironment borrowed(environment);
    Twister own = start;
    for (std::size_t share = next++, at = 0; share < shares; share = next++) {
      own.skip((edge(share) - at) * sampler.words);
      at = edge(share + 1);
      sample_run(sampler, own, elements, edge(share), at);
      if (at == count) twister = own;
    }
  });
}

}  // namespace

std::variant<Sampler, Outcome> sampler_of(const Draw& draw) {
  if (is_float8(draw.dtype)) return Outcome::Refused;
  Sampler sampler{draw};
  const Outcome outcome = draw.distribution == Distribution::Bernoulli  ? settle_bernoulli(sampler)
                          : draw.distribution == Distribution::Integers ? settle_integers(sampler)
                                                                        : settle_real(sampler);
  if (outcome != Outcome::Ran) return outcome;
  return sampler;
}

void sample(const Sampler& sampler, bridge::TwisterState& state, char* elements,
            runtime::cpu::Team team, int threads) {
  const auto count = static_cast<std::size_t>(sampler.draw.count);
  const std::size_t rest =
      sampler.draw.distribution == Distribution::Normal ? count % kNormalBlock : 0;
  const std::size_t shares =
      std::min({count / kLeastShare, static_cast<std::size_t>(threads), kMostShares});
  Twister twister(state);
  if (shares > 1) {
    sample_in_shares(sampler, twister, elements, count - rest, team, shares);
  } else {
    sample_run(sampler, twister, elements, 0, count - rest);
  }
  if (rest != 0) {
    // PyTorch draws a last block anew. Except in half precision, it has spent words on the rest.
    if (!is_half(sampler.draw.dtype)) twister.skip(rest * sampler.words);
    sample_run(sampler, twister, elements, count - kNormalBlock, count);
  }
  twister.store(state);
}

}  // namespace lanewise::takeover::draws
