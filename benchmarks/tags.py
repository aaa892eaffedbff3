"""Taggers, from logged scores, at a level of 0.9.

    python -m benchmarks.tags [real] [shared] [simulated] [size]

`real` has the everyday benchmark's 20 pairs, of only two families. Its exit status is 1 unless micro F1 is
closer than assuming no change, and covered at least 85% of the time. The two-class coefficients were learned
on other families. `shared` varies the one constant that couples the tags. `simulated` has up to 300 tags,
and `size` a million logged rows.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.metrics import f1_score

import shiftgauge as sg
from benchmarks.tables import by_family, show
from shiftgauge.tasks.multilabel import drawing
from tests.tagging import log_of, names, tagged

_OVERALL = ("micro_f1", "micro_precision", "micro_recall", "macro_f1", "hamming_loss", "exact_match")
_LABELS, _DRAWS = (25, 100), 5


def logs(case):
    """By domain, the source first: the log and the true tags."""
    from benchmarks.cases import CACHE

    path, domains = (
        CACHE / "predictions" / f"{case.family}-{case.source}-{case.model}-tags.npz",
        [case.source, *case.targets],
    )
    if not path.exists():
        model = case._fitted(0)
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **{name: model.predict_proba(case.rows(name)[0]) for name in domains})
    for name, scores in np.load(path).items():
        truths = case.rows(name)[1]
        yield (
            sg.Predictions(probabilities=scores, classes=truths.columns, task="multilabel"),
            truths.to_numpy(),
        )


def cases():
    from benchmarks.everyday import ROOT, EverydayCase, _loaders

    return [EverydayCase(modality=None, **case) for case in _loaders()["listed"](ROOT, "multilabel")]


def _pairs():
    for case in cases():
        source, *targets = logs(case)
        leaflet = sg.fit_predictions(*source)
        before = leaflet.estimate_predictions(source[0], labels=source[1]).metrics
        yield from ((case.family, leaflet, before, *target) for target in targets)


def _lines(result, truth, before=None):
    """One for each metric that has a value, with every tag's under one name."""
    for name, true in truth.items():
        if true.value is not None and (found := result.metrics[name]).value is not None:
            kind = name if name in _OVERALL else f"each tag's {name.partition(':')[0]}"
            line = {"metric": kind, "truth": true.value, "value": found.value}
            if name in _OVERALL or ":" in name:
                yield line | {
                    "low": found.low - 1e-9,
                    "high": found.high + 1e-9,
                    "before": before and before[name].value,
                }


def _scored(table):
    found = by_family(table).mean()
    return {"Error": found["MAE"], "Coverage": found["Coverage"], "Width": found["Width"]}


def _measured(leaflet, log, truths, counts, draws, rng, before=None):
    truth = leaflet.estimate_predictions(log, labels=truths).metrics
    for count in counts:
        for _ in range(draws if count else 1):
            rows = rng.permutation(len(truths))[:count]
            result = leaflet.estimate_predictions(log, labels={row: truths[row] for row in rows} or None)
            alone = f1_score(truths[rows], log.decisions[rows], average="micro") if count else np.nan
            yield from (line | {"labels": count, "alone": alone} for line in _lines(result, truth, before))


def real():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        line | {"family": family}
        for family, leaflet, before, log, truths in _pairs()
        for line in _measured(leaflet, log, truths, (0, *_LABELS), _DRAWS, rng, before)
    )

    def rival(rows, column):
        return by_family(rows.assign(value=rows[column]).dropna(subset="value"))["MAE"].mean()

    bare, headline = table[table.labels == 0], table[table.metric == "micro_f1"]
    lines = {
        name: {"No change": rival(rows, "before")} | _scored(rows)
        for name, rows in bare.groupby("metric", sort=False)
    }
    show("Without labels", lines)
    families = headline[headline.labels == 0].groupby("family")
    show(
        "Micro F1 by family",
        {name: {"No change": rival(rows, "before")} | _scored(rows) for name, rows in families},
    )
    taught = headline[headline.labels > 0].groupby("labels")
    show(
        "Micro F1 with labels",
        {count: {"Those alone": rival(rows, "alone")} | _scored(rows) for count, rows in taught},
    )
    for count in _LABELS:
        some = table[table.labels == count].groupby("metric", sort=False)
        show(f"With {count} labels", {name: _scored(rows) for name, rows in some})
    return lines["micro_f1"]["Error"] < lines["micro_f1"]["No change"] and lines["micro_f1"]["Coverage"] >= 85


def shared():
    pairs, found = list(_pairs()), {}
    for value in (0.0, 0.5, 1.0):
        with mock.patch.object(drawing, "SHARED", value):
            lines = (
                line | {"family": family}
                for family, leaflet, _, *target in pairs
                for line in _measured(leaflet, *target, [0], 1, np.random.default_rng(0))
            )
            found[f"{value:g}"] = _scored(pd.DataFrame(lines).query("metric == 'micro_f1'"))
    show("Micro F1, by the correlation of a shift's effects on two tags", found)
    return True


def simulated():
    """Each target's tags lean and blur by chance, in ways that its scores do not show."""
    rng, found = np.random.default_rng(0), {}
    for tags, repeats in ((20, 30), (300, 10)):
        odds, truths = tagged(rng, 3000, tags)
        leaflet, lines = sg.fit_predictions(log_of(odds), truths), []
        for _ in range(repeats):
            odds, truths = tagged(rng, 2000, tags, lean=rng.normal(0, 0.4), blur=rng.uniform(0, 0.1))
            lines += _measured(leaflet, log_of(odds), truths, (0, 25, 200), 1, rng)
        table = (
            pd.DataFrame(lines).assign(family=tags).query("metric in ('micro_f1', 'macro_f1', 'exact_match')")
        )
        found |= {
            f"{tags} tags, {count} labels, {name}": _scored(rows)
            for (count, name), rows in table.groupby(["labels", "metric"], sort=False)
        }
    show("Simulated", found)
    return True


_PROGRAM = """
import sys, shiftgauge as sg
sg.fit_predictions(sys.argv[1], task="multilabel").estimate_predictions(sys.argv[1])
print([line for line in open("/proc/self/status") if line.startswith("VmHWM")][0].split()[1])
"""


def size():
    """A fit and an estimate on one Parquet file, as a whole process."""
    import duckdb

    rng, found = np.random.default_rng(0), {}
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "log.parquet")
        for rows, tags in ((10_000, 20), (100_000, 20), (1_000_000, 20), (10_000, 300), (10_000, 1000)):
            odds, truths = tagged(rng, rows, tags)
            scores = pd.DataFrame(expit(odds), columns=names(tags)).add_prefix("p_")
            duckdb.from_df(
                scores.join(pd.DataFrame(truths, columns=names(tags)).add_prefix("label_"))
            ).write_parquet(path)
            start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            peak = int(subprocess.check_output([sys.executable, "-c", _PROGRAM, path]))
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start
            found[f"{rows:,} rows, {tags:,} tags"] = {
                "Processor seconds": seconds,
                "Peak MB": f"{peak / 1024:.0f}",
            }
    show("Size", found)
    return True


if __name__ == "__main__":
    parts = {part.__name__: part for part in (real, shared, simulated, size)}
    met = [parts[name]() for name in sys.argv[1:] or ["real"]]
    sys.exit(0 if all(met) else 1)
