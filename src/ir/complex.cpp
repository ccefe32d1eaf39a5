#include "ir/complex.hpp"

#include "base/text.hpp"
#include "lanewise/error.hpp"

namespace lanewise::ir {
namespace {

Value multiply(Value a, Value b) {
  if (!is_complex(a.dtype())) std::swap(a, b);
  if (!is_complex(b.dtype())) return complex(real(a) * b, imag(a) * b);
  return complex(real(a) * real(b) - imag(a) * imag(b), real(a) * imag(b) + imag(a) * real(b));
}

/// Smith's method, in which no square can overflow.
Value divide(Value a, Value b) {
  if (!is_complex(b.dtype())) return complex(real(a) / b, imag(a) / b);
  const Value flat = abs(real(b)) >= abs(imag(b));
  const Value larger = select(flat, real(b), imag(b));
  const Value smaller = select(flat, imag(b), real(b));
  const Value ratio = smaller / larger;
  const Value first = select(flat, real(a), imag(a));
  const Value second = select(flat, imag(a), real(a));
  const Value cross = select(flat, second - first * ratio, first * ratio - second);
  const Value zero = flat & equal(larger, 0);
  return select(zero, a, complex(first + second * ratio, cross)) /
         select(zero, 0, larger + smaller * ratio);
}

Value precedes(Value a, Value b, Value by_imaginary) {
  const Value numbers = equal(imag(a), imag(a)) & equal(imag(b), imag(b));
  return ((real(a) < real(b)) & numbers) | (equal(real(a), real(b)) & by_imaginary);
}

}  // namespace

Value on_complex(Primitive primitive, Value a, Value b) {
  switch (primitive) {
    case Primitive::Add: return complex(real(a) + real(b), imag(a) + imag(b));
    case Primitive::Sub: return complex(real(a) - real(b), imag(a) - imag(b));
    case Primitive::Mul: return multiply(a, b);
    case Primitive::Div: return divide(a, b);
    case Primitive::Eq: return equal(real(a), real(b)) & equal(imag(a), imag(b));
    case Primitive::Ne: return not_equal(real(a), real(b)) | not_equal(imag(a), imag(b));
    case Primitive::Lt: return precedes(a, b, imag(a) < imag(b));
    case Primitive::Le: return precedes(a, b, imag(a) <= imag(b));
    default:
      throw InternalError(fmt::format("'{}' does not take complex numbers", name(primitive)));
  }
}

}  // namespace lanewise::ir
