import json
from dataclasses import dataclass

import numpy as np
import pytest

from benchmarks.audit_coverage import simulated
from shiftgauge.audit import Audit, PairedAudit
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions


def cats(rows=40):
    return Predictions(probabilities=[[0.9, 0.1]] * rows, classes=["cat", "dog"])


def codes(audit):
    return [notice.code for notice in audit.warnings]


def labels_to_verdict(audit, labels):
    while audit.verdict == "label":
        rows = audit.draw(5)
        audit.record(rows, labels[rows])
    return len(audit.labels)


def test_the_first_count_of_labels_needed_is_said_to_be_a_guess():
    predictions, labels = simulated(5000, 0.8, 1)
    audit = Audit(predictions, require=0.8)
    assert "far more if the truth is near" in str(audit)
    audit.record(rows := audit.draw(30), labels[rows])
    assert "Labels still needed" in str(audit) and "far more" not in str(audit)


@pytest.mark.parametrize(("require", "verdict"), [(0.65, "deploy"), (0.95, "reject")])
def test_it_reaches_the_verdict_early(require, verdict):
    predictions, labels = simulated(5000, 0.8, 1)
    audit = Audit(predictions, require=require)
    assert (audit.low, audit.high, audit.estimate, audit.verdict) == (0, 1, None, "label")
    assert labels_to_verdict(audit, labels) < 200
    assert (audit.verdict, audit.labels_needed) == (verdict, 0)
    assert json.loads(json.dumps(audit.summary(), allow_nan=False))["verdict"] == verdict


def test_there_is_no_verdict_without_a_requirement():
    audit = Audit(cats())
    assert audit.verdict is None and audit.labels_needed is None


def test_the_forecast_of_labels_is_of_the_right_size():
    predictions, labels = simulated(3000, 0.8, 0)
    ratios = []
    for seed in range(15):
        audit = Audit(predictions, seed, require=0.73)
        rows = audit.draw(80)
        audit.record(rows, labels[rows])
        if forecast := audit.labels_needed:
            ratios.append(forecast / (labels_to_verdict(audit, labels) - 80))
    assert 1 / 3 < np.median(ratios) < 3


def test_the_estimate_is_centred_although_draws_favour_doubtful_rows():
    predictions, labels = simulated(3000, 0.8, 2)
    estimates, shares_seen = [], []
    for seed in range(30):
        audit = Audit(predictions, seed)
        for _ in range(4):
            rows = audit.draw(25)
            audit.record(rows, labels[rows])
        estimates.append(audit.estimate)
        shares_seen.append((predictions.decisions == labels)[list(audit.labels)].mean())
    assert np.mean(shares_seen) < 0.78
    assert np.mean(estimates) == pytest.approx(0.8, abs=0.015)


def test_an_unknown_label_is_named_and_counts_as_a_mistake():
    audit = Audit(cats(4))
    audit.record(audit.draw(4), ["cat", " CAT", 0, "fox"])
    assert audit.low == audit.high == 0.75
    assert codes(audit) == ["unknown_labels"] and "'fox'" in audit.warnings[0].message
    assert list(audit.labels.values()) == ["cat", "cat", "cat", "fox"]


def test_the_decisions_that_were_made_are_scored():
    audit = Audit(Predictions(probabilities=[0.3] * 4, decisions=[1, 1, 1, 0]))
    audit.record(audit.draw(4), [1] * 4)
    assert audit.low == 0.75


