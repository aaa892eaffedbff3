"""How a column has moved: by a broken feed, or as a new population would."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shiftgauge.causes.columns import code_of, sizes_of
from shiftgauge.causes.moves import Move
from shiftgauge.core.arrays import Bools
from shiftgauge.data.spellings import gist, share

FAULTS = ("blank", "stuck", "units", "respelt")
_RISE, _STEEP_RISE = 3, 10
# A column is stuck if under this share of its other values is left.
_LEFT = 0.05
# For a factor of at least this size, how much its logarithm may vary over the deciles, as a share of itself.
_FACTORS, _SURE_FACTORS = ((1.9, 0.15), (7, 0.4)), ((7, 0.15), (40, 0.4))
_ROUND_FACTORS = np.array([10, 60, 100, 1000, 3600, 1e4, 1e6, 1e9])
_NEAR = 0.4
_RARE, _MANY_BLANKS = 0.01, 0.2


class Finding(NamedTuple):
    kind: str
    """One of `FAULTS`, or "population"."""
    words: str
    """What follows the column's name in a sentence."""
    rows: Bools | None = None
    """The new rows that are broken."""
    doubtful: bool = False
    """Whether sound data that is narrower, or later, would look the same."""


def finding_for(move: Move) -> Finding | None:
    checks: tuple[Callable[[Move], Finding | None], ...] = (
        (_blank, _stuck, _scaled, _placeholder, _far_out)
        if move.column.is_numeric
        else (_blank, _respelt, _stuck)
    )
    faults = [found for check in checks if (found := check(move))]
    if faults or not move.departs_from(move.before):
        return min(faults, key=_weakness, default=None)
    return Finding("population", f"has moved: {_change(move)}")


def _weakness(fault: Finding) -> tuple[bool, bool]:
    """A few more blanks must not hide that all the other rows are in other units."""
    return fault.doubtful, fault.rows is None or bool(fault.rows.mean() < 0.5)


def _of(rows: Bools) -> str:
    return "every row" if rows.all() else f"{share(int(rows.sum()), len(rows))} of the rows"


def _blank(move: Move) -> Finding | None:
    rows, before = np.isnan(move.codes), move.before[-1]
    if not move.has_risen(before, rows, _RISE):
        return None
    what = "blank or no number" if move.column.is_numeric else "blank"
    words = f"is {what} in {_of(rows)}, against {before:.0%} of the labelled ones"
    return Finding("blank", words, rows, doubtful=before > 0 and rows.mean() - before < _MANY_BLANKS)


def _commonest(move: Move) -> tuple[float, Bools, float] | None:
    """A value, the rows that have it, and the most that its share can have been."""
    values, counts = np.unique(move.codes[~np.isnan(move.codes)], return_counts=True)
    if not len(values):
        return None
    rows = move.codes == values[counts.argmax()]
    return float(values[counts.argmax()]), rows, float(move.before[move.cells[rows.argmax()]])


def _shown(move: Move, code: float) -> str:
    if move.column.is_numeric:
        return f"{code:.6g}"
    if code >= 0:
        return repr(move.column.categories[int(code)])
    return next((f"{text!r:.60}" for text in move.strangers if code_of(text) == code), "one value")


def _is_few_valued(move: Move) -> bool:
    return not move.column.is_numeric or bool(move.before[1:-1:2].sum() > 0.5)


def _stuck(move: Move) -> Finding | None:
    if (found := _commonest(move)) is None:
        return None
    value, rows, before = found
    others = 1 - before - move.before[-1]
    if 1 - rows.mean() - move.now[-1] > _LEFT * others or not move.has_risen(before, rows, _STEEP_RISE):
        return None
    if move.before.max() > 1 - _RARE:  # It was one value before too, such as the year.
        return None
    # The rows of one site or month have one value too.
    return Finding("stuck", f"is stuck at {_shown(move, value)} in {_of(rows)}", rows, _is_few_valued(move))


