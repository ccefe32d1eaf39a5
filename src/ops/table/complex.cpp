#include "ops/math/math.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

V angle(V a) {
  if (is_complex(a.dtype())) return atan2(imag(a), real(a));
  return select(is_nan(a), a, select(a < 0, a.constant(pi), 0));
}

V angle_gradient(V g, V a) {
  return is_complex(a.dtype()) ? select(equal(a, 0), 0, complex(0, -g) / a) : g.constant(0);
}

V unit(V angle) {
  return complex(cos(angle), sin(angle));
}

// clang-format off
constexpr auto kComplex = std::to_array<Op>({
    {"real", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return real(a); }, [](G g) -> V { return g; }, "The real part."},
    {"imag", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return imag(a); }, [](G g) { return complex(0, -g); },
     "The imaginary part, which is 0 for a real number."},
    {"conj", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return any::conj(a); }, [](G g) { return any::conj(g); }, "The conjugate."},
    {"angle", {"input"}, Float, Any | Complex, Term,
     [](V a) { return angle(a); }, [](G g, V a) { return angle_gradient(g, a); },
     "The angle from the positive real axis."},
    {"isreal", {"input"}, Promote, Any | Complex, Term,
     [](V a) { return equal(imag(a), 0); }, kFlat, "Whether the imaginary part is 0."},
    {"complex", {"real", "imag"}, Quotient, Any, Term,
     [](V a, V b) { return complex(a, b); }, [](G g) { return Values{real(g), -imag(g)}; },
     "The number with these parts."},
    {"polar", {"abs", "angle"}, Quotient, Any, Term,
     [](V size, V turn) { return unit(turn) * size; },
     [](G g, V, V turn) { return Values{real(g * unit(turn)), -imag(g * g.result)}; },
     "The number with this magnitude and angle."},
});
// clang-format on

}  // namespace

Family complexes() {
  return {"Complex numbers", kComplex};
}

}  // namespace lanewise::ops::table
