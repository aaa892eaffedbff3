import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge import metrics
from shiftgauge.tasks.classification.estimator import thesis
from tests.simulation import accuracy, codes, logged


def test_the_thesis_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    inputs, targets = rng.random((9, 1)), rng.random(9)
    weights = [rng.standard_normal(shape) / 4 for shape in ((2, 50), (51, 50), (51, 2))]

    def loss():
        mean, sigma = thesis.predict(weights, inputs)
        return ((targets - mean) ** 2 / (2 * sigma**2) + np.log(sigma)).mean()

    for number, gradient in list(thesis.gradients(weights, inputs, targets)):
        direction, before = rng.standard_normal(gradient.shape) * 1e-7, loss()
        weights[number] += direction
        assert loss() - before == pytest.approx((gradient * direction).sum(), rel=1e-3)


def test_the_thesis_network_learns_a_mean_and_a_growing_sigma():
    rng = np.random.default_rng(0)
    inputs = rng.random((400, 1))
    targets = 0.5 * inputs[:, 0] + (0.01 + 0.1 * inputs[:, 0]) * rng.standard_normal(400)
    mean, sigma = thesis.predict(thesis.train(inputs, targets, rng), np.array([[0.1], [0.9]]))
    assert mean == pytest.approx([0.05, 0.45], abs=0.04)
    assert sigma[1] > 2 * sigma[0]


@pytest.mark.parametrize(
    "options",
    [
        {"method": "linear"},
        *({"method": "thesis", "distance": d} for d in ("gde", "atc", "h_distance", "otdd")),
    ],
)
def test_the_other_methods_see_a_fall_and_say_what_they_are(options):
    rng = np.random.default_rng(0)

    def recordings(strength):
        labels = rng.integers(3, size=400)
        return strength * np.eye(3)[labels, :, None] + rng.standard_normal((400, 3, 32)), labels

    def model(batch):
        return 10 * batch[..., ::2].mean(axis=2), batch.mean(axis=2)

    second = {"second_model": lambda batch: 10 * batch[..., 1::2].mean(axis=2)}
    leaflet = sg.fit(model, *recordings(0.9), budget=23, **second, **options)
    same, worse = (leaflet.estimate(model, recordings(strength)[0], **second) for strength in (0.9, 0.5))
    assert worse.accuracy < same.accuracy
    assert "uncalibrated_interval" in codes(worse)


def test_a_distance_without_its_input_is_refused():
    predictions, labels = logged(np.random.default_rng(0), 100)
    with pytest.raises(sg.InputError, match="second model"):
        sg.fit_predictions(predictions, labels, method="thesis", distance="gde")
    assert sg.fit_predictions(predictions, labels, method="thesis", budget=5).source_accuracy == accuracy(
        predictions, labels
    )


def test_interval_measures_by_hand():
    truth, low, high = [0.5, 0.9], [0.4, 0.5], [0.6, 0.8]
    assert metrics.mae(truth, [0.6, 0.6]) == pytest.approx(0.2)
    assert metrics.picp(truth, low, high) == 0.5
    assert metrics.mpiw(low, high) == pytest.approx(0.25)
    assert metrics.niw(truth) == pytest.approx(0.4)
    assert metrics.interval_score(truth, low, high, level=0.9) == pytest.approx((0.2 + 0.3 + 20 * 0.1) / 2)
