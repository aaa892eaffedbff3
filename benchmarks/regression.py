"""Regression on the everyday benchmark, with each family left out of all that is learned or chosen.

    python -m benchmarks.regression [learn | free | labels | sites | segments | model | features | scale]

`learn` derives the shipped coefficients. With no argument, `free` and `labels` run. Errors are
100·|log(estimated / true mean absolute error)|, averaged within each family and then across them.
NannyML runs if `$PEERS_PYTHON` is set, as benchmarks/peers.py describes.
"""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from scipy.optimize import minimize

import shiftgauge as sg
from benchmarks import regression_cases
from benchmarks.tables import show
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.tasks.belief import Interval
from shiftgauge.tasks.regression import learned
from shiftgauge.tasks.regression.assessment import ValueAssessment
from shiftgauge.tasks.regression.learned import Coefficients
from shiftgauge.tasks.regression.metrics import PLAIN, named
from shiftgauge.tasks.regression.outcomes import exact_values
from shiftgauge.tasks.regression.reading import Statistics

TIERS = {"inputs": "Log with inputs", "bare": "Bare log"}
CROWDINGS, NEAR_TIE = (1.0, 1.5, 2.0, 3.0), 1.05
# A harmless change of population weighs this much beside a real shift.
HARMLESS = 1 / 3
# A new family misses more often than those that were fitted, so each end is fitted to half its share.
TAIL = 0.025
WITHIN = named("within:10%")


def _fit(log):
    return sg.fit_predictions(log.predictions(second=True), log.truths)


def _readings():
    for case in regression_cases.cases(other_kinds=True):
        real = case.log(case.source), {name: case.log(name) for name in case.targets}
        for harmless, (source, targets) in enumerate([real, *([case.harmless()] if case.listed else [])]):
            contents = contents_of(_fit(source))
            for log in targets.values():
                about = {"family": case.family, "harmless": bool(harmless), "listed": case.listed}
                about["truth"] = np.log(np.abs(log.values - log.truths).mean())
                for tier in TIERS:
                    reading = ValueAssessment(contents, log.predictions(tier == "inputs", True)).reading
                    for crowding in CROWDINGS:
                        yield (
                            about
                            | {"tier": tier, "crowding": crowding}
                            | reading.statistics([crowding])._asdict()
                        )


@cache
def readings():
    """Delete the file after a change to the reference or the statistics."""
    path = regression_cases.FOLDER / "readings.csv"
    if not path.exists():
        pd.DataFrame(_readings()).to_csv(path, index=False)
    return pd.read_csv(path)


def _learned_at(rows, crowding):
    found, truths = Statistics(*(rows[name].to_numpy() for name in Statistics._fields)), rows.truth.to_numpy()
    weights = np.where(rows.harmless, HARMLESS, 1) / rows.groupby(["family", "harmless"]).truth.transform(
        "size"
    )
    weights, by = weights.to_numpy(), Coefficients(crowding, 5, 0, 0.05, 1)

    def fitted(name, guesses, share, weights):
        def pinball(value):
            misses = truths - guesses(by._replace(**{name: value[0]}))
            return weights @ np.maximum(share * misses, (share - 1) * misses)

        best = minimize(pinball, [getattr(by, name) + 0.1], method="Nelder-Mead", bounds=[(0, 50)])
        return by._replace(**{name: round(float(best.x[0]), 3)}), best.fun

    by, loss = fitted("novel", lambda by: learned.centre(found, by), 0.5, weights)
    by, _ = fitted("disagreement", lambda by: learned.centre(found, by), 0.5, weights)
    # The ends must hold without a second model, and on the real shifts alone.
    found, real = found._replace(disagreement=0), weights * ~rows.harmless.to_numpy()
    by, _ = fitted("below", lambda by: learned.centre(found, by) - learned.reaches(found, by)[0], TAIL, real)
    by, _ = fitted(
        "above", lambda by: learned.centre(found, by) + learned.reaches(found, by)[1], 1 - TAIL, real
    )
    return loss, by


