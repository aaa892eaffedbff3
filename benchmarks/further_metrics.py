"""Score every metric beyond accuracy on the real shifts, and derive the constants that size its interval.

    python -m benchmarks.further_metrics [FAMILY ...]

Each family is scored with the accuracy's coefficients and the widths as learned from the other families.
The last table has the widths learned from all, which `leaflet/further_metrics.py` ships as `WIDTHS`.

NannyML's columns need it in an environment of its own, once; its answers are cached:

    python -m venv ../nannyml && ../nannyml/bin/pip install nannyml==0.13.1 statsmodels
    NANNYML_PYTHON=../nannyml/bin/python python -m benchmarks.further_metrics
"""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from shiftgauge.estimation.further_metrics import FurtherMetrics, Widths
from sklearn.metrics import confusion_matrix, roc_auc_score

from benchmarks import learn
from benchmarks.cases import CACHE, cases
from benchmarks.readings import TITLES, assess, readings
from benchmarks.tables import by_family, show
from shiftgauge.estimation import learned

_LEVEL = 0.9
_TIERS = ("pair", "scores", "pair+shares", "scores+shares")
_GRID = (0, 0.2, 0.4, 0.6, 0.8, 1, 1.25, 1.5, 2)
_KINDS = ("precision", "recall", "f1", "specificity")
_SIZED_BY = {
    "accuracy": None,
    **dict.fromkeys(("balanced_accuracy", "macro_precision", "macro_f1", "macro_specificity"), "macro"),
    "roc_auc": "roc_auc",
    **{f"{kind}:<class>": "by_class" for kind in _KINDS},
    "cost": "cost",
}
# Runs in NannyML's environment. For two classes its metrics are of the second, and otherwise macro means.
_PEER_PROGRAM = """
import json, sys, warnings
import nannyml, pandas
warnings.simplefilter("ignore")
KINDS = ["precision", "recall", "f1", "specificity"]
for data, answer in zip(sys.argv[1::2], sys.argv[2::2]):
    found = {}
    table = pandas.read_csv(data, dtype={"domain": str})
    columns = [name for name in table if name.startswith("p")]
    binary = len(columns) == 2
    if not binary:
        table[["label", "decision"]] = "p" + table[["label", "decision"]].astype(str)
    (_, source), *targets = table.groupby("domain", sort=False)
    estimator = nannyml.CBPE(
        metrics=["accuracy", "roc_auc", *KINDS], y_true="label", y_pred="decision", chunk_number=1,
        y_pred_proba="p1" if binary else {name: name for name in columns},
        problem_type="classification_binary" if binary else "classification_multiclass",
    ).fit(source.reset_index(drop=True))
    for name, rows in targets:
        result = estimator.estimate(rows.drop(columns="label").reset_index(drop=True))
        row = result.filter(period="analysis").to_df().iloc[0]
        found[name] = {kind: float(row[kind, "value"]) for kind in ["accuracy", "roc_auc", *KINDS]}
    with open(answer, "w") as file:
        json.dump(found, file)
"""


def costs_for(classes):
    """Missing the last class costs 1, and any other mistake 0.2."""
    costs = 0.2 * (1 - np.eye(classes))
    costs[-1] *= 5
    return costs


def true_metrics(domain):
    classes, labels = domain.predictions.classes, domain.labels
    table = confusion_matrix(labels, domain.predictions.decisions, labels=range(len(classes))) / len(labels)
    hits, decided, actual = table.diagonal(), table.sum(axis=0), table.sum(axis=1)
    with warnings.catch_warnings(action="ignore"):
        by_class = {
            "precision": hits / decided,
            "recall": hits / actual,
            "f1": 2 * hits / (decided + actual),
            "specificity": 1 - (decided - hits) / (1 - actual),
        }
    truth = {f"macro_{kind}": np.nanmean(values) for kind, values in by_class.items()}
    for kind, values in by_class.items():
        truth |= {f"{kind}:{name}": value for name, value in zip(classes, values, strict=True)}
    scores = domain.predictions.log_probabilities
    return truth | {
        "accuracy": domain.accuracy,
        "balanced_accuracy": truth["macro_recall"],
        "macro_precision": np.nan_to_num(by_class["precision"])[decided + actual > 0].mean(),
        "roc_auc": np.mean([roc_auc_score(labels == k, scores[:, k]) for k in np.flatnonzero(actual)]),
        "cost": (table * costs_for(len(classes))).sum(),
        "confusion": table,
    }


@cache
def _left_out(families):
    return learn.left_out(readings(families))


def left_out_coefficients(family, families):
    """A context in which the product estimates with what it learned from the other families."""
    return mock.patch.object(learned, "shipped", lambda: _left_out(tuple(families))[family])


def _rows(case, domain, truth, tier):
    assessment = assess(case, domain, tier)
    further = FurtherMetrics(assessment, assessment.interval(_LEVEL), _LEVEL)
    misplaced = np.abs(further.table - truth["confusion"]).sum() / 2
    yield case.family, tier, "confusion", 0, 0, misplaced, np.nan, np.nan
    for width in _GRID:
        found = further.estimates(costs_for(len(further.table)), Widths(width, width, width, width))
        for name, estimate in found.items():
            metric = name.split(":")[0] + ":<class>" if ":" in name else name
            if metric in _SIZED_BY and estimate.interval and np.isfinite(truth[name]):
                yield case.family, tier, metric, width, truth[name], *estimate.interval


