"""The statistical behaviour of the estimate, by seeded simulation."""

import numpy as np
import pytest
from scipy.stats import binomtest

import shiftgauge as sg
from tests.simulation import accuracy, codes, draw, ends, logged


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def width(result):
    return result.high - result.low


def test_with_no_shift_the_interval_covers_and_is_narrow(rng):
    covered, widths = [], []
    for _ in range(10):
        leaflet, (new, labels) = sg.fit_predictions(*logged(rng, 800), budget=5), logged(rng, 8000)
        result = leaflet.estimate_predictions(new)
        covered.append(result.low <= accuracy(new, labels) <= result.high)
        widths.append(width(result))
    assert np.mean(covered) >= 0.9
    assert np.mean(widths) <= 0.1


def test_the_interval_holds_the_noise_of_the_labelled_rows(rng):
    leaflet = sg.fit_predictions(*logged(rng, 1000), budget=5)
    result = leaflet.estimate_predictions(logged(rng, 20_000)[0])
    assert width(result) > 2 * 1.645 * np.sqrt(leaflet.source_accuracy * (1 - leaflet.source_accuracy) / 1000)


def test_other_class_shares_are_not_read_as_a_loss(simulated_leaflet, rng):
    new, labels = logged(rng, 2000, shares=[0.7, 0.2, 0.1])
    result = simulated_leaflet.estimate_predictions(new)
    assert result.signals["cot"] < accuracy(new, labels) - 0.15
    assert result.accuracy == pytest.approx(accuracy(new, labels), abs=0.04)
    assert result.class_shares["0"] == pytest.approx(0.7, abs=0.06)


def test_a_lean_towards_one_class_is_read_as_a_loss(simulated_leaflet, rng):
    new, labels = logged(rng, 2000, lean=2.5)
    result = simulated_leaflet.estimate_predictions(new, require=0.88)
    assert result.signals["ac"] > accuracy(new, labels) + 0.2
    assert result.accuracy == pytest.approx(accuracy(new, labels), abs=0.08)
    assert result.verdict == "reject"


def test_known_shares_settle_a_mixed_shift(simulated_leaflet, rng):
    new, labels = logged(rng, 2000, lean=2, shares=[0.7, 0.2, 0.1])
    blind = simulated_leaflet.estimate_predictions(new)
    told = simulated_leaflet.estimate_predictions(new, class_shares={"0": 70, "1": 20, "2": 10})
    assert abs(told.accuracy - accuracy(new, labels)) < 0.04 < abs(blind.accuracy - accuracy(new, labels))
    assert width(told) < width(blind)


def test_shares_that_contradict_healthy_scores_are_questioned(simulated_leaflet, rng):
    result = simulated_leaflet.estimate_predictions(logged(rng, 1000)[0], class_shares=[0.8, 0.1, 0.1])
    assert "class_shares_conflict" in codes(result)


@pytest.mark.parametrize("shares", [[0.5, 0.5], [0.2, 0.2, 0.2], [-1, 1, 1], {"fox": 1}, "even"])
def test_bad_shares_are_refused(simulated_leaflet, rng, shares):
    with pytest.raises(sg.InputError, match="share"):
        simulated_leaflet.estimate_predictions(logged(rng, 50)[0], class_shares=shares)


def test_a_hundred_classes_with_no_shift(rng):
    leaflet = sg.fit_predictions(*logged(rng, 3000, classes=100, separation=3.5), budget=6)
    new, labels = logged(rng, 600, classes=100, separation=3.5)
    assert leaflet.estimate_predictions(new).accuracy == pytest.approx(accuracy(new, labels), abs=0.06)


def test_verdicts_follow_the_interval(simulated_leaflet, rng):
    new = logged(rng, 1000)[0]
    plain = simulated_leaflet.estimate_predictions(new)
    asked = [
        simulated_leaflet.estimate_predictions(new, require=r)
        for r in (plain.low, plain.high, plain.high + 1e-6)
    ]
    assert [result.verdict for result in (plain, *asked)] == [None, "deploy", "label", "reject"]


def test_an_open_verdict_says_what_would_help(simulated_leaflet, rng):
    new = logged(rng, 1000, lean=1.5)[0]
    result = simulated_leaflet.estimate_predictions(new, require=0.75)
    first, *_, last = result.next_steps
    assert (result.verdict, first.code, last.code) == ("label", "class_shares", "labels")
    assert width(simulated_leaflet.estimate_predictions(new, class_shares=[1, 1, 1])) == pytest.approx(
        first.width, abs=0.06
    )
    assert 10 <= last.labels <= 1000


