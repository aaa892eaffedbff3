"""Labels correct their own window's estimate, and recalibrate the later ones."""

import json
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from benchmarks.monitor_alarms import World
from shiftgauge.cli import main
from shiftgauge.monitor import History
from shiftgauge.monitor.watchers.classes.recalibration import LESSONS

FIXTURES = Path(__file__).parents[1] / "fixtures"


def drifted(world, rows, seed, flipped=0.0):
    """A drift that the scores do not show: some labels are flipped. 0.2 turns 85% into 71%."""
    rng = np.random.default_rng(seed)
    predictions, labels = world.draw(rows, rng)
    return predictions, np.where(rng.random(rows) < flipped, (labels + 1) % world.classes, labels)


def truth(predictions, labels):
    return (predictions.decisions == labels).mean()


def ends(window):
    return window.accuracy, window.low, window.high


def width(window):
    return window.high - window.low


def codes(window):
    return [notice.code for notice in window.warnings]


@pytest.fixture(scope="module")
def plain(world):
    return world.leaflet(3000, np.random.default_rng(100), budget=5)


def after(leaflet, *batches, **settings):
    """The last window, where all but the last batch have their labels."""
    monitor = sg.Monitor(leaflet, **settings)
    for predictions, labels in batches[:-1]:
        monitor.add_predictions(predictions, labels=labels)
    return monitor.add_predictions(batches[-1][0]).windows[0]


def test_a_windows_interval_closes_on_the_exact_value(plain, world):
    monitor, (predictions, _) = sg.Monitor(plain, require=0.81), drifted(world, 1000, 0)
    risks = np.log(1 - predictions.probabilities.max(axis=1)) + np.random.default_rng(0).gumbel(size=1000)
    right = risks <= np.sort(risks)[789]
    labels, widths = np.where(right, predictions.decisions, 1 - predictions.decisions), []
    monitor.add_predictions(predictions)
    for count in (200, 600, 990, 1000):
        monitor.label(labels[:count], rows=range(count))
        [window] = monitor.history.windows
        assert (
            abs(window.accuracy - 0.79) <= width(window)
            and window.realised_low <= 0.79 <= window.realised_high
        )
        widths.append(width(window))
    assert widths == sorted(widths, reverse=True) and widths[2] <= 0.01
    assert (*ends(window), window.realised_low, window.realised_high) == (0.79,) * 5
    assert (window.exact, window.verdict) == (True, "reject")
    assert "79.0% of all 1,000 rows" in str(monitor.history)


def test_labels_in_a_window_give_what_they_give_in_an_estimate(plain, world):
    predictions, labels = drifted(world, 1000, 1, 0.03)
    some = dict(list(enumerate(labels))[::10])
    monitor = sg.Monitor(plain)
    monitor.add_predictions(predictions)
    monitor.label(list(some.values()), rows=list(some))
    expected = ends(plain.estimate_predictions(predictions, labels=some))
    assert ends(monitor.history.windows[0]) == pytest.approx(expected, abs=0.012)


def test_many_labels_that_contradict_the_scores_leave_an_interval_that_covers(plain, world):
    covered = 0
    for predictions, labels in (drifted(world, 3000, seed, 0.2) for seed in range(10)):
        monitor = sg.Monitor(plain)
        monitor.add_predictions(predictions)
        monitor.label(labels[:1500], rows=range(1500))
        [window] = monitor.history.windows
        covered += window.low <= truth(predictions, labels) <= window.high
    assert covered >= 7


def test_three_labels_of_800_come_with_their_count_and_an_interval(plain, world, tmp_path):
    monitor, (predictions, _) = sg.Monitor(plain), drifted(world, 800, 0)
    [before] = monitor.add_predictions(predictions).windows
    monitor.label(predictions.decisions[::300], rows=[0, 300, 600])
    assert "100.0% of 3 labels (36.8% to 100.0%)" in str(monitor.history)
    [window] = monitor.history.windows
    assert ends(window) == pytest.approx(ends(before), abs=0.02)
    monitor.write_prometheus(tmp_path / "m.prom")
    assert (
        f'realised_accuracy_low{{monitor="default"}} {window.realised_low}'
        in (tmp_path / "m.prom").read_text()
    )


