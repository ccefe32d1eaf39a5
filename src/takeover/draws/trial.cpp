#include "takeover/draws/trial.hpp"

#include <atomic>
#include <bit>
#include <cstring>
#include <vector>

#include "base/dtype.hpp"

namespace lanewise::takeover::draws {
namespace {

using bridge::Distribution;
using bridge::Draw;
using bridge::Outcome;

/// More than a state's words, and no multiple of a vector or of a block of normals.
constexpr std::int64_t kTrialElements = 1333;
constexpr std::uint64_t kMostUlpOfNormals = 8;

/// Any words will do. An odd number are used, so that a pair of them straddles a twist.
bridge::TwisterState trial_state() {
  bridge::TwisterState state{{}, 101};
  std::uint64_t mixed = 1;
  for (std::uint32_t& word : state.words) {
    mixed = mixed * 6364136223846793005U + 1442695040888963407U;
    word = static_cast<std::uint32_t>(mixed >> 32U);
  }
  return state;
}

template <class Real>
const void* trial_chances() {
  static constexpr auto kChances = [] {
    std::array<Real, kTrialElements> chances{};
    for (std::size_t i = 0; i < chances.size(); ++i) chances[i] = static_cast<Real>(i % 11) / 10;
    return chances;
  }();
  return kChances.data();
}

/// Draws of the same kind, with the numbers that tell builds of PyTorch apart.
std::vector<Draw> trials_like(const Draw& model) {
  const auto with = [&](double first, double second) {
    return Draw{model.distribution, model.dtype, kTrialElements, first, second};
  };
  const auto between = [&](std::int64_t from, std::optional<std::int64_t> to) {
    return Draw{model.distribution, model.dtype, kTrialElements, 0, 0, from, to};
  };
  if (model.distribution == Distribution::Normal) return {with(0, 1), with(30, 0.7)};
  // In the narrow ranges, float32 and float64 often round up to the upper bound.
  if (model.distribution == Distribution::Uniform)
    return {with(-0.7, 2.4), with(1, 1.03125), with(1, 1 + 0x1p-21), with(1, 1 + 0x1p-50)};
  if (model.from) {
    return {between(0, 2), between(3, 100), between(0, std::nullopt), between(-1, (1 << 28) - 2),
            between(0, 1 << 28)};
  }
  Draw only = with(0.3, 0);
  only.chance_dtype = model.chance_dtype;
  if (model.chances != nullptr)
    only.chances =
        model.chance_dtype == DType::Float32 ? trial_chances<float>() : trial_chances<double>();
  return {only};
}

bool are_close(const std::vector<char>& ours, const std::vector<char>& theirs, DType dtype) {
  const auto size = static_cast<std::size_t>(itemsize(dtype));
  for (std::size_t at = 0; at < ours.size(); at += size) {
    std::array<std::uint64_t, 2> bits{};
    std::memcpy(&bits.front(), &ours[at], size);
    std::memcpy(&bits.back(), &theirs[at], size);
    if (std::max(bits[0], bits[1]) - std::min(bits[0], bits[1]) > kMostUlpOfNormals) return false;
  }
  return true;
}

Outcome try_habits(const Draw& model, Habits habits, const bridge::DrawCall& call) {
  for (const Draw& draw : trials_like(model)) {
    auto settled = sampler_of(draw);
    auto* sampler = std::get_if<Sampler>(&settled);
    if (sampler == nullptr) continue;
    sampler->habits = habits;
    std::vector<char> theirs(static_cast<std::size_t>(draw.count * itemsize(draw.dtype)));
    std::vector<char> ours(theirs.size());
    bridge::TwisterState their_state = trial_state();
    bridge::TwisterState our_state = their_state;
    if (!call.rehearse(draw, their_state, theirs.data())) return Outcome::Refused;
    sample(*sampler, our_state, ours.data(), nullptr, 1);
    const bool agree = draw.distribution == Distribution::Normal
                           ? are_close(ours, theirs, sampler->draw.dtype)
                           : ours == theirs;
    if (!agree || our_state != their_state) return Outcome::Differs;
  }
  return Outcome::Ran;
}

Verdict hold_trial(const Draw& draw, const bridge::DrawCall& call) {
  std::vector<Habits> candidates{{}};
  if (draw.distribution == Distribution::Normal) candidates.push_back({.widens_angle = true});
  if (draw.distribution == Distribution::Uniform)
    candidates = {{true, true}, {true, false}, {false, true}, {false, false}};
  if (is_half(draw.dtype) && candidates.size() > 1) {
    // Half precision is computed in float32, and its rounding would hide the habits.
    const Verdict wide = verdict_on({draw.distribution, DType::Float32}, call);
    if (wide.outcome != Outcome::Ran) return wide;
    candidates = {wide.habits};
  }
  for (const Habits habits : candidates) {
    const Outcome outcome = try_habits(draw, habits, call);
    if (outcome != Outcome::Differs) return {outcome, habits};
  }
  return {Outcome::Differs};
}

/// Which of a distribution's kernels the draw has in PyTorch.
constexpr std::size_t kForms = 3;
std::size_t form_of(const Draw& draw) {
  if (draw.chances != nullptr) return draw.chance_dtype == DType::Float32 ? 1 : 2;
  return draw.from ? 1 : 0;
}

/// The bits of each Verdict, inverted so that 0 stands for none. Racing threads find the same.
using Verdicts = std::array<std::array<std::atomic<std::uint32_t>, kDTypeCount>, kForms>;
constinit std::array<Verdicts, static_cast<std::size_t>(Distribution::Count)> verdicts{};

}  // namespace

Verdict verdict_on(const Draw& draw, const bridge::DrawCall& call) {
  std::atomic<std::uint32_t>& kept = verdicts[static_cast<std::size_t>(draw.distribution)]
                                             [form_of(draw)][static_cast<std::size_t>(draw.dtype)];
  if (kept.load(std::memory_order_relaxed) == 0)
    kept.store(~std::bit_cast<std::uint32_t>(hold_trial(draw, call)), std::memory_order_relaxed);
  return std::bit_cast<Verdict>(~kept.load(std::memory_order_relaxed));
}

}  // namespace lanewise::takeover::draws
