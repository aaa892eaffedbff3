from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from benchmarks import monitor_alarms as simulation
from shiftgauge.monitor.alarms import risk_of
from shiftgauge.monitor.watchers.classes.significance import Baseline, cell_counts
from shiftgauge.tasks.classification.estimator.assessment import ClassAssessment


def test_the_risks_of_an_endless_run_add_up_to_the_rate():
    assert 0.0499 < 4 * risk_of(np.arange(1_000_000), 0.05).sum() <= 0.05


@pytest.mark.parametrize(("source_rows", "rows"), [(200, 2000), (1000, 100)])
def test_the_tests_keep_the_rate_over_100_windows(world, source_rows, rows):
    rejected = [simulation.scores_reject(world, source_rows, rows, True, seed) for seed in range(6)]
    assert sum(rejected) <= 1


def test_p_values_count_the_noise_of_a_small_source(world):
    """One huge window against many small sources: without their noise nearly every test would reject."""
    rng, chances = np.random.default_rng(0), []
    window, _ = world.logits(50_000, rng, [0.7, 0.3])
    for _ in range(25):
        contents = world.leaflet(200, rng, budget=5)._contents
        chances += Baseline.of(contents).p_values(cell_counts(contents, window), 0).values()
    assert np.mean(np.array(chances) < 0.05) <= 0.08


def test_a_monitor_is_quiet_for_100_windows_of_changing_shares(world):
    assert not simulation.false_alarm(world, 1000, 200, True, seed=0)


def test_a_fall_of_ten_points_is_caught_within_two_windows(world):
    for fallen in simulation.falls_of(world).values():
        assert all(simulation.windows_to_alarm(world, fallen, 1000, seed, budget=5) for seed in range(2))


def test_with_steady_shares_a_lean_towards_one_of_ten_classes_is_an_alarm():
    rng, world = np.random.default_rng(0), simulation.World.calibrated(10)
    monitor = sg.Monitor(world.leaflet(1000, rng, budget=5), steady_shares=True)
    assert not monitor.add_predictions(world.draw(1000, rng)[0]).alarms
    [alarm] = monitor.add_predictions(world.tuned(0.75, "bias").draw(1000, rng)[0]).alarms
    assert "decisions" in alarm.reasons and "share of '0'" in alarm.message
    assert alarm.low < 0.75 < alarm.high < 0.85
    assert not any(simulation.scores_reject(world, 200, 500, False, seed, steady=True) for seed in range(2))


def test_a_negligible_fall_in_a_huge_window_is_within_the_tolerance(world):
    rng = np.random.default_rng(0)
    leaflet, slightly = world.leaflet(60_000, rng), world.tuned(0.84, "signal", "scale").draw(70_000, rng)[0]
    assert not sg.Monitor(leaflet).add_predictions(slightly).alarms
    assert sg.Monitor(leaflet, tolerance=0).add_predictions(slightly).alarms


def test_a_move_to_a_harder_class_is_an_alarm_and_to_an_easier_one_is_not(world):
    rng, lopsided = np.random.default_rng(0), replace(world, bias=0.8)
    monitor = sg.Monitor(lopsided.leaflet(4000, rng))
    easier, harder = (
        monitor.add_predictions(lopsided.draw(2000, rng, shares)[0]).windows[0]
        for shares in ([0.9, 0.1], [0.1, 0.9])
    )
    assert (easier.reasons, harder.reasons) == ((), ("class_shares",))
    moved = {change.name: change.size for change in harder.moved if change.kind == "class_shares"}
    assert moved == pytest.approx({"0": -0.4, "1": 0.4}, abs=0.05)


def test_a_stuck_model_is_an_alarm(leaflet):
    [window] = sg.Monitor(leaflet).add_predictions(sg.Predictions(probabilities=np.full(300, 0.999))).alarms
    assert "stuck_model" in [notice.code for notice in window.warnings]


def test_an_alarm_ends_with_the_fall(leaflet, table):
    monitor = sg.Monitor(leaflet)
    for seed, fallen in enumerate([False, True, True, False]):
        monitor.add_predictions(table(1000, seed, fallen))
    assert [window.alarm for window in monitor.history.windows] == [False, True, True, False]


def test_a_stray_estimate_silences_no_alarm(leaflet, table, monkeypatch):
    belief = ClassAssessment.belief
    monkeypatch.setattr(ClassAssessment, "belief", lambda *given: belief(*given).but(centre=0.99))
    [window] = sg.Monitor(leaflet).add_predictions(table(1000, 0, fallen=True)).alarms
    assert window.accuracy == 0.99


def test_an_alarm_names_the_column_that_moved(tmp_path):
    def sample(rows, seed):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=rows)
        return pd.DataFrame({"calm": rng.normal(size=rows), "sensor": rng.normal(2 * y - 1)}), y

    model = LogisticRegression().fit(*sample(500, 0))
    leaflet, (x, y) = sg.fit(model, *sample(1000, 1), budget=10), sample(1000, 2)
    x = x.assign(sensor=x["sensor"] / 4, at="2024-03-01", label=y)
    x[600:].to_csv(tmp_path / "rest.csv", index=False)
    with sg.Monitor.editing(tmp_path / "m", leaflet, window="day") as monitor:
        monitor.add(model, x[:600], times="at", labels="label")
    with sg.Monitor.editing(tmp_path / "m", leaflet) as monitor:
        monitor.add(model, tmp_path / "rest.csv", times="at")
    [window] = monitor.close().alarms
    assert [(change.kind, change.name) for change in window.moved] == [
        ("confidence", None),
        ("column", "sensor"),
    ]
    assert "column 'sensor'" in window.message
    assert window.realised == (model.predict(x[["calm", "sensor"]]) == y).mean()
