"""New rows without decisions are decided as the source's were."""

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.leaflet.leaflet import Leaflet
from shiftgauge.tasks.classification.deciding import Rule


def log(seed, threshold=0.2, rows=600):
    rng = np.random.default_rng(seed)
    p = rng.beta(0.6, 1.2, rows)
    names = np.array(["ok", "fraud"])
    decided, truth = (names[each.astype(int)] for each in (p > threshold, rng.random(rows) < p))
    return pd.DataFrame({"p_ok": 1 - p, "p_fraud": p, "prediction": decided, "label": truth})


def bare(table):
    return table.drop(columns="prediction")


def fit(*given, **options):
    return sg.fit_predictions(*given, budget=5, progress=False, **options)


def warned(result):
    return "decisions_missing" in [notice.code for notice in result.warnings]


def older(leaflet):
    reference = leaflet._contents.reference.model_copy(update={"rule": None})
    return Leaflet(leaflet._contents.model_copy(update={"reference": reference}))


@pytest.fixture(scope="module")
def leaflet(tmp_path_factory):
    path = tmp_path_factory.mktemp("threshold") / "a.leaflet"
    fit(log(0)).save(path)
    return sg.load(path)


@pytest.fixture(scope="module")
def unexplained():
    table = log(0)
    return fit(table.assign(prediction=table["prediction"].mask(table.index < 100, "fraud")))


def test_an_estimate_keeps_the_threshold(leaflet):
    new = log(1).drop(columns="label")
    expected = leaflet.estimate_predictions(new)
    swapped = sg.Predictions(probabilities=new[["p_fraud", "p_ok"]], classes=["fraud", "ok"])
    for given in (bare(new), new[["p_fraud"]], sg.Predictions(probabilities=new["p_fraud"]), swapped):
        result = leaflet.estimate_predictions(given)
        assert result.accuracy == pytest.approx(expected.accuracy)
        assert result.warnings == expected.warnings
    assert "'fraud' from 0.2" in str(leaflet)


def test_given_decisions_beat_the_threshold(leaflet):
    top = log(1, 0.5)
    decided = sum(row["fraud"] for row in leaflet.estimate_predictions(top).confusion.values())
    assert decided == pytest.approx((top["prediction"] == "fraud").sum())


def test_a_site_keeps_the_threshold():
    given, left_out = (
        fit(log(0), sites={"lyon": site})._contents.tests[-1] for site in (log(1), bare(log(1)))
    )
    assert given == left_out


def test_a_monitor_keeps_the_threshold(leaflet):
    windows = []
    for new in (log(1), bare(log(1)), log(1, 0.5)):
        monitor = sg.Monitor(leaflet)
        monitor.add_predictions(new)
        windows.append(monitor.history.windows[0])
    assert windows[0] == windows[1]
    assert windows[2].realised == (log(1, 0.5)["prediction"] == log(1)["label"]).mean()


@pytest.mark.parametrize("digits", [2, 4, 12])
@pytest.mark.parametrize("threshold", [0.05, 0.23, 0.735])
def test_the_threshold_is_found_in_a_rounded_log(threshold, digits):
    p = np.random.default_rng(0).random(5000)
    rule = Rule.of(sg.Predictions(probabilities=p.round(digits), decisions=p > threshold))
    assert rule.kind == "threshold"
    assert 1 / (1 + np.exp(-rule.log_odds)) == pytest.approx(threshold, abs=0.0051 if digits == 2 else 2e-4)


@pytest.mark.parametrize("compare", [np.greater, np.greater_equal])
def test_a_score_on_the_threshold_goes_the_way_that_it_went(compare):
    p = np.arange(101) / 100
    source = sg.Predictions(probabilities=p, decisions=compare(p, 0.2))
    again = Rule.of(source).applied(sg.Predictions(probabilities=p.astype(np.float32)))
    assert again.decisions.tolist() == source.decisions.tolist()


def test_decisions_that_no_threshold_explains_are_missed_aloud(leaflet, unexplained):
    for each in (unexplained, older(leaflet)):
        assert warned(each.estimate_predictions(bare(log(1))))
        assert not warned(each.estimate_predictions(log(1)))
        monitor = sg.Monitor(each)
        assert warned(monitor.add_predictions(bare(log(1))))
        assert warned(monitor.history.windows[0])


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("bias", [0, 1])
def test_a_leaflet_warns_only_if_its_decisions_were_not_the_top_class(classes, bias):
    rng = np.random.default_rng(0)
    truth = rng.integers(classes, size=600)
    logits = rng.normal(2 * np.eye(classes)[truth])
    leaflet = fit(
        sg.Predictions(logits=logits, decisions=(logits + bias * np.eye(classes)[0]).argmax(1)), truth
    )
    new = sg.Predictions(logits=logits)
    assert warned(leaflet.estimate_predictions(new)) == (bias and classes > 2)
    assert warned(older(leaflet).estimate_predictions(new)) == bias


def test_an_audit_keeps_the_threshold_or_says_that_it_cannot(leaflet, unexplained, tmp_path):
    new = log(1, rows=50)
    pool = sg.read_predictions(bare(new)[["p_fraud", "p_ok"]])
    audit = sg.Audit(pool, leaflet=leaflet)
    rows = audit.draw(50)
    audit.record(rows, new["label"][rows])
    assert audit.low == audit.high == (new["prediction"] == new["label"]).mean()
    sg.Audit(pool, leaflet=unexplained).save(tmp_path / "a")
    assert warned(sg.Audit.load(tmp_path / "a"))


def test_a_comparison_keeps_the_threshold(leaflet):
    rival = (fit(log(0, 0.5)), log(1, 0.5))
    given, left_out = (sg.compare({"a": (leaflet, new), "b": rival}) for new in (log(1), bare(log(1))))
    assert given == left_out