def test_a_sampled_window_counts_every_label(plain, world):
    predictions, labels = drifted(world, 250_000, 0, 0.2)
    monitor = sg.Monitor(plain, keep_rows=250_000)
    monitor.add_predictions(predictions)
    monitor.label(labels[100:], rows=range(100, 250_000))
    assert ends(monitor.history.windows[0]) == pytest.approx([truth(predictions, labels)] * 3, abs=4e-4)


def test_late_labels_move_the_windows_that_have_closed_since(plain, world):
    monitor, batches = sg.Monitor(plain), [drifted(world, 1500, seed, 0.2) for seed in range(3)]
    before = [monitor.add_predictions(predictions).windows[0] for predictions, _ in batches]
    monitor.label(batches[1][1], rows=range(1500, 3000))
    first, _, last = monitor.history.windows
    assert first == before[0] and abs(before[2].accuracy - truth(*batches[2])) > 0.1
    assert last.low < truth(*batches[2]) < last.high and abs(last.accuracy - truth(*batches[2])) < 0.04
    assert (last.earlier_labels, last.labelled) == (1500, 0)


def test_a_lasting_change_that_the_scores_show_is_not_counted_twice(plain):
    batches = [drifted(World(2, 0.7, 0.7), 3000, seed) for seed in range(3)]
    window = after(plain, *batches)
    assert window.accuracy == pytest.approx(truth(*batches[-1]), abs=0.04)
    assert width(window) < width(after(plain, batches[-1]))


def test_a_sudden_change_in_the_scores_still_moves_and_widens_the_estimate(plain, world):
    calm, fallen = [drifted(world, 2000, seed) for seed in range(5)], drifted(World(2, 0.7, 0.7), 2000, 9)
    steady, sudden = after(plain, *calm), after(plain, *calm[:4], fallen)
    assert sudden.accuracy == pytest.approx(after(plain, fallen).accuracy, abs=0.03)
    assert sudden.low < truth(*fallen) < sudden.high and width(sudden) > 2 * width(steady)
    recovered = after(plain, fallen, calm[0])
    assert recovered.accuracy == pytest.approx(truth(*calm[0]), abs=0.03)


def test_the_step_is_learned_from_the_stream(plain, world):
    steady, restless = (
        after(plain, *(drifted(world, 1500, seed, flipped) for seed, flipped in enumerate(flips)))
        for flips in ([0.15] * 7, [0.15, 0.3, 0.05, 0.25, 0.02, 0.15, 0.15])
    )
    assert width(restless) > 2 * width(steady)


@pytest.mark.parametrize(("classes", "labelled"), [(2, 600), (2, 30), (40, 200)])
def test_the_interval_covers_a_wandering_drift(classes, labelled):
    world, rng, covered = World.calibrated(classes), np.random.default_rng(0), []
    monitor = sg.Monitor(world.leaflet(2000, rng, budget=5))
    for seed, odds in enumerate(-2 + np.cumsum(rng.normal(0, 0.15, 16))):
        predictions, labels = drifted(world, 600, seed, 1 / (1 + np.exp(-odds)))
        update = monitor.add_predictions(predictions)
        monitor.label(labels[:labelled], rows=update.rows[:labelled])
        covered.append(update.windows[0].low <= truth(predictions, labels) <= update.windows[0].high)
    assert sum(covered[2:]) >= 11


