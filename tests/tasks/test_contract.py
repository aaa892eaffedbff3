"""Every task gets the whole workflow, in Python and on the command line."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error
from sklearn.multiclass import OneVsRestClassifier

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.core.predictions import TaskName

ROWS, TAGS = 400, np.array(["news", "sport", "tech"])


@dataclass(frozen=True)
class Case:
    truths: Callable
    """Of the inputs and a generator."""
    model: Callable
    measured: Callable
    """The headline metric, by scikit-learn."""
    outputs: Callable
    """A log's columns."""
    cells: Callable
    """Truths as people type them."""
    easy: float
    hard: float
    """Requirements on the headline metric."""
    audited: dict


def tags(x, rng):
    chances = expit(4 * x[["income", "age", "visits"]].to_numpy() - 4 * x[["income"]].to_numpy().mean())
    return pd.DataFrame((rng.random(chances.shape) < chances).astype(int), columns=TAGS)


CASES = {
    "classification": Case(
        lambda x, rng: np.where(rng.random(len(x)) < expit(4 * (x.income - 3) + x.age - 3), "yes", "no"),
        LogisticRegression,
        accuracy_score,
        lambda model, x: {"p_no": model.predict_proba(x)[:, 0], "p_yes": model.predict_proba(x)[:, 1]},
        list,
        0.5,
        0.999,
        {"require": 0.5},
    ),
    "regression": Case(
        lambda x, rng: (10 * x.income + x.age + rng.normal(0, 2, len(x))).to_numpy().round(3),
        LinearRegression,
        mean_absolute_error,
        lambda model, x: {"prediction": model.predict(x)},
        list,
        50,
        0.1,
        {"metric": "within:5", "require": 0.5},
    ),
    "multilabel": Case(
        tags,
        lambda: OneVsRestClassifier(LogisticRegression()),
        lambda truths, decided: f1_score(truths, decided, average="micro"),
        lambda model, x: dict(zip("p_" + TAGS.astype(object), model.predict_proba(x).T, strict=True)),
        lambda y: [", ".join(TAGS[row == 1]) or "[]" for row in y.to_numpy()],
        0.3,
        0.999,
        {"metric": "exact_match", "require": 0.2},
    ),
}


class World:
    def __init__(self, task):
        self.task, self.case, self.rng = task, CASES[task], np.random.default_rng(0)
        self.model = self.case.model().fit(*self.rows())
        (self.x, self.y), (self.x_new, self.y_new) = self.rows(), self.rows()
        self.leaflet = sg.fit(self.model, self.x, self.y, budget=5)
        self.new = self.leaflet.predict(self.model, self.x_new)
        self.labels = self.case.cells(self.y_new)
        self.truth = self.case.measured(self.y_new, self.model.predict(self.x_new))

    def rows(self):
        x = pd.DataFrame(self.rng.normal(3, 1, (ROWS, 3)), columns=["income", "age", "visits"])
        return x, self.case.truths(x, self.rng)

    def log(self, x, **columns):
        return x.assign(**self.case.outputs(self.model, x), **columns)


@pytest.fixture(scope="module", params=get_args(TaskName))
def world(request):
    return World(request.param)


def test_a_stored_leaflet_estimates_with_no_labels_some_and_all(world, tmp_path):
    world.leaflet.save(tmp_path / "a.leaflet")
    leaflet = sg.load(tmp_path / "a.leaflet")
    none, some, every = (
        leaflet.estimate(world.model, world.x_new, labels=dict(enumerate(world.labels[:count])), level=0.99)
        for count in (0, 200, ROWS)
    )
    assert leaflet.task == none.task == world.task
    assert none == world.leaflet.estimate(world.model, world.x_new, level=0.99)
    assert none.low < world.truth < none.high and some.low < world.truth < some.high
    assert some.high - some.low < none.high - none.low
    assert every.exact and (every.value, every.low, every.high) == pytest.approx([world.truth] * 3)
    assert none.causes == ()
    assert (none.accuracy is None) == (world.task != "classification")


def test_the_verdict_follows_the_metrics_direction(world):
    easy, hard = (
        world.leaflet.estimate_predictions(world.new, require=require)
        for require in (world.case.easy, world.case.hard)
    )
    assert (easy.verdict, hard.verdict) == ("deploy", "reject")


def test_each_segment_is_measured_by_its_own_labels(world):
    sites = np.where(np.arange(ROWS) < 100, "lyon", "nice")
    result = world.leaflet.estimate_predictions(
        world.new, segments=sites, labels=dict(enumerate(world.labels[:100]))
    )
    lyon, nice = sorted(result.segments, key=lambda segment: segment.name)
    assert lyon.value == pytest.approx(
        world.case.measured(world.y_new[:100], world.model.predict(world.x_new[:100]))
    )
    assert nice.low < nice.value < nice.high


