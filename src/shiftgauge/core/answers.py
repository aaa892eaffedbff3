"""A classifier's answers in words, as a prompt gives them, with at most a rough score."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.classes import ANSWERS, NO_ANSWER, UNKNOWN, class_names, distinct_names, encode, name_of
from shiftgauge.core.errors import GRADE_IT, SKIP_IT, InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, Rows
from shiftgauge.core.replies import Paths, Reply, paths_in, reply_in
from shiftgauge.core.scores import to_log_probabilities
from shiftgauge.core.values import read_numbers

Scoring: TypeAlias = Literal["scores", "stated", "votes", "tokens", "none"]
"""Where a classifier's confidence comes from. All but the first are for answers in words."""
_SCORINGS = {"stated": "a stated confidence", "votes": "repeated votes", "tokens": "log-probabilities"}

_LEAD = 0.01
"""How far an answer's probability stays above its rivals', however unsure it is."""
_MOST_WORDS, _ENOUGH_ROWS, _MOST_SCORES = 4, 10, 50_000_000
# Also with thousands separators, a currency or a short unit.
_FRACTION = re.compile(r"[^\w\[({]{0,3}[0-9.,' ]{0,24}[.,]0*[1-9][0-9]*([eE]-?[0-9]+)?\s?[^\d\s]{0,3}")
_NUMBER = re.compile(r"-?[0-9]+|true|false")


class Answers(Predictions):
    """What `Predictions(decisions=...)` gives without scores. An answer that names no class is NO_ANSWER.

    Until its classes are named, it reads its answers again for any classes that it is `aligned` to.

    >>> Predictions(decisions=["Yes.", " no", "I can't say"], classes=["no", "yes"]).decisions.tolist()
    [1, 0, -2]
    """

    _takes = ("decisions", "classes", "confidence", "logprobs")
    _replies: NDArray[np.object_] | None = None
    _confidences: Floats | None = None
    _open = False
    _notes: tuple[Notice, ...] = ()

    def _scores(self, given: dict[str, Any], skip_bad: bool) -> Floats:
        if "confidence" in given and "logprobs" in given:
            raise InputError("Expected confidence= or logprobs=, got both. Give only one of them.")
        self.classes, self._open = class_names(given.get("classes", ())), "classes" not in given
        self._replies = replies = _replies(given.get("decisions"), given.get("logprobs"), self.classes)
        bad = np.array([bool(reply.failure) for reply in replies], dtype=bool)
        if bad.any() and not skip_bad:
            raise InputError(
                f"Row {bad.argmax()} (counting from 0) {failed(replies[bad.argmax()])}. {SKIP_IT}"
            )
        if "confidence" in given:
            self._confidences = stated = read_numbers(given["confidence"], "confidence", gaps=True)
            _check_length(len(replies), len(stated), "confidence")
            named = _Reader(self.classes or _guessed(replies)).read(replies, None)[0] != NO_ANSWER
            if (unsure := np.isnan(stated) & named).any() and not skip_bad:
                raise InputError(f"Row {unsure.argmax()} (counting from 0) has no confidence. {SKIP_IT}")
            bad |= unsure
        return np.where(bad, np.nan, 0)[:, None]

    def _fill(self, scores: Floats, given: dict[str, Any], rows: Rows) -> None:
        assert self._replies is not None
        self._replies, self.named, self.decided = self._replies[rows], True, True
        if self._confidences is not None:
            self._confidences = self._confidences[rows]
        vars(self).update(self._read(_guessed(self._replies) if self._open else self.classes))

    def _read(self, classes: tuple[str, ...]) -> dict[str, Any]:
        replies = self._replies
        assert replies is not None
        if len(classes) < 2:
            raise InputError(f"Expected at least two classes, got {listed(classes)}. List all with classes=.")
        if self._open and len(classes) * len(replies) > _MOST_SCORES:
            raise InputError(
                f"The answers take {len(classes):,} different forms. List the classes with classes= "
                f"(--classes). {GRADE_IT}"
            )
        decisions, chances = _Reader(classes, by_place=not self._open).read(replies, self._confidences)
        _refuse_other_outputs(replies[decisions == NO_ANSWER], len(replies))
        logs = to_log_probabilities(chances, "probabilities")
        return {"classes": classes, "decisions": decisions, "log_probabilities": logs}

    def _by_row(self) -> dict[str, NDArray[Any]]:
        own = {"_replies": self._replies, "_confidences": self._confidences}
        return super()._by_row() | {field: array for field, array in own.items() if array is not None}

    def aligned(self, classes: Sequence[str], owner: str = "leaflet") -> Self:
        if not self._open or self._replies is None or not classes:
            return super().aligned(classes, owner)
        second = None if self.second is None else self.second.aligned(classes, owner)
        return self._with(**self._read(tuple(classes)), second=second)


