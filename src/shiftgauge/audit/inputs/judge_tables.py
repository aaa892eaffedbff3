"""The judges' columns that a command names, and an audit of grades from files."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.audit.base import BaseAudit, name_after
from shiftgauge.audit.inputs import showing
from shiftgauge.audit.inputs.sources import Inputs
from shiftgauge.audit.means import MeanAudit, PairedMeanAudit
from shiftgauge.core.errors import InputError
from shiftgauge.data import is_table
from shiftgauge.data.columns import loose
from shiftgauge.data.paths import is_pipe
from shiftgauge.data.tables import TableFile


class Judges(NamedTuple):
    table: Path | None
    patterns: Sequence[str] | None
    """Columns' names, in which * stands for anything. Without them, every column of `table` is a judge."""

    def read(self, otherwise: Path | None) -> dict[str, Any]:
        """`otherwise` is the table to look in if only the columns are named."""
        path = self.table or (otherwise if self.patterns else None)
        if self.patterns and (path is None or (path.is_dir() and not is_table(path))):
            raise InputError("The judges' columns are named, but not their table. Give it with --judges.")
        if path is None:
            return {}
        table = TableFile(path)
        found = [name for pattern in self.patterns or ["*"] for name in _matching(table, pattern)]
        return table.texts(list(dict.fromkeys(found)))


def _matching(table: TableFile, pattern: str) -> list[str]:
    wanted = loose(pattern).replace("[", "[[]")
    found = [name for name in table.columns if "*" in pattern and fnmatchcase(loose(name), wanted)]
    return found or table.header.require([pattern])


class GradedRows(NamedTuple):
    data: Path | None
    length: int | None
    show: Sequence[str]
    text_column: str | None
    skip_bad: bool


def mean_audit(rows: GradedRows, judges: Judges, versus: Judges, **options: Any) -> BaseAudit:
    """It is paired if the systems are named, or `versus` has the judges' answers on a second one."""
    paired = "names" in options or any(versus)
    if "same" in options and not paired:
        raise InputError("--same has no use for one system. Leave it out, or name two with --names.")
    systems = [judges.read(rows.data)]
    if paired:
        patterns = versus.patterns or (judges.patterns if versus.table else None)
        systems.append(Judges(versus.table, patterns).read(judges.table or rows.data))
    inputs = None if rows.data is None else Inputs(rows.data, None, rows.text_column)
    count = _count(rows, inputs, systems)
    if inputs and rows.skip_bad:
        options["exclude"] = [*options.get("exclude", ()), *np.flatnonzero(~inputs.readable)]
    guesses: list[Any] = [columns or count for columns in systems]
    audit = (PairedMeanAudit if paired else MeanAudit)(*guesses, **options)
    declared = [name for columns in systems for name in columns]
    if inputs:
        audit.origin = inputs.origin(rows.show, None, declared)
    elif judges.table and not is_pipe(judges.table):
        audit.origin = showing.origin_of_log(judges.table, rows.show, declared)
    elif rows.show:
        raise InputError("This audit has no table whose columns could be shown. Name one with --data.")
    if audit.origin:
        name_after(audit, audit.origin)
    return audit


def _count(rows: GradedRows, inputs: Inputs | None, systems: Sequence[dict[str, Any]]) -> int:
    counts = {"--rows": rows.length, str(rows.data): len(inputs.readable) if inputs else None}
    counts["the judges' table"] = next((len(column) for column in systems[0].values()), None)
    known = {where: count for where, count in counts.items() if count is not None}
    if not known:
        raise InputError("Expected the rows to grade, got none. Give --data, --judges or --rows.")
    if len(set(known.values())) > 1:
        each = ", and ".join(f"{where} has {count:,}" for where, count in known.items())
        raise InputError(f"Expected one number of rows, but {each}. Give the same rows, in the same order.")
    return next(iter(known.values()))
