"""The latest rows, one line each, so that a label that comes late finds its decision and its window."""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from pandas.util import hash_array
from pydantic import Field, PlainSerializer, TypeAdapter, WrapValidator, model_validator

from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.classes import UNKNOWN
from shiftgauge.storage.arrays import AnyArray, Longs, packed
from shiftgauge.storage.records import Record

ABSENT = -1
NO_ID = 0
_SIEVE_BITS = 22

# Row numbers rise in small steps, which take next to no room.
_Rising = Annotated[
    Longs,
    WrapValidator(lambda given, read: read(given).cumsum() if isinstance(given, dict) else read(given)),
    PlainSerializer(lambda numbers: packed("<i8", np.diff(numbers, prepend=0))),
]


class Page(Record):
    """The rows of one window."""

    numbers: _Rising
    ids: AnyArray
    decisions: AnyArray
    bands: AnyArray
    """With the decision, this sorts a row among those that the model treats alike."""
    labelled: AnyArray
    truths: AnyArray | None = None
    """Where `labelled`. None until a row is."""
    outputs: dict[str, AnyArray] = Field(default_factory=dict)
    """Whatever else the watcher needs of a row."""

    @classmethod
    def of(cls, numbers: Ints, ids: Ints, decisions: Ints, bands: Ints, outputs: Mapping[str, Any]) -> Self:
        return cls(
            numbers=numbers,
            ids=ids,
            decisions=decisions.astype(np.int16),
            bands=bands.astype(np.int8),
            labelled=np.zeros(len(numbers), dtype=bool),
            outputs=dict(outputs),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def _each(self, change: Callable[..., Any], *others: Self) -> Self:
        pages = [self, *others]
        columns = {
            name: change(*(getattr(page, name) for page in pages))
            for name, column in self
            if isinstance(column, np.ndarray)
        }
        shared = [name for name in self.outputs if all(name in page.outputs for page in others)]
        outputs = {name: change(*(page.outputs[name] for page in pages)) for name in shared}
        return self.model_copy(update={**columns, "outputs": outputs})

    def take(self, lines: Ints | Bools) -> Self:
        return self._each(lambda column: column[lines])

    def joined(self, later: Self) -> Self:
        """`later` has no labels yet."""
        if self.truths is not None:
            later = later.with_truths(np.arange(0), self.truths[:0])
        return self._each(lambda *columns: np.concatenate(columns), later)

    def with_truths(self, lines: Ints, truths: Any) -> Self:
        blank = self.truths is None
        column = np.zeros((len(self), *truths.shape[1:]), truths.dtype) if blank else np.array(self.truths)
        labelled = self.labelled.copy()
        column[lines], labelled[lines] = truths, True
        return self.model_copy(update={"truths": column, "labelled": labelled})


class Places(NamedTuple):
    """Where some rows are in the ledger."""

    slots: Ints
    lines: Ints
    """Or ABSENT."""

    @property
    def found(self) -> Bools:
        return np.asarray(self.lines != ABSENT)

    @property
    def in_windows(self) -> Bools:
        """Rows that came late are known, but are in no window."""
        return np.asarray(self.found & (self.slots % 2 == 0))

    def take(self, some: Ints | Bools) -> "Places":
        return Places(self.slots[some], self.lines[some])

    def by_slot(self) -> Iterator[tuple[int, Ints]]:
        return groups_of(self.slots)


def groups_of(keys: Ints) -> Iterator[tuple[int, Ints]]:
    """Each key, from the lowest, with its places."""
    order = np.argsort(keys, kind="stable")
    for places in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1) if len(keys) else ():
        yield int(keys[places[0]]), places


def slot_of(key: int, late: bool = False) -> int:
    """Late rows are kept beside the window that was the last to close before they came."""
    return 2 * key + late


