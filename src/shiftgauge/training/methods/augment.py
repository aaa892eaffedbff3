"""Training on shifted rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.data import as_batch, take
from shiftgauge.shifts import driver
from shiftgauge.shifts.registry import SEVERITIES, Shift, shift_named
from shiftgauge.training.examples import MOST_IMAGE_BYTES, Examples, Form, joined
from shiftgauge.training.method import Method, Run, Transform
from shiftgauge.training.seeding import generator

_ROWS_AT_ONCE = 256


@dataclass(frozen=True)
class RandomShifts:
    """A transform that gives each row one of the registered shifts `names`, at one of `severities`.

    >>> rows = np.zeros((4, 8, 8, 1), dtype=np.uint8)
    >>> RandomShifts(["inverse"], severities=[5])(rows, np.random.default_rng(0)).min()
    np.uint8(255)
    """

    names: Sequence[str]
    severities: Sequence[int] = (1, 2, 3)

    def __post_init__(self) -> None:
        object.__setattr__(self, "names", (self.names,) if isinstance(self.names, str) else tuple(self.names))
        object.__setattr__(self, "severities", tuple(np.atleast_1d(self.severities).tolist()))
        if not self.names:
            raise InputError("Expected at least one shift's name. See shiftgauge.shifts.names.")
        if not self.severities or not set(self.severities) <= set(SEVERITIES):
            raise InputError(f"Expected severities among 1, 2, 3, 4 and 5, got {self.severities!r}.")

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        modality, batch = as_batch(batch)
        shifts = [_in_place(name, modality) for name in self.names]
        chosen = rng.integers(len(shifts), size=len(batch))
        seed = int(rng.integers(2**63))
        groups = {number: np.flatnonzero(chosen == number) for number in np.unique(chosen)}
        parts = [
            driver.run([(shifts[number], int(rng.choice(self.severities)))], take(batch, rows), seed, rows)
            for number, rows in groups.items()
        ]
        return take(joined(parts), np.argsort(np.concatenate(list(groups.values()))))


def _in_place(name: str, modality: Modality) -> Shift:
    shift = shift_named(name, modality)
    if shift.picks is not None:
        raise InputError(f"The shift {name!r} swaps rows, which would part them from their labels. Drop it.")
    return shift


def as_transform(given: Any) -> Transform:
    """A transform from a function, from advice, or from the names of shifts."""
    if isinstance(given, str | list | tuple):
        return RandomShifts(given)
    transform = given if callable(given) else getattr(given, "transform", None)
    if not callable(transform):
        raise InputError(
            f"Expected a function(batch, rng), advice, or names of shifts, got {type(given).__name__}."
        )
    return transform  # type: ignore[no-any-return]


def transformed(transform: Transform, rows: Batch, form: Form, rng: np.random.Generator) -> Batch:
    """Run a transform on a copy, since it may write into its batch, and check what it returns."""
    result = transform(take(rows, np.arange(len(rows))), rng)
    shape, wanted = getattr(result, "shape", None), tuple(rows.shape)
    if shape is None or tuple(shape) != wanted or (form.modality == "image" and result.dtype != np.uint8):
        kind = getattr(result, "dtype", type(result).__name__)
        raise InputError(
            f"Expected the transform to return rows like those it got, {getattr(rows, 'dtype', 'a table')} "
            f"of shape {wanted}, but got {kind} of shape {shape}."
        )
    return result


@dataclass(frozen=True)
class Augment(Method):
    """Online augmentation: with `probability`, a batch has a `share` of its rows shifted afresh.

    `transform` is a function `(batch, rng) -> batch` on the rows as you hold them, an `sg.Advice`, or names
    of registered shifts. See section 7.9.1 of Sarr's thesis (2023), which shifts whole batches.

    >>> Augment(["rotate", "gaussian_noise"], probability=0.1).probability
    0.1
    """

    transform: Any
    probability: float = 1.0
    share: float = 1.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "transform", as_transform(self.transform))
        between(self.probability, "probability", 0, 1)
        between(self.share, "share", 0, 1)

    def shift(self, rows: Batch, run: Run, rng: np.random.Generator) -> Batch:
        # The batch is in random order, so its first rows are a random share.
        count = rng.binomial(len(rows), self.share) if rng.random() < self.probability else 0
        if count == 0:
            return rows
        shifted = transformed(self.transform, take(rows, np.arange(count)), run.form, rng)
        return shifted if count == len(rows) else joined([shifted, take(rows, np.arange(count, len(rows)))])


@dataclass(frozen=True)
class OfflineAugment(Method):
    """Offline augmentation: the set grows once to `factor` times its size, the originals included.

    `transform` is as for `Augment`. The factor of 8 is that of section 7.3 of Sarr's thesis (2023).

    >>> OfflineAugment("rotate").factor
    8
    """

    transform: Any
    factor: int = 8

    def __post_init__(self) -> None:
        object.__setattr__(self, "transform", as_transform(self.transform))
        whole(self.factor, "factor")

    def prepare(self, run: Run) -> None:
        source, rng = run.examples, generator(run.seed, "offline")
        if self.factor * getattr(source.rows, "nbytes", 0) > MOST_IMAGE_BYTES:
            raise InputError(
                f"{self.factor} copies of the rows need over {MOST_IMAGE_BYTES >> 30} GiB. Lower the factor, "
                "or augment online."
            )
        chunks = np.array_split(np.arange(len(source)), -(-len(source) // _ROWS_AT_ONCE))
        copies = [
            transformed(self.transform, take(source.rows, chunk), run.form, rng)
            for _ in range(self.factor - 1)
            for chunk in chunks
        ]
        run.examples = Examples(joined([source.rows, *copies]), np.tile(source.labels, self.factor))
