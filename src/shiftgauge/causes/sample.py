"""A bounded sample of the new rows' inputs, which can be gathered batch by batch."""

from collections import Counter
from typing import Self

import numpy as np
from pydantic import Field

from shiftgauge.causes.columns import COMMON, code_of
from shiftgauge.causes.summary import LOOKED_AT, InputSummary
from shiftgauge.core.arrays import Ints
from shiftgauge.core.predictions import Predictions, inputs_of
from shiftgauge.data.inputs import header_in, most_rows, names_in, numbers_in, read, spellings
from shiftgauge.inference.looks import read_looks
from shiftgauge.storage.arrays import Doubles, Longs
from shiftgauge.storage.records import Record
from shiftgauge.tasks import task_named

_MOST_NAMED = 30


class InputSample(Record):
    numbers: Longs
    """The sampled rows' numbers."""
    values: Doubles
    """Their scores or, if they are no table, their looks."""
    codes: dict[str, Doubles] = Field(default_factory=dict)
    """Each column's numbers, or the codes of its texts."""
    strangers: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Each column's commonest texts among those that the leaflet lacks."""

    @classmethod
    def of(
        cls, summary: InputSummary | None, predictions: Predictions, numbers: Ints | None = None
    ) -> Self | None:
        """None if the predictions carry none of the leaflet's columns. `numbers` tells the rows apart."""
        if summary is None or (inputs := inputs_of(predictions)) is None:
            return None
        numbers = np.arange(len(predictions)) if numbers is None else numbers
        if inputs.modality != "table":
            rows = _lowest(numbers, 0)
            return cls(numbers=numbers[rows], values=read_looks(inputs, rows))
        if not (spelt := spellings(header_in(inputs), summary.columns, inputs.besides or ())):
            return None
        rows = _lowest(numbers, len(spelt))
        table = read(inputs, rows, {own: summary.columns[name].kind for name, own in spelt.items()})
        codes, strangers = {}, {}
        for name, own in spelt.items():
            if (column := summary.columns[name]).is_numeric:
                codes[name] = numbers_in(table[own][0])
                continue
            names, places = names_in(table[own][0])
            found = column.codes(names)
            codes[name], counts = found[places], np.bincount(places) * (found < 0)
            commonest = np.argsort(-counts, kind="stable")[:_MOST_NAMED]
            strangers[name] = tuple(names[place] for place in commonest if counts[place])
        scores = task_named(predictions.task).scores(predictions.take(rows), summary.classes)
        return cls(numbers=numbers[rows], values=scores, codes=codes, strangers=strangers)

    def joined(self, later: Self) -> Self:
        """A column is kept only if both have it."""
        names = [name for name in self.codes if name in later.codes]
        numbers = np.concatenate([self.numbers, later.numbers])
        rows = _lowest(numbers, len(names))
        codes = {name: np.concatenate([self.codes[name], later.codes[name]])[rows] for name in names}
        strangers = {}
        for name in self.strangers.keys() & codes.keys():
            counts, texts = Counter(codes[name].tolist()), {*self.strangers[name], *later.strangers[name]}
            commonest = sorted(texts, key=lambda text: (-counts[code_of(text)], text))
            strangers[name] = tuple(commonest[:_MOST_NAMED])
        scores = np.concatenate([self.values, later.values])[rows]
        return type(self)(
            numbers=numbers[rows], values=scores, codes=codes, strangers=dict(sorted(strangers.items()))
        )

    def named(self, column: str) -> dict[str, int]:
        """The rows of each stranger that is common enough to name, the commonest first."""
        counts = {
            text: int((self.codes[column] == code_of(text)).sum()) for text in self.strangers.get(column, ())
        }
        return {
            text: counts[text]
            for text in sorted(counts, key=lambda text: (-counts[text], text))
            if counts[text] >= COMMON
        }


def _lowest(numbers: Ints, columns: int) -> Ints:
    """The rows whose numbers hash lowest: a uniform sample, and the same one for any batching."""
    from pandas.util import hash_array

    if len(numbers) <= (most := most_rows(columns) if columns else LOOKED_AT):
        return np.arange(len(numbers))
    return np.sort(np.argpartition(hash_array(numbers), most)[:most])