@cache
def coefficients(tier, without=None):
    rows = readings().query("tier == @tier and family != @without")
    losses = {crowding: _learned_at(some, [crowding])[0] for crowding, some in rows.groupby("crowding")}
    # Picking among near ties is unstable, so they are averaged.
    chosen = [crowding for crowding, loss in losses.items() if loss <= NEAR_TIE * min(losses.values())]
    each = [rows[rows.crowding == crowding] for crowding in chosen]
    means = {name: np.mean([one[name] for one in each], axis=0) for name in ("novelty", "blur")}
    return _learned_at(each[0].assign(**means), chosen)[1]


@contextmanager
def left_out(family):
    readings()  # Making them fits leaflets, which must not ask for coefficients that are learned from them.
    with mock.patch.object(learned, "shipped", lambda tier: coefficients(tier, family)):
        yield


def learn():
    found = {tier: coefficients(tier)._asdict() for tier in TIERS}
    files(learned.__package__).joinpath("coefficients.json").write_text(json.dumps(found, indent=2) + "\n")
    print(found)


def _row(case, log, found, **about):
    return {"family": case.family, "truth": np.abs(log.values - log.truths).mean(), **about} | {
        part: getattr(found, part) for part in ("value", "low", "high") if hasattr(found, part)
    }


def _covered(log, result):
    metrics = [*PLAIN, WITHIN]
    truths = exact_values(metrics, log.values, log.truths)
    found = [result.metrics[metric.name].interval for metric in metrics]
    return {
        metric.name: float(one.low <= truth <= one.high) if one and np.isfinite(truth) else np.nan
        for metric, truth, one in zip(metrics, truths, found, strict=True)
    }


def _by_family(values, rows):
    return values.groupby(rows.family).mean().mean()


def _scores(rows):
    found = {"Error": _by_family(100 * np.log(rows.value / rows.truth).abs(), rows)}
    if "low" in rows and rows.low.notna().all():
        found["Coverage"] = _by_family(100 * rows.truth.between(rows.low, rows.high), rows)
        found["High over low"] = f"{(rows.high / rows.low).median():.2f}"
    return found


def _show(title, rows, metrics=False):
    ways = dict(list(pd.DataFrame(rows).groupby("way", sort=False)))
    show(title, {way: _scores(some) for way, some in ways.items()})
    if metrics:
        names = [metric.name for metric in (*PLAIN[1:], WITHIN)]
        covered = {
            way: 100 * _by_family(some[names], some) for way, some in ways.items() if some.rmse.notna().all()
        }
        show("Coverage of the other metrics", covered)


def _cases():
    for case in regression_cases.cases():
        with left_out(case.family):
            yield case, {name: case.log(name) for name in case.targets}


def free():
    rows, harmless, seconds = [], [], {"Fit": 0.0, "Estimate": 0.0}
    for case, targets in _cases():
        for found, (source, logs) in ((rows, (case.log(case.source), targets)), (harmless, case.harmless())):
            start = time.process_time()
            leaflet = _fit(source)
            seconds["Fit"] += (time.process_time() - start) * (found is rows) / len(regression_cases.cases())
            for name, log in logs.items():
                found.append(_row(case, log, None, way="No change", value=leaflet.source_value))
                if found is rows and (peer := case.dle()):
                    found.append(_row(case, log, None, way="NannyML's DLE", **peer["targets"][name]))
                for way, given in {
                    "Log with inputs": (1, 0),
                    "Bare log": (0, 0),
                    "Bare, two models": (0, 1),
                }.items():
                    start = time.process_time()
                    result = leaflet.estimate_predictions(log.predictions(*given), metric=WITHIN.name)
                    seconds["Estimate"] += (time.process_time() - start) * (found is rows) * given[0]
                    found.append(_row(case, log, result, way=way) | _covered(log, result))
    _show("Without labels", rows, metrics=True)
    _show("Harmless changes of population", harmless)
    pairs = sum(len(case.targets) for case in regression_cases.cases())
    times = {"shiftgauge, every metric": seconds | {"Estimate": seconds["Estimate"] / pairs}}
    if all(peers := [case.dle() for case in regression_cases.cases()]):
        fit, estimate = (sum(peer[part] for peer in peers) for part in ("fit", "estimate"))
        times["NannyML's DLE, MAE alone"] = {"Fit": fit / len(peers), "Estimate": estimate / pairs}
    show(
        "Processor milliseconds", {name: {key: 1e3 * one[key] for key in one} for name, one in times.items()}
    )