def test_a_broken_column_is_the_first_cause(world):
    result = world.leaflet.estimate(world.model, world.x_new.assign(income=100 * world.x_new.income))
    assert (result.causes[0].name, result.causes[0].broken) == ("income", True)


def test_a_labelled_site_joins_the_leaflet(world):
    leaflet = world.leaflet.with_site(world.new, world.y_new, name="lyon")
    assert "lyon" in str(leaflet)
    assert (
        leaflet.estimate_predictions(world.new).value != world.leaflet.estimate_predictions(world.new).value
    )


def test_labels_tell_a_model_from_a_worse_one(world):
    x, y = world.rows()
    worse = world.case.model().fit(x.assign(income=x.income.to_numpy()[::-1]), y)
    models = {
        "worse": (sg.fit(worse, world.x, world.y, budget=5), worse),
        "sound": (world.leaflet, world.model),
    }
    comparison = sg.compare(models, world.x_new, labels=dict(enumerate(world.labels[:100])))
    assert comparison.best == "sound" and comparison.differences[0].told_apart


def test_late_labels_raise_a_stored_monitors_alarm(world, tmp_path):
    with sg.Monitor.editing(tmp_path / "a.monitor", world.leaflet) as monitor:
        monitor.add_predictions(world.new, labels=world.labels)
        rows = monitor.add(world.model, world.rows()[0]).rows
    monitor = sg.Monitor.load(tmp_path / "a.monitor", world.leaflet)
    assert not monitor.history.alarms
    monitor.label(world.labels, rows=rows)  # They are other rows' labels, so the model seems to guess.
    first, second = monitor.history.windows
    assert first.metrics[world.leaflet.estimate_predictions(world.new).metric].value == pytest.approx(
        world.truth
    )
    assert (first.alarm, second.alarm) == (False, True)
    sg.report(world.leaflet, history=monitor.history).save(tmp_path / "a.html")
    assert second.name in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_an_audit_decides_and_lends_its_labels_to_the_estimate_and_the_report(world, tmp_path):
    audit = sg.Audit(world.new, leaflet=world.leaflet, seed=0, **world.case.audited)
    rows = audit.draw(60)
    audit.record(rows, [world.labels[row] for row in rows])
    audit.save(tmp_path / "a.audit")
    result = world.leaflet.estimate_predictions(world.new, audit=tmp_path / "a.audit", **world.case.audited)
    assert (audit.verdict, result.verdict, result.basis, result.labels_used) == (
        "deploy",
        "deploy",
        "guaranteed",
        60,
    )
    sg.report(world.leaflet, estimate=result, audit=audit).save(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "guaranteed" in page and ("accuracy" in page.lower()) == (world.task == "classification")


def test_the_command_line_goes_from_logs_to_a_report(world, tmp_path, monkeypatch, capsys):
    def run(command):
        with pytest.raises(SystemExit) as ended:
            main(command.split())
        return ended.value.code or 0, capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    world.log(world.x, label=world.case.cells(world.y)).to_csv("source.csv", index=False)
    world.log(world.x_new).to_csv("new.csv", index=False)
    asked = " ".join(f"--{name} {value}" for name, value in world.case.audited.items())
    assert run(f"fit --predictions source.csv --task {world.task} --budget 5 -o a.leaflet")[0] == 0
    assert run(f"estimate a.leaflet --predictions new.csv --require {world.case.hard}")[0] == 3
    run(f"audit start a.leaflet --predictions new.csv {asked} -o a.audit")
    run("audit draw a.audit -n 60 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(label=[world.labels[row] for row in sheet["row"]]).to_csv("sheet.csv", index=False)
    status, printed = run("estimate a.leaflet --predictions new.csv --labels sheet.csv --json")
    assert (status, json.loads(printed)["labels_used"]) == (0, 60)
    Path("estimate.json").write_text(printed, encoding="utf-8")
    assert run("audit record a.audit sheet.csv")[0] == 0
    assert run("monitor a.leaflet --predictions new.csv --state a.monitor")[0] == 0
    assert run("compare a.leaflet a.leaflet --names a,b --predictions new.csv --predictions new.csv")[0] == 0
    assert (
        run("report a.leaflet --estimate estimate.json --audit a.audit --monitor a.monitor -o a.html")[0] == 0
    )
    assert "Deploy" in Path("a.html").read_text(encoding="utf-8")
