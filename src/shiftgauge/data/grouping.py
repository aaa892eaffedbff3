"""Rows that belong together, such as one patient's, count for less than independent ones."""

from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.data.spellings import joined_names


def group_numbers(groups: Any, count: int) -> tuple[list[str], Ints]:
    names, numbers = joined_names(groups, "groups")
    if len(numbers) != count:
        raise InputError(f"Expected a group for each of the {count:,} rows, got {len(numbers):,}.")
    return names, numbers


def correlation(values: Floats, groups: Ints) -> float:
    """The intraclass correlation, by one-way analysis of variance. It is 1 if one group cannot show it."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    count = len(values)
    if len(sizes) == count:
        return 0.0
    if len(sizes) == 1 or np.ptp(values) == 0:
        return 1.0
    means = np.bincount(groups, values) / sizes
    between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
    within = ((values - means[groups]) ** 2).sum() / (count - len(sizes))
    typical_size = (count - sizes @ sizes / count) / (len(sizes) - 1)
    return float(np.clip((between - within) / (between + (typical_size - 1) * within), 0, 1))


def independent_rows(groups: Ints, alike: float) -> float:
    """The rows over Kish's design effect."""
    sizes = np.bincount(groups)
    return float(len(groups) / (1 + (sizes @ sizes / len(groups) - 1) * alike))