def labels(counts="25", repeats=5):
    from scipy.stats import t

    rows, rng = [], np.random.default_rng(0)
    for case, targets in _cases():
        leaflet = _fit(case.log(case.source))
        for log, count, _ in product(targets.values(), map(int, counts.split(",")), range(int(repeats))):
            some = rng.choice(len(log.truths), count, replace=False)
            sizes = np.abs(log.values - log.truths)[some]
            # The usual interval for a positive mean is Student's, on the log scale.
            reach = np.exp(t.ppf(0.95, count - 1) * sizes.std(ddof=1) / sizes.mean() / np.sqrt(count))
            alone = {"value": sizes.mean(), "low": sizes.mean() / reach, "high": sizes.mean() * reach}
            rows.append(_row(case, log, None, way=f"{count} labels alone", **alone))
            given = dict(zip(some.tolist(), log.truths[some], strict=True))
            for tier, way in TIERS.items():
                new = log.predictions(tier == "inputs")
                result = leaflet.estimate_predictions(new, labels=given, metric=WITHIN.name)
                rows.append(_row(case, log, result, way=f"{way}, {count}") | _covered(log, result))
    _show("With random labels", rows, metrics=True)


def sites():
    """Each target beside the labelled others: the earlier ones, where they are in order."""
    rows = []
    for case, targets in _cases():
        leaflet, names = _fit(case.log(case.source)), list(targets)
        contents = contents_of(leaflet)
        tests = {
            name: contents.task.summarise(
                contents.reference, log.predictions(), log.truths, name=name, kind="site"
            )
            for name, log in targets.items()
        }
        for place, log in enumerate(targets.values()):
            others = names[:place] if case.ordered else names[place + 1 :] + names[:place]
            for way, known in (
                {"No site": [], "One site": others[-1:], "Every site": others}.items() if others else ()
            ):
                with_sites = contents.model_copy(update={"tests": tuple(tests[one] for one in known)})
                belief = ValueAssessment(with_sites, log.predictions()).model.belief
                rows.append(_row(case, log, Interval(*np.exp(belief.interval(0.9))), way=way))
    _show("With other labelled sites", rows)


def segments(counts="0,25,200"):
    """Each source's targets as the segments of one log, and one target's segments by a column."""
    rows, rng = [], np.random.default_rng(0)
    for case, targets in _cases():
        leaflet, logs = (
            _fit(case.log(case.source)),
            [log.take(np.arange(0, len(log.truths), 2)) for log in targets.values()],
        )
        pooled = regression_cases.Log(
            *(
                pd.concat(parts) if place == 2 else np.concatenate(parts)
                for place, parts in enumerate(zip(*logs, strict=True))
            )
        )
        column = logs[-1].inputs[
            rng.choice([name for name, one in logs[-1].inputs.items() if one.nunique() > 2])
        ]
        splits = {
            "Targets": (pooled, np.repeat(np.arange(len(logs)), [len(log.truths) for log in logs])),
            "A column": (
                logs[-1],
                pd.cut(column.rank(method="dense").fillna(0).rank(), 4, labels=False).to_numpy(),
            ),
        }
        for (way, (log, numbers)), count in product(splits.items(), map(int, counts.split(","))):
            some = rng.choice(len(numbers), count, replace=False)
            given = dict(zip(some.tolist(), log.truths[some], strict=True)) or None
            result = leaflet.estimate_predictions(log.predictions(), labels=given, segments=numbers)
            for one in (one for one in result.segments if one.value is not None):
                part = log.take(numbers == int(one.name))
                rows.append(_row(case, part, one, way=f"{way}, {count} labels"))
                rows.append(_row(case, part, None, way=f"{way}, {count}, as the whole", value=result.value))
    _show("Segments", rows)


