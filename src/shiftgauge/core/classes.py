"""Class names, and the one reader of labels. docs/labels.md gives its rules."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice

UNKNOWN = -1
"""The number of a label that names none of the model's classes. It always counts as a mistake."""
NO_ANSWER = -2
"""The decision of a row whose answer names no class. It equals no label, so it too is always a mistake."""
OTHER = " (another class)"
"""Ends a label that is none of the model's classes, whatever comes before it."""
ANSWERS = (
    ("0", "1"),
    ("-1", "1"),
    ("false", "true"),
    ("no", "yes"),
    ("negative", "positive"),
    ("neg", "pos"),
    ("n", "y"),
    ("f", "t"),
)
"""Ways to say no and yes."""

_SAYS_YES = {word: bool(place) for pair in ANSWERS for place, word in enumerate(pair)}
_ENOUGH_TO_TELL = 10


def name_of(value: object) -> str:
    """The text of a class or label, so that 1, 1.0 and "1" are one class. Missing gives ""."""
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, float | np.floating):
        return "" if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return "" if value is None or type(value).__name__ in ("NAType", "NaTType") else str(value)


def is_given(label: str, classes: Sequence[str]) -> bool:
    """False for a blank, and for what a database writes in its place."""
    return bool(label.strip()) and (label.strip() not in ("NULL", "null", "\\N") or label in classes)


def class_names(values: Iterable[object]) -> tuple[str, ...]:
    names = tuple(name_of(value) for value in (values.tolist() if hasattr(values, "tolist") else values))
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"Each class needs its own name, but {listed(repeated)} is given more than once.")
    return names


def numbered(count: int) -> tuple[str, ...]:
    """The names of classes that have none."""
    return tuple(str(number) for number in range(count))


def decision_counts(decisions: Ints, classes: int, weights: Any = None) -> Any:
    """`np.bincount`, which leaves out NO_ANSWER."""
    return np.bincount(decisions - NO_ANSWER, weights, classes - NO_ANSWER)[-NO_ANSWER:]


def at_decisions(chances: Floats, decisions: Ints) -> Floats:
    """Each row's chance for its decision, which is 0 for NO_ANSWER."""
    return np.where(decisions == NO_ANSWER, 0, chances[np.arange(len(decisions)), decisions])


def renumbered(decisions: Ints, places: Any) -> Ints:
    """The decisions once each class has moved to its place."""
    return np.where(decisions == NO_ANSWER, NO_ANSWER, np.asarray(places)[decisions])


def distinct_names(values: Any, what: str = "labels") -> tuple[list[str], Ints]:
    """The distinct names among `values`, and each row's place in that list."""
    array = np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(
            f"Expected one value a row in the {what}, got shape {array.shape}. "
            'If they are one-hot, pass their argmax. If a row may have several tags, pass task="multilabel".'
        )
    if array.dtype.kind in "biuf":
        unique, inverse = np.unique(array, return_inverse=True)
        return [name_of(value) for value in unique], inverse
    places: dict[str, int] = {}
    rows = [places.setdefault(name_of(value), len(places)) for value in array.tolist()]
    return list(places), np.array(rows, dtype=np.intp)


def refuse_empty(names: list[str], rows: Ints, what: str) -> None:
    """Takes what `distinct_names` gave."""
    if "" in names:
        row = int(np.argmax(rows == names.index("")))
        raise InputError(f"Row {row} (counting from 0) is empty in the {what}. Fill it in or remove the row.")


def _plain(name: str) -> str:
    """What is left of a name once a person or a spreadsheet has retyped it."""
    name = unicodedata.normalize("NFKC", name).strip().casefold()
    name = name.removesuffix(".") or name
    try:
        return name_of(float(name)) or name
    except ValueError:
        return name


def _loose(name: str) -> str:
    plain = _plain(name)
    return {"true": "1", "false": "0"}.get(plain, plain)


def _whole(word: str) -> int | None:
    return int(word) if re.fullmatch(r"-?[0-9]{1,18}", word) else None


