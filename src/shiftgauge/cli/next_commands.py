"""The commands that a run suggests, with that run's own files in them."""

import itertools
import shlex
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import shiftgauge as sg


def flags(options: Mapping[str, Any]) -> list[str]:
    given = {name: value for name, value in options.items() if value is not None}
    return [word for name, value in given.items() for word in (f"--{name.replace('_', '-')}", str(value))]


def unused(stem: str, ending: str) -> str:
    names = (f"{stem}{f'-{number}' * (number > 1)}{ending}" for number in itertools.count(1))
    return next(name for name in names if not Path(name).exists())


def with_commands(
    result: "sg.Estimate", data: Sequence[object], audit: Path | None, labels: Sequence[str]
) -> "sg.Estimate":
    """`data` are the arguments that name the rows. An audit that drew the sheets in `labels` goes on."""
    from shiftgauge.estimation.next_steps import labelling_command
    from shiftgauge.estimation.result import NextStep
    from shiftgauge.tasks import task_named

    if not any(step.labels for step in result.next_steps):
        return result
    drawer = None if audit else _audit_beside(labels)
    record = f"{shlex.join(['shiftgauge', 'audit', 'record', str(drawer), *labels])}; " * bool(drawer)
    # The first seed would draw the rows that are labelled already.
    fresh = flags({"seed": result.labels_used or None})
    start = None if audit or drawer else shlex.join([*map(str, data), *fresh])
    files = str(audit or drawer or unused("new", ".audit")), unused("sheet", ".csv")
    asked = (result.metric, result.require) if result.threshold is None else ()

    def command(step: NextStep) -> str | None:
        if step.code == "confirm" and drawer:  # The labels at hand may be enough.
            return record.removesuffix("; ")
        task = task_named(result.task)
        return (
            record + labelling_command(step.labels, task, start, files, *asked)
            if step.labels
            else step.command
        )

    return replace(
        result, next_steps=tuple(replace(step, command=command(step)) for step in result.next_steps)
    )


def _audit_beside(labels: Sequence[str]) -> Path | None:
    """The audit that drew all these sheets, if it lies in the first one's folder."""
    if not labels or not all(Path(sheet).is_file() for sheet in labels):
        return None
    from shiftgauge.audit.base import BaseAudit
    from shiftgauge.data.sheets import owners_of

    if len(owners := {owner for sheet in labels for owner in owners_of(sheet)}) != 1:
        return None
    for path in sorted(Path(labels[0]).parent.glob("*.audit")):
        with suppress(sg.InputError):
            if BaseAudit.load(path).name in owners:
                return path
    return None
