#pragma once

#include "ops/division.hpp"
#include "ops/math/complex.hpp"
#include "ops/math/math.hpp"
#include "ops/sketch.hpp"
#include "ops/special/special.hpp"

// The functions that a derivative may use and still have a derivative of its own. In the table they
// hide the plain functions of the same names.
namespace lanewise::ops::table {

inline constexpr Symbolic exp{"exp", any::exp};
inline constexpr Symbolic expm1{"expm1", any::expm1};
inline constexpr Symbolic sigmoid{"sigmoid", any::sigmoid};
inline constexpr Symbolic log{"log", any::log};
inline constexpr Symbolic log1p{"log1p", any::log1p};
inline constexpr Symbolic sin{"sin", any::sin};
inline constexpr Symbolic cos{"cos", any::cos};
inline constexpr Symbolic sinh{"sinh", any::sinh};
inline constexpr Symbolic cosh{"cosh", any::cosh};
inline constexpr Symbolic tanh{"tanh", any::tanh};
inline constexpr Symbolic root{"sqrt", any::root};
inline constexpr Symbolic magnitude{"abs", any::magnitude};
inline constexpr Symbolic direction{"sign", any::direction};
inline constexpr Symbolic pow{"pow", any::pow};

inline constexpr Symbolic logit{"logit", ops::logit};
inline constexpr Symbolic hypot{"hypot", ops::hypot};
inline constexpr Symbolic erf{"erf", ops::erf};
inline constexpr Symbolic normal_share{"ndtr", ops::normal_share};
inline constexpr Symbolic erfcx{"erfcx", ops::erfcx};
inline constexpr Symbolic digamma{"digamma", ops::digamma};
inline constexpr Symbolic polygamma{"polygamma", ops::polygamma};
inline constexpr Symbolic zeta{"zeta", ops::zeta};
inline constexpr Symbolic floor_divide{"floor_divide", ops::floor_divide};

}  // namespace lanewise::ops::table
