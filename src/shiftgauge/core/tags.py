"""The predictions of a model that gives a row any number of tags, and the one reader of tags."""

import ast
import json
import re
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from shiftgauge.core import limits
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.classes import UNKNOWN, class_numbers, name_of, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.predictions import Predictions, Rows, TaskName, names_for, restored, score_kind
from shiftgauge.core.scores import refuse_non_finite

NO_TAG = "(no tag)"
"""The label of a row that has none, where a blank would mean that it is not labelled."""

_SAY_NO_TAG = {"", NO_TAG, "no tag", "no tags", "none", "(none)", "-", "set()"}
_SAY_MISSING = {"n/a", "#n/a", "na", "nan", "null"}
_SEPARATORS = re.compile(r"[,;|\n]")
_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
MARKS = {"0": False, "1": True, "0.0": False, "1.0": True, "false": False, "true": True}
MARKS |= {"no": False, "yes": True}
_SMALLEST = 1e-30


class Tags(Predictions):
    """What `Predictions(..., task="multilabel")` gives. `views` is (rows, views, tags).

    >>> tags = Predictions(probabilities=[[0.9, 0.4]], classes=["a", "b"], task="multilabel", thresholds=0.3)
    >>> tags.decisions.tolist(), tags.tag(1).classes
    ([[True, True]], ('not b', 'b'))
    """

    task: ClassVar[TaskName] = "multilabel"
    _takes = ("probabilities", "logits", "classes", "decisions", "thresholds", "views")
    _stored: ClassVar[Mapping[str, tuple[str, type]]] = {
        "scores": ("log_odds", float),
        "decisions": ("decisions", bool),
        "features": ("features", float),
        "views": ("views", bool),
    }

    log_odds: Floats
    decisions: Bools  # type: ignore[assignment]
    views: Bools | None  # type: ignore[assignment]
    cuts: Floats | None = None
    """The log-odds of the thresholds, if they were given."""

    def _fill(self, scores: Floats, given: dict[str, Any], rows: Rows) -> None:
        kind = score_kind(given)
        limits.refuse_above(scores.shape[1], limits.CLASSES, "tags", f"The table of {kind}")
        refuse_non_finite(scores, kind)
        self.named, self.classes = "classes" in given, names_for(scores.shape[1], given.get("classes"))
        self.log_odds = scores.astype(np.float64) if kind == "logits" else _log_odds(scores)
        self.decided = "decisions" in given or "thresholds" in given
        if "decisions" in given and "thresholds" in given:
            raise InputError("Expected decisions= or thresholds=, got both. Give only one of them.")
        if "decisions" in given:
            decisions, unknown = read_tags(given["decisions"], self.classes, "decisions")
            if unknown:
                raise InputError(
                    f"The decisions hold {listed(unknown)}, but the tags are {listed(self.classes)}. "
                    "Name the score columns with classes=."
                )
            self.decisions = decisions[rows]
        else:
            cuts = thresholds_of(given.get("thresholds", 0.5), self.classes)
            self.cuts = _log_odds(cuts[None])[0] if self.decided else None
            self.decisions = scores >= (_log_odds(cuts[None]) if kind == "logits" else cuts).astype(
                scores.dtype
            )
        if "views" in given:
            self.views = np.asarray(given["views"]).astype(bool)[rows]
            if self.views.shape[::2] != self.log_odds.shape or self.views.ndim != 3:
                raise InputError(
                    f"Expected views= of shape (rows, views, {len(self.classes)} tags), got "
                    f"{self.views.shape}. Give each view's decisions as 0 and 1."
                )

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} rows, tags {listed(self.classes)})"

    @property
    def probabilities(self) -> Floats:
        return np.exp(-np.logaddexp(0, -self.log_odds))

    def _at(self, thresholds: Any) -> Self:
        if self.decided:
            raise InputError("Expected decisions or thresholds=, got both. Give only one of them.")
        cuts = _log_odds(thresholds_of(thresholds, self.classes)[None])[0]
        return self._with(cuts=cuts, decisions=self.log_odds >= cuts, decided=True)

    def _reordered(self, places: Ints) -> dict[str, Any]:
        order = np.argsort(places)
        arrays = self._by_row() | ({} if self.cuts is None else {"cuts": self.cuts})
        return {field: array[..., order] for field, array in arrays.items() if field != "features"}

    def tag(self, place: int) -> Predictions:
        """One tag as two classes: "not <tag>" and "<tag>"."""
        odds, name = self.log_odds[:, place], self.classes[place]
        arrays = {
            "scores": -np.logaddexp(0, np.column_stack([odds, -odds])),
            "decisions": self.decisions[:, place],
        }
        if self.views is not None:
            arrays["views"] = self.views[:, :, place]
        second = self.second.tag(place) if isinstance(self.second, Tags) else None
        alone = restored("classification", (f"not {name}", name), arrays, self.decided)
        return alone._with(features=self.features, second=second, kept=self.kept, _inputs=self._inputs)


