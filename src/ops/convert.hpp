#pragma once

#include "base/framework.hpp"
#include "ir/value.hpp"

namespace lanewise::ops {

/// `value` as `dtype`, for any pair of dtypes. A narrow float is rounded to its precision and
/// then carried as float32. A complex number that becomes a real one loses its imaginary part.
///
/// A float that an integer cannot hold has no defined value in either framework. Here NaN gives 0,
/// and int32, int64 and uint64 saturate. The others wrap from the next of int32 and int64 that
/// holds all their values, so that -1.0 is uint8 255, as both frameworks give in practice.
ir::Value convert(ir::Value value, DType dtype, const Rules& rules);

/// As `convert`, but a narrow float is left as memory holds it.
ir::Value to_stored(ir::Value value, DType dtype, const Rules& rules);
/// In the dtype that it is computed in.
ir::Value from_stored(ir::Value stored);

/// For a bool or an integer: an int8 that is -1 if it lies below the range of `dtype`, 1 if above
/// and 0 if within. A float stands for an integer that no dtype holds.
ir::Value side_of_range(ir::Value value, DType dtype);

}  // namespace lanewise::ops
