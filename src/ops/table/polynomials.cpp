#include "ops/special/special.hpp"
#include "ops/table/table.hpp"

namespace lanewise::ops::table {
namespace {

using enum Orthogonal;

template <Orthogonal kFamily>
constexpr Op row(std::string_view name, std::string_view summary) {
  return {name,
          {"input", "n"},
          Scale,
          Any,
          Factor,
          [](V x, V n) { return orthogonal(kFamily, x, n); },
          [](G g, V x, V n) {
            return Values{g * orthogonal(kFamily, x, n, true), g.constant(0)};
          },
          summary};
}

// clang-format off
constexpr auto kPolynomials = std::to_array<Op>({
    row<ChebyshevT>("chebyshev_polynomial_t", "Chebyshev's polynomial of the first kind, of degree `n`."),
    row<ChebyshevU>("chebyshev_polynomial_u", "That of the second kind."),
    row<ChebyshevV>("chebyshev_polynomial_v", "That of the third kind."),
    row<ChebyshevW>("chebyshev_polynomial_w", "That of the fourth kind."),
    row<ShiftedT>("shifted_chebyshev_polynomial_t", "That of the first kind, at `2 * input - 1`."),
    row<ShiftedU>("shifted_chebyshev_polynomial_u", "That of the second kind, at `2 * input - 1`."),
    row<ShiftedV>("shifted_chebyshev_polynomial_v", "That of the third kind, at `2 * input - 1`."),
    row<ShiftedW>("shifted_chebyshev_polynomial_w", "That of the fourth kind, at `2 * input - 1`."),
    row<HermiteH>("hermite_polynomial_h", "Hermite's polynomial of degree `n`, as physicists define it."),
    row<HermiteHe>("hermite_polynomial_he", "The same, as probabilists define it."),
    row<Laguerre>("laguerre_polynomial_l", "Laguerre's polynomial of degree `n`."),
    row<Legendre>("legendre_polynomial_p", "Legendre's polynomial of degree `n`."),
});
// clang-format on

}  // namespace

Family polynomials() {
  return {"Orthogonal polynomials", kPolynomials};
}

}  // namespace lanewise::ops::table