def _scaled(move: Move) -> Finding | None:
    present = ~np.isnan(move.codes)
    sizes = sizes_of(move.codes[present])
    if not sizes or not move.column.sizes:
        return None
    logs = np.log(sizes) - np.log(move.column.sizes)
    factor = float(np.median(logs))
    scatter = np.sort(np.abs(logs - factor))[-3]
    if not any(abs(factor) > np.log(least) and scatter < most * abs(factor) for least, most in _FACTORS):
        return None
    # Most of a sparse column's zeros stay where they were, so the test is of its other values.
    outside = np.abs(move.codes) * np.sign(factor) > move.column.sizes[-1 if factor > 0 else 0] * np.sign(
        factor
    )
    nonzero = present & (move.codes != 0)
    if not move.departs_from(move.before) and not move.is_rare(0.1, outside[nonzero]):
        return None
    sure = any(abs(factor) > np.log(least) and scatter < most * abs(factor) for least, most in _SURE_FACTORS)
    nearest = _ROUND_FACTORS[np.abs(np.log(_ROUND_FACTORS) - abs(factor)).argmin()]
    times = nearest if abs(np.log(nearest) - abs(factor)) < _NEAR else float(f"{np.exp(abs(factor)):.2g}")
    words = (
        f"has values about {times:,.12g} times {'larger' if factor > 0 else 'smaller'} than the labelled ones"
    )
    return Finding("units", f"{words}, as in other units", present, not sure)


def _placeholder(move: Move) -> Finding | None:
    """Some rows have one value that hardly any had, such as -999."""
    if (found := _commonest(move)) is None:
        return None
    value, rows, before = found
    if move.cells[rows.argmax()] % 2 == 0 and any(move.column.slacks):
        before = min(before, 0.1)  # A value in more rows than that would have been a mark.
    if before > 0.1 + _RARE or not move.has_risen(before, rows, _RISE if before > _RARE else _STEEP_RISE):
        return None
    far = move.column.far_out(move.codes[rows]).all()
    if _is_few_valued(move) and not far:
        return None  # A new value is then the next month or grade.
    return Finding("stuck", f"is stuck at {_shown(move, value)} in {_of(rows)}", rows, doubtful=not far)


def _far_out(move: Move) -> Finding | None:
    rows, column = move.column.far_out(move.codes), move.column
    if column.far is None or not move.has_risen(column.far / sum(column.counts), rows, _STEEP_RISE):
        return None
    example, usual = (
        np.sort(move.codes[rows])[rows.sum() // 2],
        f"{column.marks[0]:.3g} to {column.marks[-1]:.3g}",
    )
    words = f"is far from its usual {usual} in {_of(rows)}, at about {example:.2g}, as in other units"
    return Finding("units", words, rows, doubtful=True)


def _respelt(move: Move) -> Finding | None:
    known = {gist(category): category for category in reversed(move.column.categories)}
    texts = [text for text in move.strangers if gist(text) in known]
    rows = np.isin(move.codes, [code_of(text) for text in texts])
    if not texts or not move.has_risen(min(move.before[-2], _RARE), rows, _RISE):
        return None
    words = f"is spelt otherwise in {_of(rows)}, such as {texts[0]!a:.60} for {known[gist(texts[0])]!a:.60}"
    return Finding("respelt", words, rows)


def _change(move: Move) -> str:
    """The share of rows that has changed most."""
    column = move.column
    cells = np.arange(column.size)
    if column.is_numeric:
        options = {"blank": cells == cells[-1]}
        for place, mark in enumerate(column.marks):
            options[f"above {mark:.6g}" if column.slacks[place] else f"above {mark:.4g}"] = (
                cells > 2 * place + 1
            ) & (cells < cells[-1])
            if column.slacks[place]:
                options[f"below {mark:.6g}"] = cells <= 2 * place
    else:
        rare = "with rare or new values" + "".join(
            f" such as {text!r:.60}" for text in list(move.strangers)[:1]
        )
        names = [*(f"with {category!r:.60}" for category in column.categories), rare, "blank"]
        options = {name: cells == cell for cell, name in enumerate(names)}
    # Of two shares that change alike, the one that grew says more.
    gaps = {name: float((move.now - move.before)[chosen].sum()) for name, chosen in options.items()}
    what = max(gaps, key=lambda name: round(max(gaps[name], -0.7 * gaps[name]), 9))
    before, now = move.before[options[what]].sum(), move.now[options[what]].sum()
    return f"the rows {'that are ' * (what == 'blank')}{what} went from {before:.0%} to {now:.0%}"
