"""Synthetic inputs by which a leaflet knows its model. They follow the data's shape, and copy no row."""

from collections import Counter
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from shiftgauge.core.arrays import Batch, Modality
from shiftgauge.data import Kind
from shiftgauge.data.inputs import columns_of
from shiftgauge.storage.records import Record

_COUNT = 24
_MOST_WORDS = 300
# A word or category must be in this many rows to be stored, so that none points to one person.
_COMMON = 5
_PLAIN_WORDS = "the a not very good bad never always great poor yes no was is and but".split()  # noqa: SIM905

Cell = bool | int | float | str | None
Side = Annotated[int, Field(gt=0, le=100_000_000)]


def _frozen_generator() -> np.random.RandomState:
    """NumPy promises never to change this generator's stream, which stored answers depend on."""
    return np.random.RandomState(0)


class ImageProbes(Record):
    modality: Literal["image"] = "image"
    shape: tuple[Side, Side, Side]

    def batch(self, like: Batch) -> Batch:
        """Blocks of random colour, from coarse to fine, and from bright to mostly dark."""
        rng, (height, width, channels) = _frozen_generator(), self.shape
        images = []
        for number in range(_COUNT):
            side = 2 + number % 8 * 2
            blocks = rng.rand(side, side, channels) ** (1, 3, 9)[number % 3]
            images.append(blocks[np.arange(height) * side // height][:, np.arange(width) * side // width])
        return (np.array(images) * 255).astype(np.uint8)


class SignalProbes(Record):
    modality: Literal["signal"] = "signal"
    length: Side
    means: tuple[float, ...]
    deviations: tuple[float, ...]

    def batch(self, like: Batch) -> Batch:
        """Noisy waves at each channel's usual level and size."""
        rng, shape = _frozen_generator(), (_COUNT, len(self.means), 1)
        waves = np.sin(rng.rand(*shape) * 0.5 * np.arange(self.length) + 6 * rng.rand(*shape)) * rng.rand(
            *shape
        )
        waves += 0.1 * rng.randn(*waves.shape) + 0.5 * rng.randn(*shape)
        return (waves * np.array(self.deviations)[:, None] + np.array(self.means)[:, None]).astype(like.dtype)


class TextProbes(Record):
    modality: Literal["text"] = "text"
    texts: tuple[str, ...]

    def batch(self, like: Batch) -> Batch:
        return list(self.texts)


class ProbeColumn(Record):
    cells: tuple[Cell, ...]
    kind: Kind = "number"
    categories: tuple[Cell, ...] | None = None

    def as_categories(self, values: Any) -> Any:
        """A pandas column with the codes of the labelled data. New categories come after the known ones."""
        column = values.astype("category")
        known = dict.fromkeys(self.categories or ())
        return column.cat.set_categories(
            [*known, *(new for new in column.cat.categories if new not in known)]
        )

    def for_pandas(self, like: Any) -> Any:
        import pandas as pd

        if self.kind == "date":
            return pd.to_datetime(list(self.cells)).tz_localize(
                getattr(like.dtype, "tz", None), ambiguous=True, nonexistent="shift_forward"
            )
        values = pd.Series(list(self.cells))
        if self.categories is None:
            return _typed(values, like.dtype)
        coded = self.as_categories(values)
        return coded.cat.as_ordered() if getattr(like.dtype, "ordered", False) else coded

    def for_polars(self, like: Any) -> Any:
        if self.kind == "date":
            days = np.array(self.cells, dtype="datetime64[D]")
            return type(like)(like.name, days).cast(like.dtype)
        values = type(like)(like.name, list(self.cells))
        cast = values.cast(like.dtype, strict=False)
        return cast if like.dtype.is_float() or cast.to_list() == values.to_list() else values


class TableProbes(Record):
    modality: Literal["table"] = "table"
    columns: dict[str, ProbeColumn]
    named: bool
    """False for a plain array, whose columns are known only by their places."""

    def batch(self, like: Batch) -> Batch:
        """The probes in the form and, where that loses nothing, the types of the table `like`."""
        import pandas as pd

        if not hasattr(like, "columns"):
            cells = np.array([column.cells for column in self.columns.values()], dtype=object).T
            return cells if like.dtype.kind in "OU" else _typed(cells.astype(float), like.dtype)
        pairs = zip(like.columns, self.columns.values(), strict=True)
        if hasattr(like, "iloc"):
            return pd.DataFrame({label: column.for_pandas(like[label]) for label, column in pairs})
        return type(like)([column.for_polars(like[label]) for label, column in pairs])


def _typed(numbers: Any, dtype: Any) -> Any:
    """A model may insist on the data's own precision, or on whole numbers."""
    if not isinstance(dtype, np.dtype) or dtype.kind not in "biuf" or numbers.dtype.kind not in "biuf":
        return numbers
    with np.errstate(all="ignore"):
        cast = numbers.astype(dtype)
    return cast if np.allclose(cast, numbers, rtol=1e-6 if dtype.kind == "f" else 0, atol=0) else numbers


Probes = Annotated[ImageProbes | SignalProbes | TextProbes | TableProbes, Field(discriminator="modality")]


def probes_for(modality: Modality, batch: Batch) -> Probes:
    if modality == "image":
        return ImageProbes(shape=min((image.shape for image in batch), key=np.prod))
    if modality == "signal":
        means, deviations = batch.mean(axis=(0, 2), dtype=float), batch.std(axis=(0, 2), dtype=float)
        return SignalProbes(length=batch.shape[2], means=means.tolist(), deviations=deviations.tolist())
    return _text_probes(batch) if modality == "text" else _table_probes(batch)


def _text_probes(texts: list[str]) -> TextProbes:
    counts = Counter(word for text in texts for word in dict.fromkeys(text.split()))
    common = [word for word, count in counts.most_common(_MOST_WORDS) if count >= _COMMON and word.isalpha()]
    if len(common) < len(_PLAIN_WORDS):  # A script without spaces is drawn on by its characters.
        letters = Counter(letter for text in texts for letter in dict.fromkeys(text) if letter.isalpha())
        common += _PLAIN_WORDS + [letter for letter, count in letters.most_common(50) if count >= _COMMON]
    rng = _frozen_generator()
    return TextProbes(texts=tuple(" ".join(rng.choice(common, 12)) for _ in range(_COUNT)))


def _table_probes(table: Batch) -> TableProbes:
    import pandas as pd

    rng, columns = _frozen_generator(), {}
    for number, (name, (values, kind)) in enumerate(columns_of(table).items()):
        dtype = table.dtypes.iloc[number] if hasattr(table, "iloc") else None
        coded = isinstance(dtype, pd.CategoricalDtype) and kind != "date"
        categories = table.dtypes.iloc[number].categories.tolist() if coded else None
        if not all(isinstance(value, int | float | str) for value in categories or ()):
            categories = None  # Such as the intervals of `pandas.cut`, which JSON cannot hold.
        columns[name] = ProbeColumn(
            cells=_cells(values.dropna(), kind, rng), kind=kind, categories=categories
        )
    return TableProbes(columns=columns, named=hasattr(table, "columns"))


def _cells(values: Any, kind: Kind, rng: np.random.RandomState) -> tuple[Cell, ...]:
    """Each column is drawn alone: numbers from between its quantiles, and the rest from its common values."""
    counts = values.value_counts()
    common = counts.index[counts >= _COMMON].tolist()
    if kind == "date":
        return tuple(str(day) for day in np.datetime64("2020-01-01") + rng.randint(0, 3000, _COUNT))
    numbers = values.to_numpy(dtype=float) if kind == "number" else np.empty(0)
    numbers = numbers[np.isfinite(numbers)]
    if len(numbers) and (len(counts) > 32 or not common):
        drawn = np.quantile(numbers, rng.uniform(0.05, 0.95, _COUNT)) + 0.1 * numbers.std() * rng.rand(_COUNT)
        return tuple((drawn.astype(int) if values.dtype.kind in "iu" else drawn).tolist())
    fallback: list[Cell] = {"number": [0.0], "boolean": [False], "text": [""]}[kind]  # type: ignore[assignment]
    choices = [value for value in common if isinstance(value, int | float | str)] or fallback
    return tuple(choices[place] for place in rng.randint(0, len(choices), _COUNT))
