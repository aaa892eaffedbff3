"""Each table column's distribution in the source, coarse enough to store, for telling which ones moved."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import listed
from shiftgauge.core.notices import Notice
from shiftgauge.data import Kind
from shiftgauge.data.inputs import columns_of
from shiftgauge.data.spellings import gist, layout, share
from shiftgauge.storage.records import Record

_MOST_CATEGORIES = 30
# A category must be in this many rows to be stored, so that none points to one person.
_COMMON = 5
_RISE, _CHANCE = 3, 0.001
_MEND = (
    "The model gets them as written, and may not know them. Mend the spelling, unless deployment has it too."
)


class ColumnProfile(Record):
    """Counts of rows by decile, or by common category and then the rest. Last come the missing."""

    edges: tuple[float, ...] | None = None
    categories: tuple[str, ...] = ()
    counts: tuple[int, ...] = ()
    layouts: dict[str, int] | None = None
    """Counts of rows by common layout, which show a respelling even where no category is common."""

    @classmethod
    def of(cls, values: Any, kind: Kind) -> Self:
        if kind == "number":
            numbers = values.dropna().to_numpy(dtype=float)
            finite = numbers[np.isfinite(numbers)]
            deciles = np.quantile(finite, np.arange(1, 10) / 10) if len(finite) else []
            cells = cls(edges=tuple(np.unique(deciles).tolist()))
        else:
            names = Counter(map(name_of, values.dropna()))
            cells = cls(categories=tuple(_common(names)), layouts=_common(_layouts(names)))
        return cells.model_copy(update={"counts": tuple(cells.count(values).tolist())})

    def count(self, values: Any) -> Ints:
        """How many of a pandas column's values fall in each cell."""
        present = values.dropna()
        if self.edges is not None:
            cells, size = np.searchsorted(self.edges, present.to_numpy(dtype=float)), len(self.edges) + 1
        else:
            places = {name: place for place, name in enumerate(self.categories)}
            cells = np.array([places.get(name_of(value), len(places)) for value in present], dtype=int)
            size = len(places) + 1
        return np.append(np.bincount(cells, minlength=size), len(values) - len(present))


def _common(counts: Counter[str]) -> dict[str, int]:
    return {name: count for name, count in counts.most_common(_MOST_CATEGORIES) if count >= _COMMON}


def _layouts(names: Counter[str]) -> Counter[str]:
    layouts: Counter[str] = Counter()
    for name, count in names.items():
        layouts[layout(name)] += count
    return layouts


def profiles_of(table: Batch) -> dict[str, ColumnProfile]:
    """Dates are left out, since new data always has new ones."""
    return {
        name: ColumnProfile.of(*column) for name, column in columns_of(table).items() if column[1] != "date"
    }


def category_notices(profiles: Mapping[str, ColumnProfile], table: Batch) -> Iterator[Notice]:
    """Many models take a category that they never saw for no category at all, and say nothing."""
    for name, (values, _) in columns_of(table).items():
        if name in profiles and profiles[name].edges is None:
            yield from _column_notices(name, profiles[name], values)


def _column_notices(name: str, profile: ColumnProfile, values: Any) -> Iterator[Notice]:
    def holding(some: Counter[str]) -> str:
        return f"In {share(some.total(), len(values))} of the rows, column {name!r} has"

    texts = Counter(filter(None, map(name_of, values.dropna())))
    known = dict(zip(profile.categories, profile.counts, strict=False))
    spelt = {gist(category): category for category in reversed(known)}
    strange = Counter({text: count for text, count in texts.most_common() if text not in known})
    respelt = Counter({text: count for text, count in strange.items() if gist(text) in spelt})
    new, source_rows = strange - respelt, sum(profile.counts[:-1])
    # Rare categories are not stored, so a strange one is surely new only if the source had none of those.
    all_stored = bool(known) and sum(known.values()) == source_rows
    if new and (all_stored or _has_risen(known, source_rows, new.total(), texts.total())):
        yield Notice(
            "new_categories",
            f"{holding(new)} {listed(new)}, which the fit {'' if all_stored else 'seldom or '}never saw. "
            f"The labelled data has {listed(known, 3)}. The model may be wrong on such rows.",
        )
    elif odd := _oddly_written(profile, new, texts.total()):
        yield Notice(
            "categories_respelt",
            f"{holding(odd)} values such as {listed(list(odd)[:3])}, written otherwise than in the labelled "
            f"data. {_MEND}",
        )
    if text := next(iter(respelt), None):
        yield Notice(
            "categories_respelt",
            f"{holding(respelt)} spellings such as {text!a} where the labelled data has "
            f"{spelt[gist(text)]!a}. {_MEND}",
        )


def _oddly_written(profile: ColumnProfile, new: Counter[str], rows: int) -> Counter[str]:
    known, source_rows = profile.layouts, sum(profile.counts[:-1])
    if known is None:  # An older leaflet has only its categories as a sample of layouts.
        known = Counter(map(layout, profile.categories))
        source_rows = known.total()
    # A serial number grows by a digit without being respelt.
    odd = Counter(
        {
            text: n
            for text, n in new.items()
            if not {layout(text), layout(text).removesuffix("9")} & known.keys()
        }
    )
    return odd if odd and _has_risen(known, source_rows, odd.total(), rows) else Counter()


def _has_risen(known: Mapping[str, int], source_rows: int, strange: int, rows: int) -> bool:
    """Whether the odds of a value outside `known` are several times the source's, and not by chance."""
    from scipy.stats import fisher_exact

    # Among many rare values, some are stored by luck, so their counts overstate them.
    rest = source_rows - sum(known.values())
    rest += min(rest, _COMMON * len(known))
    if rest >= source_rows or strange * (source_rows - rest) < _RISE * rest * (rows - strange):
        return False
    return bool(fisher_exact([[strange, rows - strange], [rest, source_rows - rest]], "greater")[1] < _CHANCE)