def failed(reply: Reply) -> str:
    return f"is a request that failed ({reply.failure}), so it says nothing of the model"


def answers_of(
    replies: NDArray[np.object_],
    confidences: Floats | None,
    classes: Sequence[str],
    labels: Any,
    **parts: Any,
) -> Predictions:
    """A log's answers. With no `classes`, its labels and answers give them for the time being."""
    built = object.__new__(Answers)
    vars(built).update(parts, _replies=replies, _confidences=confidences, _open=True)
    vars(built).update(named=True, decided=True, kept=None, second=None)
    return built._with(**built._read(tuple(classes) or _guessed(replies, labels)), _open=not classes)


def named_by(predictions: Predictions, labels: Any) -> Predictions:
    """Answers whose classes nobody has listed take those of their labels."""
    if not isinstance(predictions, Answers) or not predictions._open or not hasattr(labels, "__len__"):
        return predictions
    assert predictions._replies is not None
    return predictions.aligned(_guessed(predictions._replies, labels))


def held_to(predictions: Predictions, classes: Sequence[str]) -> Predictions:
    """Answers whose classes nobody has listed take these for good."""
    return predictions.aligned(classes)._with(_open=False) if _is_open(predictions) else predictions


def beside(first: Predictions, second: Predictions) -> Predictions:
    """`first`, with room for a class that only the second model gives, if nobody has listed its classes."""
    if not _is_open(first):
        return first
    both = [getattr(each, "_replies", ()) for each in (first, second)]
    return held_to(first, _guessed(np.concatenate(both)) if _is_open(second) else second.classes)


def guess_notices(predictions: Predictions) -> list[Notice]:
    message = (
        f"The classes were taken from the answers: {listed(predictions.classes)}. If one is a refusal, or "
        "one is missing, list them with classes= (--classes)."
    )
    return [Notice("classes_guessed", message)] if _is_open(predictions) else []


def _is_open(predictions: Predictions) -> bool:
    return isinstance(predictions, Answers) and predictions._open


def answered(predictions: Predictions) -> Any:
    """The rows whose scores mean something: those whose answer names a class, or all if none does."""
    unnamed = predictions._unanswered()
    return ~unnamed if unnamed.any() and not unnamed.all() else slice(None)


def scoring_of(predictions: Predictions) -> Scoring:
    if not isinstance(predictions, Answers):
        return "scores"
    tops = predictions.log_probabilities[answered(predictions)].max(axis=1)
    if np.ptp(tops) <= 1e-9 or (replies := predictions._replies) is None:
        return "none"
    if predictions._confidences is not None or not np.isnan([one.confidence for one in replies]).all():
        return "stated"
    # A log's votes beside its decisions come as paths that are all as likely.
    voted = all(log == -np.log(len(one.paths)) for one in replies for _, log in one.paths)
    return "votes" if voted else "tokens"


def refuse_other_scoring(predictions: Predictions, fitted: Scoring) -> None:
    """A calibration of one kind of confidence says nothing of another."""
    own = scoring_of(predictions)
    if own == fitted or "none" in (own, fitted) or {own, fitted} == {"scores", "tokens"}:
        return
    before, now = (_SCORINGS.get(kind, "scores") for kind in (fitted, own))
    raise InputError(
        f"The leaflet was fitted on {before}, and these rows have {now}. Give the same kind, or fit again."
    )


def answer_notices(predictions: Predictions) -> list[Notice]:
    """What the reader of any result should know about these answers."""
    notices, unnamed = list(getattr(predictions, "_notes", ())), predictions._unanswered()
    if not unnamed.any():
        return notices
    replies = getattr(predictions, "_replies", None)
    said = Counter(() if replies is None else (" ".join(each.votes)[:40] for each in replies[unnamed]))
    examples = f" The commonest: {listed(text for text, _ in said.most_common(3))}." if said else ""
    message = (
        f"{unnamed.sum():,} of {len(unnamed):,} answers ({unnamed.mean():.1%}) name no class, and count as "
        f"mistakes.{examples}"
    )
    return [*notices, Notice("answers_without_class", message)]


@contextmanager
def understood(where: Callable[[], str]) -> Iterator[None]:
    """JSON from outside may have any shape."""
    try:
        yield
    except (TypeError, KeyError, IndexError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{where()} is not laid out as an answer or its log-probabilities are ({error}). Give "
            "the answer as text, and log-probabilities as {token: number}."
        ) from error


def _cells(given: Any, what: str) -> list[Any]:
    if isinstance(given, str | bytes | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"Expected {what}= to have an entry for each row, got {type(given).__name__}.")
    cells = given.to_numpy() if hasattr(given, "to_numpy") else given
    return list(cells.tolist() if hasattr(cells, "tolist") else cells)


