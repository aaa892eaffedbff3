"""Narrowing very wide features without storing a projection."""

from typing import Any

import numpy as np
from scipy import sparse

from shiftgauge.core.arrays import Floats


def sketched(matrix: Any, width: int) -> Floats:
    """Add the columns, with alternating signs, into at most `width` columns. Distances roughly survive."""
    count = matrix.shape[1]
    if count > width:
        # A fixed hash and no generator: a leaflet must get the same columns under every NumPy.
        hashes = (np.arange(count, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(40)
        signs, columns = 1.0 - 2.0 * (hashes % 2), (hashes // 2) % width
        matrix = matrix @ sparse.csr_array((signs, (np.arange(count), columns.astype(int))), (count, width))
    return np.asarray(matrix.toarray() if sparse.issparse(matrix) else matrix)
