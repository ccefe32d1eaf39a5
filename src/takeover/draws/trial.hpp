#pragma once

#include "takeover/draws/sampler.hpp"

namespace lanewise::takeover::draws {

struct Verdict {
  /// Ran, Refused if PyTorch has no such draw in this dtype, or Differs.
  bridge::Outcome outcome;
  Habits habits{};
};

/// Whether the installed PyTorch gives Lanewise's numbers for draws of this kind and dtype. One
/// that is built with MKL may not. The first such call finds out, by a trial of both.
Verdict verdict_on(const bridge::Draw& draw, const bridge::DrawCall& call);

}  // namespace lanewise::takeover::draws
