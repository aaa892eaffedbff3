"""Reading times as people and programs write them, without guessing."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Bools
from shiftgauge.core.classes import name_of
from shiftgauge.core.errors import InputError

_COUNTED = {"unix": ("s", "unix"), "unix_ms": ("ms", "unix"), "excel": ("D", "1899-12-30")}
_ZONE = r"(?i)(?::\d\d|T\d{4,6})(?:[.,]\d+)?\s*(?:[AP]M\s*)?(?:Z\b|UTC|GMT|[+-]\d)"
# Programs disagree on the sign of GMT+2, and on what CST stands for.
_UNCLEAR_ZONE = r"(?:UTC|GMT)\s*[+-]|:\d\d.*\b(?!UTC|GMT|SAT|OCT)[A-Z]{2,3}T\b"
_YEAR_FIRST = r"\d{4}(?:\D|\d{4}(?:$|T))"
_YEAR_LAST = r"^(?:[^\W\d]+,? )?(\d{1,2})[/. -]+(\d{1,2})[/. -]+\d{4}"
_MONTH_IN_WORDS = r"(?i)^(?=.*(?:^|[^\d+:])\d{4}\b).*(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_SETTLE = "Write it as 2024-01-31, or give time_format= (--time-format), such as '%d/%m/%Y' or 'unix'."


@dataclass(frozen=True)
class Times:
    clock: Any
    """A pandas series without a zone: UTC where `absolute`, and elsewhere the time on a local clock."""
    absolute: Bools
    at: Callable[[int], str]
    """The start of a message about a row."""


def read_times(values: Any, time_format: str | None, at: Callable[[int], str]) -> Times:
    given = pd.Series(values).reset_index(drop=True)
    if given.dtype.kind == "M":
        instants, absolute = pd.to_datetime(given, utc=True), np.full(len(given), given.dt.tz is not None)
    else:
        instants, absolute = _from_texts(given, time_format, at)
    unread = ~instants.dt.year.between(1900, 2200).to_numpy(bool)
    if unread.any():
        row = int(unread.argmax())
        advice = f"Expected the format {time_format!r}." if time_format else _SETTLE
        raise InputError(f"{at(row)}: cannot read {name_of(given[row])[:60]!r} as a time. {advice}")
    return Times(instants.dt.tz_localize(None).dt.as_unit("us"), absolute, at)


def _from_texts(given: Any, time_format: str | None, at: Callable[[int], str]) -> tuple[Any, Bools]:
    """Each distinct text is read once."""
    plain = pd.api.types.infer_dtype(given, skipna=False) == "string" and not given.hasnans
    places, distinct = pd.factorize(given if plain else given.astype(object).map(name_of))
    texts = pd.Series(distinct).astype(str).str.strip()
    if time_format:
        instants = _in_format(texts, time_format)
    else:
        instants = _as_written(texts, lambda place: at(int((places == place).argmax())))
    stated = any(mark in (time_format or "") for mark in ("unix", "%z", "%Z"))
    absolute = texts.str.contains(_ZONE).to_numpy(bool) | stated
    return instants.take(places).reset_index(drop=True), absolute[places]


def _parsed(texts: Any, **options: Any) -> Any:
    return pd.to_datetime(texts, utc=True, errors="coerce", **options).dt.as_unit("us")


def _in_format(texts: Any, time_format: str) -> Any:
    if time_format in _COUNTED:
        unit, origin = _COUNTED[time_format]
        return _parsed(pd.to_numeric(texts, errors="coerce"), unit=unit, origin=origin)
    if "%" not in time_format:
        raise InputError(f"Cannot use the time format {time_format!r}. {_SETTLE}")
    try:
        return _parsed(texts, format=time_format)
    except ValueError as error:
        raise InputError(f"Cannot use the time format {time_format!r}: {error}.") from None


def _as_written(texts: Any, at: Callable[[int], str]) -> Any:
    instants = _parsed(texts.where(texts.str.match(_YEAR_FIRST)), format="ISO8601")
    rest = texts[instants.isna()]
    rest = rest[~rest.str.contains(_UNCLEAR_ZONE)]
    if rest.empty:
        return instants
    pairs = rest.str.extract(_YEAR_LAST).dropna().astype(int)
    plain = rest[rest.str.match(_YEAR_FIRST) | rest.str.match(_MONTH_IN_WORDS)]
    instants = instants.fillna(_parsed(plain, format="mixed"))
    if pairs.empty:
        return instants
    return instants.fillna(_parsed(rest[pairs.index], format="mixed", dayfirst=_day_first(pairs, rest, at)))


def _day_first(pairs: Any, texts: Any, at: Callable[[int], str]) -> bool:
    """A number above 12 settles the order for its whole column."""
    day_first, month_first = (pairs > 12).any()
    differing = pairs.index[pairs[0] != pairs[1]]
    if day_first == month_first and len(differing):
        row = differing[0]
        fault = "is among dates in both orders" if day_first else "reads two ways"
        raise InputError(f"{at(row)}: the date {texts[row]!r} {fault}, day first and month first. {_SETTLE}")
    return bool(day_first)