def model():
    """From the model itself, with and without a second one."""
    rows = []
    for case, targets in _cases():
        first, second = case.fitted(0), case.fitted(1)
        leaflet = sg.fit(first, *case.rows(case.source), second_model=second, budget=10, progress=False)
        for log in targets.values():
            result = leaflet.estimate(
                first, log.inputs, second_model=second, metric=WITHIN.name, progress=False
            )
            rows.append(_row(case, log, result, way="The model") | _covered(log, result))
    _show("From the model", rows, metrics=True)


def features():
    """A small network on each table, logged with its hidden layer. No coefficient was learned on these."""
    from sklearn.neural_network import MLPRegressor

    rows = []
    for case, targets in _cases():
        x, y = case.rows(f"{case.source}-train")
        encode = replace(case, model="linear").fitted()[0].transform
        with warnings.catch_warnings(action="ignore"):
            network = MLPRegressor(
                hidden_layer_sizes=[32], max_iter=30, learning_rate_init=0.003, random_state=0
            )
            network.fit(encode(x), (y - y.mean()) / y.std())
        logs = {}
        for name, log in {case.source: case.log(case.source), **targets}.items():
            hidden = np.maximum(encode(log.inputs) @ network.coefs_[0] + network.intercepts_[0], 0)
            values = network.predict(encode(log.inputs)) * y.std() + y.mean()
            logs[name] = log._replace(values=values), hidden
        source, hidden = logs.pop(case.source)
        leaflet = sg.fit_predictions(sg.Predictions(values=source.values, features=hidden), source.truths)
        for log, hidden in logs.values():
            rows.append(_row(case, log, None, way="No change", value=leaflet.source_value))
            for way, given in {"Bare log": None, "With features": hidden}.items():
                result = leaflet.estimate_predictions(sg.Predictions(values=log.values, features=given))
                rows.append(_row(case, log, result, way=way))
    _show("A network's features", rows)


def _write(path, count):
    rng = np.random.default_rng(count)
    table = pd.DataFrame(rng.normal(size=(count, 10)).round(4)).add_prefix("x")
    table["prediction"] = 100 + table.to_numpy() @ np.arange(10)
    table["label"] = table.prediction + rng.normal(size=count) * np.exp(table.x0 / 2)
    table.to_parquet(path)


def _timed(path, step):
    leaflet, start = Path(path).with_suffix(".leaflet"), time.process_time()
    if step == "fit":
        sg.fit_predictions(path).save(leaflet)
    else:
        sg.load(leaflet).estimate_predictions(path, labels="label" if step == "labelled" else None)
    peak = next(line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line)
    print(f"{time.process_time() - start:.1f} s, {int(peak.split()[1]) / 1e3:.0f} MB")


def scale():
    """A Parquet log with ten inputs. Each step has a process of its own, on Linux."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            _write(path := f"{folder}/{count}.parquet", count)
            command = [sys.executable, "-m", "benchmarks.regression", "_timed", path]
            found[f"{count:,}"] = {
                step: subprocess.check_output([*command, step], text=True).strip()
                for step in ("fit", "estimate", "labelled")
            }
    show("Processor time and peak memory", found, "Rows")


if __name__ == "__main__":
    for command, *arguments in [sys.argv[1:]] if sys.argv[1:] else [["free"], ["labels"]]:
        globals()[command](*arguments)
