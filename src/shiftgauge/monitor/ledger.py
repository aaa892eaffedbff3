"""The latest rows, one line each, so that a label that comes late finds its decision and its window."""

import hashlib
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import model_validator

from shiftgauge.core.arrays import Ints
from shiftgauge.storage.arrays import Longs, Shorts
from shiftgauge.storage.records import Record

ABSENT = NO_LABEL = -1
NO_ID = 0
NO_WINDOW = np.iinfo(np.int64).min
"""The key of a row that came after its window had closed."""


def id_hashes(ids: Sequence[str]) -> Ints:
    """Ids are stored as 64-bit hashes, which are of one size whatever the ids are."""
    digests = b"".join([hashlib.blake2b(name.encode(), digest_size=8).digest() for name in ids])
    return np.frombuffer(digests, "<i8")


class Ledger(Record):
    numbers: Longs
    ids: Longs
    keys: Longs
    decisions: Longs
    marks: Shorts
    """1 for a right decision, 0 for a wrong one, or NO_LABEL."""
    labels: Shorts
    """The class number or UNKNOWN, where there is a mark."""
    bands: Shorts
    """Of confidence."""

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, fields: Any) -> Any:
        """It has no labels or bands. No estimate reads those of its rows, so any values will do."""
        if isinstance(fields, dict) and "marks" in fields:
            return {"labels": fields["marks"], "bands": fields["marks"], **fields}
        return fields

    @classmethod
    def empty(cls) -> Self:
        return cls.model_validate({name: [] for name in cls.model_fields})

    def extended(self, numbers: Ints, ids: Ints, keys: Ints, decisions: Ints, bands: Ints) -> Self:
        added = {"numbers": numbers, "ids": ids, "keys": keys, "decisions": decisions, "bands": bands}
        added["marks"] = added["labels"] = np.full(len(numbers), NO_LABEL, dtype=np.int16)
        return self.model_copy(update={name: np.concatenate([old, added[name]]) for name, old in self})

    def latest(self, count: int) -> Self:
        start = max(len(self.numbers) - count, 0)
        return self.model_copy(update={name: column[start:] for name, column in self})

    def places_of_rows(self, numbers: Ints) -> Ints:
        if not len(self.numbers):
            return np.full(len(numbers), ABSENT)
        places = np.searchsorted(self.numbers, numbers).clip(max=len(self.numbers) - 1)
        return np.where(self.numbers[places] == numbers, places, ABSENT)

    def places_of_ids(self, ids: Ints) -> Ints:
        # Hashing the few that are asked for is quicker than hashing the ledger.
        candidates = np.flatnonzero(pd.Index(self.ids).isin(ids))
        return np.asarray(np.append(candidates, ABSENT)[pd.Index(self.ids[candidates]).get_indexer(ids)])
