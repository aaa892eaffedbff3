"""Audits of a regression and of a tagger."""

import itertools
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import shiftgauge as sg
from benchmarks.audit_tasks import SCENARIOS, tags, values
from shiftgauge.audit.bounds.ratio import RatioTally
from shiftgauge.audit.pool import Part

VALUES, NUMBERS = values(200)
TAGS, MARKS = tags(200, 3)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def regression():
    return sg.fit_predictions(*values(300, seed=1), budget=5)


@pytest.fixture(scope="module")
def tagger():
    return sg.fit_predictions(*tags(300, 3, seed=1), budget=5)


def labelled(audit, truths, count):
    rows = audit.draw(count)
    audit.record(rows, truths[rows])
    return audit


@pytest.mark.parametrize("name", ["within:10%", "mae, cap 30, the worst late", "hamming_loss", "micro_f1"])
def test_the_interval_rarely_ever_misses(name):
    missed, _ = np.sum(list(SCENARIOS[name].run(15, 80)), axis=0)
    assert missed <= binom.ppf(0.995, 15, 0.1)


@pytest.mark.parametrize("name", [name for name in SCENARIOS if "late" not in name])
def test_a_pool_labelled_to_its_end_gives_the_exact_value(name):
    scenario = SCENARIOS[name]
    predictions, truths, _, truth = scenario.prepared(40)
    labelled(sg.Audit(predictions, metric=scenario.metric, cap=scenario.cap), truths, 40).save("a")
    audit = sg.Audit.load("a")
    assert audit.low == audit.estimate == audit.high == pytest.approx(truth, abs=1e-12)


def test_a_ratio_keeps_its_risk_over_every_order_of_a_small_pool():
    pairs, risk, misses = [(0.9, 0.9), (0.0, 0.8)], 0.3, []
    part = Part(cells=[0] * 8, groups=[0], scores=[0.0], hope=0.5)
    for good in itertools.combinations(range(8), 4):
        tally = RatioTally(part, risk, 2, 0.3)
        for row in range(7):
            tally.add(row, tally.uniform_terms(row))
            tally.reveal(row, pairs[row not in good])
        low, high = tally.bounds()
        misses.append((low > 8 * 0.9 / 1.7, high < 8 * 0.9 / 1.7))
    assert 0 < np.mean(misses, axis=0).min() <= np.mean(misses, axis=0).max() <= risk


def test_a_missing_label_only_ever_widens_a_ratio():
    audit = labelled(sg.Audit(TAGS), MARKS, 40)
    for row in np.random.default_rng(0).permutation(list(audit.labels)):
        low, high = audit.low, audit.high
        audit.withdraw([row])
        assert audit.low <= low and high <= audit.high
    assert (audit.low, audit.high) == (0, 1)


@pytest.mark.parametrize(
    ("predictions", "options", "message"),
    [
        (VALUES, {}, "with cap="),
        (VALUES, {"metric": "r2", "cap": 5}, "cannot guarantee 'r2'"),
        (VALUES, {"metric": "within:5", "cap": 5}, "no use"),
        (VALUES, {"cap": 0}, "the cap"),
        (VALUES, {"cap": 5, "require": 5}, "Raise the cap"),
        (VALUES, {"cap": 5, "require": 50}, "from 0 to 5"),
        (VALUES, {"cap": 5, "judges": {"other": NUMBERS}}, "Judges serve"),
        (TAGS, {"metric": "macro_f1"}, "cannot guarantee"),
    ],
)
def test_what_cannot_be_guaranteed_is_refused(predictions, options, message):
    with pytest.raises(sg.InputError, match=message):
        sg.Audit(predictions, **options)


def test_numbers_are_read_as_people_type_them():
    audit = sg.Audit(VALUES, cap=10)
    rows = audit.draw(3).tolist()
    for slip in ("12 kg", np.inf, "1,234"):
        with pytest.raises(sg.InputError, match=f"row {rows[1]} "):
            audit.record(rows[:2], [1, slip])
    assert not audit.labels
    audit.record(rows, ["1,234", "−2,5", VALUES.values[rows[2]] + 3])
    assert list(audit.labels.values())[:2] == [1.234, -2.5] and audit.summary()["at_cap"] == 2
    assert f"2 of the 3 labels met that cap (rows {min(rows[:2])}, {max(rows[:2])})" in str(audit)


def test_tags_are_read_in_any_form_and_an_unknown_one_is_missed():
    given = sg.Predictions(logits=[[3, -3]] * 4, classes=["a, b", "c"], task="multilabel")
    audit = sg.Audit(given, metric="exact_match")
    rows = audit.draw(4)
    audit.record(rows, [["a, b"], [], "C; fox", {"c", "a, b"}], labeller="ana")
    audit.record(rows[3:], [[1, 1]], labeller="ben")
    assert list(audit.labels.values()) == [("a, b",), (), ("c", "fox"), ("a, b", "c")]
    assert audit.low == 0.25 and f"no tag 'fox', so it counts as missed on 1 row (row {rows[2]})" in str(
        audit
    )


def test_a_capped_guarantee_is_not_taken_for_the_uncapped_metric(regression):
    wild = NUMBERS + 500 * (np.arange(200) % 5 == 0)
    audit = labelled(sg.Audit(VALUES, leaflet=regression, cap=30, require=20), wild, 120)
    assert (audit.verdict, audit.summary()["metric"]) == ("deploy", "capped_mae")
    result = regression.estimate_predictions(VALUES, audit=audit, require=20)
    assert (result.labels_used, result.verdict, result.basis) == (120, "reject", "empirical")
    for name, estimate in {"alone.html": None, "both.html": result}.items():
        sg.report(regression, audit=audit, estimate=estimate).save(name)
        assert "capped at 30" in Path(name).read_text() and "met that cap" in Path(name).read_text()


