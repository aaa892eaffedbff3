"""Random numbers for shifts that do not depend on how the rows were batched."""

import zlib
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Ints


class Draws:
    """One stream for each row, fixed by the seed, the shift's name and the row's number.

    `shared` is one more stream, the same for every batch. It serves what a real shift
    holds constant over a site, such as the colour of the light.
    """

    def __init__(self, seed: int, name: str, rows: Ints) -> None:
        self._key = (seed, zlib.crc32(name.encode()))
        self.rows = rows
        self.shared = np.random.default_rng([*self._key, 0])

    @cached_property
    def generators(self) -> list[np.random.Generator]:
        return [np.random.default_rng([*self._key, 1, int(row)]) for row in self.rows]

    def each(self, draw: Callable[[np.random.Generator], Any]) -> NDArray[Any]:
        """Stack one draw from each row's stream."""
        return np.stack([draw(generator) for generator in self.generators])
