"""What the page can do to an audit. Each action is on disk before it returns, and nothing is kept between."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from shiftgauge.audit.base import (
    BaseAudit,
    book_in,
    check_drawn,
    guarantee_in,
    metric_in,
    name_in,
    next_rows,
    pool_in,
    reader_in,
    take_back,
)
from shiftgauge.audit.inputs.showing import origin_for
from shiftgauge.audit.wording import as_chosen, empirical_text, ends_of, subject_of, team_lines
from shiftgauge.core.classes import another_class
from shiftgauge.core.errors import InputError
from shiftgauge.data.sheets import SKIPPED, Mark
from shiftgauge.labelling.form import form_of
from shiftgauge.labelling.items import Items
from shiftgauge.storage.records import Record

# The best guess is left out, because its jumps show whether the model agreed with the last label.
_SHOWN = ("low", "high", "level", "require", "verdict", "budget", "labelled", "labels_needed", "skipped")
_MOST_UNDONE = 100


class Action(Record):
    model_config = ConfigDict(strict=True)

    do: Literal["look", "label", "skip", "undo", "revisit", "take_over"]
    row: int = Field(default=-1, lt=2**63, ge=-1)
    label: str = Field(default=SKIPPED, max_length=50_000)
    """To record or, with "undo", the one that was recorded."""
    other: bool = False
    """The label is "None of these", even where its text could be read as one of the classes."""
    go_on: bool = False
    """Draw rows even after the verdict."""
    labeller: str | None = None
    settles: bool = False
    """The label settles a conflict, and the next row is another that is in conflict."""


class PageController:
    """Applies the page's actions to the audit's file, and picks the row that it shows next."""

    def __init__(self, path: Path, data: Path | None = None, show: Sequence[str] = ()) -> None:
        audit = BaseAudit.load(path)
        self.path, self._name, self.form = path, audit.name, form_of(audit)
        origin = origin_for(audit, data, show)
        self._items = Items(origin)
        if audit.origin and audit.origin.is_folder and not audit.origin.listing:
            # With its files' names on record, an audit of format 1 outlasts the removal of one.
            with BaseAudit.editing(path) as audit:
                audit.origin = origin
        self._reading = threading.Lock()

    def act(self, action: Action) -> dict[str, Any]:
        """Carry out the action, and give what the page should show next."""
        with BaseAudit.editing(self.path) as audit:
            self._check(audit)
            by = name_in(audit, action.labeller)
            outcome = _ACTIONS[action.do](audit, action, by)
            # A refused label leaves its row on the page, as an undone one brings it back.
            row = action.row if outcome.keys() & {"undone", "refused"} else _next_row(audit, action, by)
        book = book_in(audit)
        own = [_shown(audit, mark) for mark in book.marks if mark.by == by] if action.do == "look" else []
        # Other people's labels would sway a second opinion, so only whoever settles the row sees them.
        disputed = book.labels_on(row) if row is not None and action.settles and book.in_conflict(row) else []
        return {
            **outcome,
            "status": _status(audit, by),
            "row": row,
            "item": self._item(row),
            "given": own[-_MOST_UNDONE:],
            "disputed": [{**_shown(audit, mark), "by": mark.by} for mark in disputed],
        }

    def estimate(self) -> dict[str, Any]:
        """The empirical estimate. It is asked for apart and takes no lock, so that no label waits for it."""
        audit = BaseAudit.load(self.path)
        self._check(audit)
        summary = audit.summary()
        found = summary["empirical"]
        return {"empirical": found and {**found, "text": empirical_text(summary, metric_in(audit))}}

    def _check(self, audit: BaseAudit) -> None:
        if audit.name != self._name:
            raise InputError(f"{self.path} now holds another audit. Start `shiftgauge label` again.")

    def _item(self, row: int | None) -> dict[str, Any] | None:
        try:
            with self._reading:
                return None if row is None else self._items.item(row)
        except InputError as error:
            # The action is saved by now, so this must not read as its failure.
            return {"kind": "halted", "text": str(error)}


def _shown(audit: BaseAudit, mark: Mark) -> dict[str, Any]:
    return {
        "row": mark.row,
        "label": mark.label and reader_in(audit).name(mark.label),
        "settles": mark.settles,
    }


def _is_taken(audit: BaseAudit, row: int, by: str) -> bool:
    """A tab that is out of date may add a second opinion, but never replaces a label."""
    return any(
        mark.label and (not by or mark.by in (by, "") or mark.settles) for mark in book_in(audit).on(row)
    )


def _saved(audit: BaseAudit) -> dict[str, Any]:
    return {"saved": _shown(audit, book_in(audit).marks[-1])}


def _label(audit: BaseAudit, action: Action, by: str) -> dict[str, Any]:
    check_drawn(audit, action.row)
    if action.settles and not book_in(audit).in_conflict(action.row):
        return {"note": f"Row {action.row} was settled meanwhile. That label stands."}
    if not action.settles and _is_taken(audit, action.row, by):
        return {
            "note": f"Row {action.row} was labelled meanwhile, perhaps in another tab. That label stands."
        }
    classes = reader_in(audit).asking().kind == "class"
    label = another_class(action.label, audit.classes) if action.other and classes else action.label
    try:
        (audit.settle if action.settles else audit.record)([action.row], [label], labeller=action.labeller)
    except InputError as error:
        if classes:
            raise
        # A number is typed freely, so a slip is no failure of the page.
        return {"note": str(error), "refused": True}
    return _saved(audit)


def _skip(audit: BaseAudit, action: Action, _: str) -> dict[str, Any]:
    before = book_in(audit).marks
    audit.skip([action.row], labeller=action.labeller)
    if book_in(audit).marks == before:
        return {"note": f"Row {action.row} was answered meanwhile, perhaps in another tab."}
    return _saved(audit)


def _undo(audit: BaseAudit, action: Action, by: str) -> dict[str, Any]:
    check_drawn(audit, action.row)
    marks, wanted = book_in(audit).on(action.row), action.model_dump(include={"row", "label", "settles"})
    own = [mark for mark in marks if mark.by == by and _shown(audit, mark) == wanted]
    if marks and not own:
        return {"note": f"Row {action.row} was changed meanwhile, so it was not undone."}
    if not action.settles and book_in(audit).settlement(action.row):
        return {"note": f"Row {action.row} has been settled, so your label was not undone."}
    for mark in own:
        take_back(audit, mark)
    return {"undone": True}


def _revisit(audit: BaseAudit, *_: Any) -> dict[str, Any]:
    audit.withdraw(audit.skipped)
    return {}


def _take_over(audit: BaseAudit, _: Action, by: str) -> dict[str, Any]:
    for name in _holders(guarantee_in(audit), by):
        audit.release(name)
    return {}


_ACTIONS: dict[str, Callable[[BaseAudit, Action, str], dict[str, Any]]] = {
    "look": lambda *_: {},
    "label": _label,
    "skip": _skip,
    "undo": _undo,
    "revisit": _revisit,
    "take_over": _take_over,
}


def _holders(summary: dict[str, Any], by: str) -> list[str]:
    return [each["name"] for each in summary["labellers"] if each["out"] and each["name"] != by]


def _needs_name(summary: dict[str, Any], by: str) -> bool:
    return not by and bool(summary["twice"] or summary["labellers"])


def _next_row(audit: BaseAudit, action: Action, by: str) -> int | None:
    """The earliest that is still out, since a gap in the order of drawing widens the interval."""
    if not by and _needs_name(guarantee_in(audit), by):
        return None
    if action.settles and (conflicts := audit.conflicts.tolist()):
        # After a look, the conflict that follows the one on the page comes next.
        return int(
            conflicts[(conflicts.index(action.row) + 1) % len(conflicts) if action.row in conflicts else 0]
        )
    if audit.verdict in ("deploy", "reject") and not action.go_on:
        return None
    return next(iter(next_rows(audit, 1, action.labeller)), None)


def _status(audit: BaseAudit, by: str) -> dict[str, Any]:
    summary, metric = guarantee_in(audit), metric_in(audit)
    return {
        **{name: summary[name] for name in _SHOWN},
        # The class is left out: in an audit of its precision, it is the model's answer on every row.
        "measure": metric.kind,
        "subject": subject_of(summary, metric),
        "ends": ends_of(summary, metric),
        "bounds": metric.bounds,
        "marks": [
            None if mark is None else as_chosen(mark, metric) for mark in (*metric.bounds, summary["require"])
        ],
        "higher_is_better": metric.higher_is_better,
        "has_estimate": pool_in(audit).expectation is not None,
        "rows_left": summary["pending"] + summary["drawable"],
        # Which labels met a cap would show where the model differs from them.
        "warnings": [notice["message"] for notice in summary["warnings"] if notice["code"] != "capped"],
        "labeller": by,
        "needs_name": _needs_name(summary, by),
        "names": [each["name"] for each in summary["labellers"]],
        "holders": _holders(summary, by),
        "conflicts": summary["conflicts"],
        "team": team_lines(summary),
    }