def _log_odds(chances: Floats) -> Floats:
    outside = ((chances < -1e-6) | (chances > 1 + 1e-6)).any(axis=1)
    if outside.any():
        row = int(outside.argmax())
        percent = chances.min() >= 0 and 20 < chances.max() <= 100
        raise InputError(
            f"Expected each tag's probability in [0, 1], but row {row} (counting from 0) runs from "
            f"{chances[row].min():.4g} to {chances[row].max():.4g}. They look like "
            + ("percentages: divide them by 100." if percent else "logits: pass them as logits.")
        )
    chances = chances.astype(np.float64, copy=False)
    odds: Floats = np.maximum(chances, _SMALLEST)
    odds /= np.maximum(1 - chances, _SMALLEST)
    return np.log(odds, out=odds)


def thresholds_of(given: Any, tags: Sequence[str]) -> Floats:
    if hasattr(given, "keys"):
        names = [name_of(name) for name in list(given.keys())]
        places = class_numbers(names, tags)
        if UNKNOWN in places:
            raise InputError(
                f"Expected thresholds for the tags {listed(tags)}, got {listed(names)}. Use the tags' names."
            )
        by_place = dict(zip(places, dict(given).values(), strict=True))
        given = [by_place.get(place, 0.5) for place in range(len(tags))]
    try:
        cuts = np.broadcast_to(np.asarray(given, dtype=float), len(tags))
    except (TypeError, ValueError):
        cuts = np.array([np.nan])
    if not ((cuts >= 0) & (cuts <= 1)).all():
        raise InputError(
            f"Expected thresholds= from 0 to 1, got {str(given)[:80]}. Give one probability, or one for each "
            f"of the {len(tags)} tags."
        )
    return cuts


def read_tags(truths: Any, tags: Sequence[str], what: str = "labels") -> tuple[Bools, list[str]]:
    """Which tags each row has, and the names that are none of `tags`. A blank cell has no tag.

    >>> read_tags(["Sport; news", "[]", {"food"}], ["news", "sport"])
    (array([[ True,  True],
           [False, False],
           [False, False]]), ['food'])
    """
    found, unknown = tag_table(truths, tags, what)
    return np.ascontiguousarray(found[:, : len(tags)]), unknown


def tag_table(truths: Any, tags: Sequence[str], what: str = "labels") -> tuple[Bools, list[str]]:
    """As `read_tags`, with a further column for each unknown name. With no `tags`, it finds them."""
    if hasattr(truths, "columns") or hasattr(truths, "column_names"):
        names = [name_of(name) for name in getattr(truths, "column_names", None) or truths.columns]
        if len(names) > 1 or UNKNOWN not in class_numbers(names, tags):
            return _from_frame(np.asarray(truths), names, tags, what)
        truths = np.asarray(truths)[:, 0]
    if hasattr(truths, "detach"):
        truths = truths.detach().cpu().numpy()
    truths = truths.toarray() if hasattr(truths, "toarray") else truths
    if isinstance(truths, np.ndarray) and truths.ndim == 2 and truths.dtype.kind in "biuf":
        return _from_frame(truths, list(numbered(truths.shape[1])), tags, what)
    if isinstance(truths, str | bytes | Mapping) or not isinstance(truths, Iterable):
        raise InputError(f"Expected the {what} to have the tags of each row, got {type(truths).__name__}.")
    return _from_cells(truths.to_pylist() if hasattr(truths, "to_pylist") else truths, tags, what)


