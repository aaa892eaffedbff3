"""Finding columns by the names that people give them."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from shiftgauge.core.arrays import Modality
from shiftgauge.core.errors import InputError, listed

Kind: TypeAlias = Literal["number", "text", "boolean", "date"]
Columns: TypeAlias = Mapping[str, Kind | None]
"""The columns to read, in order. None reads a column as it is found."""


def loose(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


class Header:
    """A table's column names. A name matches its exact spelling, or else in any case and spacing."""

    def __init__(self, names: Sequence[str], where: object) -> None:
        self.names = tuple(names)
        self.where = where
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(loose(name), []).append(name)

    def matches(self, name: str) -> list[str]:
        alike = self._alike.get(loose(name), [])
        return [found for found in alike if found == name] or alike

    def find(self, name: str) -> str | None:
        found = self.matches(name)
        if len(found) > 1:
            raise InputError(f"{self.where} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0] if found else None

    def require(self, names: Iterable[str]) -> list[str]:
        """The table's own spelling of each name."""
        found = [(name, self.find(name)) for name in names]
        missing = [name for name, spelling in found if spelling is None]
        if missing:
            raise InputError(
                f"{self.where} has no column {listed(missing)}. Its columns are "
                f"{listed(self.names, most=20)}. Add or rename what is missing."
            )
        return [spelling for _, spelling in found if spelling is not None]


class Wanted(NamedTuple):
    """The options of `open_data`."""

    modality: Modality | None
    label_column: str | None
    text_column: str | None
    columns: Columns | None
    extras: Sequence[str]

    def set_apart(self, header: Header, usual_label: str | None = None) -> tuple[list[str], set[str]]:
        """The column of labels or, for "news,sport", one for each tag. Then all that is no input."""
        inputs = header.require([self.text_column] if self.text_column else self.columns or ())
        label = self.label_column or usual_label
        labels = [name for name in header.matches(label) if name not in inputs] if label else []
        parts = label.split(",") if label and "," in label and not labels else []
        tags = header.require(parts) if all(map(header.matches, parts)) else []
        return labels if len(labels) == 1 else tags, {*labels, *tags, *header.require(self.extras)}


def only_text_column(kinds: Mapping[str, Kind], where: object) -> str:
    texts = [name for name, kind in kinds.items() if kind == "text"]
    named = [name for name in texts if loose(name) == "text"] or texts
    if len(named) != 1:
        raise InputError(
            f"Expected one column of texts in {where}, got {listed(texts) or 'none'}. "
            "Name it with text_column= (--text-column)."
        )
    return named[0]
