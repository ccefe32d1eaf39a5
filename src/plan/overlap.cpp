#include "plan/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "base/arithmetic.hpp"
#include "lanewise/limits.hpp"

namespace lanewise::plan {
namespace {

/// Decides whether a sum of `step * count`, each count in [0, most], can hit a given total.
class Equation {  // NOLINT(*-member-init): only `size_` of the terms are read.
 public:
  /// Adds `stride * i` to the sum, for any `i` in [least, most].
  void add(std::int64_t stride, std::int64_t least, std::int64_t most) {
    if (stride == 0 || (least == 0 && most == 0)) return;
    constant_ += stride * (stride > 0 ? least : most);
    Term added{std::abs(stride), most - least, 0, 0};
    for (std::size_t i = 0; i < size_;) {
      if (!merge(added, terms_[i])) {
        ++i;
        continue;
      }
      terms_[i] = terms_[--size_];
      i = 0;
    }
    terms_[size_++] = added;
  }

  Overlap can_equal(std::int64_t total) {
    const std::span<Term> all = terms();
    std::sort(all.begin(), all.end(), [](const Term& a, const Term& b) { return a.step < b.step; });
    std::int64_t reach = 0;
    std::int64_t divisor = 0;
    for (Term& term : all) {
      term.reach_below = reach;
      reach += term.step * term.most;
      term.divisor = divisor = std::gcd(divisor, term.step);
    }
    return search(size_, total - constant_);
  }

 private:
  struct Term {
    std::int64_t step;
    std::int64_t most;
    /// The most that the smaller terms can add up to.
    std::int64_t reach_below;
    /// Divides every sum of this term and the smaller ones.
    std::int64_t divisor;
  };

  /// Two terms are one if the smaller's counts fill each gap between the larger's.
  static bool merge(Term& into, const Term& other) {
    const auto [small, large] =
        into.step <= other.step ? std::pair(into, other) : std::pair(other, into);
    const std::int64_t ratio = large.step / small.step;
    if (large.step % small.step != 0 || small.most < ratio - 1) return false;
    into = {small.step, small.most + ratio * large.most, 0, 0};
    return true;
  }

  std::span<Term> terms() { return {terms_.data(), size_}; }

  /// Tries each count of the largest of the first `size` terms. Recurses once per term.
  Overlap search(std::size_t size, std::int64_t total) {
    if (size == 0) return total == 0 ? Overlap::Yes : Overlap::No;
    const Term& term = terms_[size - 1];
    if (total < 0 || total % term.divisor != 0) return Overlap::No;
    const std::int64_t least =
        ceil_div(std::max(total - term.reach_below, std::int64_t{0}), term.step);
    for (std::int64_t count = std::min(term.most, total / term.step); count >= least; --count) {
      if (--budget_ < 0) return Overlap::Unknown;
      const Overlap found = search(size - 1, total - count * term.step);
      if (found != Overlap::No) return found;
    }
    return Overlap::No;
  }

  std::array<Term, 2 * kMaxRank> terms_;
  std::size_t size_ = 0;
  std::int64_t constant_ = 0;
  int budget_ = 1 << 16;
};

bool is_empty(const Layout& layout) {
  return std::find(layout.shape.begin(), layout.shape.end(), 0) != layout.shape.end();
}

/// Whether the sum can lie strictly between `-before` and `after`. Each byte of that range is a
/// question of its own, which keeps the common divisor of the strides of use.
Overlap can_touch(Equation& equation, std::int64_t centre, std::int64_t before,
                  std::int64_t after) {
  for (std::int64_t byte = 1 - before; byte < after; ++byte) {
    const Overlap found = equation.can_equal(centre + byte);
    if (found != Overlap::No) return found;
  }
  return Overlap::No;
}

}  // namespace

Overlap self_overlap(const Layout& layout) {
  if (is_empty(layout)) return Overlap::No;
  // Two different indices first differ in some dimension, by a positive amount if we choose.
  for (std::size_t first = 0; first < layout.rank(); ++first) {
    if (layout.shape[first] == 1) continue;
    Equation equation;
    equation.add(layout.strides[first], 1, layout.shape[first] - 1);
    for (std::size_t dim = first + 1; dim < layout.rank(); ++dim) {
      equation.add(layout.strides[dim], 1 - layout.shape[dim], layout.shape[dim] - 1);
    }
    const Overlap found = can_touch(equation, 0, layout.itemsize, layout.itemsize);
    if (found != Overlap::No) return found;
  }
  return Overlap::No;
}

Overlap overlap(const Layout& a, const Layout& b, std::int64_t distance) {
  if (is_empty(a) || is_empty(b)) return Overlap::No;
  Equation equation;
  for (std::size_t dim = 0; dim < a.rank(); ++dim)
    equation.add(a.strides[dim], 0, a.shape[dim] - 1);
  for (std::size_t dim = 0; dim < b.rank(); ++dim)
    equation.add(b.strides[dim], 1 - b.shape[dim], 0);
  return can_touch(equation, distance, a.itemsize, b.itemsize);
}

bool same_elements(const Layout& input, const Layout& output) {
  if (input.itemsize != output.itemsize) return false;
  const std::size_t missing = output.rank() - input.rank();
  for (std::size_t dim = 0; dim < output.rank(); ++dim) {
    if (output.shape[dim] == 1) continue;
    if (dim < missing || input.shape[dim - missing] == 1) return false;
    if (input.strides[dim - missing] != output.strides[dim]) return false;
  }
  return true;
}

}  // namespace lanewise::plan
