"""From many judges' readings to a few traits of each row, and to cells of rows that the judges see alike."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shiftgauge.audit.judges.columns import Reading
from shiftgauge.audit.pool import OUTSIDE, Part, normal_scores
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.core.sampling import at_most

# A draw takes time in proportion to the cells, and the file grows with cells times traits.
_MOST_CELLS, _MOST_TRAITS, _MOST_FEATURES = 2048, 20, 1000
_ROWS_A_CHUNK = 20_000


def refined(part: Part, readings: Sequence[Reading]) -> Part:
    """The part with its cells divided by what the judges say. It stays as it is if they say nothing."""
    rows = np.flatnonzero(part.cells != OUTSIDE)
    ordered = [_standardised(_ranked(reading.numbers[rows])) for reading in readings]
    flags = [flag[rows] for reading in readings for flag in reading.flags]
    features = [each for each in (*ordered, *flags) if len(rows) and each.min() < each.max()]
    if not features:
        return part
    consensus = _standardised(sum(ordered[1:], ordered[0]))
    traits = np.column_stack([consensus, _components(features[:_MOST_FEATURES])])
    cells = _divided(part.cells[rows].astype(np.intp), traits)
    parents = part.cells[rows[np.unique(cells, return_index=True)[1]]]
    spread = np.full(len(part.cells), OUTSIDE)
    spread[rows] = cells
    return Part(
        cells=spread,
        groups=part.groups[parents],
        scores=part.scores[parents],
        hope=part.hope,
        traits=_means(cells, traits),
    )


def _ranked(numbers: Floats) -> Floats:
    """Ranks take away a judge's scale and its outliers. A gap counts as the middle."""
    scores, known = np.zeros(len(numbers)), ~np.isnan(numbers)
    scores[known] = normal_scores(numbers[known])[1]
    return scores


def _standardised(values: Floats) -> Floats:
    spread = values.std() if len(values) else 0.0
    return ((values - values.mean()) / spread if spread > 1e-4 else 0 * values).astype(np.float32)


def _components(features: Sequence[NDArray[Any]]) -> Floats:
    """The principal components, with a total variance of 1. What many judges share thus counts for most."""

    def stacked(rows: Ints | slice) -> Floats:
        return np.stack([feature[rows] for feature in features], dtype=np.float32).T

    count = len(features[0])
    sample = stacked(at_most(count, _ROWS_A_CHUNK, seed=0))
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(np.atleast_2d(np.cov(sample.T, ddof=0))))
    kept = min(int(np.sum(variances > 1e-6 * variances[0])), _MOST_TRAITS)
    axes = (axes[:, :kept] / np.sqrt(variances[:kept].sum())).astype(np.float32)
    chunks = (stacked(slice(start, start + _ROWS_A_CHUNK)) for start in range(0, count, _ROWS_A_CHUNK))
    centre = sample.mean(axis=0)
    return np.concatenate([(chunk - centre) @ axes for chunk in chunks])


def _divided(cells: Ints, traits: Floats) -> Ints:
    """Halve the cells again and again, each along the trait in which its rows differ most."""
    rows = np.arange(len(cells))
    while (room := _MOST_CELLS - cells.max() - 1) > 0:
        means = _means(cells, traits)
        offsets = traits - means[cells]
        variances = _means(cells, offsets**2)
        scatter = np.bincount(cells) * variances.max(axis=1)
        halved = (variances.max(axis=1) > 1e-6) & (np.argsort(np.argsort(-scatter)) < room)
        if not halved.any():
            break
        upper = halved[cells] & (offsets[rows, variances.argmax(axis=1)[cells]] > 0)
        keys = 2 * cells + upper
        cells = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
    return cells


def _means(cells: Ints, values: Floats) -> Floats:
    from scipy.sparse import csc_array

    members = csc_array((1 / np.bincount(cells)[cells], cells, np.arange(len(cells) + 1)))
    return np.asarray(members @ values, dtype=np.float32)