def _places(keys: Iterable[str]) -> dict[str, int]:
    """Each key's place, or UNKNOWN for one that is repeated."""
    places: dict[str, int] = {}
    for number, key in enumerate(keys):
        places[key] = UNKNOWN if key in places else number
    return places


def class_numbers(names: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Each class name's place in `classes`: by its exact spelling, or else by the one that it can mean."""
    exact, loose = _places(classes), _places(map(_loose, classes))
    return [exact.get(name, loose.get(_loose(name), UNKNOWN)) for name in names]


def _answer_places(words: Sequence[str]) -> dict[bool, int]:
    """The places of the classes that mean no and yes, if the names say so."""
    two = len(words) == 2
    for no, yes in ANSWERS:
        # Among more classes, numbers and letters are plain names.
        if no in words and yes in words and (two or len(yes) > 1):
            return {False: words.index(no), True: words.index(yes)}
    for place, word in enumerate(words if two else ()):
        if re.fullmatch(rf"(not|non|no)[ _-]?{re.escape(word)}", words[1 - place]):
            if word not in _SAYS_YES and _whole(word) is not None:
                return {}
            yes_place = place if _SAYS_YES.get(word, True) else 1 - place
            return {False: 1 - yes_place, True: yes_place}
    return {}


def _is_slip(word: str, name: str) -> bool:
    """Whether `word` is `name` with one letter wrong, or with its letters swapped."""
    longest = max(len(word), len(name))
    if not name.isalpha() or word[0] != name[0] or abs(len(word) - len(name)) > 1:
        return False
    shared = sum(block.size for block in SequenceMatcher(None, word, name).get_matching_blocks())
    return sorted(word) == sorted(name) or (longest > 3 and shared >= longest - 1)


class LabelReader:
    """What labels mean for one list of classes.

    A label's number never depends on the labels that came with it, so labels may come in any batches.
    Together they can show that this reading is wrong (`check`) or unsure (`doubts`).

    >>> reader = LabelReader(["spam", "not spam"])
    >>> [reader.number(label) for label in ("Spam ", "TRUE", "no", "fox")]
    [0, 0, 1, -1]
    """

    def __init__(self, classes: Sequence[str]) -> None:
        self.classes = tuple(classes)
        self._words = words = [_plain(name) for name in classes]
        self._exact, self._respelt = _places(classes), _places(words)
        self._answers = _answer_places(words)
        self._numeric = any(_whole(word) is not None for word in words)
        self._lone = self.classes == (f"not {classes[-1]}", classes[-1])
        self._numbers: dict[str, int] = {}

    def number(self, label: str) -> int:
        """The label's place in the classes, or UNKNOWN."""
        if label not in self._numbers:
            self._numbers[label] = self._exact[label] if label in self._exact else self._read(_plain(label))
        return self._numbers[label]

    def name(self, label: str) -> str:
        """The class's own spelling, or the label if it is none."""
        return label if (number := self.number(label)) == UNKNOWN else self.classes[number]

    def same(self, label: str, other: str) -> bool:
        number = self.number(label)
        return number == self.number(other) and (number != UNKNOWN or _plain(label) == _plain(other))

    def _read(self, word: str) -> int:
        if word in self._respelt:
            return self._respelt[word]
        if self._is_answer(word):
            return self._answers.get(_SAYS_YES[word], UNKNOWN)
        if (place := self._place(word)) is not None:
            return place if 0 <= place < len(self.classes) else UNKNOWN
        return 0 if self._is_rest(word) else UNKNOWN

    def _is_answer(self, word: str) -> bool:
        if word not in _SAYS_YES or word in self._respelt:
            return False
        if _whole(word) is not None:
            return len(self.classes) == 2 and bool(self._answers)
        return len(word) > 1 or len(self.classes) == 2 or bool(self._answers)

    def _place(self, word: str) -> int | None:
        """Whole numbers stand for places only when no class is itself named by one."""
        return None if self._numeric else _whole(word)

    def _is_rest(self, word: str) -> bool:
        """A log with the one column p_spam has the classes "not spam" and "spam", and "ham" is the first."""
        if not self._lone or word in self._respelt or self._is_answer(word) or self._place(word) is not None:
            return False
        readable = any(map(str.isalnum, word)) and not word.endswith(OTHER)
        return readable and not _is_slip(word, self._words[1])

    def rest_names(self, labels: Iterable[str]) -> list[str]:
        """The labels that give the other class of a lone column a name of its own, each in one spelling."""
        found = {_plain(label): label for label in sorted(labels, reverse=True)} if self._lone else {}
        opposite = {word for pair in ANSWERS if self._words[-1] in pair for word in pair} - {self._words[-1]}
        return sorted(label for word, label in found.items() if word in opposite or self._is_rest(word))

    def check(self, counts: Mapping[str, int], new: Collection[str] | None = None) -> None:
        """Refuse labels that may well mean something else. `counts` has the rows of each, `new` included."""
        words = {_plain(label) for label in (counts if new is None else new) if label not in self._exact}
        words -= self._respelt.keys()
        faults = (
            self._answer_fault(words, counts),
            self._rest_fault(words, counts),
            self._numeric_fault(words, counts) if self._numeric else self._place_fault(words, counts),
        )
        fault = next(filter(None, faults), None)
        if fault:
            raise InputError(
                f"Expected labels among the classes {listed(self.classes)}, got {listed(sorted(counts))}. "
                f"{fault} Give each label as its class's name, or name the columns with classes= (--classes)."
            )

    def _known(self, labels: Iterable[str]) -> set[int]:
        return {self.number(label) for label in labels} - {UNKNOWN}

    def _answer_fault(self, words: set[str], seen: Collection[str]) -> str | None:
        answers = [word for word in words if self._is_answer(word)]
        if answers and not self._answers and (len(self.classes) == 2 or not self._known(seen)):
            return "It is not clear which class means yes."
        if len(self.classes) == 2 and self._answers and {"-1", "0"} <= set(map(_plain, seen)):
            return "It is not clear whether -1 and 0 both mean no."
        numbers_are_places = not self._numeric and not {"true", "false"} & set(self._words)
        if numbers_are_places and self._answers.get(True) == 0 and {"0", "1"} & set(answers):
            return f"1 could mean yes, which is {self.classes[0]!r}, or the place of {self.classes[1]!r}."
        return None

    def _rest_fault(self, words: set[str], seen: Collection[str]) -> str | None:
        if any(map(self._is_rest, words)) and len(self.rest_names(seen)) > 1 and 1 not in self._known(seen):
            return f"It is not clear whether one of them means {self.classes[1]!r}."
        return None

    def _place_fault(self, words: set[str], seen: Collection[str]) -> str | None:
        count = len(self.classes)
        if str(count) in words and 0 not in self._places_among(seen):
            return "They probably count from 1, and a number is a place in that list from 0."
        if "-1" in words and self.number("-1") == UNKNOWN and not {0, count - 1} <= self._places_among(seen):
            return "They may count from -1, and a number is a place in that list from 0."
        return None

    def _numeric_fault(self, words: set[str], counts: Mapping[str, int]) -> str | None:
        """A few labels may be a class that the model lacks, but many are another way to count."""
        if not any(self._read(word) == UNKNOWN and not word.endswith(OTHER) for word in words):
            return None
        labels = [label for label in counts if not label.endswith(OTHER)]
        if sum(counts[label] for label in labels) < _ENOUGH_TO_TELL:
            return None
        count, numbers = len(self.classes), {_whole(_plain(label)) for label in labels} - {None}
        strays = {number for number in numbers if self.number(str(number)) == UNKNOWN}
        for first in (0, 1, -1):
            if strays and numbers <= set(range(first, first + count)):
                return f"They probably count from {first}."
        if self.classes == numbered(count) and not self._known(labels):
            return "None of them names a class."
        return None

    def _places_among(self, labels: Iterable[str]) -> set[int]:
        places = (self._place(_plain(label)) for label in labels if label not in self._exact)
        return {place for place in places if place is not None}

    def unsettled(self, labels: Collection[str]) -> list[str]:
        """The labels that are read as places, while no 0 has shown that they do not count from 1."""
        if self._numeric or 0 in self._places_among(labels):
            return []
        places = [label for label in labels if self._places_among([label]) and self.number(label) != UNKNOWN]
        return [label for label in places if not self._is_answer(_plain(label))]

    def fits_from_one(self, labels: Sequence[str], decisions: Ints) -> bool:
        """Whether the model would be right more often if the unsettled labels counted from 1."""
        unsettled = set(self.unsettled(set(labels)))
        if not unsettled:
            return False
        rows = [row for row, label in enumerate(labels) if label in unsettled]
        gaps = np.array([self.number(labels[row]) for row in rows]) - decisions[..., rows]
        return bool((gaps == 1).sum() > (gaps == 0).sum())

    def doubts(self, labels: Collection[str]) -> list[Notice]:
        """How labels were read that could mean something else."""
        notices = []
        if unsettled := sorted(self.unsettled(labels)):
            message = (
                f"The labels {listed(unsettled)} are read as places from 0, so as "
                f"{listed(map(self.name, unsettled))}. No label is 0, so they may count from 1. "
                "Give them again as class names."
            )
            notices.append(Notice("labels_as_places", message))
        rest = [label for label in self.rest_names(labels) if self._is_rest(_plain(label))]
        spellings = {_plain(label) for label in labels if self.number(label) == 0} if rest else set()
        if rest and (len(spellings - {self._words[0]}) > 1 or 1 not in self._known(labels)):
            message = (
                f"The labels {listed(rest)} are read as {self.classes[0]!r}. If one is a typing slip, or "
                f"means {self.classes[1]!r}, correct it."
            )
            notices.append(Notice("labels_merged", message))
        return notices

    def read(
        self,
        values: Any,
        what: str = "labels",
        decisions: Ints | None = None,
        earlier: Mapping[str, int] | None = None,
    ) -> tuple[Ints, dict[str, int]]:
        """Each row's class number, and the rows of each label, with the `earlier` ones added."""
        names, rows = distinct_names(values, what)
        refuse_empty(names, rows, what)
        counts = Counter(earlier) + Counter(dict(zip(names, np.bincount(rows).tolist(), strict=True)))
        self.check(counts, names)
        if (
            decisions is not None
            and len(decisions) == len(rows) >= _ENOUGH_TO_TELL
            and self.unsettled(counts)
            and self.fits_from_one([names[place] for place in rows], decisions)
        ):
            raise InputError(
                f"The {what} hold {listed(sorted(names))} and no 0, and fit the model's decisions better if "
                f"they count from 1. Give each as its class's name: {listed(self.classes)}."
            )
        return np.array([self.number(name) for name in names], dtype=np.intp)[rows], dict(counts)

    def unknown(self, labels: Iterable[str]) -> list[str]:
        return [label for label in labels if self.number(label) == UNKNOWN]


def encode(
    values: Any, classes: Sequence[str], what: str = "labels", decisions: Ints | None = None
) -> tuple[Ints, list[str]]:
    """Turn labels into class numbers. Also returns the names that match no class, which become UNKNOWN.

    This is for callers that cannot warn, so it takes only one name for the other class of a lone column.
    """
    reader = LabelReader(classes)
    numbers, counts = reader.read(values, what, decisions)
    if len(rest := reader.rest_names(counts)) > 1:
        raise InputError(
            f"The {what} hold {listed(rest)}, but the classes are {listed(classes)}. Give each as its "
            "class's name."
        )
    return numbers, reader.unknown(counts)


def another_class(text: str, classes: Sequence[str]) -> str:
    """A label that says `text` and counts as a mistake. It is marked only if it could be read otherwise."""
    label, reader = text.strip(), LabelReader(classes)
    if _plain(label) in _SAYS_YES or _whole(_plain(label)) is not None:
        label += OTHER
    while label and reader.number(label) != UNKNOWN:
        label += OTHER
    return label
