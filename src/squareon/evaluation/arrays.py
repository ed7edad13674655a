"""Input validation for the evaluation functions."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def to_paired_arrays(*values: ArrayLike, allow_missing: bool = False) -> list[Floats]:
    """Non-empty 1-D float arrays of one length. `allow_missing` admits None and NaN, as NaN."""
    arrays = [np.asarray(value, dtype=np.float64) for value in values]
    if any(array.shape != (arrays[0].size,) for array in arrays) or not arrays[0].size:
        shapes = [array.shape for array in arrays]
        raise ValueError(f"expected non-empty 1-D sequences of one length, got shapes {shapes}")
    for array in arrays:
        if (invalid := array[np.isinf(array) if allow_missing else ~np.isfinite(array)]).size:
            raise ValueError(f"expected finite values, got {invalid[0]}")
    return arrays
