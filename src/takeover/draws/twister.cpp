#include "takeover/draws/twister.hpp"

#include <algorithm>

#include "takeover/draws/vectorised.hpp"

namespace lanewise::takeover::draws {
namespace {

using bridge::TwisterState;

constexpr std::size_t kWords = TwisterState::kWords;
constexpr std::size_t kShift = 397;

std::uint32_t twisted(std::uint32_t word, std::uint32_t next, std::uint32_t far) {
  const std::uint32_t joined = (word & 0x80000000U) | (next & 0x7fffffffU);
  return far ^ (joined >> 1U) ^ (-(next & 1U) & 0x9908b0dfU);
}

/// A new word needs no other new word that is nearer than 227 places, so a vector's lanes are
/// independent. The loops are cut at multiples of 16, so that all their stores are whole vectors.
void twist(std::uint32_t* words) {
  constexpr std::size_t kLanes = 16;
  constexpr std::size_t kBack = kWords - kShift;
  constexpr std::size_t kTurn = (kBack + kLanes - 1) / kLanes * kLanes;
  // `words` has room past its end, where the first new words are repeated.
  for (std::size_t i = 0; i < kLanes; ++i)
    words[kWords + i] = words[i] = twisted(words[i], words[i + 1], words[i + kShift]);
  for (std::size_t i = kLanes; i < kTurn; ++i)
    words[i] = twisted(words[i], words[i + 1], words[i + kShift]);
  for (std::size_t i = kTurn; i < kWords; ++i)
    words[i] = twisted(words[i], words[i + 1], words[i - kBack]);
}

void temper(const std::uint32_t* __restrict from, std::uint32_t* __restrict to, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t word = from[i];
    word ^= word >> 11U;
    word ^= (word << 7U) & 0x9d2c5680U;
    word ^= (word << 15U) & 0xefc60000U;
    to[i] = word ^ (word >> 18U);
  }
}

/// Where `words` is null they are skipped.
void advance(Twister* twister, std::uint32_t* words, std::size_t count) {
  for (std::size_t done = 0; done < count;) {
    if (twister->used == kWords) {
      twist(twister->words.data());
      twister->used = 0;
    }
    const std::size_t run = std::min(count - done, kWords - twister->used);
    if (words != nullptr) temper(&twister->words[twister->used], words + done, run);
    twister->used += run;
    done += run;
  }
}

}  // namespace

Twister::Twister(const TwisterState& state) : used(state.used) {  // NOLINT(*-member-init)
  std::copy_n(state.words.begin(), kWords, words.begin());
}

void Twister::store(TwisterState& state) const {
  std::copy_n(words.begin(), kWords, state.words.begin());
  state.used = used;
}

void Twister::draw(std::uint32_t* drawn, std::size_t count) {
  vectorised<advance>(this, drawn, count);
}

void Twister::skip(std::size_t count) {
  draw(nullptr, count);
}

}  // namespace lanewise::takeover::draws
