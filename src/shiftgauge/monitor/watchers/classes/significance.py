"""Whether a window's scores are beyond chance, by tests of two samples: the window and the source."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import chdtrc, ndtr

from shiftgauge.core.arrays import Bools, Floats, Ints
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.monitor.alarms import SPANS, Reason
from shiftgauge.tasks.classification.signals.profile import margin_cells

MOST_CLASSES_APART = 30
_REWEIGHTINGS = 3


def cell_counts(contents: LeafletContents, log_probabilities: Floats) -> Ints:
    profile = contents.reference.keenest_profile
    cells = margin_cells(log_probabilities, profile.edges, profile.groups)
    return np.bincount(cells, minlength=profile.counts.shape[1])


@dataclass(frozen=True)
class Baseline:
    """The source's rows by class and by cell, which is a top class and a band of confidence."""

    counts: Floats
    hits: Floats
    tilts: Floats
    """Directions in which confidence can fall: in all the cells, and then in each top class's."""
    crowding: float
    """How many rows are worth one independent row."""
    slopes: Floats | None = None
    """(draws, classes): what a metric other than the accuracy gains with each class's share."""

    @classmethod
    def of(cls, contents: LeafletContents, slopes: Floats | None = None) -> Self:
        reference, profile = contents.reference, contents.reference.keenest_profile
        table = np.column_stack([profile.counts, reference.class_hits])
        if len(table) > MOST_CLASSES_APART:  # So many free shares could explain any scores.
            table = np.eye(max(profile.groups) + 1)[:, profile.groups] @ table
            slopes = None if slopes is None else np.zeros((2, len(table)))
        slopes, table = None if slopes is None else slopes[:, table.any(axis=1)], table[table.any(axis=1)]
        tops, bands = np.divmod(np.arange(profile.counts.shape[1]), len(profile.edges) + 1)
        each = np.eye(tops[-1] + 1)[tops] * (bands.mean() - bands)[:, None]
        tilts = np.column_stack([each.sum(axis=1), each])
        return cls(table[:, :-1], table[:, -1], tilts, reference.rows / contents.independent_rows, slopes)

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.counts.sum(axis=1))

    def reasons(
        self, streak: Sequence[tuple[int, ...]], tolerance: float, risk: float, steady: bool = False
    ) -> tuple[Reason, ...]:
        pools = [np.sum(streak[-span:], axis=0) for span in SPANS if span <= len(streak)]
        tests = [
            test for cells in pools if cells.any() for test in self.p_values(cells, tolerance, steady).items()
        ]
        return tuple(dict.fromkeys(reason for reason, chance in tests if chance < risk / len(SPANS)))

    def p_values(self, cells: Ints, tolerance: float, steady: bool = False) -> dict[Reason, float]:
        """Regress the window's cells on the classes' cells, and test both the fit and what it leaves."""
        rows, by_class = int(cells.sum()), self.counts / self.sizes[:, None]
        seen, shares = cells / rows, self.sizes / self.sizes.sum()
        for _ in range(_REWEIGHTINGS):
            deviation = self._deviation(seen, rows, shares)
            shares = nnls((by_class / deviation).T, seen / deviation, maxiter=1000)[0] + 1e-12
        present = shares > 1e-9
        design, expected = (by_class[present] / deviation).T, shares @ by_class
        solver, left = np.linalg.pinv(design), (seen - expected) / deviation
        tilts = self.tilts * ((seen + expected) / deviation)[:, None]
        tilts -= design @ (solver @ tilts)
        overall, *by_top_class = ndtr(-(left @ tilts) / (np.linalg.norm(tilts, axis=0) + 1e-6))
        freedom = np.count_nonzero(seen + expected) - present.sum()
        found: dict[Reason, float] = {
            "confidence": float(2 * min(overall, len(by_top_class) * min(by_top_class))),
            "scores": float(chdtrc(max(freedom, 1), left @ left)),
        }
        if steady:
            return found | {"decisions": self._other_top_classes(cells)}
        return found | {
            "class_shares": self._harmful_shares(shares / shares.sum(), present, solver, tolerance)
        }

    def _other_top_classes(self, cells: Ints) -> float:
        """A two-sample χ² test on Freeman and Tukey's scale, whose tail stays thin in rare classes."""
        top_classes = self.tilts.shape[1] - 1
        both = np.array([self.counts.sum(axis=0), cells]).reshape(2, top_classes, -1).sum(axis=2)
        sizes = both.sum(axis=1, keepdims=True)
        roots = np.sqrt(both / sizes)
        # The root is steep near 0, so each gap loses what half a row would make there.
        gaps = np.maximum(np.abs(roots[0] - roots[1]) - np.sqrt(0.5 / sizes.min()), 0)
        return float(chdtrc(max(top_classes - 1, 1), 4 * gaps @ gaps / (self.crowding * (1 / sizes).sum())))

    def _deviation(self, seen: Floats, rows: int, shares: Floats) -> Floats:
        """Of each cell's residual. It errs high in sparse cells, where a normal tail would be too thin."""
        weights = shares / self.sizes
        expected, imagined = weights @ self.counts, weights.max()
        source_rows = (expected + imagined) / (weights**2 @ self.counts + imagined**2)
        pooled = (seen * rows + expected * source_rows) / (rows + source_rows)
        variance = np.maximum(seen, pooled) / rows + np.maximum(expected, pooled) / source_rows
        return np.asarray(np.sqrt(self.crowding * (variance + (1 / rows + imagined) ** 2 / 4)))

    def _harmful_shares(self, shares: Floats, present: Bools, solver: Floats, tolerance: float) -> float:
        """Whether the rows have moved to classes that the model finds harder."""
        sizes, change = self.sizes, shares - self.sizes / self.sizes.sum()
        if self.slopes is None:
            gains, cautious = self.hits / sizes, (self.hits + 2) / (sizes + 4)
            variance = change**2 @ (cautious * (1 - cautious) / sizes)
        else:
            gains, variance = self.slopes[0], np.var(self.slopes[1:] @ change)
        source_mix = sizes @ (gains - sizes @ gains / sizes.sum()) ** 2 / sizes.sum() ** 2
        from_gains = np.sqrt(self.crowding * (variance + source_mix))
        from_shares = np.linalg.norm((gains - shares @ gains)[present] @ solver)
        # Both errors come partly from the same source rows, so they are added as if they moved together.
        return float(ndtr((change @ gains + tolerance + 1e-12) / (from_gains + from_shares + 1e-15)))