def _from_frame(cells: Any, names: list[str], tags: Sequence[str], what: str) -> tuple[Bools, list[str]]:
    places = class_numbers(names, tags)
    if len(names) == len(tags) and numbered(len(tags)) in (tuple(names), tuple(tags)) and UNKNOWN in places:
        places = list(range(len(tags)))
    if missing := [tag for place, tag in enumerate(tags) if places.count(place) != 1]:
        raise InputError(
            f"Expected one column of 0 and 1 for each tag in the {what}, got the columns {listed(names)}. "
            f"Give exactly one for {listed(missing)}."
        )
    marks = read_marks(cells, names, what)
    others = [at for at, place in enumerate(places) if place == UNKNOWN and (not tags or marks[:, at].any())]
    return marks[:, [*map(places.index, range(len(tags))), *others]], [names[at] for at in others]


def read_marks(cells: Any, names: Sequence[str], what: str) -> Bools:
    """A matrix of 0 and 1, false and true, or no and yes, whose columns have `names`."""
    marks = cells
    if cells.dtype.kind not in "biuf":
        read = [MARKS.get(name_of(cell).strip().casefold(), np.nan) for cell in cells.ravel().tolist()]
        marks = np.array(read, dtype=float).reshape(cells.shape)
    if (bad := (marks != 0) & (marks != 1)).any():
        row, column = np.argwhere(bad)[0]
        raise InputError(
            f"Expected 0 or 1 in row {row} (counting from 0) of the {what} for {names[column]!r}, got "
            f"{str(cells[row, column])[:60]!r}. Correct it, or remove the row."
        )
    return np.asarray(marks == 1)


def _from_cells(cells: Iterable[Any], tags: Sequence[str], what: str) -> tuple[Bools, list[str]]:
    distinct: dict[str | tuple[str, ...] | frozenset[str], int] = {}
    rows = np.array([distinct.setdefault(_key(cell), len(distinct)) for cell in cells], dtype=np.intp)
    lists = [_split(key, tags) if isinstance(key, str) else key for key in distinct]
    if lists and all(_are_marks(each, tags) for each in lists):
        return read_marks(np.array(lists, dtype=object), tags, what)[rows], []
    names = list(dict.fromkeys(name for each in lists for name in sorted(each) if name))
    places = dict(zip(names, _tag_places(names, tags), strict=True))
    unknown = [name for name in names if places[name] == UNKNOWN]
    _refuse_doubtful(lists, unknown, tags, what)
    limits.refuse_above(len(unknown), limits.CLASSES, "unknown tags", f"The column of {what}")
    places |= {name: place for place, name in enumerate(unknown, len(tags))}
    found = np.zeros((len(lists), len(tags) + len(unknown)), dtype=bool)
    for row, each in enumerate(lists):
        found[row, [places[name] for name in each if name]] = True
    return found[rows], unknown


def _refuse_doubtful(
    lists: Sequence[Collection[str]], unknown: Sequence[str], tags: Sequence[str], what: str
) -> None:
    names = {name for each in lists for name in each}
    if missing := [name for name in unknown if name.casefold() in _SAY_MISSING]:
        raise InputError(
            f"The {what} hold {listed(missing)}, which could mean no tag or no label. Write [] for a row "
            "with no tag, and leave a row that is not labelled blank."
        )
    if any(tag.isdecimal() or tag.casefold() in MARKS for tag in tags):
        return
    if str(len(tags)) in unknown and "0" not in names:
        raise InputError(f"The {what} seem to number the tags from 1. Give the names, {listed(tags)}.")
    if names.intersection(tags) and any(_are_marks(each, tags) for each in lists):
        raise InputError(f"The {what} mix rows of 0 and 1 with the tags' names. Give all in one form.")


def _key(cell: Any) -> str | tuple[str, ...] | frozenset[str]:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Mapping):
        marks = {name_of(tag): MARKS.get(name_of(mark).casefold() or "0") for tag, mark in cell.items()}
        if None in marks.values():
            raise InputError(f"Expected 0 or 1 for each tag, got {str(cell)[:80]}. Give the tags' names.")
        return frozenset(tag for tag, mark in marks.items() if mark)
    if isinstance(cell, bytes) or not isinstance(cell, Iterable):
        return name_of(cell)
    names = map(name_of, cell.tolist() if hasattr(cell, "tolist") else cell)
    return frozenset(names) if isinstance(cell, set | frozenset) else tuple(names)