def estimates(scored, families):
    rows = []
    for case, domain, truth in scored:
        with left_out_coefficients(case.family, families):
            rows += [row for tier in _TIERS for row in _rows(case, domain, truth, tier)]
    table = pd.DataFrame(rows, columns=["family", "tier", "metric", "width", "truth", "value", "low", "high"])
    # A value that is exact, such as the recall of a class that is never predicted, differs by rounding.
    table[["truth", "low", "high"]] = table[["truth", "low", "high"]].round(9)
    return table.assign(
        covered=table.truth.between(table.low, table.high),
        shares_known=table.tier.str.endswith("+shares"),
        constant=table.metric.map(_SIZED_BY),
    )


def learn_widths(table):
    """The least width at which every metric that it sizes is covered in each tier, as a family mean."""
    keys = ["shares_known", "constant", "width", "tier", "metric"]
    coverage = table.groupby([*keys, "family"]).covered.mean().groupby(keys).mean().groupby(keys[:3]).min()
    enough = (coverage >= _LEVEL).unstack("width")
    return enough.idxmax(axis=1).where(enough.any(axis=1), _GRID[-1])


def with_left_out_widths(table):
    parts = []
    for family, rows in table.groupby("family", sort=False):
        widths = learn_widths(table[table.family != family]).rename("chosen")
        parts.append(rows[rows.width == rows.join(widths, on=["shares_known", "constant"]).chosen.fillna(0)])
    return pd.concat(parts)


def _peer_file(case):
    return CACHE / "nannyml" / f"{case.family}-{case.source}.json"


def _peer_table(domain):
    scores = pd.DataFrame(domain.predictions.probabilities).add_prefix("p")
    return scores.assign(domain=domain.name, label=domain.labels, decision=domain.predictions.decisions)


def run_peer(listed):
    missing = [case for case in listed if not _peer_file(case).exists()]
    if not missing or "NANNYML_PYTHON" not in os.environ:
        return
    (CACHE / "nannyml").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ["NANNYML_PYTHON"], "-c", _PEER_PROGRAM]
        for number, case in enumerate(missing):
            data = Path(folder, f"{number}.csv")
            pd.concat(map(_peer_table, [case.domain(case.source), *case.domains])).to_csv(data, index=False)
            command += [data, _peer_file(case)]
        subprocess.run(command, check=True, env=os.environ | {"NML_DISABLE_USAGE_LOGGING": "1"})


def against_peer(scored, families):
    """Both from logged scores alone, on the pairs where the truth and both estimates are defined."""
    for case, domain, truth in scored:
        with left_out_coefficients(case.family, families):
            ours = case.logged_leaflet.estimate_predictions(domain.given("scores")).metrics
        classes = domain.predictions.classes
        for kind, theirs in json.loads(_peer_file(case).read_text())[domain.name].items():
            name = kind
            if kind in _KINDS:
                name = f"{kind}:{classes[1]}" if len(classes) == 2 else f"macro_{kind}"
            if ours[name].interval and np.isfinite([theirs, truth[name]]).all():
                errors = {"shiftgauge": ours[name].value - truth[name], "NannyML": theirs - truth[name]}
                yield from ((case.family, f"{kind}, {who}", abs(error)) for who, error in errors.items())


def _with_mean(scores):
    return {**scores, "Mean": scores.mean()}


def show_scores(table):
    scores = {key: by_family(rows) for key, rows in table.groupby(["tier", "metric"]) if key[1] in _SIZED_BY}
    for column in ("MAE", "Coverage"):
        rows = {metric: _with_mean(scores["pair", metric][column]) for metric in _SIZED_BY}
        show(f"{column} by family: {TITLES['pair'].lower()}", rows)
    cell = "{MAE:.1f} / {Coverage:.0f}% / {Width:.0f}".format
    rows = {name: {TITLES[tier]: cell(**scores[tier, name].mean()) for tier in _TIERS} for name in _SIZED_BY}
    misplaced = table[table.metric == "confusion"].groupby(["tier", "family"]).value.mean()
    rows["confusion, rows misplaced"] = {TITLES[tier]: 100 * misplaced[tier].mean() for tier in _TIERS}
    show("MAE / coverage / width", rows)


def main(families):
    listed = cases(families)
    scored = [(case, domain, true_metrics(domain)) for case in listed for domain in case.domains]
    table = estimates(scored, families)
    show_scores(with_left_out_widths(table))
    run_peer(listed)
    if all(_peer_file(case).exists() for case in listed):
        errors = pd.DataFrame(against_peer(scored, families), columns=["family", "row", "error"])
        means = 100 * errors.groupby(["row", "family"], sort=False).error.mean()
        show("MAE from logged scores", {row: _with_mean(means[row]) for row in errors.row.unique()})
    widths = learn_widths(table).unstack("constant").map("{:g}".format)
    show("Widths", widths.iterrows(), corner="Shares known")


if __name__ == "__main__":
    main(sys.argv[1:])
