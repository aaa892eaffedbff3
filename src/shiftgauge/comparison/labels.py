"""The labels of a comparison's rows, which serve every model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from shiftgauge.audit import reuse
from shiftgauge.audit.base import BaseAudit, metric_in, pool_in
from shiftgauge.audit.pool import OUTSIDE
from shiftgauge.comparison.candidates import Candidate
from shiftgauge.core.arrays import Bools, Ints
from shiftgauge.core.classes import class_numbers
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.sampling import at_most
from shiftgauge.estimation.verdicts import Claim
from shiftgauge.inference.logs import named_labels
from shiftgauge.leaflet.given_labels import GivenLabels
from shiftgauge.leaflet.leaflet import contents_of

# Labels are taken to seek out disagreement if chance would give that much of it less often than this.
_BY_CHANCE = 1e-3
_NO_CLASS = "(none of the classes)"


@dataclass(frozen=True)
class Labels:
    rows: Ints
    """Places among the compared rows, in order."""
    classes: Ints
    """Numbers of the first candidate's classes, or UNKNOWN."""
    notices: tuple[Notice, ...] = ()
    audited: tuple[str, ...] = ()
    """The models whose answers chose an audit's rows."""
    paired: bool = False
    guarantees: Mapping[tuple[str, ...], Claim] = field(default_factory=dict)
    """An audit's interval, by the name of its model or the names of its two."""
    require: float | None = None

    def right(self, one: Candidate) -> Bools:
        return np.asarray(one.decisions[self.rows] == self.classes)

    def for_estimate(self, one: Candidate, disputed: Bools) -> dict[int, str]:
        """Those from which a model's own estimate may learn.

        A model is wrong more often than its scores show where another disagrees with it. So if the labels
        favour such rows, they are thinned to their fair share, unless its own scores chose them.
        """
        from scipy.stats import binom

        rows = self.rows
        favoured, others = rows[disputed[rows]], rows[~disputed[rows]]
        seeking = binom.sf(len(favoured) - 1, len(rows), disputed.mean()) < _BY_CHANCE
        if self.paired or (seeking and one.name not in self.audited):
            fair = round(len(others) * disputed.sum() / max((~disputed).sum(), 1))
            rows = np.union1d(others, favoured[at_most(len(favoured), fair, 0)])
        names = dict(zip(one.places.tolist(), one.leaflet.classes, strict=True))
        found = self.classes[np.searchsorted(self.rows, rows)].tolist()
        return {row: names.get(label, _NO_CLASS) for row, label in zip(rows.tolist(), found, strict=True)}

    def teach(self, first: Candidate, second: Candidate) -> bool:
        """A paired audit's rows are no fair sample of where other pairs disagree."""
        return not self.paired or {first.name, second.name} <= set(self.audited)


def labels_of(candidates: Sequence[Candidate], given: GivenLabels, level: float) -> Labels:
    """The user's own labels go by the first candidate's rows, and an audit's by those of its model."""
    first, audit = candidates[0], given.audit
    named_labels(first.given.labels, given.column)
    labelled, notices = replace(given, audit=None).joined(first.given, first.predictions)
    if audit is None:
        return Labels(*labelled, tuple(notices))
    lent = _lent(audit, candidates)
    own, audited = dict(zip(*(part.tolist() for part in labelled), strict=True)), next(iter(lent.values()))
    if clash := [int(first.rows[row]) for row in sorted(own.keys() & audited) if own[row] != audited[row]]:
        raise InputError(f"The audit and the other labels differ on the rows {listed(clash)}. Correct one.")
    rows, classes = np.array(sorted((own | audited).items()), dtype=np.intp).reshape(-1, 2).T
    summary, metric = audit.summary(), contents_of(first.leaflet).task.headline
    paired, about_all = summary["models"] is not None, metric_in(audit).full_name == metric.full_name
    models = _covered(audit, [one for one in candidates if one.name in lent])
    holds = models and (paired or about_all) and summary["level"] >= level
    return Labels(
        rows,
        classes,
        tuple(notice for notice in notices if notice.code != "labels_unused"),
        tuple(lent),
        paired,
        {models: Claim(audit.low, audit.high, "guaranteed")} if holds else {},
        summary["require"] if about_all else None,
    )


def _lent(audit: BaseAudit, candidates: Sequence[Candidate]) -> dict[str, dict[int, int]]:
    """The audit's labels, by each model that it is about."""
    lent, refusals = {}, []
    for one in candidates:
        try:
            names = reuse.labels_for(audit, one.predictions, one.rows, paired=True)
        except InputError as error:
            refusals.append(f"For {one.name!r}: {error}")
            continue
        places = np.flatnonzero(np.isin(one.rows, list(names)))
        classes = class_numbers(
            [names[row] for row in one.rows[places].tolist()], candidates[0].leaflet.classes
        )
        lent[one.name] = dict(zip(places.tolist(), classes, strict=True))
    if not lent:
        raise InputError(f"Expected an audit of one of these models, on these rows. {refusals[0]}")
    return lent


def _covered(audit: BaseAudit, candidates: Sequence[Candidate]) -> tuple[str, ...]:
    """The audit's models in its order, if it is of exactly their rows and decisions."""
    pool, names = pool_in(audit), []
    for decisions in pool.decisions:
        for one in candidates:
            by_name = pool.named and one.predictions.named
            places = (
                class_numbers(pool.classes, one.predictions.classes) if by_name else range(len(pool.classes))
            )
            whole = np.array_equal(np.flatnonzero(decisions != OUTSIDE), np.sort(one.rows))
            same = whole and np.array_equal(np.array(places)[decisions[one.rows]], one.predictions.decisions)
            if same and one.name not in names:
                names.append(one.name)
                break
    return tuple(names) if len(names) == len(pool.decisions) else ()
