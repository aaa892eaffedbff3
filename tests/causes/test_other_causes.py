import re

import numpy as np
import pytest

import shiftgauge as sg
from tests import simulation
from tests.advice.samples import review_model, reviews, wave_model, waves
from tests.causes.samples import customers, found, logged, model

NEW, LABELS = customers(1)


def steps(result):
    return [step.code for step in result.next_steps]


@pytest.fixture(scope="module")
def bare():
    return sg.fit_predictions(*simulation.logged(np.random.default_rng(0), 1500), budget=5)


def scores(**shift):
    return simulation.logged(np.random.default_rng(1), 1500, **shift)


def test_class_shares_lead_the_columns_that_move_with_them(leaflet):
    result = leaflet.estimate(model, NEW[(LABELS == 0) | (np.arange(len(NEW)) % 4 == 0)], require=0.99)
    assert result.causes[0].kind == "class_shares"
    assert ("age", "population") in found(result)
    assert steps(result) == ["threshold", "confirm"]


def test_class_shares_are_named_from_scores_alone_or_as_given(bare):
    new, _ = scores(shares=[0.15, 0.7, 0.15])
    assert found(bare.estimate_predictions(new))[0] == ("1", "class_shares")
    assert "to 70%" in bare.estimate_predictions(new, class_shares=[0.15, 0.7, 0.15]).causes[0].message


def test_drift_is_not_taken_for_class_shares(bare):
    result = bare.estimate_predictions(scores(separation=0.7)[0], require=0.9)
    assert (found(result), steps(result)) == ([], ["inputs", "retrain", "confirm"])


def test_nothing_is_said_when_nothing_moved(bare):
    new = scores()[0]
    hard = new.probabilities.max(axis=1) < 0.7
    result = bare.estimate_predictions(new, require=0.99, segments=hard)
    assert (result.causes, steps(result)) == ((), ["improve", "confirm"])
    assert "resembles" not in str(result)
    assert len(result.resembles) == 3


def test_the_segment_that_holds_the_fall_is_named(bare):
    logits = np.vstack([scores()[0].log_probabilities, scores(separation=0.5)[0].log_probabilities[:600]])
    sites = np.repeat(["a", "b", "c"], [750, 750, 600])
    result = bare.estimate_predictions(sg.Predictions(logits=logits), segments=sites, require=0.95)
    assert (found(result), steps(result)[0]) == ([("c", "segment")], "hold_back")


def test_a_feed_that_is_broken_in_one_segment_says_where(leaflet):
    x = NEW.assign(age=NEW.age.mask(NEW.city == "Nice"))
    assert "in segment 'Nice'" in leaflet.estimate(model, x, segments=x.city).causes[0].message


def test_labels_show_a_change_that_the_data_does_not(bare):
    new, labels = scores()
    assert bare.estimate_predictions(new, labels=labels).causes == ()
    labels[::3] = 0
    assert found(bare.estimate_predictions(new, labels=labels))[0] == ("labels", "labels")


def test_other_scores_for_the_same_columns_point_to_the_model(log_leaflet):
    other = sg.Predictions(probabilities=model(NEW.assign(age=NEW.income / 1000)), inputs=NEW)
    assert found(log_leaflet.estimate_predictions(other)) == [("model", "model")]


def test_no_deploy_is_plain_beside_a_broken_feed_that_matters(log_leaflet):
    def reservations(**changes):
        result = log_leaflet.estimate_predictions(logged(NEW.assign(**changes)), require=0.1)
        assert result.verdict == "deploy"
        return result.reservations

    assert "'income' looks broken" in reservations(income=np.nan)[0]
    assert reservations(noise=np.nan) == reservations(age=NEW.age + 3) == ()


def test_a_shift_of_images_is_named_only_if_they_look_like_it():
    rng = np.random.default_rng(0)
    leaflet = sg.fit(simulation.stripe_model, *simulation.stripes(rng, 300), budget="quick")
    new = simulation.stripes(rng, 300)[0]
    flat = (new - (new - new.mean(axis=(1, 2), keepdims=True)) * 0.8).astype(np.uint8)
    result = leaflet.estimate(simulation.stripe_model, flat, require=0.999)
    assert found(result)[0] == ("contrast", "shift")
    assert "`advise`" in result.causes[0].message
    assert re.search("Most resembles +contrast", result.text(verbose=True))
    barred = new.copy()
    barred[:, :, ::2] = np.linspace(0, 255, 12)[:, None, None]
    for other in (new, barred):
        result = leaflet.estimate(simulation.stripe_model, other)
        assert "shift" not in {cause.kind for cause in result.causes}
        assert "Most resembles" not in result.text(verbose=True)


@pytest.mark.parametrize(
    ("draw", "judge", "shift"), [(reviews, review_model, "letter_case"), (waves, wave_model, "spikes")]
)
def test_a_shift_of_texts_or_signals_is_named(draw, judge, shift):
    leaflet, new = sg.fit(judge, *draw(0, 150), budget=25), draw(1, 150)[0]
    assert leaflet.estimate(judge, new).causes == ()
    assert found(leaflet.estimate(judge, sg.shifts.apply(shift, new, 4, seed=1)))[0] == (shift, "shift")