def _check_length(rows: int, length: int, name: str) -> None:
    if length != rows:
        raise InputError(f"There are {rows:,} answers, but {name}= has {length:,}. Give the same rows.")


def _replies(decisions: Any, logprobs: Any, classes: Sequence[str]) -> NDArray[np.object_]:
    tops = None if logprobs is None else _cells(logprobs, "logprobs")
    cells = _cells([""] * len(tops or ()) if decisions is None else decisions, "decisions")
    _check_length(len(cells), len(cells if tops is None else tops), "logprobs")
    columns = [name_of(name) for name in getattr(logprobs, "columns", classes)]
    replies, plain = np.empty(len(cells), dtype=object), lru_cache(maxsize=4096, typed=True)(reply_in)
    with understood(lambda: f"Row {row} (counting from 0)"):
        for row, cell in enumerate(cells):
            reply = plain(cell) if isinstance(cell, str | int) else reply_in(cell)
            if tops is not None:
                reply = with_paths(reply if decisions is not None else Reply(), _named(tops[row], columns))
            replies[row] = reply
    return replies


def _named(top: Any, columns: Sequence[str]) -> Any:
    if not isinstance(top, list | tuple | np.ndarray) or not all(e is None or np.isscalar(e) for e in top):
        return top
    if len(top) not in (0, len(columns)):
        raise TypeError(f"it has {len(top)} numbers for {len(columns)} classes")
    return dict(zip(columns, top, strict=False))


def with_paths(reply: Reply, logprobs: Any) -> Reply:
    paths = tuple(path for path in paths_in(logprobs, next(iter(reply.votes), "")) if path[1] > -np.inf)
    if any(log > 1e-3 for _, log in paths):
        raise TypeError("a log-probability is above 0")
    return reply._replace(paths=paths)


@lru_cache(maxsize=65_536)
def _key(text: str) -> str:
    """Without case, spaces, a final full stop, and the marks that a model puts around a word."""
    word = "".join(unicodedata.normalize("NFKC", text).casefold().split())
    word = word.removesuffix(".").strip("\"'`*“”").removesuffix(".").removesuffix("。") or word
    return word.partition(".")[0] if re.fullmatch(r"-?[0-9]+\.0+", word) else word


def _guessed(replies: NDArray[np.object_], labels: Any = None) -> tuple[str, ...]:
    """The labels' classes. Unless most rows have a label, also each answer that is short or repeated."""
    counts: Counter[str] = Counter()
    if labels is not None:
        names, rows = distinct_names(labels)
        counts.update(
            {name: size for name, size in zip(names, np.bincount(rows), strict=True) if name.strip()}
        )
    spellings = [name for name, _ in counts.most_common()]
    if 2 * counts.total() < len(replies) or len(counts) < 2:
        said = Counter(vote for reply in replies for vote in reply.votes or [text for text, _ in reply.paths])
        spellings += [text for text, size in said.most_common() if size > 1 or _is_short(text)]
    found = {_key(name): name.strip() for name in reversed(spellings) if name.strip()}.values()
    if len(replies) >= _ENOUGH_ROWS and 2 * sum(not _is_short(name) for name in found) > len(replies):
        raise InputError(f"Expected each label to name a class, but most are different texts. {GRADE_IT}")
    classes = sorted(found, key=lambda name: (int(name), "") if name.isdecimal() else (np.inf, name))
    return (*classes, *("(another class)", "(a third class)")[: max(2 - len(classes), 0)])


def _is_short(text: str) -> bool:
    return len(text.split()) <= _MOST_WORDS and text[:1] not in "[{"


def _refuse_other_outputs(unnamed: NDArray[np.object_], rows: int) -> None:
    distinct = {reply.votes for reply in unnamed}
    fractions = sum(bool(_FRACTION.fullmatch("".join(reply.votes))) for reply in unnamed)
    if 2 * fractions > rows:
        raise InputError(
            "Expected each answer to name a class, but most are fractions. Name a class's probability "
            'p_<class>, or read amounts with task="regression" (--task).'
        )
    if rows >= _ENOUGH_ROWS and 2 * len(distinct) > rows:
        raise InputError(
            f"Expected each answer to name a class, but most are free text or boxes, such as "
            f"{' '.join(unnamed[0].votes)[:60]!r}. If they hold a class, ask the model for it alone. "
            f"{GRADE_IT}"
        )


