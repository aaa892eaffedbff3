"""The first lines of a report, which are all that some readers see."""

from dataclasses import replace

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.leaflet.leaflet import contents_of
from shiftgauge.reporting.band import band_of
from tests.reporting.samples import PETS, audit_of, comparison_of, estimate_of, leaflet_of, monitor_of, scored


def said(**results):
    return sg.report(leaflet_of(), **results).markdown


def test_a_leaflet_alone_gives_no_verdict_and_claims_no_robustness_from_scores():
    text = said()
    assert "**No verdict yet" in text and "Not known. Fit the leaflet with the model" in text
    assert "Accuracy stays within" not in text


def test_an_estimate_is_worded_as_probable_and_never_as_guaranteed():
    inside = round(estimate_of().accuracy, 2)
    for require, title in [(0.6, "Deploy: the accuracy probably reaches"), (inside, "Cannot tell yet")]:
        text = said(estimate=estimate_of(require=require))
        assert f"**{title}" in text and "an empirical 90% interval" in text
        assert "a guaranteed 90%" not in text
    assert "**Do not deploy: the accuracy probably falls short" in said(estimate=estimate_of(require=1))
    assert "**No verdict: no requirement" in said(estimate=estimate_of())


def test_an_audit_outranks_an_estimate_and_takes_its_requirement():
    audit = audit_of(noise=4)
    text = said(estimate=estimate_of(require=0.8), audit=audit)
    assert "**Do not deploy: the accuracy falls short of the required 80%." in text
    assert "guaranteed 90% interval, from 80 labels" in text and "trust the audit" in text
    assert f"between {np.floor(audit.low * 1000) / 10}% and {np.ceil(audit.high * 1000) / 10}%" in text


def test_an_audit_with_a_lower_requirement_does_not_pass_the_model():
    audit = audit_of(require=0.6)
    text = said(estimate=estimate_of(require=1), audit=audit)
    assert audit.verdict == "deploy" and "**Do not deploy" in text and "60% and 100%" in text


def test_an_audit_settles_only_its_own_metric():
    middle = round(estimate_of().metrics["recall"].value, 2)
    open_recall = estimate_of(metric="recall", require=middle)
    assert "**Cannot tell yet: the recall for “dog”" in said(
        estimate=open_recall, audit=audit_of(require=0.6)
    )
    whole = audit_of(labels=600, metric="recall:dog")
    lead = "Deploy" if whole.low >= middle else "Do not deploy"
    assert f"**{lead}: the recall for “dog”" in said(estimate=open_recall, audit=whole)


def test_an_audit_of_other_rows_is_pointed_out():
    assert "not about the same data" in said(estimate=estimate_of(), audit=audit_of(rows=500))
    assert "not about the same data" not in said(estimate=estimate_of(), audit=audit_of())


def test_an_open_audit_says_whether_labelling_can_go_on():
    assert "Go on with the audit's labels" in said(audit=audit_of(labels=5, require=0.8))
    assert "no rows left" in said(audit=audit_of(labels=5, budget=5, require=0.8))


def test_a_failing_part_or_an_alarm_is_never_a_plain_deploy():
    whole = estimate_of(require=0.6, segments=["north", "south"] * 300)
    parts = (replace(whole.segments[0], name="south", verdict="reject"), whole.segments[1])
    text = said(estimate=replace(whole, segments=parts))
    assert "**Deploy only in part" in text and "Hold it back from “south”" in text
    assert "**Alarm" in said(estimate=whole, history=monitor_of(falls=True))
    assert "**Deploy:" in said(estimate=whole, history=monitor_of())


def test_a_cost_is_a_ceiling():
    text = said(estimate=estimate_of(metric="cost", costs=[[0, 10], [10, 0]], require=5))
    assert "**Deploy: the mean cost per row probably stays within the limit of 5." in text


def test_a_comparison_and_a_paired_audit_name_the_better_model():
    assert "ranks 1 of 2 as “ours”" in said(comparison=comparison_of())
    (ours, truth), theirs = scored(PETS, 600, 1), scored(PETS, 600, 2)[0]
    audit = sg.PairedAudit(ours, theirs)
    rows = audit.draw(40)
    audit.record(rows, truth[rows])
    assert "“model B” lost the paired audit to “model A”" in said(audit=audit)


def test_the_mean_and_worst_errors_are_those_of_the_stress_tests():
    leaflet, errors = leaflet_of(), {}
    for test in contents_of(leaflet).tests:
        if test.kind == "shift":
            errors.setdefault(test.steps[0][0], []).append(1 - test.value)
    text = said(baseline=leaflet)
    assert f"| Mean error under shifts | {np.mean([np.mean(e) for e in errors.values()]):.1%} |" in text
    assert f"| Worst error under a shift | {max(map(max, errors.values())):.1%} |" in text
    assert "baseline model | 1.00 |" in text


def test_the_scorecard_is_that_of_the_labelled_rows():
    predictions, truth = scored(PETS, 600, 0)
    card = contents_of(leaflet_of()).reference.scorecard
    measures = (sg.metrics.ece, sg.metrics.brier_score, sg.metrics.log_loss)
    assert [card.ece, card.brier, card.log_loss] == pytest.approx([m(predictions, truth) for m in measures])
    cats_called_dogs = int(((truth == "cat") & (predictions.decisions == 1)).sum())
    assert (0, 1, cats_called_dogs) in card.mistakes and len(card.mistakes) == 2


def test_a_signals_band_holds_its_share_of_the_stress_tests():
    rng = np.random.default_rng(0)
    x = rng.random(200)
    y = 0.3 + 0.4 * x + 0.08 * x * rng.standard_normal(200)
    band = band_of(x, y, 0.9, (0, 1))
    inside = (np.interp(x, band.x, band.low) <= y) & (y <= np.interp(x, band.x, band.high))
    assert inside.mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("estimate", lambda: estimate_of(("ant", "bee")), "another leaflet: its classes"),
        ("estimate", lambda: replace(estimate_of(), source_accuracy=0.5), "labelled data is 0.5,"),
        ("estimate", lambda: {"accuracy": 0.9}, "estimate --json"),
        ("estimate", audit_of, "Expected Estimate"),
        ("audit", lambda: audit_of(("ant", "bee")), "another leaflet"),
        ("history", lambda: monitor_of(("ant", "bee"), names=()), "another leaflet"),
        ("baseline", lambda: leaflet_of(("ant", "bee")), "same task"),
        ("comparison", lambda: "absent.json", "Cannot read"),
    ],
)
def test_a_result_that_is_not_this_leaflets_is_refused(name, make, cause):
    with pytest.raises(sg.InputError, match=cause):
        said(**{name: make()})
