"""The one op whose second argument is not an operand."""

from __future__ import annotations

import functools
from typing import Any

from lanewise._formula.decorator import op
from lanewise._trace.recording import convert


@functools.partial(op, module=__name__)
def cast(input: Any, dtype: Any) -> Any:
    """`input` as `dtype`: a name, a NumPy or PyTorch dtype, or the `.dtype` of a traced value.

    >>> import numpy as np
    >>> import lanewise as lw
    >>> lw.cast(np.array([1.9, -1.9]), "int32")
    array([ 1, -1], dtype=int32)
    """
    return convert(input, dtype)
