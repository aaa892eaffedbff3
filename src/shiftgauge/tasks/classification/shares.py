"""Reading the class shares that a user gives."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats
from shiftgauge.core.classes import UNKNOWN, class_numbers, name_of
from shiftgauge.core.errors import InputError, listed


def shares_of(given: Any, classes: tuple[str, ...]) -> Floats | None:
    """Class shares from a mapping by name, where a class left out has none, or from a list in class order."""
    if given is None:
        return None
    try:
        shares = (
            _by_name(dict(given.items()), classes)
            if hasattr(given, "items")
            else np.asarray(given, dtype=float)
        )
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the class shares: {error}") from None
    if (
        shares.shape != (len(classes),)
        or not np.isfinite(shares).all()
        or shares.min() < 0
        or shares.sum() == 0
    ):
        raise InputError(
            f"Expected a share of 0 or more for each of {listed(classes)}, got {listed(shares.ravel())}."
        )
    counts = np.array_equal(shares, shares.round())
    if not counts and min(abs(shares.sum() - 1), abs(shares.sum() / 100 - 1)) > 0.03:
        raise InputError(
            f"Expected class shares that sum to 1, or counts, but they sum to {shares.sum():.3g}."
        )
    return np.asarray(shares / shares.sum())


def _by_name(given: Mapping[Any, Any], classes: tuple[str, ...]) -> Floats:
    names = [name_of(name) for name in given]
    places = class_numbers(names, classes)
    if UNKNOWN in places:
        raise InputError(f"there is no class {names[places.index(UNKNOWN)]!r} among {listed(classes)}.")
    return np.bincount(places, np.array(list(given.values()), dtype=float), len(classes)).astype(float)