def test_skipping_withdrawing_and_lateness():
    audit = Audit(cats(4), require=0.9)
    first, second, third, last = audit.draw(4)
    audit.record([second, third], ["cat", "cat"])
    assert codes(audit) == ["late_rows"]
    audit.skip([first, second, last])
    assert (audit.low, audit.high, audit.skipped.tolist()) == (0.5, 1, [first, last])
    assert codes(audit) == ["skipped_rows", "nothing_left"]
    audit.withdraw([first, third])
    assert audit.pending.tolist() == [first, third] and audit.labels == {second: "cat"}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda audit, rows: audit.record([rows[0], 40], ["cat", "cat"]), "Row 40 was never drawn"),
        (lambda audit, rows: audit.skip([rows[0], -1]), "Row -1 was never drawn"),
        (lambda audit, rows: audit.record(rows, ["cat"]), "each of the 2 rows, got 1"),
        (lambda audit, rows: audit.record(rows, ["cat", None]), "is empty"),
        (lambda audit, rows: audit.record(rows[[0, 0]], ["cat", "dog"]), "given twice"),
        (lambda audit, rows: audit.record(rows + 0.5, ["cat", "dog"]), "row numbers"),
        (lambda audit, rows: audit.draw(-1), "at least 0"),
    ],
)
def test_bad_input_changes_nothing(call, message):
    audit = Audit(cats())
    rows = audit.draw(2)
    before = audit.summary()
    with pytest.raises(InputError, match=message):
        call(audit, rows)
    assert audit.summary() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "macro_f1"}, "cannot guarantee 'macro_f1'"),
        ({"metric": "recall"}, "recall:<class>"),
        ({"metric": "recall:fox"}, "names no class"),
        ({"metric": "precision:dog"}, "no precision"),
        ({"level": 90}, "level"),
        ({"require": 85}, "require"),
        ({"budget": 0}, "budget"),
        ({"seed": None}, "seed"),
        ({"leaflet": "model.leaflet"}, "sg.load"),
        ({"exclude": [40]}, "Cannot exclude row 40"),
        ({"exclude": range(40)}, "no rows"),
        ({"exclude": np.ones(40, dtype=bool)}, "flatnonzero"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Audit(cats(), **options)


def test_labels_that_count_from_one_are_refused():
    predictions, labels = simulated(100, 0.9, 1)
    audit = Audit(predictions)
    rows = audit.draw(20)
    with pytest.raises(InputError, match="count from 1"):
        audit.record(rows, labels[rows] + 1)


def test_a_class_that_is_absent_has_no_recall():
    audit = Audit(cats(5), metric="recall:dog", require=0.5)
    audit.record(audit.draw(5), ["cat"] * 5)
    assert (audit.low, audit.high, audit.estimate, audit.verdict) == (0, 1, None, "label")
    assert "undefined_metric" in codes(audit)


def test_excluded_rows_are_neither_drawn_nor_counted():
    predictions, labels = simulated(50, 0.6, 1)
    audit = Audit(predictions, exclude=set(range(20)))
    rows = audit.draw(50)
    audit.record(rows, labels[rows])
    assert sorted(rows) == list(range(20, 50))
    assert audit.low == audit.high == (predictions.decisions == labels)[20:].mean()


def test_rows_keep_their_numbers_when_bad_scores_are_skipped():
    audit = Audit(Predictions(probabilities=[0.9, np.nan, 0.8, 0.1], skip_bad=True))
    assert sorted(audit.draw(9)) == [0, 2, 3]


def test_reordering_the_classes_changes_nothing():
    predictions, labels = simulated(300, 0.7, 1)
    names = np.array(["zebra", "ant", "moth"])
    summaries = []
    for order in ([0, 1, 2], [2, 0, 1]):
        audit = Audit(Predictions(logits=predictions.log_probabilities[:, order], classes=names[order]))
        for _ in range(4):
            rows = audit.draw(15)
            audit.record(rows, names[labels[rows]])
        summaries.append((audit.labels, audit.low, audit.high))
    assert summaries[0] == summaries[1]


@dataclass
class Oracle:
    """Stands in for a leaflet that lists the classes backwards and knows every label."""

    labels: np.ndarray
    classes = ("2", "1", "0")

    def posterior(self, predictions):
        return np.eye(3)[2 - self.labels] * 0.97 + 0.01


def test_a_leaflet_narrows_the_interval_whatever_its_class_order():
    scores, labels = simulated(2000, 0.6, 0)
    predictions = Predictions(logits=scores.log_probabilities, classes=range(3))

    def width(leaflet):
        audit = Audit(predictions, leaflet=leaflet)
        for _ in range(8):
            rows = audit.draw(20)
            audit.record(rows, labels[rows])
        return audit.high - audit.low

    assert width(Oracle(labels)) < 0.7 * width(None)


def test_a_paired_audit_matches_classes_by_name():
    backwards = Predictions(probabilities=[[0.1, 0.9]] * 40, classes=["dog", "cat"])
    audit = PairedAudit(cats(), backwards)
    assert len(audit.draw(5)) == 0
    assert (audit.low, audit.high, audit.estimate, audit.better) == (0, 0, 0, "tie")
    with pytest.raises(InputError, match="same rows"):
        PairedAudit(cats(), cats(39))
