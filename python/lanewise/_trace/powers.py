"""PyTorch's powers by 1/2 and -1/2, which differ from C's `pow` at -0 and -infinity."""

from __future__ import annotations

import math
from typing import Any

from lanewise._trace import ops


def half_power(base: Any, exponent: float, is_host_float16: Any) -> Any:
    """PyTorch takes a square root, except for float16 on the CPU, where it calls `pow`.

    `is_host_float16` is a bool, or a traced one in a formula whose dtypes are still open.
    """
    if is_host_float16 is not False:
        loses_sign = is_host_float16 & ((base == 0) | (base == -math.inf))
        base = ops.where(loses_sign, abs(base), base)
    return ops.rsqrt(base) if exponent < 0 else ops.sqrt(base)
