"""The ways in which people and spreadsheets write one category, segment, group or id."""

import re
import unicodedata
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Ints
from shiftgauge.core.classes import distinct_names

_TRUTHS = {**dict.fromkeys(("yes", "y", "true"), "1"), **dict.fromkeys(("no", "n", "false"), "0")}


def plain(name: str) -> str:
    """Names with one plain form are surely the same.

    >>> plain(" SAINT  Malo"), plain("12.0"), plain("1.10"), plain("007")
    ('saint malo', '12', '1.10', '007')
    """
    name = " ".join(unicodedata.normalize("NFKC", name).casefold().split())
    return re.sub(r"^(-?\d+)[.,]0{1,2}$", r"\1", name)


def gist(name: str) -> str:
    """Names with one gist may well be the same.

    >>> gist("007"), gist("TRUE"), gist("Saint-Étienne"), gist("31/01/2025"), gist("2025-01-31")
    ('7', '1', 'saint etienne', '2025 1 31', '2025 1 31')
    """
    name = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", plain(name)))
    name = re.sub(r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4})\b", r"\3-\2-\1", name)
    name = re.sub(r"(?<![\d.,])0+(?=\d)", "", re.sub(r"(?<=\w)[-_/](?=\w)|\.$", " ", name)).strip()
    return _TRUTHS.get(name, name)


def layout(name: str) -> str:
    """How a name is written, with nothing of what it says.

    >>> layout("2025-01-31"), layout("Lyon 7 ")
    ('9999-99-99', 'Aa 9 ')
    """
    marks = "".join(
        "9" if c.isdigit() else "A" if c.isupper() else "a" if c.isalpha() else c for c in name[:40]
    )
    return re.sub("([Aa])\\1+", r"\1", marks)


def joined_names(values: Any, what: str) -> tuple[list[str], Ints]:
    """As `distinct_names`, with the spellings of one plain form joined under the commonest."""
    names, rows = distinct_names(values, what)
    places: dict[str, int] = {}
    joined = np.array([places.setdefault(plain(name), len(places)) for name in names], dtype=np.intp)
    rarest_first = np.argsort(-np.bincount(rows, minlength=len(names)), kind="stable")[::-1]
    commonest = {joined[place]: names[place].strip() for place in rarest_first}
    return [commonest[place] for place in range(len(places))], joined[rows]


def share(rows: int, total: int) -> str:
    return f"{rows / total:.0%}" if 100 * rows >= total else "under 1%"
