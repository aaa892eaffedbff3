"""The leaflet's estimate beside the guarantee, which never leans on it."""

import json
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from benchmarks.audit_coverage import simulated
from shiftgauge.audit import empirical, storage
from shiftgauge.audit.base import metric_in
from shiftgauge.audit.wording import described
from shiftgauge.cli import main

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAMES = np.array(["zebra", "ant", "moth"])


def scored(rows, accuracy, seed, order=(0, 1, 2)):
    scores, labels = simulated(rows, accuracy, 1.5, seed)
    return sg.Predictions(logits=scores.log_probabilities[:, order], classes=NAMES[list(order)]), NAMES[
        labels
    ]


SCORES, LABELS = scored(400, 0.8, 2)


@pytest.fixture(scope="module")
def leaflet():
    return sg.fit_predictions(*scored(1000, 0.85, 1), budget=20)


def labelled(audit, count, labels=LABELS):
    rows = audit.draw(count)
    audit.record(rows, labels[rows])
    return audit


def ends(audit):
    return [audit.summary()["empirical"][key] for key in ("value", "low", "high")]


@pytest.mark.parametrize("metric", ["accuracy", "recall:ant"])
@pytest.mark.parametrize("count", [0, 30])
def test_it_is_the_leaflets_estimate_in_any_class_order(leaflet, metric, count, tmp_path):
    shuffled = scored(400, 0.8, 2, order=(2, 0, 1))[0]
    labelled(sg.Audit(shuffled, leaflet=leaflet, metric=metric, level=0.8), count).save(tmp_path / "a")
    audit = sg.Audit.load(tmp_path / "a")
    found = leaflet.estimate_predictions(SCORES, audit=audit, level=0.8).metrics[metric]
    assert ends(audit) == pytest.approx([found.value, found.low, found.high], abs=0.02)
    assert audit.summary()["empirical"]["labels_used"] == count
    assert ends(audit)[2] - ends(audit)[1] < audit.high - audit.low


@pytest.mark.parametrize("metric", ["accuracy", "precision:moth", "recall:ant"])
def test_it_closes_on_the_exact_value_of_the_rows_that_are_audited(leaflet, metric):
    logits = SCORES.log_probabilities[:80].copy()
    logits[[3, 40]] = np.nan
    scores = sg.Predictions(logits=logits, classes=NAMES, skip_bad=True)
    labels = np.where(np.arange(80) % 9, LABELS[:80], "fox")
    audit = labelled(sg.Audit(scores, leaflet=leaflet, metric=metric, exclude=range(10, 30)), 80, labels)
    assert ends(audit) == pytest.approx([audit.low] * 3) and audit.low == audit.high


def test_it_follows_corrections(leaflet):
    audit = labelled(sg.Audit(SCORES, leaflet=leaflet), 30)
    rows, before = list(audit.labels), ends(audit)
    audit.record(rows, ["fox"] * 30)
    assert ends(audit)[2] < before[1]
    audit.record(rows, LABELS[rows])
    assert ends(audit) == before


def test_an_estimate_that_the_guarantee_rules_out_says_so(leaflet):
    audit = labelled(sg.Audit(SCORES, leaflet=leaflet), 30)
    summary, metric = audit.summary(), metric_in(audit)
    assert "rules it out" not in described(summary, metric)
    assert "rules it out" in described({**summary, "low": 0.1, "high": 0.2}, metric)


def test_a_large_pool_is_read_from_a_sample_and_kept_beside_the_audit(leaflet, tmp_path, monkeypatch):
    monkeypatch.setattr(empirical, "MAX_LOGGED_ROWS", 50)
    monkeypatch.setattr(storage, "_LARGEST_INNER_OUTLOOK", 10)
    labelled(sg.Audit(SCORES, leaflet=leaflet), 400).save(tmp_path / "a")
    assert (tmp_path / "a.pool").exists() and ends(sg.Audit.load(tmp_path / "a")) == pytest.approx([0.8] * 3)


def test_a_leaflet_of_the_release_gives_one_to_unnamed_scores():
    leaflet = sg.load(FIXTURES / "leaflet-format-1.leaflet")
    scores = sg.Predictions(logits=3 * np.random.default_rng(0).normal(size=(200, len(leaflet.classes))))
    found = leaflet.estimate_predictions(scores)
    assert ends(sg.Audit(scores, leaflet=leaflet)) == pytest.approx(
        [found.value, found.low, found.high], abs=0.02
    )


def test_the_guarantee_and_the_draws_are_the_same_without_it(leaflet):
    audit, bare = (sg.Audit(SCORES, leaflet=leaflet, require=0.75) for _ in range(2))
    bare._pool = bare._pool.model_copy(update={"expectation": None})
    for _ in range(3):
        assert labelled(audit, 20).labels == labelled(bare, 20).labels
        assert audit.summary() != {**audit.summary(), "empirical": None} == bare.summary()
    assert audit.name == bare._settings.name and audit._pool.digest() == bare._pool.digest()


@pytest.mark.parametrize("require", [0.3, 0.999])
def test_an_estimate_that_decides_changes_neither_verdict_nor_exit_status(leaflet, require, tmp_path, capsys):
    sg.Audit(SCORES, leaflet=leaflet, require=require).save(tmp_path / "a")
    printed = []
    for options in ([], ["--json"]):
        with pytest.raises(SystemExit, match="4"):
            main(["audit", "status", str(tmp_path / "a"), *options])
        printed.append(capsys.readouterr().out)
    result, (guaranteed, estimate) = json.loads(printed[1]), printed[0].split("\n\n")[:2]
    assert not result["empirical"]["low"] <= require <= result["empirical"]["high"]
    assert (result["verdict"], result["low"], result["high"]) == ("label", 0, 1)
    assert "0.0% to 100.0%, guaranteed" in guaranteed and "Verdict: label" in guaranteed
    assert estimate.startswith("Empirical estimate") and f"{result['empirical']['low']:.1%}" in estimate


def test_an_audit_without_a_leaflet_or_from_the_release_has_none(leaflet):
    paired = sg.PairedAudit(SCORES, scored(400, 0.7, 2)[0], leaflets=(leaflet, None))
    few = sg.Audit(SCORES.take(np.arange(5)), leaflet=leaflet)
    for audit in (sg.Audit(SCORES), sg.Audit.load(FIXTURES / "audit-format-1.audit"), paired, few):
        assert audit.summary()["empirical"] is None and "Empirical" not in str(audit)
