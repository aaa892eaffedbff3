"""What a few labels add to `sg.compare`, from logged scores, beside the same labels alone.

    python -m benchmarks.compare_labels [FAMILY ...]

Each target gets one seeded draw of rows for each line, and three audits. The labels alone choose the model
that is right on the most of them, and give Agresti and Min's interval for a difference of paired proportions.
Each family is scored with the coefficients learned from the others.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import ndtri

import shiftgauge as sg
from benchmarks.learn import left_out_coefficients
from benchmarks.model_choice import contests
from benchmarks.tables import show

_LEVEL, _AUDITS = 0.9, 3


def _labels_alone(first, second):
    """Each argument says which labelled rows a model got right."""
    wins, losses, rows = (first & ~second).sum() + 0.5, (second & ~first).sum() + 0.5, len(first) + 2
    reach = ndtri((1 + _LEVEL) / 2) * np.sqrt(wins + losses - (wins - losses) ** 2 / rows) / rows
    return (wins - losses) / rows - reach, (wins - losses) / rows + reach


def _scores(chosen, ends, truth):
    """`ends` has the interval of the first's lead for each pair of names."""
    low, high = np.transpose(list(ends.values()))
    true = np.array([truth[first] - truth[second] for first, second in ends])
    return {
        "Loss": max(truth.values()) - np.mean([truth[name] for name in chosen]),
        "Coverage": np.mean((low - 1e-9 <= true) & (true <= high + 1e-9)),
        "Width": np.mean(high - low),
        "Told apart": np.mean((low > 0) | (high < 0)),
        "Told apart wrongly": np.mean(((low > 0) & (true <= 0)) | ((high < 0) & (true >= 0))),
    }


def _lines(candidates, rng):
    models = {case.source: (case.logged_leaflet, domain.given("scores")) for case, domain in candidates}
    truth, names = {case.source: domain.accuracy for case, domain in candidates}, candidates[0][1].names
    right = {case.source: domain.predictions.decisions == domain.labels for case, domain in candidates}

    def compared(**labels):
        result = sg.compare(models, level=_LEVEL, **labels)
        ends = {(pair.first, pair.second): (pair.low, pair.high) for pair in result.differences}
        covered = [model.low - 1e-9 <= truth[model.name] <= model.high + 1e-9 for model in result.ranking]
        return _scores([result.best], ends, truth) | {"Coverage of a model": np.mean(covered)}, ends

    yield "No labels", compared()[0]
    for count in (25, 100):
        rows = rng.permutation(len(names))[:count]
        scores, pairs = compared(labels={row: names[row] for row in rows})
        yield f"{count} random labels", scores
        hits = {name: found[rows].sum() for name, found in right.items()}
        ends = {(a, b): _labels_alone(right[a][rows], right[b][rows]) for a, b in pairs}
        best = [name for name in hits if hits[name] == max(hits.values())]
        yield f"The same {count} alone", _scores(best, ends, truth)
    leaflet, log = next(iter(models.values()))
    for seed in range(_AUDITS):
        audit = sg.Audit(log, leaflet=leaflet, level=_LEVEL, seed=seed)
        rows = audit.draw(100)
        audit.record(rows, names[rows])
        yield "100 labels of one model's audit", compared(audit=audit)[0]


def main(families):
    rng, lines = np.random.default_rng(0), []
    for family, candidates in contests(families):
        with left_out_coefficients(family):
            lines += [{"family": family, "by": by, **scores} for by, scores in _lines(candidates, rng)]
    means = pd.DataFrame(lines).groupby(["by", "family"], sort=False).mean().groupby("by", sort=False).mean()
    show(f"Choices and differences, at level {_LEVEL}", (100 * means).iterrows())


if __name__ == "__main__":
    main(sys.argv[1:])
