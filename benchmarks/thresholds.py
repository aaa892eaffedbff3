"""Score estimates at other thresholds than the deployed one, with a cost that an amount weighs.

    python -m benchmarks.thresholds [real] [simulated]

A miss costs the row's amount and a flag a twentieth of the mean amount, so the cost is in points of that
mean. A real table's amount is its most skewed column that is never negative. Each family is left out.
"""

import sys

import numpy as np
import pandas as pd
from scipy.special import expit

import shiftgauge as sg
from benchmarks import everyday, learn
from benchmarks.cases import Domain
from benchmarks.readings import quick_leaflet
from benchmarks.tables import by_family, show

_REVIEW, _LABELS, _RUNS = 0.05, 300, 30
_CELL = "{MAE:.1f} / {Coverage:.0f}% / {Width:.0f}".format


def _scored(leaflet, domain, rare, amounts, labels, threshold=None):
    """At the threshold if there is one, and else at each of the trade-off's."""
    amounts, having = amounts / amounts.mean(), domain.labels == rare
    missed, reviewed = np.zeros((2, 2, 2))
    missed[rare, 1 - rare], reviewed[:, rare] = 1, _REVIEW
    known = np.random.default_rng(0).permutation(len(having))[:labels]
    result = leaflet.estimate_predictions(
        domain.given("scores"),
        labels=dict(zip(known.tolist(), domain.names[known], strict=True)),
        costs=missed,
        fixed_costs=reviewed,
        weights=amounts,
        threshold=threshold,
    )
    for row in result.tradeoff:
        flagged = domain.predictions.probabilities[:, rare] >= row.threshold * (1 - 1e-9)
        if (threshold and not row.current) or not flagged.any() or not having.any():
            continue
        truths = {"precision": having[flagged].mean(), "recall": flagged[having].mean()}
        truths["cost"] = np.mean(_REVIEW * flagged + amounts * having * ~flagged)
        for kind, truth in truths.items():
            if found := getattr(row, kind).interval:
                numbers = dict(zip(("truth", *found._fields), np.round([truth, *found], 9), strict=True))
                yield {"kind": kind, **numbers}


def _asked(leaflet, source, domain, rare, amounts, number, labels):
    """Targets take turns at flagging half and twice the source's share."""
    share = np.mean(source.predictions.decisions == rare) * (0.5, 2)[number % 2]
    threshold = np.quantile(source.predictions.probabilities[:, rare], 1 - share).clip(1e-6, 1 - 1e-6)
    asked = {"The table": (0,), "`threshold=`": (0, threshold), f"With {labels} labels": (labels, threshold)}
    for name, options in asked.items():
        yield from (row | {"asked": name} for row in _scored(leaflet, domain, rare, amounts, *options))


def _amounts(table):
    numbers = table.select_dtypes("number").fillna(0)
    numbers = numbers.loc[:, (numbers.min() >= 0) & (numbers.nunique() > 10)]
    return numbers[numbers.skew().idxmax()].to_numpy(float) if numbers.size else np.ones(len(table))


def real():
    for case in (case for case in everyday.cases() if case.rare is not None):
        source = case.domain(case.source)
        leaflet, rare = quick_leaflet(source), source.predictions.classes.index(str(case.rare))
        for number, domain in enumerate(case.domains):
            amounts = _amounts(case.rows(domain.name)[0])
            with learn.left_out_coefficients(case.family):
                rows = list(_asked(leaflet, source, domain, rare, amounts, number, _LABELS))
            yield from (row | {"family": case.family} for row in rows)


def _payments(rng, rows, mean):
    """Overconfident scores, and lognormal amounts that also raise the chance of the class unseen."""
    odds, sizes = rng.normal(mean, 2, rows), rng.standard_normal(rows)
    labels = (rng.random(rows) < expit(odds + 0.3 * sizes)).astype(int)
    domain = Domain("", sg.Predictions(probabilities=expit(1.5 * odds + 1)), labels)
    return domain.flagging(1, 0.3), np.exp(2 * sizes)


def simulated():
    for run in range(_RUNS):
        rng = np.random.default_rng(run)
        source = _payments(rng, 3000, -4)[0]
        leaflet = quick_leaflet(source)
        for number in range(2):
            domain, amounts = _payments(rng, 2000, rng.normal(-4, 0.3))
            rows = _asked(leaflet, source, domain, 1, amounts, number, 1000)
            yield from (row | {"family": "simulated"} for row in rows)


if __name__ == "__main__":
    parts = {"real": real, "simulated": simulated}
    for part in sys.argv[1:] or parts:
        cells = {
            asked: {kind: _CELL(**by_family(own).mean()) for kind, own in rows.groupby("kind", sort=False)}
            for asked, rows in pd.DataFrame(parts[part]()).groupby("asked", sort=False)
        }
        show(f"{part}: MAE / coverage / width", cells)
