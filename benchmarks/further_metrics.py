"""Score every metric beyond accuracy on both benchmarks, from logs, with each family left out.

python -m benchmarks.further_metrics [FAMILY ...]
"""

import sys

import numpy as np
import pandas as pd
from sklearn.isotonic import IsotonicRegression

from benchmarks import learn, peers
from benchmarks.readings import cases, quick_leaflet
from benchmarks.tables import by_family, show, with_error
from benchmarks.truths import costs_for, true_metrics

_OF_THE_RARE_CLASS = ("precision", "recall", "f1", "average_precision")
_CELL = "{MAE:.1f} / {Coverage:.0f}% / {Width:.0f}".format


def by_calibrated_confidence(source, target, rare):
    """The rare class's expected metrics, after an isotonic map of its score that is fitted on the source."""
    isotonic = IsotonicRegression(out_of_bounds="clip").fit(
        source.predictions.probabilities[:, rare], source.labels == rare
    )
    scores = target.predictions.probabilities[:, rare]
    chances, flagged = isotonic.predict(scores), target.predictions.decisions == rare
    hits, ranked = chances[flagged].sum(), chances[np.argsort(-scores)]
    precisions = ranked.cumsum() / np.arange(1, len(ranked) + 1)
    with np.errstate(all="ignore"):
        return {
            "precision": hits / flagged.sum(),
            "recall": hits / chances.sum(),
            "f1": 2 * hits / (flagged.sum() + chances.sum()),
            "average_precision": precisions @ ranked / ranked.sum(),
        }


def _rows(case, answers):
    source, classes = case.domain(case.source), case.logged_leaflet.classes
    leaflet = quick_leaflet(source)
    for domain in case.domains:
        with learn.left_out_coefficients(case.family):
            found = leaflet.estimate_predictions(domain.given("scores"), costs=costs_for(len(classes)))
        theirs, others = answers.get((case.family, case.source, domain.name), {}), {}
        if getattr(case, "rare", None) is not None:
            rare = classes.index(str(case.rare))
            unchanged = true_metrics(source)
            for kind, value in by_calibrated_confidence(source, domain, rare).items():
                name = f"{kind}:{case.rare}"
                others[name] = {"No change": unchanged[name], "Calibrated confidence": value}
                others[name] |= {"NannyML": theirs[kind][0]} if theirs and rare == 1 else {}
        for name, truth in true_metrics(domain).items():
            if name in found.metrics and found.metrics[name].interval and np.isfinite(truth):
                kind, colon, _ = name.partition(":")
                # An exact value, such as the recall of a class that is never given, differs by rounding.
                numbers = np.round([truth, *found.metrics[name].interval], 9)
                yield {
                    "benchmark": case.benchmark,
                    "family": case.family,
                    "kind": kind,
                    "rare": name in others,
                    "metric": f"`{kind}:<class>`" if colon else f"`{kind}`",
                    **dict(zip(("truth", "value", "low", "high"), numbers, strict=True)),
                    **others.get(name, {}),
                }


def _beside_others(rows):
    cells = with_error(by_family(rows))
    for other in ("No change", "Calibrated confidence", "NannyML"):
        if other in rows:
            known = rows.dropna(subset=other)
            cells[other] = by_family(known[["family", "truth"]].assign(value=known[other])).MAE.mean()
    return cells


def main(families):
    listed = cases(families)
    answers = peers.nannyml(listed)
    table = pd.DataFrame(row for case in listed for row in _rows(case, answers))
    cells = {
        metric: {benchmark: _CELL(**by_family(part).mean()) for benchmark, part in rows.groupby("benchmark")}
        for metric, rows in table.groupby("metric", sort=False)
    }
    show("MAE / coverage / width", cells, "Metric")
    rare = table[table.rare]
    show("The rare class", {kind: _beside_others(rows) for kind, rows in rare.groupby("kind", sort=False)})
    show("Its MAE by family", {kind: by_family(rows).MAE for kind, rows in rare.groupby("kind", sort=False)})


if __name__ == "__main__":
    main(sys.argv[1:])