def test_labels_and_guarantees_serve_the_leaflet(regression, tagger):
    for leaflet, predictions, truths, metric, others in [
        (regression, VALUES, NUMBERS, "within:5", values(200, seed=2)[0]),
        (tagger, TAGS.aligned(["t2", "t0", "t1"]), MARKS[:, [2, 0, 1]], "micro_f1", tags(200, 3, seed=2)[0]),
    ]:
        audit = labelled(sg.Audit(predictions, leaflet=leaflet, metric=metric, require=0.3), truths, 60)
        result = leaflet.estimate_predictions(predictions, audit=audit, metric=metric)
        plain = leaflet.estimate_predictions(predictions, labels=audit.labels, metric=metric)
        assert (result.verdict, result.basis, result.value) == ("deploy", "guaranteed", plain.value)
        assert "lyon" in str(leaflet.with_site(predictions, audit=audit, name="lyon"))
        with pytest.raises(sg.InputError, match="another model"):
            leaflet.estimate_predictions(others, audit=audit)
    with pytest.raises(sg.InputError, match="Expected multilabel"):
        regression.estimate_predictions(VALUES, audit=audit)
    with pytest.raises(sg.InputError, match="two classifiers"):
        sg.PairedAudit(VALUES, VALUES)


def test_a_comparison_takes_the_labels_and_only_an_uncapped_requirement(regression, tagger):
    eager = sg.Predictions(logits=TAGS.log_odds + 2, classes=TAGS.classes, task="multilabel")
    for leaflet, ours, theirs, truths, cap in [
        (regression, VALUES, sg.Predictions(values=VALUES.values + 20), NUMBERS, 30),
        (tagger, TAGS, eager, MARKS, None),
    ]:
        audit = labelled(sg.Audit(ours, cap=cap, require=20 if cap else 0.3), truths, 60)
        found = sg.compare({"theirs": (leaflet, theirs), "ours": (leaflet, ours)}, audit=audit)
        assert found.labels_used == 60 and found.best == "ours"
        assert found.ranking[0].verdict == (None if cap else "deploy")


def test_a_regression_from_its_log_to_a_verdict(run, regression):
    pd.DataFrame({"size": range(200), "forecast": VALUES.values, "target": NUMBERS}).to_csv(
        "log.csv", index=False
    )
    started = run("start --predictions log.csv --data log.csv --cap 30 --require 12 -o a --json")
    assert started["hidden_columns"] == ["forecast", "target"]
    assert "the true number" in run("draw a -n 60 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    sheet.assign(label=NUMBERS[sheet["row"]].round(3)).to_csv("sheet.csv", sep=";", decimal=",", index=False)
    assert "capped at 30" in run("record a sheet.csv")
    labels = sg.Audit.load("a").labels
    assert labels == {row: NUMBERS[row].round(3) for row in sheet["row"]}
    result = regression.estimate_predictions(VALUES, labels="sheet.csv")
    assert result.value == regression.estimate_predictions(VALUES, labels=labels).value

    regression.save("LEAFLET")
    unsure = regression.estimate_predictions(VALUES, require=regression.source_value)
    [command] = [step.command for step in unsure.next_steps if step.labels]
    for line in command.replace("NEW", "log.csv").replace("sheet.csv", "new.csv").split(" && "):
        run(" ".join(shlex.split(line)[2:]))
    assert len(sg.Audit.load("new.audit").pending)


def test_a_tagger_from_its_log_to_a_verdict(run):
    scores = pd.DataFrame(TAGS.probabilities, columns=[f"p_{tag}" for tag in TAGS.classes])
    scores.join(pd.DataFrame(MARKS, columns=TAGS.classes)).assign(id=range(200)).to_csv(
        "log.csv", index=False
    )
    run("start --predictions log.csv --data log.csv --task multilabel --require 0.6 -o a")
    assert "(no tag)" in run("draw a -n 60 -o sheet.csv")
    sheet = pd.read_csv("sheet.csv")
    assert list(sheet) == ["row", "label", "skip", "id", "audit"]
    truths = {row: tuple(itertools.compress(TAGS.classes, MARKS[row])) for row in sheet["row"]}
    sheet.assign(label=["; ".join(each).upper() or "none" for each in truths.values()]).to_csv("sheet.csv")
    assert "Micro F1" in run("record a sheet.csv") and sg.Audit.load("a").labels == truths


@pytest.mark.parametrize(("metric", "truth"), [("accuracy", 0.5), ("precision:yes", 0.5), ("recall:no", 0.5)])
def test_answers_alone_are_audited_and_one_that_is_no_class_is_wrong(metric, truth):
    answers = sg.Predictions(decisions=["yes", "yes", "no", "I cannot say"] * 10, classes=["yes", "no"])
    truths = np.array(["yes", "no", "no", "fox"] * 10)
    audit = labelled(sg.Audit(answers, metric=metric), truths, 40)
    assert audit.low == audit.high == truth
    paired = sg.PairedAudit(answers, sg.Predictions(decisions=["no"] * 40, classes=["no", "yes"]))
    assert labelled(paired, truths, 40).better == "tie"