@pytest.mark.parametrize("chargebacks", [False, True])
def test_labels_of_flagged_rows_are_not_taken_for_the_window(chargebacks):
    def log(rows, seed):
        rng = np.random.default_rng(seed)
        labels = (rng.random(rows) < 0.05).astype(int)
        scores = 1 / (1 + np.exp(-(2 * rng.normal(2 * labels) - 2 + np.log(0.05 / 0.95))))
        return sg.Predictions(probabilities=scores, decisions=(scores > 0.15).astype(int)), labels

    monitor, truths = sg.Monitor(sg.fit_predictions(*log(5000, 9), budget=5), require=0.75), []
    for predictions, labels in (log(3000, seed) for seed in range(4)):
        rows = np.flatnonzero(predictions.decisions | labels * chargebacks)[: 3000 * (len(truths) < 3)]
        first = monitor.add_predictions(predictions).rows.start
        monitor.label(labels[rows], rows=first + rows)
        truths.append(truth(predictions, labels))
    for window, true in zip(monitor.history.windows, truths, strict=True):
        assert window.low < true <= window.high and abs(window.accuracy - true) < 0.02
        assert (window.verdict, window.reservations) == ("deploy", ())
        assert not window.labelled or (window.realised is None and true <= window.realised_high)
        assert ("labels_one_sided" in codes(window)) == bool(chargebacks and window.labelled)
    assert window.earlier_labels > 500


@pytest.mark.parametrize("kind", ["mistakes", "one class"])
def test_labels_chosen_by_the_truth_are_set_aside(plain, world, kind):
    monitor, (predictions, labels) = sg.Monitor(plain), drifted(world, 1000, 0)
    rows = np.flatnonzero(predictions.decisions != labels if kind == "mistakes" else labels)[::2]
    [before] = monitor.add_predictions(predictions).windows
    monitor.label(labels[rows], rows=rows)
    [later], window = monitor.add_predictions(drifted(world, 1000, 1)[0]).windows, monitor.history.windows[0]
    assert codes(window) == ["labels_one_sided"] and later.earlier_labels == 0
    assert ends(window) == pytest.approx(ends(before), abs=0.03)


def test_random_labels_that_all_contradict_the_model_stop_a_deploy(plain, world):
    monitor, (predictions, _) = sg.Monitor(plain, require=0.6), drifted(world, 1000, 0)
    assert monitor.add_predictions(predictions).windows[0].verdict == "deploy"
    monitor.label(1 - predictions.decisions[::40], rows=range(0, 1000, 40))
    [window] = monitor.history.windows
    assert (window.low, window.verdict) == (0, "label")


def test_labels_from_one_stretch_of_a_sorted_window_count_for_less(plain, world):
    predictions, labels = drifted(world, 2000, 0)
    order, worths = np.argsort(predictions.probabilities.max(axis=1)), []
    for rows in (np.arange(0, 2000, 5), np.arange(400)):
        monitor = sg.Monitor(plain)
        monitor.add_predictions(predictions.take(order))
        monitor.label(labels[order][rows], rows=rows)
        [window] = monitor.history.windows
        assert window.realised_low < truth(predictions, labels) < window.realised_high
        worths.append(monitor._state.tally(0).worth)
    assert worths[0] > 0.9 > 0.1 > worths[1]


def test_labels_in_any_order_and_across_saves_give_one_history(plain, world, tmp_path):
    predictions, labels = drifted(world, 1200, 0, 0.1)
    some = np.random.default_rng(0).permutation(1200)[:500]
    at_once = sg.Monitor(plain, window=300, require=0.7)
    at_once.add_predictions(predictions)
    at_once.label(labels[some], rows=some)
    with sg.Monitor.editing(tmp_path / "m", plain, window=300, require=0.7) as monitor:
        monitor.add_predictions(predictions)
        monitor.label(1 - labels[some[:50]], rows=some[:50])
    for rows in reversed(np.array_split(np.sort(some), 3)):
        with sg.Monitor.editing(tmp_path / "m", plain) as monitor:
            monitor.label(labels[rows], rows=rows)
    assert History.load(tmp_path / "m") == at_once.history


def test_cells_are_forgotten_once_no_estimate_can_need_them(plain, world):
    short, long = (sg.Monitor(plain, window=50, keep_rows=rows) for rows in (100, 10_000))
    predictions, labels = drifted(world, 50 * (LESSONS + 8), 0, 0.1)
    for monitor in (short, long):
        monitor.add_predictions(predictions, labels=labels)
        monitor.add_predictions(drifted(world, 50, 1)[0])
    assert short.history.windows == long.history.windows
    assert sum(bool(window.finding.scored) for window in short._state.closed) == LESSONS + 3


