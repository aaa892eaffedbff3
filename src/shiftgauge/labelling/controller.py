"""What the page can do to an audit. Each action is on disk before it returns, and nothing is kept between."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict, Field

from shiftgauge.audit.base import BaseAudit, guarantee_in, metric_in, pool_in, texts_in
from shiftgauge.audit.inputs.showing import origin_for
from shiftgauge.audit.state import SKIPPED
from shiftgauge.audit.wording import as_chosen, empirical_text, ends_of, subject_of
from shiftgauge.core.classes import another_class
from shiftgauge.core.errors import InputError
from shiftgauge.labelling.items import Items
from shiftgauge.storage.records import Record

# The best guess is left out, because its jumps show whether the model agreed with the last label.
_SHOWN = ("low", "high", "level", "require", "verdict", "budget", "labelled", "labels_needed", "skipped")


class Action(Record):
    model_config = ConfigDict(strict=True)

    do: Literal["look", "label", "skip", "undo", "revisit"]
    row: int = Field(default=-1, lt=2**63, ge=-1)
    label: str = Field(default=SKIPPED, max_length=10_000)
    """To record or, with "undo", the one that this tab recorded."""
    other: bool = False
    """The label is "None of these", even where its text could be read as one of the classes."""
    go_on: bool = False
    """Draw rows even after the verdict."""


class PageController:
    """Applies the page's actions to the audit's file, and picks the row that it shows next."""

    def __init__(self, path: Path, data: Path | None = None, show: Sequence[str] = ()) -> None:
        audit = BaseAudit.load(path)
        self.path, self.classes, self._name = path, audit.classes, audit.name
        self.grading = _grading(audit)
        origin = origin_for(audit, data, show)
        if origin is None:
            raise InputError(
                "This audit holds nothing to show a labeller. Name the same rows' inputs with --data."
            )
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
            outcome = _ACTIONS[action.do](audit, action)
            row = action.row if outcome.get("undone") else _next_row(audit, action.go_on)
        return {**outcome, "status": _status(audit), "row": row, "item": self._item(row)}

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


def _grading(audit: BaseAudit) -> dict[str, Any] | None:
    """What the page asks for, if that is not a class."""
    summary, scale = guarantee_in(audit), pool_in(audit).scale
    if scale is None:
        return None
    asked = summary["metric"][0].upper() + summary["metric"][1:]
    fields = [f"{asked} of {name}" for name in summary["models"]] if summary["models"] else [asked]
    return {"fields": fields, "bounds": summary["bounds"], "scale": scale.in_words}


def _answer_of(audit: BaseAudit, row: int) -> str | None:
    return SKIPPED if row in audit.skipped else texts_in(audit).get(row)


def _label(audit: BaseAudit, action: Action) -> dict[str, Any]:
    """A tab that is out of date never replaces a label."""
    before = audit.labels.get(action.row)
    if before is None:
        label = another_class(action.label, audit.classes) if action.other and audit.classes else action.label
        try:
            audit.record([action.row], [label])
        except InputError as error:
            if audit.classes:
                raise
            # A grade is typed freely, so a slip is no failure of the page.
            return {"note": str(error)}
        return {"saved": {"row": action.row, "label": texts_in(audit)[action.row]}}
    return {"note": f"Row {action.row} was labelled meanwhile, perhaps in another tab. That label stands."}


def _skip(audit: BaseAudit, action: Action) -> dict[str, Any]:
    if _answer_of(audit, action.row) is not None:
        return {"note": f"Row {action.row} was answered meanwhile, perhaps in another tab."}
    audit.skip([action.row])
    return {"saved": {"row": action.row, "label": SKIPPED}}


def _undo(audit: BaseAudit, action: Action) -> dict[str, Any]:
    if _answer_of(audit, action.row) not in (action.label, None):
        return {"note": f"Row {action.row} was changed meanwhile, so it was not undone."}
    audit.withdraw([action.row])
    return {"undone": True}


def _revisit(audit: BaseAudit, _: Action) -> dict[str, Any]:
    audit.withdraw(audit.skipped)
    return {}


_ACTIONS: dict[str, Callable[[BaseAudit, Action], dict[str, Any]]] = {
    "look": lambda audit, action: {},
    "label": _label,
    "skip": _skip,
    "undo": _undo,
    "revisit": _revisit,
}


def _next_row(audit: BaseAudit, go_on: bool) -> int | None:
    """The earliest that is still out, since a gap in the order of drawing widens the interval."""
    if audit.verdict in ("deploy", "reject") and not go_on:
        return None
    rows = audit.pending if len(audit.pending) else audit.draw(1)
    return int(rows[0]) if len(rows) else None


def _status(audit: BaseAudit) -> dict[str, Any]:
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
        "warnings": [notice["message"] for notice in summary["warnings"]],
    }