class _Reader:
    """What answers mean for one list of classes."""

    def __init__(self, classes: Sequence[str], by_place: bool = True) -> None:
        self._classes, self._by_place, self._keys = classes, by_place, [_key(name) for name in classes]
        self._exact, counts = {name: place for place, name in enumerate(classes)}, Counter(self._keys)
        self._respelt = {key: place for place, key in enumerate(self._keys) if counts[key] == 1}
        self._begun: dict[str, list[int]] = {}

    def read(self, replies: NDArray[np.object_], stated: Floats | None) -> tuple[Ints, Floats]:
        """Each row's decision, and its probabilities."""
        distinct: dict[Reply, int] = {}
        rows = np.array([distinct.setdefault(reply, len(distinct)) for reply in replies], dtype=np.intp)
        self._settle_numbers({vote for reply in distinct for vote in reply.votes})
        decisions = np.zeros(len(distinct), np.intp)
        chances: Floats = np.zeros((len(distinct), len(self._classes)))
        for at, reply in enumerate(distinct):
            decisions[at] = self._one(reply, chances[at])
        decisions, chances = decisions[rows], chances[rows]
        own = np.array([reply.confidence for reply in distinct])[rows]
        if stated is not None or not np.isnan(own).all():
            chances = _stated(decisions, own if stated is None else stated, len(self._classes))
        chances[decisions == NO_ANSWER] = 1 / len(self._classes)
        return decisions, chances

    def _place(self, text: str) -> int:
        return self._exact.get(text, self._respelt.get(_key(text), NO_ANSWER))

    def _settle_numbers(self, said: set[str]) -> None:
        """Where no answer is a class, those that are numbers or booleans are read as labels are."""
        names = sorted(text for text in said if _NUMBER.fullmatch(_key(text)))
        if not names or any(self._place(text) != NO_ANSWER for text in said):
            return
        if any(map(_NUMBER.fullmatch, self._keys)) and len(self._keys) > 2:
            return
        if not self._by_place and not any({*pair} == {*self._keys} for pair in ANSWERS):
            raise InputError(
                f"Expected answers among the classes {listed(self._classes)}, got {listed(names)}. Give each "
                "as its class's name."
            )
        places = encode(names, self._classes, "answers")[0].tolist()
        self._exact |= {name: place for name, place in zip(names, places, strict=True) if place != UNKNOWN}

    def _one(self, reply: Reply, chances: Floats) -> int:
        """Fills in `chances`. The commonest vote wins, and among equals the first."""
        votes = Counter(map(self._place, reply.votes))
        found = self._spread(reply.paths, chances, next(iter(reply.votes), ""))
        begun = found and bool(self._beginning(max(reply.paths, key=lambda path: path[1])[0]))
        decision = max(votes, key=votes.__getitem__, default=int(chances.argmax()) if begun else NO_ANSWER)
        if decision != NO_ANSWER and not found:
            chances[:] = votes.pop(NO_ANSWER, 0) / len(chances)
            for place, count in votes.items():
                chances[place] += count + _LEAD * (place == decision)
        chances /= chances.sum() or 1
        return decision

    def _spread(self, paths: Paths, chances: Floats, answer: str) -> bool:
        """The classes that a top-k list lacks share what it leaves, each up to its last entry."""
        if not paths:
            return False
        whole = answer in dict(paths)
        for text, log in paths:
            # The token "1" may be all that is shown of the answer "10".
            begins = not whole and _key(text).isdecimal() and _key(answer).startswith(_key(text))
            for place in (places := self._beginning(answer if begins else text)):
                chances[place] += np.exp(log) / len(places)
        if not chances.any():
            return False
        shown, missing = np.exp([log for _, log in paths]), chances == 0
        most = shown.min() if len(paths) > 1 else 1
        chances[missing] = min(max(1 - shown.sum(), 0) / max(missing.sum(), 1), most)
        return True

    def _beginning(self, text: str) -> list[int]:
        """The class that `text` names, or else those that it may be the start of."""
        if text not in self._begun:
            key, place = _key(text.strip(" ▁Ġ")), self._place(text.strip(" ▁Ġ"))
            begun = [at for at, name in enumerate(self._keys) if key and name.startswith(key)]
            self._begun[text] = begun if place == NO_ANSWER else [place]
        return self._begun[text]


def _stated(decisions: Ints, confidences: Floats, classes: int) -> Floats:
    """A low confidence says that the model does not know, and not that another class is likelier."""
    if (outside := (confidences < 0) | (confidences > 1 + 1e-6)).any():
        raise InputError(
            f"Expected each confidence from 0 to 1, but row {outside.argmax()} (counting from 0) has "
            f"{confidences[outside.argmax()]:g}. Divide percentages by 100, and ratings by their highest."
        )
    even, confidences = 1 / classes, np.nan_to_num(confidences).clip(0, 1)
    own = np.maximum(confidences, even + _LEAD * (1 + np.minimum(confidences * classes, 1)) / 2)
    chances = np.repeat((1 - own)[:, None] / (classes - 1), classes, axis=1)
    chances[np.arange(len(own)), decisions] = own
    return chances
