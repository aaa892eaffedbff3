"""A model with a rare class, watched in the user's own metric."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as reference

import shiftgauge as sg
from benchmarks.monitor_fraud import BAD, COSTS, HEALTHY, drawn_recall, first_alarm, fitted, week
from shiftgauge.cli import main
from shiftgauge.monitor import History


@pytest.fixture(scope="module")
def fraud():
    return fitted(np.random.default_rng(0))


def codes(result):
    return [notice.code for notice in result.warnings]


def watched(leaflet, signal=HEALTHY, labelled=range(0), seed=1, **settings):
    monitor, (predictions, labels) = (
        sg.Monitor(leaflet, **settings),
        week(np.random.default_rng(seed), signal),
    )
    monitor.add_predictions(predictions)
    rows = np.flatnonzero(predictions.decisions) if isinstance(labelled, str) else labelled
    monitor.label(labels[rows], rows=rows)
    return monitor, predictions, labels == "fraud"


def test_labels_of_flagged_rows_give_the_precision_and_its_alarm(fraud, tmp_path):
    monitor, predictions, frauds = watched(fraud, BAD, "flagged")
    [window], precision = monitor.history.alarms, frauds[predictions.decisions == 1].mean()
    assert (window.reasons, window.fallen, window.realised) == (("labels",), ("precision:fraud",), None)
    assert window.metrics["precision:fraud"].interval == pytest.approx([precision] * 3)
    assert "accuracy_hides_failure" in codes(window) and f"to {precision:.1%}" in window.message
    monitor.write_prometheus(tmp_path / "m.prom")
    text = (tmp_path / "m.prom").read_text()
    assert f'realised_metric{{monitor="default",metric="precision:fraud"}} {precision}' in text
    assert "realised_accuracy" not in text
    assert not sg.Monitor(fraud, metric="accuracy").add_predictions(predictions).warnings


def test_the_fall_is_caught_with_labels_a_week_late():
    assert first_alarm(0, [HEALTHY, HEALTHY, BAD, BAD], metric="precision:fraud") in (3, 4)


@pytest.mark.parametrize(
    ("metric", "exact"),
    [
        ("recall", lambda y, p: reference.recall_score(y, p.decisions)),
        ("average_precision:fraud", lambda y, p: reference.average_precision_score(y, p.probabilities[:, 1])),
        ("roc_auc", lambda y, p: reference.roc_auc_score(y, p.probabilities[:, 1])),
        ("cost", lambda y, p: np.array(COSTS)[1 * y, p.decisions].mean()),
    ],
)
def test_any_metric_goes_from_the_estimates_to_the_exact_value(fraud, metric, exact, tmp_path):
    options, some = {"metric": metric, "costs": COSTS}, np.arange(0, 5000, 2)
    monitor, predictions, frauds = watched(fraud, BAD, **options)
    source, labels = week(np.random.default_rng(0))
    assert [*monitor.history.source_metrics.values()][1] == pytest.approx(
        exact(labels == "fraud", source), abs=5e-4
    )
    free = fraud.estimate_predictions(predictions, **options).metrics[metric]
    assert monitor.history.windows[0].metrics[metric].interval == pytest.approx(free.interval)
    monitor.save(tmp_path / "m")
    monitor = sg.Monitor.load(tmp_path / "m", fraud)
    monitor.label(1 * frauds[some], rows=some)
    value, low, high = monitor.history.windows[0].metrics[metric].interval
    assert value == pytest.approx(exact(frauds, predictions), rel=0.3) and low < high
    monitor.label(1 * frauds, rows=np.arange(5000))
    [window] = monitor.history.alarms
    assert window.metrics[metric].interval == pytest.approx([exact(frauds, predictions)] * 3)
    assert "labels" in window.reasons


def test_half_the_labels_of_a_model_that_flags_little_raise_no_alarm_in_a_ranking():
    def strict(seed):
        predictions, labels = week(np.random.default_rng(seed), rows=30_000)
        scores = predictions.probabilities[:, 1]
        return sg.Predictions(probabilities=scores, decisions=1 * (scores > 0.99)), 1 * (labels == "fraud")

    monitor = sg.Monitor(sg.fit_predictions(*strict(0), budget=5), metric="average_precision")
    predictions, labels = strict(1)
    assert not monitor.add_predictions(
        predictions, labels=np.where(np.arange(30_000) % 2, labels, None)
    ).alarms


def test_a_random_sample_of_labels_alarms_only_if_it_is_said_to_be_one(fraud):
    some = np.arange(0, 5000, 2)
    [window] = watched(fraud, BAD, some, metric="f1")[0].history.windows
    assert not window.fallen and "labels_may_show_fall" in codes(window)
    assert watched(fraud, BAD, some, metric="f1", random_labels=True)[0].history.windows[0].fallen


@pytest.mark.parametrize(
    "settings", [{}, {"steady_shares": True}, {"metric": "precision:fraud", "require": 0.4}]
)
def test_a_model_that_stops_flagging_alarms_or_warns(fraud, settings, tmp_path):
    monitor = sg.Monitor(fraud, **settings)
    [window] = monitor.add_predictions(week(np.random.default_rng(1), offset=12)[0]).windows
    assert ("flags" in window.reasons, "flags_stopped" in codes(window)) == (bool(settings), not settings)
    if "metric" in settings:
        assert (window.metrics["precision:fraud"].value, window.verdict) == (None, "label")
        assert "0.00% of the rows" in sg.report(fraud, history=monitor).markdown
        monitor.save(tmp_path / "m.monitor")
        with pytest.raises(SystemExit):
            main(["overview", str(tmp_path), "-o", str(tmp_path / "o.html")])
        assert "No value" in (tmp_path / "o.html").read_text()


def test_a_draw_favours_high_scores_and_bounds_the_recall(fraud):
    monitor, predictions, _ = watched(fraud, metric="recall")
    rows, scores = monitor.draw(200), predictions.probabilities[:, 1]
    assert not predictions.decisions[rows].any() and list(monitor.draw(50)) == list(rows[:50])
    assert scores[rows].mean() > 1.5 * scores[predictions.decisions == 0].mean()
    rng = np.random.default_rng(0)
    for signal in (HEALTHY, BAD):
        truth, window = drawn_recall(sg.Monitor(fraud, metric="recall"), rng, signal, 500)
        _, low, high = window.realised_metrics["recall:fraud"].interval
        assert low < truth < high < low + 0.5


def test_the_command_watches_a_metric_and_draws_rows(fraud, tmp_path, monkeypatch, capsys):
    def run(arguments):
        with pytest.raises(SystemExit) as stopped:
            main(f"monitor m.leaflet --state m --id-column id --json {arguments}".split())
        return stopped.value.code, json.loads(capsys.readouterr().out or "null")

    monkeypatch.chdir(tmp_path)
    fraud.save("m.leaflet")
    predictions, labels = week(np.random.default_rng(1), BAD)
    log = pd.DataFrame({"id": [f"={row}" for row in range(5000)], "p_fraud": predictions.probabilities[:, 1]})
    log.to_csv("a.csv", index=False)
    assert run("a.csv --metric recall:fraud --draw 300 --draw-to d.csv")[0] == 0
    drawn = pd.read_csv("d.csv")
    assert drawn["its_id"].tolist() == [f"'={row}" for row in drawn["row"]]
    drawn.assign(label=labels[drawn["row"]]).to_csv("d.csv", index=False)
    log.assign(label=labels)[predictions.decisions == 1].to_csv("flags.csv", index=False)
    for refused in (
        "--draw 5 --draw-to d.csv",
        "--draw 5",
        "--metric f1",
        "--draw 5 --draw-to e.csv --draw-from 7",
    ):
        assert run(refused)[0] == 2
    status, printed = run("--labels flags.csv --labels d.csv --metric recall")
    assert (status, printed["metric"]) == (3, "recall:fraud")
    assert printed["windows"][0]["realised_metrics"]["recall:fraud"]["high"] < 0.6
    assert History.load("m").windows[0].metrics["recall:fraud"].high < 0.5


def test_a_metric_that_cannot_be_watched_is_refused(fraud):
    for settings in ({"metric": "cost"}, {"metric": "mae"}, {"metric": "recall:fox"}, {"require": 2}):
        with pytest.raises(sg.InputError):
            sg.Monitor(fraud, **settings)
    released = sg.load(Path(__file__).parents[1] / "fixtures" / "monitor-format-1.leaflet")
    with pytest.raises(sg.InputError, match="Fit it again"):
        sg.Monitor(released, metric="roc_auc")
    assert sg.Monitor(released, metric="macro_f1").history.source_metrics["macro_f1"] > 0.7
    usual, own = (sg.Monitor(fraud, metric="cost", costs=COSTS, **one) for one in ({}, {"tolerance": 0.02}))
    assert (usual.history.settings.tolerance, own.history.settings.tolerance) == (0.01, 0.02)


def test_weights_multiply_each_rows_cost(fraud):
    predictions, labels = week(np.random.default_rng(1))
    amounts, frauds = np.random.default_rng(0).lognormal(3, 1, 5000), labels == "fraud"
    prices = {"metric": "cost", "costs": [[0, 0], [1, 0]], "fixed_costs": [[0, 2], [0, 2]]}
    monitor = sg.Monitor(fraud, mean_weight=33, **prices)
    with pytest.raises(sg.InputError, match="mean_weight"):
        monitor.add_predictions(predictions)
    [window] = monitor.add_predictions(predictions, weights=amounts).windows
    expected = fraud.estimate_predictions(predictions, weights=amounts, **prices).metrics["cost"]
    assert window.metrics["cost"].value == pytest.approx(expected.value, rel=0.05)
    assert not monitor.label(labels, rows=range(5000)).alarms
    cost = np.where(predictions.decisions, 2, frauds * amounts).mean()
    assert monitor.history.windows[0].metrics["cost"].interval == pytest.approx([cost] * 3)