def cell_text(cell: Any) -> str:
    """Any one cell as text that is read the same."""
    key = _key(cell)
    return key if isinstance(key, str) else json.dumps(key if isinstance(key, tuple) else sorted(key))


def _are_marks(parts: Iterable[str], tags: Sequence[str]) -> bool:
    whole = isinstance(parts, tuple) and len(parts) == len(tags) > 0
    return whole and all(part.casefold() in MARKS for part in parts)


def _tag_places(names: Sequence[str], tags: Sequence[str]) -> list[int]:
    """Whole numbers stand for places only when no tag is itself named by one."""
    by_place = {} if any(map(str.isdecimal, tags)) else {str(place): place for place in range(len(tags))}
    return [by_place.get(name, place) for name, place in zip(names, class_numbers(names, tags), strict=True)]


def _split(cell: str, tags: Sequence[str]) -> tuple[str, ...] | frozenset[str]:
    text = cell.strip()
    if cell in tags or text.casefold() in (tag.casefold() for tag in tags):
        return (cell,)
    if text.casefold() in _SAY_NO_TAG:
        return ()
    if text[0] + text[-1] in ("[]", "()", "{}"):
        return _bracketed(text)
    words = re.split(r"[\s/]+", text)
    if len(words) > 1 and tags and UNKNOWN not in class_numbers(words, tags):
        return tuple(words)
    return tuple(part.strip() for part in _SEPARATORS.split(text) if part.strip())


def _bracketed(text: str) -> tuple[str, ...] | frozenset[str]:
    """A list as JSON, Python, NumPy or a database prints it."""
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError):
        parsed = text
    if not isinstance(key := _key(parsed), str):
        return key
    inner = text[1:-1].strip()
    if inner[:1] in ("'", '"') and not _QUOTED.sub("", inner).strip(", \n"):
        return tuple(map(_unquoted, _QUOTED.findall(inner)))
    parts = inner.split() if re.fullmatch(r"([0-9.\s]|True|False)*", inner) else _SEPARATORS.split(inner)
    return tuple(part.strip(" '\"").removesuffix(".") for part in parts if part.strip())


def _unquoted(text: str) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):
            return str(ast.literal_eval(text))
    except (ValueError, SyntaxError):
        return text[1:-1]


def tags_text(names: Iterable[str]) -> str:
    """One row's tags as a cell that `read_tags` reads back. It is never blank.

    >>> tags_text(["news", "sport"]), tags_text([]), tags_text(["a, b"])
    ('news, sport', '(no tag)', '["a, b"]')
    """
    names = list(names)
    if all(map(_needs_no_quotes, names)):
        return ", ".join(names) or NO_TAG
    # A list of the tags "0" and "1" would read as a row of marks.
    like_marks = all(name.casefold() in MARKS for name in names)
    return json.dumps(dict.fromkeys(names, 1) if like_marks else names, ensure_ascii=False)


@lru_cache(maxsize=limits.CLASSES)
def _needs_no_quotes(name: str) -> bool:
    return name[:1].isalpha() and _split(name, ()) == (name,) and name.casefold() not in MARKS


def tag_texts(truths: Any, tags: Sequence[str], what: str = "labels") -> list[str]:
    """Each row's canonical text: its tags in the model's order and spelling, and then any unknown ones."""
    found, unknown = tag_table(truths, tags, what)
    order = [*range(len(tags)), *(len(tags) + np.argsort(unknown, kind="stable")).tolist()]
    names = np.array([*tags, *unknown], dtype=object)[order]
    packed = np.ascontiguousarray(np.packbits(found, axis=1))
    keys = packed.view(f"V{packed.shape[1]}")[:, 0] if packed.shape[1] else np.zeros(len(found))
    _, firsts, rows = np.unique(keys, return_index=True, return_inverse=True)
    texts = [tags_text(names[row]) for row in found[firsts][:, order]]
    return [texts[row] for row in rows.tolist()]
