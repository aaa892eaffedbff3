import numpy as np
import pytest
from scipy.linalg import sqrtm
from scipy.optimize import linear_sum_assignment
from sklearn.isotonic import IsotonicRegression

import shiftgauge as sg
from shiftgauge.tasks.classification.signals import SIGNALS, Reading, describe_source, measure, posteriors
from tests.simulation import draw


def complete(rng, rows, **shift):
    logits, labels = draw(rng, rows, **shift)
    second = sg.Predictions(logits=logits + shift.get("noise", 1) ** 3 * rng.standard_normal(logits.shape))
    features = np.hstack([logits, rng.standard_normal((rows, 5))])
    return sg.Predictions(
        logits=logits, features=features, second=second, views=second.decisions[:, None]
    ), labels


@pytest.fixture(scope="module")
def source():
    predictions, labels = complete(np.random.default_rng(0), 900)
    return predictions, labels, describe_source(predictions, labels)


@pytest.fixture(scope="module")
def shifted(source):
    return Reading(source[2], complete(np.random.default_rng(1), 900, noise=1.6, lean=2)[0])


@pytest.mark.parametrize("name", SIGNALS)
def test_every_signal_is_finite_repeatable_and_moves_under_shift(source, shifted, name):
    function = SIGNALS[name].function
    value = function(shifted)
    assert np.isfinite(value)
    assert value == function(Reading(source[2], shifted.predictions))
    assert value != function(Reading(source[2], source[0]))


def test_a_signal_without_its_input_is_left_out_and_named(source):
    predictions, labels, _ = source
    result = sg.fit_predictions(predictions, labels, budget=5).estimate_predictions(
        sg.Predictions(logits=predictions.log_probabilities)
    )
    assert set(result.missing_signals) == {name for name, signal in SIGNALS.items() if signal.needs}
    assert result.missing_signals["gde"] == "a second model"
    assert set(result.signals) | set(result.missing_signals) == set(SIGNALS)


def test_thresholded_signals_give_the_source_its_own_accuracy(source):
    signals = measure(Reading(source[2], source[0]))
    assert [signals[name] for name in ("doc", "atc", "cott", "calibrated")] == pytest.approx(
        [source[2].accuracy] * 4
    )


def test_cot_is_the_best_assignment_to_the_source_labels(source, shifted):
    confidence = shifted.probabilities[:, source[1]]
    best = confidence[linear_sum_assignment(confidence, maximize=True)].mean()
    assert measure(shifted)["cot"] == pytest.approx(best, abs=1e-3)


def test_nuclear_frechet_and_isotonic_agree_with_libraries(source, shifted):
    clean, signals = Reading(source[2], source[0]), measure(shifted)
    first, second = np.cov(clean.points.T, bias=True), np.cov(shifted.points.T, bias=True)
    frechet = (shifted.points.mean(axis=0) ** 2).sum() + np.trace(
        first + second - 2 * sqrtm(first @ second).real
    )
    isotonic = IsotonicRegression(out_of_bounds="clip").fit(
        clean.probabilities.max(axis=1), source[0].decisions == source[1]
    )
    assert signals["frechet"] == pytest.approx(frechet, rel=1e-4)
    assert signals["nuclear"] == pytest.approx(
        np.linalg.norm(shifted.probabilities, "nuc") / np.sqrt(900 * 3)
    )
    assert signals["calibrated"] == pytest.approx(isotonic.predict(shifted.probabilities.max(axis=1)).mean())


@pytest.mark.parametrize("rows", [100, 6000])
def test_a_set_is_no_distance_from_itself(rows):
    rng = np.random.default_rng(2)
    predictions, labels = complete(rng, rows)
    reference = describe_source(predictions, labels)
    own, shuffled = (
        measure(Reading(reference, predictions.take(order)))
        for order in (np.arange(rows), rng.permutation(rows))
    )
    # The sampling noise that docs/method.md states.
    for name, noise in {
        "frechet": 1e-4,
        "gde": 1e-9,
        "atc": 1e-9,
        "otdd": 0.2,
        "h_distance": 6 / np.sqrt(min(rows, 2000)),
    }.items():
        assert shuffled[name] == pytest.approx(own[name], abs=noise)
    assert own["frechet"] == pytest.approx(0, abs=1e-4)
    assert own["otdd"] == pytest.approx(0, abs=0.2)


def test_the_temperature_undoes_overconfidence():
    logits, labels = draw(np.random.default_rng(3), 20_000)
    assert posteriors.fit_temperature(3 * logits, labels) == pytest.approx(3, rel=0.04)


def test_firm_matching_restores_the_shares():
    logits, shares = draw(np.random.default_rng(4), 2000, lean=3)[0], np.array([0.2, 0.3, 0.5])
    matched = posteriors.softmax(logits + posteriors.matching_bias(logits, shares, firmness=1e5))
    np.testing.assert_allclose(matched.mean(axis=0), shares, atol=1e-3)
