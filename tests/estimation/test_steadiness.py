"""What must barely move the estimate, and scores that must not be trusted."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import shiftgauge as sg
from tests.simulation import codes, draw

quick = settings(max_examples=8, deadline=None, derandomize=True, database=None)
models = st.sampled_from([(2, 1.0), (2, 2.5), (3, 2.2), (10, 3.5)])
shifts = st.fixed_dictionaries({"noise": st.floats(1, 1.5), "lean": st.floats(0, 1.5)})


def scores(seed, rows, model, **shift):
    logits, labels = draw(np.random.default_rng(seed), rows, *model, **shift)
    return softmax(logits, axis=1), labels


def fitted(probabilities, labels, **options):
    return sg.fit_predictions(sg.Predictions(probabilities=probabilities, **options), labels, budget=5)


@cache
def leaflet_of(model, digits=17):
    probabilities, labels = scores(0, 1000, model)
    return fitted(probabilities.round(digits), labels)


def estimate(leaflet, probabilities, **options):
    return leaflet.estimate_predictions(sg.Predictions(probabilities=probabilities), **options)


@quick
@given(models, shifts, st.sampled_from([2, 4, 6]))
def test_rounding_either_log_barely_moves_the_value(model, shift, digits):
    new = scores(1, 1500, model, **shift)[0]
    exact = pytest.approx(estimate(leaflet_of(model), new).value, abs=0.012)
    assert estimate(leaflet_of(model), new.round(digits)).value == exact
    assert estimate(leaflet_of(model, digits), new).value == exact


@quick
@given(models, shifts)
def test_reordering_or_duplicating_rows_barely_moves_the_value(model, shift):
    new, leaflet = scores(2, 1000, model, **shift)[0], leaflet_of(model)
    value = estimate(leaflet, new).value
    assert estimate(leaflet, new[np.argsort(new[:, 0])]).value == pytest.approx(value, abs=1e-4)
    assert estimate(leaflet, new.repeat(2, axis=0)).value == pytest.approx(value, abs=0.008)


def test_a_class_that_the_source_lacks_is_not_held_against_the_model():
    (source, labels), (new, truth) = scores(3, 1000, (3, 2.2)), scores(4, 2000, (3, 2.2))
    result = estimate(fitted(source[labels != 2], labels[labels != 2]), new, require=0.8)
    assert result.low <= np.mean(new.argmax(axis=1) == truth) <= result.high
    assert result.verdict != "reject" and "class_absent" in codes(result)


def test_one_hot_answers_get_a_wide_interval_until_labels_come():
    rng = np.random.default_rng(5)
    truth, new_truth, guesses = (rng.random((3, 1000)) < 0.7) * 1
    leaflet = fitted(np.eye(2)[np.where(rng.random(1000) < 0.85, truth, 1 - truth)], truth)
    result = estimate(leaflet, np.eye(2)[guesses], require=0.75)
    assert (result.verdict, result.high - result.low > 0.7) == ("label", True)
    assert [step.code for step in result.next_steps] == ["labels"]
    told = estimate(leaflet, np.eye(2)[guesses], require=0.75, labels=dict(enumerate(new_truth[:100])))
    assert told.verdict == "reject"


@pytest.mark.parametrize("jitter", [0, 0.02])
def test_a_model_stuck_on_a_class_that_is_nearly_every_row_is_not_deployed(jitter):
    rng = np.random.default_rng(6)
    chances = rng.beta(0.02, 1, 3000)
    leaflet = fitted(chances, (rng.random(3000) < chances) * 1)
    result = estimate(leaflet, 0.004 + jitter * rng.random(2000), require=0.85)
    assert result.verdict == "label" and "stuck_model" in codes(result)


def test_random_parts_of_a_set_add_up_to_it_and_lie_near_it():
    leaflet, (new, labels) = leaflet_of((3, 2.2)), scores(7, 1500, (3, 2.2), noise=1.3, lean=1)
    for known in (None, dict(enumerate(labels[:90]))):
        result = estimate(leaflet, new, segments=np.arange(1500) % 3, labels=known)
        values = [part.accuracy for part in result.segments]
        assert np.mean(values) == pytest.approx(result.value, abs=1e-3)
        assert values == pytest.approx([result.value] * 3, abs=0.07)