def test_few_rows_give_a_wide_interval_or_a_refusal(simulated_leaflet, rng):
    result = sg.fit_predictions(*logged(rng, 20), budget=5).estimate_predictions(logged(rng, 1000)[0])
    assert result.low < binomtest(round(20 * result.source_accuracy), 20).proportion_ci(0.9).low + 0.01
    assert "few_labelled_rows" in codes(result)
    for rows in (5, 1, 0):
        with pytest.raises(sg.InputError, match="at least 10 new rows"):
            simulated_leaflet.estimate_predictions(logged(rng, rows)[0])


def test_an_unsupported_level_warns(simulated_leaflet, rng):
    new = logged(rng, 200)[0]
    assert "level_unsupported" in codes(simulated_leaflet.estimate_predictions(new, level=0.99))
    assert "level_unsupported" not in codes(simulated_leaflet.estimate_predictions(new, level=0.95))


@pytest.mark.parametrize("option", [{"level": 90}, {"level": 0}, {"require": 85}, {"metric": "speed"}])
def test_options_out_of_range_are_refused(simulated_leaflet, rng, option):
    with pytest.raises(sg.InputError, match=next(iter(option))):
        simulated_leaflet.estimate_predictions(logged(rng, 50)[0], **option)


def test_data_unlike_every_stress_test_warns(simulated_leaflet, rng):
    strange = sg.Predictions(logits=rng.standard_normal((500, 3)) * 0.01)
    assert "outside_stress_tests" in codes(simulated_leaflet.estimate_predictions(strange))
    assert "outside_stress_tests" not in codes(simulated_leaflet.estimate_predictions(logged(rng, 500)[0]))


def test_healthy_rows_of_many_classes_are_not_unlike_the_fit(rng):
    leaflet = sg.fit_predictions(*logged(rng, 3000, classes=100, separation=3.5), budget=5)
    healthy = logged(rng, 3000, classes=100, separation=3.5)[0]
    assert "outside_stress_tests" not in codes(leaflet.estimate_predictions(healthy))


def test_sampled_rows_are_counted_in_the_interval(simulated_leaflet, rng):
    new = logged(rng, 5000)[0]
    sampled = simulated_leaflet.estimate_predictions(new, max_rows=100)
    assert (sampled.rows, "rows_sampled" in codes(sampled)) == (5000, True)
    assert width(sampled) > 1.3 * width(simulated_leaflet.estimate_predictions(new))


def test_copies_in_one_group_count_as_one_row(rng):
    logits, labels = draw(rng, 60)
    copies, groups = sg.Predictions(logits=logits.repeat(15, axis=0)), np.arange(60).repeat(15)
    new = logged(rng, 3000)[0]
    naive, grouped = (
        sg.fit_predictions(copies, labels.repeat(15), groups=g, budget=5) for g in (None, groups)
    )
    assert grouped._contents.independent_rows == pytest.approx(60)
    assert width(grouped.estimate_predictions(new)) > width(naive.estimate_predictions(new))
    assert width(naive.estimate_predictions(copies, groups=groups)) > 1.3 * width(
        naive.estimate_predictions(copies)
    )


def test_labelled_sites_correct_a_loss_that_the_scores_hide(rng):
    def site():
        predictions, labels = logged(rng, 800, lean=1.2)
        return predictions, np.where(rng.random(800) < 0.55, rng.integers(3, size=800), labels)

    source, (new, labels) = logged(rng, 1000), site()
    alone = sg.fit_predictions(*source, budget=10).estimate_predictions(new)
    sites = {f"site {number}": site() for number in range(5)}
    helped = sg.fit_predictions(*source, sites=sites, budget=10).estimate_predictions(new)
    assert abs(helped.accuracy - accuracy(new, labels)) < 0.5 * abs(alone.accuracy - accuracy(new, labels))
    assert helped.low < accuracy(new, labels) < alone.low


def test_estimating_changes_nothing(simulated_leaflet, rng, tmp_path):
    first, other = logged(rng, 300, lean=1)[0], logged(rng, 300, noise=2)[0]
    before = first.log_probabilities.copy()
    simulated_leaflet.save(tmp_path / "before")
    results = [simulated_leaflet.estimate_predictions(new) for new in (first, other, first)]
    simulated_leaflet.save(tmp_path / "after")
    assert results[0].to_dict() == results[2].to_dict()
    assert ends(results[0]) != ends(results[1])
    assert (tmp_path / "before").read_bytes() == (tmp_path / "after").read_bytes()
    np.testing.assert_array_equal(first.log_probabilities, before)
