"""Labelled sites, given at the fit or added later."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.cli import main
from tests.simulation import accuracy, ends, logged, stripe_model, stripes


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def site(rng, rows=800):
    """Part of its loss does not show in the scores."""
    predictions, labels = logged(rng, rows, lean=1.2)
    return predictions, np.where(rng.random(rows) < 0.4, rng.integers(3, size=rows), labels)


def test_adding_a_site_is_as_fitting_with_it_and_leaves_the_first_leaflet_alone(rng, tmp_path):
    source, known, (new, _) = logged(rng, 800), site(rng), site(rng)
    plain = sg.fit_predictions(*source, budget=5)
    before = ends(plain.estimate_predictions(new))
    plain.with_site(*known, name="lyon").save(tmp_path / "a.leaflet")
    fitted = sg.fit_predictions(*source, sites={"lyon": known}, budget=5).estimate_predictions(new)
    assert ends(sg.load(tmp_path / "a.leaflet").estimate_predictions(new)) == pytest.approx(ends(fitted))
    assert ends(plain.estimate_predictions(new)) == before != ends(fitted)


def test_more_rows_of_a_known_site_are_estimated_far_better(simulated_leaflet, rng):
    knowing = simulated_leaflet.with_site(*site(rng, 2000), name="lyon")
    new, labels = site(rng, 2000)
    alone, helped = (one.estimate_predictions(new) for one in (simulated_leaflet, knowing))
    assert abs(helped.value - accuracy(new, labels)) < 0.5 * abs(alone.value - accuracy(new, labels))
    assert helped.low <= accuracy(new, labels) <= helped.high


def test_sites_are_read_with_their_shares_when_the_new_shares_are_known(rng):
    def healthy():
        return logged(rng, 1500, shares=[0.75, 0.15, 0.1], lean=1.2)

    sites = {str(number): healthy() for number in range(4)}
    leaflet, (new, labels) = sg.fit_predictions(*logged(rng, 1500), sites=sites, budget=5), healthy()
    result = leaflet.estimate_predictions(new, class_shares=np.bincount(labels))
    assert result.value == pytest.approx(accuracy(new, labels), abs=0.025)
    assert result.low <= accuracy(new, labels) <= result.high


def test_an_audit_serves_as_a_site_and_counts_for_less_than_all_the_labels(simulated_leaflet, rng):
    (known, labels), (new, _) = site(rng), site(rng)
    audit = sg.Audit(known)
    rows = audit.draw(60)
    audit.record(rows, labels[rows])
    leaflets = (
        simulated_leaflet.with_site(known, audit=audit, name="a"),
        simulated_leaflet.with_site(known, labels, name="a"),
    )
    plain, audited, full = (one.estimate_predictions(new).value for one in (simulated_leaflet, *leaflets))
    assert plain - 0.03 > audited > full - 0.05


def test_a_leaflet_of_a_model_takes_a_site_as_rows_or_as_a_bare_log(rng):
    leaflet, (x, y) = (
        sg.fit(stripe_model, *stripes(rng, 200), score_kind="logits", budget=5),
        stripes(rng, 200),
    )
    wrong = np.where(np.arange(200) % 2, y, (y + 1) % 3)
    as_rows = leaflet.with_site(x, wrong, name="a", model=stripe_model)
    as_log = leaflet.with_site(sg.Predictions(logits=stripe_model(x)), wrong, name="a")
    plain, *told = (one.estimate(stripe_model, x).value for one in (leaflet, as_rows, as_log))
    assert max(told) < plain - 0.02


def test_a_site_needs_a_new_name_and_some_labels(simulated_leaflet, rng):
    predictions, labels = site(rng, 100)
    with pytest.raises(sg.InputError, match="new name"):
        simulated_leaflet.with_site(predictions, labels, name="a").with_site(predictions, labels, name="a")
    for few in (None, {0: 1}):
        with pytest.raises(sg.InputError, match="at least 10 labels"):
            simulated_leaflet.with_site(predictions, few, name="a")


def test_the_command_adds_a_site_in_place(simulated_leaflet, rng, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    predictions, labels = site(rng)
    simulated_leaflet.save("a.leaflet")
    pd.DataFrame(predictions.probabilities).add_prefix("p_").assign(label=labels).to_csv("s.csv", index=False)
    with pytest.raises(SystemExit) as stopped:
        main(["add-site", "a.leaflet", "--predictions", "s.csv", "--name", "lyon", "-o", "a.leaflet"])
    assert stopped.value.code == 0 and "lyon" in capsys.readouterr().out
    expected = simulated_leaflet.with_site(predictions, labels, name="lyon").estimate_predictions(predictions)
    assert sg.load("a.leaflet").estimate_predictions(predictions).value == pytest.approx(expected.value)