def test_an_alarm_qualifies_a_deploy_until_later_labels_clear_it(plain, world):
    monitor = sg.Monitor(plain, require=0.2)

    def add(name, seed, flipped, labelled):
        predictions, labels = drifted(world, 2000, seed, flipped)
        return monitor.add_predictions(
            predictions, labels=labels if labelled else None, batch_id=name
        ).windows[0]

    bad, unlabelled = add("monday", 0, 0.2, True), add("tuesday", 1, 0.2, False)
    assert (bad.verdict, bad.reservations) == ("deploy", (bad.message,))
    [sentence] = unlabelled.reservations
    assert (unlabelled.verdict, unlabelled.alarm) == ("deploy", False)
    assert "'monday' raise an alarm" in sentence and f"{bad.realised:.1%} of all 2,000 rows" in sentence
    assert "deploy with reservations" in str(monitor.history) and sentence in str(monitor.history)
    assert add("wednesday", 2, 0, True).reservations == ()


def test_a_site_of_the_same_labels_is_not_counted_twice(plain, world, tmp_path):
    first, second = (drifted(world, 2000, seed, 0.2) for seed in range(2))
    with sg.Monitor.editing(tmp_path / "m", plain) as monitor:
        monitor.add_predictions(first[0], labels=first[1])
    with_site = plain.with_site(*first, name="january")
    with sg.Monitor.editing(tmp_path / "m", with_site) as monitor:
        [window] = monitor.add_predictions(second[0]).windows
    assert after(with_site, second).accuracy < after(plain, second).accuracy - 0.01
    assert window.number == 1 and window.accuracy == pytest.approx(truth(*second), abs=0.025)


def test_the_command_goes_on_after_add_site(leaflet, table, tmp_path, monkeypatch, capsys):
    def run(arguments):
        with pytest.raises(SystemExit) as stopped:
            main([*arguments.split(), "--json"])
        return stopped.value.code, json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    leaflet.save("m.leaflet")
    rows = table(1000, 0)
    rows.assign(label=np.where(rows.index % 5, rows["truth"], "cat")).to_csv("a.csv", index=False)
    table(1000, 1).to_csv("b.csv", index=False)
    status, printed = run("monitor m.leaflet a.csv --state m --require 0.82")
    assert (status, printed["windows"][0]["verdict"], printed["windows"][0]["exact"]) == (3, "reject", True)
    assert run("add-site m.leaflet --predictions a.csv --name lyon -o m.leaflet")[0] == 0
    windows = run("monitor m.leaflet b.csv --state m")[1]["windows"]
    assert [window["earlier_labels"] for window in windows] == [0, 1000]


def test_a_released_monitors_windows_take_labels_and_its_new_ones_learn(tmp_path):
    leaflet = sg.load(FIXTURES / "monitor-format-1.leaflet")
    monitor = sg.Monitor.load(FIXTURES / "monitor-format-1.monitor", leaflet)
    monitor.label([leaflet.classes[0]] * 300, rows=range(300))
    old = monitor.history.windows[0]
    assert old.exact and ends(old) == (old.realised,) * 3
    for day in (3, 4, 5):
        predictions, labels = drifted(World(len(leaflet.classes)), 200, day)
        monitor.add_predictions(predictions, times=[f"2024-01-0{day}"] * 200, labels=labels)
        monitor.save(tmp_path / "m")
        monitor = sg.Monitor.load(tmp_path / "m", leaflet)
    monitor.add_predictions(predictions, times=["2024-01-06"] * 200)
    [window] = monitor.close().windows
    mixed = monitor.history.windows[2]
    assert (mixed.rows, mixed.labelled) == (230, 200) and width(mixed) <= 30 / 230 + 1e-9
    assert window.earlier_labels == 400
