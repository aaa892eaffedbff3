"""The labels of a comparison's rows, which serve every model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from shiftgauge.audit import reuse
from shiftgauge.audit.base import BaseAudit, metric_in, pool_in
from shiftgauge.audit.pool import OUTSIDE
from shiftgauge.comparison.candidates import Candidate
from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.sampling import at_most
from shiftgauge.estimation.verdicts import Claim
from shiftgauge.inference.logs import named_labels
from shiftgauge.leaflet.given_labels import GivenLabels
from shiftgauge.tasks.labelled import Labelled

# Labels are taken to seek out disagreement if chance would give that much of it less often than this.
_BY_CHANCE = 1e-3


@dataclass(frozen=True)
class Labels:
    rows: Ints
    """Places among the compared rows, in order."""
    truths: Any
    """The task's, for outputs in the first candidate's order."""
    cells: Sequence[Any]
    """The same as labels that any of the models reads."""
    notices: tuple[Notice, ...] = ()
    audited: tuple[str, ...] = ()
    """The models whose answers chose an audit's rows."""
    paired: bool = False
    guarantees: Mapping[tuple[str, ...], Claim] = field(default_factory=dict)
    """An audit's interval, by the name of its model or the names of its two."""
    require: float | None = None

    def losses(self, one: Candidate) -> Floats:
        return one.task.losses(one.aligned.take(self.rows), self.truths) if len(self.rows) else np.zeros(0)

    def measured(self, one: Candidate) -> float:
        return one.task.measured(one.aligned.take(self.rows), self.truths)

    def for_estimate(self, one: Candidate, disputed: Bools) -> dict[int, Any]:
        """Those from which a model's own estimate may learn.

        A model is wrong more often than its scores show where another disagrees with it. So if the labels
        favour such rows, they are thinned to their fair share, unless its own scores chose them.
        """
        from scipy.stats import binom

        rows = self.rows
        favoured, others = rows[disputed[rows]], rows[~disputed[rows]]
        seeking = binom.sf(len(favoured) - 1, len(rows), disputed.mean()) < _BY_CHANCE
        if len(rows) < len(disputed) and (self.paired or (seeking and one.name not in self.audited)):
            fair = round(len(others) * disputed.sum() / max((~disputed).sum(), 1))
            rows = np.union1d(others, favoured[at_most(len(favoured), fair, 0)])
        places = np.searchsorted(self.rows, rows).tolist()
        return {row: self.cells[place] for row, place in zip(rows.tolist(), places, strict=True)}

    def teach(self, first: Candidate, second: Candidate) -> bool:
        """A paired audit's rows are no fair sample of where other pairs disagree."""
        return not self.paired or {first.name, second.name} <= set(self.audited)


def labels_of(candidates: Sequence[Candidate], given: GivenLabels, level: float) -> Labels:
    """The user's own labels go by the first candidate's rows, and an audit's by those of its model."""
    first, audit = candidates[0], given.audit
    named_labels(first.given.labels, given.column)
    labelled, notices = replace(given, audit=None).joined(first.given, first.predictions)
    if audit is None:
        return Labels(*labelled, _cells(labelled, first), tuple(notices))
    lent = _lent(audit, candidates)
    labelled = _joined(labelled, next(iter(lent.values())), first)
    summary, metric = audit.summary(), first.task.headline
    paired, about_all = summary["models"] is not None, metric_in(audit).full_name == metric.full_name
    models = _covered(audit, [one for one in candidates if one.name in lent])
    holds = models and (paired or about_all) and summary["level"] >= level
    return Labels(
        *labelled,
        _cells(labelled, first),
        tuple(notice for notice in notices if notice.code != "labels_unused"),
        tuple(lent),
        paired,
        {models: Claim(audit.low, audit.high, "guaranteed")} if holds else {},
        summary["require"] if about_all else None,
    )


def _cells(labelled: Labelled, first: Candidate) -> list[Any]:
    return first.task.comparing.cells(labelled.labels, first.leaflet.classes) if len(labelled.rows) else []


def _joined(own: Labelled, audited: Labelled, first: Candidate) -> Labelled:
    if not len(own.rows) or not len(audited.rows):
        return own if len(own.rows) else audited
    both, here, there = np.intersect1d(own.rows, audited.rows, return_indices=True)
    differ = ~np.isclose(own.labels[here], audited.labels[there], rtol=1e-9, atol=0)
    if clash := first.rows[both[np.unique(np.nonzero(differ)[0])]].tolist():
        raise InputError(f"The audit and the other labels differ on the rows {listed(clash)}. Correct one.")
    rows, places = np.unique(np.append(own.rows, audited.rows), return_index=True)
    return Labelled(rows, np.concatenate([own.labels, audited.labels])[places])


def _lent(audit: BaseAudit, candidates: Sequence[Candidate]) -> dict[str, Labelled]:
    """The audit's labels, by each model that it is about."""
    lent, refusals = {}, []
    for one in candidates:
        try:
            names = reuse.labels_for(audit, one.predictions, one.rows, paired=True)
        except InputError as error:
            refusals.append(f"For {one.name!r}: {error}")
            continue
        places = np.flatnonzero(np.isin(one.rows, list(names)))
        texts = [names[row] for row in one.rows[places].tolist()]
        read = (
            Labelled(places, one.task.read(texts, one.aligned.take(places), few=True)[0]) if texts else None
        )
        lent[one.name] = read or Labelled.none()
    if not lent:
        raise InputError(f"Expected an audit of one of these models, on these rows. {refusals[0]}")
    return lent


def _covered(audit: BaseAudit, candidates: Sequence[Candidate]) -> tuple[str, ...]:
    """The audit's models in its order, if it is of exactly their rows and decisions."""
    pool, names = pool_in(audit), []
    for place, decisions in enumerate(pool.decisions):
        for one in candidates:
            whole = np.array_equal(np.flatnonzero(decisions != OUTSIDE), np.sort(one.rows))
            if (
                whole
                and one.name not in names
                and not reuse.differing(audit, one.predictions, one.rows)[place]
            ):
                names.append(one.name)
                break
    return tuple(names) if len(names) == len(pool.decisions) else ()
