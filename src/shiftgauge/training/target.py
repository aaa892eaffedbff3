"""The labelled rows of the new domain, given as such or bought by an audit."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from shiftgauge.audit import reuse
from shiftgauge.audit.base import BaseAudit, pool_in
from shiftgauge.audit.checks import agreed
from shiftgauge.audit.inputs.folder_rows import readable, with_bad_files
from shiftgauge.audit.inputs.showing import as_audited
from shiftgauge.audit.leakage import notes as ledger
from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.classes import UNKNOWN, LabelReader, encode
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.data import Dataset
from shiftgauge.data.memory import HeldRows
from shiftgauge.training.examples import Examples, Form, read_examples
from shiftgauge.training.trained import Trained

_WITNESSES = 512


class _Pool(NamedTuple):
    length: int
    labelled: Ints
    witnesses: Ints
    witness_rows: Batch


class Target(NamedTuple):
    examples: Examples | None = None
    pool: _Pool | None = None
    notices: tuple[Notice, ...] = ()

    def note(self, model: Trained) -> ledger.Note | None:
        """What lets a later audit know the model, and these rows, by its scores alone."""
        if self.examples is None:
            return None
        known = None
        if (pool := self.pool) is not None:
            sure = ledger.confidences(model.predict(pool.witness_rows))
            known = ledger.KnownPool(
                length=pool.length, rows=pool.labelled, witnesses=pool.witnesses, confidences=sure
            )
        signatures = ledger.signatures(model.predict(self.examples.rows))
        return ledger.Note(classes=len(model.classes), signatures=signatures, pool=known)


def read_target(
    target: Any, audit: Any, form: Form, classes: Sequence[str], label_column: str | None
) -> Target:
    given = [] if audit is None else audit if isinstance(audit, list | tuple) else [audit]
    if target is None and not given:
        return Target()
    if given:
        return _audited(target, list(map(reuse.opened, given)), form, classes)
    return Target(read_examples(target, form, classes, "target", label_column))


def _audited(target: Any, audits: Sequence[BaseAudit], form: Form, classes: Sequence[str]) -> Target:
    pool = _pool(target, audits, form)
    named = {f"audit {turn}": audit.labels for turn, audit in enumerate(audits, start=1)}
    labels = agreed(named, LabelReader(classes))
    if not labels:
        raise InputError("The audit has no labels yet. Draw some rows and record their labels first.")
    numbers, unknown = encode(list(labels.values()), classes)
    usable = numbers != UNKNOWN
    if not usable.any():
        raise InputError(f"The audit's labels {listed(unknown)} are not among the classes {listed(classes)}.")
    places, length = np.array(list(labels))[usable], len(pool.rows)
    witnesses = np.unique(np.linspace(0, length - 1, _WITNESSES).astype(int))
    witnesses = witnesses[readable(pool)[witnesses]]
    rows, witness_rows = (
        form.rows(Dataset(form.modality, HeldRows(pool.rows.take(at)))) for at in (places, witnesses)
    )
    message = f"Training left out {(~usable).sum():,} rows labelled {listed(unknown)}: no such class."
    notices = (Notice("unknown_labels", message),) if unknown else ()
    return Target(Examples(rows, numbers[usable]), _Pool(length, places, witnesses, witness_rows), notices)


def _pool(target: Any, audits: Sequence[BaseAudit], form: Form) -> Dataset:
    """The audits' rows. Their labels go by row number, so any other data would be mislabelled."""
    origins = [audit.origin for audit in audits if audit.origin is not None and audit.origin.modality]
    if target is None and not origins:
        raise InputError("The audit holds no inputs. Give all the rows of its pool as target= (--target).")
    target = origins[0].path if target is None else target
    pool = with_bad_files(form.open(target, skip_bad=True))
    if isinstance(target, str | PathLike):
        for origin in origins:
            pool = as_audited(origin, Path(target).expanduser(), pool)
    for audit in audits:
        if (length := pool_in(audit).decisions.shape[1]) != len(pool.rows):
            raise InputError(
                f"The audit's pool has {length:,} rows, but the target has {len(pool.rows):,}. "
                "Give all the rows that were audited, in their order and without labels."
            )
    return pool