class Ledger(Record):
    pages: dict[int, Page] = Field(default_factory=dict)
    """By slot."""
    slow_hashes: bool = False
    """Format 1 hashed its ids one by one, and a monitor must go on as it began."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """It has one line a row, with 1 for a right decision, 0 for a wrong one and -1 for no label."""
        if not isinstance(fields, dict) or "marks" not in fields:
            return fields
        kinds = {name: "<i2" if name == "marks" else "<i8" for name in fields}
        old = {
            name: TypeAdapter(AnyArray).validate_python(fields[name] | {"type": kinds[name]})
            for name in kinds
        }
        marks, decisions, late = old["marks"], old["decisions"], old["keys"] == np.iinfo(np.int64).min
        whole = Page.of(old["numbers"], old["ids"], decisions, 0 * marks, {}).with_truths(
            np.flatnonzero(marks >= 0), np.where(marks == 1, decisions, UNKNOWN)[marks >= 0].astype(np.int16)
        )
        slots = 2 * np.where(late, old["keys"][~late].max(initial=0), old["keys"]) + late
        return {"pages": {slot: whole.take(lines) for slot, lines in groups_of(slots)}, "slow_hashes": True}

    def hashes(self, ids: Sequence[str]) -> Ints:
        """Ids are stored as 64-bit hashes, which are of one size whatever the ids are."""
        if self.slow_hashes:
            digests = [hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids]
            return np.frombuffer(b"".join(digests), "<i8")
        texts = np.array(ids, dtype=object)
        return np.asarray(hash_array(texts, hash_key="shiftgauge.ids.2", categorize=False).view(np.int64))

    def page(self, key: int) -> Page | None:
        return self.pages.get(slot_of(key))

    @property
    def keys(self) -> list[int]:
        """Of the windows that labels can reach, from the oldest."""
        return sorted(slot // 2 for slot in self.pages if slot % 2 == 0)

    def with_page(self, slot: int, page: Page) -> Self:
        return self.model_copy(update={"pages": {**self.pages, slot: page}})

    def extended(self, slot: int, page: Page) -> Self:
        page = self.pages[slot].joined(page) if slot in self.pages else page
        # Late rows come period by period, so their numbers may be out of order.
        return self.with_page(slot, page.take(np.argsort(page.numbers)) if slot % 2 else page)

    def latest(self, count: int, whole_up_to: int = 0, still_open: Collection[int] = ()) -> Self:
        """The latest rows. Up to a size, the window in which they begin is kept whole, as are open ones."""
        pages = {}
        for slot in sorted(self.pages, reverse=True):
            page, most = self.pages[slot], max(count, whole_up_to)
            if count <= 0 and not (whole_up_to and slot // 2 in still_open):
                break
            pages[slot] = page if len(page) <= most else page.take(np.arange(len(page) - most, len(page)))
            count -= len(page)
        same = all(pages.get(slot) is page for slot, page in self.pages.items())
        return self if same else self.model_copy(update={"pages": dict(reversed(pages.items()))})

    def gathered(self, places: Places, column: Callable[[Page], Any]) -> Any:
        """A column's values at these places, of which none is absent."""
        groups = list(places.by_slot())
        parts = [column(self.pages[slot])[places.lines[at]] for slot, at in groups]
        if not parts:
            return np.zeros(0, dtype=np.int64)
        return np.concatenate(parts)[np.argsort(np.concatenate([at for _, at in groups]))]

    def places_of_rows(self, numbers: Ints) -> Places:
        order = np.argsort(numbers, kind="stable")
        rising, found = numbers[order], Places(np.zeros_like(order), np.full(len(order), ABSENT))
        for slot, page in self.pages.items():
            start, end = np.searchsorted(rising, [page.numbers[0], page.numbers[-1] + 1])
            if start < end:
                lines = np.searchsorted(page.numbers, rising[start:end])
                there = page.numbers[lines] == rising[start:end]
                at = order[start:end][there]
                found.slots[at], found.lines[at] = slot, lines[there]
        return found

    def places_of_ids(self, ids: Ints) -> Places:
        # A sieve of the wanted ids' last bits passes few other rows, and costs far less than an index.
        mask = 2 ** min(len(ids).bit_length() + 5, _SIEVE_BITS) - 1
        sieve = np.zeros(mask + 1, dtype=bool)
        sieve[ids & mask] = True
        parts = [np.array([[NO_ID], [0], [ABSENT]])]
        for slot, page in self.pages.items():
            lines = np.flatnonzero(sieve.take(page.ids & mask))
            lines = lines[page.ids[lines] != NO_ID]
            parts.insert(-1, np.array([page.ids[lines], np.full(len(lines), slot), lines]))
        candidates, slots, lines = np.hstack(parts)
        places = pd.Index(candidates).get_indexer(ids)
        return Places(slots[places], lines[places])
