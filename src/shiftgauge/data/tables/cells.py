"""What a column's cells hold, and the SQL that reads them as numbers, booleans, dates or text."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

from shiftgauge.data.columns import Kind
from shiftgauge.data.tables.query import TableQuery

_GAPS = "['', 'na', 'n/a', '#n/a', '<na>', 'nan', '-nan', 'null', 'none']"
_POWER = r"([eE][+-]?\d+)?"
# A cell has the first form that it matches. 1.234 and 1,234 could each be a thousand or a fraction.
_FORMS = {
    "whole": r"[+-]?\d{1,18}",
    "unsure_point": r"[+-]?[1-9]\d{0,2}\.\d{3}",
    "point": rf"[+-]?(\d+\.\d*|\.\d+){_POWER}",
    "unsure_comma": r"[+-]?[1-9]\d{0,2},\d{3}",
    "comma": rf"[+-]?\d*,\d+{_POWER}",
    "large": rf"[+-]?(\d+{_POWER}|(?i:inf|infinity))",
    "boolean": "(?i:true|false)",
    "decorated": r"[+\-−]?(\d{1,3}([,. ’\x27\x{a0}\x{202f}]\d{3})+|\d+)([.,]\d+)?"
    r"|\(\d+[.,]\d+\)|\d+[.,]\d+-|#[A-Z/0]+[!?]",
}
# The commonest form, told several times as fast as a pattern would.
_PLAIN_FRACTION = (
    "WHEN contains(cell, '.') AND cell NOT LIKE '%.___' AND NOT contains(cell, ' ') "
    "AND TRY_CAST(cell AS DOUBLE) IS NOT NULL AND NOT contains(cell, '_') THEN 'point'"
)
_NUMBER_FORMS = {*_FORMS, "gap"} - {"boolean"}
_SAMPLE_ROWS = 2048


@dataclass(frozen=True)
class Reading:
    """How one column is read."""

    place: int
    kind: Kind
    value: str
    """SQL that gives NULL for a missing cell, and for a bad one."""
    missing: str | None = None
    """SQL that tells the two apart, where a cell can be bad."""
    gaps: bool = True


def as_text(query: TableQuery, place: int) -> str:
    """SQL for a cell as it is written, or as Python would write it if the file gives it a type."""
    cell, sql_type = f"c{place}", query.types.get(place)
    if sql_type == "BOOLEAN":
        return f"CASE WHEN {cell} THEN 'True' WHEN NOT {cell} THEN 'False' END"
    if sql_type in ("FLOAT", "DOUBLE"):
        return rf"regexp_replace({cell}::VARCHAR, '\.0$|^-?nan$', '')"
    if sql_type and re.search(r"\]$|^(STRUCT|MAP)", sql_type):
        return f"to_json({cell})::VARCHAR"
    return f"{cell}::VARCHAR" if sql_type else cell


def mark_reading(query: TableQuery, place: int) -> Reading:
    """A number, or 1 for true and 0 for false."""
    cell = as_text(query, place)
    value = (
        f"coalesce(TRY_CAST(c{place} AS FLOAT), TRY_CAST(trim({cell}) AS BOOLEAN)::FLOAT, "
        f"TRY_CAST(replace({cell}, ',', '.') AS FLOAT))"
    )
    return Reading(place, "boolean", value, _is_gap(cell), gaps=False)


def readings(query: TableQuery, asked: Mapping[int, Kind | None], like_pandas: bool) -> list[Reading]:
    """How to read each column. Types that are `like_pandas` depend on every row, and so cost a pass."""
    kinds = {place: kind or query.kinds.get(place) for place, kind in asked.items()}
    typed = [place for place, kind in kinds.items() if kind != "text" and _is_stored_as(query, place, kind)]
    unsettled = [place for place in kinds.keys() - typed if kinds[place] != "text"]
    known = not like_pandas and not query.commas and all(kinds.values())
    forms = _survey(query, [] if known else unsettled, whole_file=like_pandas)
    gaps = _with_gaps(query, typed) if like_pandas else set(typed)
    found = {place: _stored(query, place, place in gaps) for place in typed}
    numbers = [place for place in unsettled if (kinds[place] or _kind_of(forms[place])) == "number"]
    everywhere = set().union(*(forms[place] for place in numbers))
    for place in kinds.keys() - typed:
        kind = kinds[place] or _kind_of(forms[place])
        comma = _has_decimal_comma(set(forms[place]), everywhere, query.semicolons)
        whole = like_pandas and set(forms[place]) == {"whole"}
        cell = as_text(query, place)
        found[place] = Reading(
            place,
            kind,
            f"TRY_CAST({cell} AS BIGINT)" if whole and kind == "number" else _parsed(cell, kind, comma),
            None if kind == "text" else _is_gap(cell),
            gaps=not like_pandas or "gap" in forms[place],
        )
    return [found[place] for place in asked]


def _is_stored_as(query: TableQuery, place: int, kind: Kind | None) -> bool:
    return place in query.types and query.kinds[place] == kind


def _stored(query: TableQuery, place: int, gaps: bool) -> Reading:
    sql_type, kind = query.types[place], query.kinds[place]
    widen = kind == "number" and sql_type != "FLOAT" and (gaps or sql_type.startswith("DECIMAL"))
    return Reading(place, kind, f"c{place}::DOUBLE" if widen else f"c{place}", gaps=gaps)


def _with_gaps(query: TableQuery, places: list[int]) -> set[int]:
    if not places:
        return set()
    [gaps] = query.fetch(f"SELECT {', '.join(f'count(c{place}) < count(*)' for place in places)} FROM cells")
    return {place for place, gap in zip(places, gaps, strict=True) if gap}


def _is_gap(cell: str) -> str:
    """DuckDB may run IN as a join, which does not keep the order of the rows."""
    return f"list_contains({_GAPS}, lower(trim(coalesce({cell}, ''))))"


def _survey(query: TableQuery, places: list[int], whole_file: bool) -> defaultdict[int, Counter[str]]:
    """How often each form occurs in each column."""
    forms: defaultdict[int, Counter[str]] = defaultdict(Counter)
    if not places:
        return forms
    cases = " ".join(
        rf"WHEN regexp_full_match(cell, '\s*(?:{pattern})\s*') THEN '{form}'"
        for form, pattern in _FORMS.items()
    )
    texts = ", ".join(as_text(query, place) for place in places)
    rows = "cells" if whole_file else f"(FROM cells LIMIT {_SAMPLE_ROWS})"
    for place, form, count in query.fetch(
        f"SELECT place, CASE {_PLAIN_FRACTION} {cases} WHEN {_is_gap('cell')} THEN 'gap' "
        f"ELSE 'word' END AS form, count(*) "
        f"FROM (SELECT unnest({places}) AS place, unnest([{texts}]) AS cell FROM {rows}) GROUP BY ALL"
    ):
        forms[place][form] = count
    return forms


def _kind_of(forms: Counter[str]) -> Kind:
    """Decorated numbers, and stray words among fractions, are refused later and do not make text."""
    if set(forms) <= _NUMBER_FORMS or forms["point"] + forms["comma"] > forms["word"] + forms["boolean"]:
        return "number"
    return "boolean" if set(forms) <= {"boolean", "gap"} else "text"


def _has_decimal_comma(column: set[str], everywhere: set[str], semicolons: bool) -> bool:
    """Cells with the other mark are then refused, so a wrong answer here cannot change a value."""
    for forms in (column, everywhere):
        if forms & {"point", "comma"}:
            return "point" not in forms
    return semicolons


def _parsed(cell: str, kind: Kind, comma: bool) -> str:
    if kind == "text":
        return f"nullif({cell}, '')"
    if kind == "boolean":
        return f"TRY_CAST(trim({cell}) AS BOOLEAN)"
    if kind == "date":
        # DuckDB would read 01/02/03 as a day in the year 1.
        year_first = rf"regexp_matches({cell}, '^\s*\d{{4}}\D')"
        return f"CASE WHEN {year_first} THEN TRY_CAST({cell} AS TIMESTAMPTZ)::TIMESTAMP END"
    digits = f"replace(replace({cell}, '.', '?'), ',', '.')" if comma else cell
    # DuckDB would read the code 1_2 as 12.
    return f"CASE WHEN NOT contains({cell}, '_') THEN TRY_CAST({digits} AS DOUBLE) END"
