import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics as scored
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.cli import main
from tests.simulation import codes, logged

CLASSES = ("fine", "fraud")
LOSSES = {"fraud": {"fine": 1}, "fine": {"fraud": 0}}
REVIEWS = {"fine": {"fraud": 5}, "fraud": {"fraud": 5}}


def payments(seed, rows=1500):
    """Overconfident scores of a rare class, the truths, and heavy-tailed amounts."""
    rng = np.random.default_rng(seed)
    odds = rng.normal(-3.5, 2, rows)
    return expit(1.5 * odds + 1), (rng.random(rows) < expit(odds)).astype(int), rng.lognormal(3, 2, rows)


def log(scores, classes=CLASSES):
    made = sg.Predictions(probabilities=scores, classes=CLASSES, decisions=np.take(CLASSES, scores >= 0.3))
    return made.aligned(classes)


@cache
def fitted(seed, classes=CLASSES):
    scores, y, _ = payments(seed, 3000)
    return sg.fit_predictions(log(scores, classes), np.take(CLASSES, y), budget=5)


def true_cost(flagged, y, amounts):
    return np.mean(5 * flagged + amounts * y * ~flagged)


@pytest.fixture(scope="module")
def leaflet():
    return fitted(0)


def test_with_every_label_each_metric_segment_and_row_of_the_table_is_exact(leaflet):
    scores, y, amounts = payments(1)
    scores, sites = scores.round(2), np.resize(["a", "b"], len(y))
    priced = {"costs": LOSSES, "fixed_costs": REVIEWS, "weights": amounts, "metric": "cost"}
    result = leaflet.estimate_predictions(
        log(scores), labels=np.take(CLASSES, y), threshold=0.07, segments=sites, **priced
    )
    flagged = scores >= 0.07
    truths = {
        "accuracy": np.mean(flagged == y),
        "flagged": flagged.mean(),
        "precision:fraud": scored.precision_score(y, flagged),
        "recall:fine": scored.recall_score(1 - y, ~flagged),
        "macro_f1": scored.f1_score(y, flagged, average="macro"),
        "roc_auc": scored.roc_auc_score(y, scores),
        "cost": true_cost(flagged, y, amounts),
    }
    for name, truth in truths.items():
        assert result.metrics[name].interval == pytest.approx([truth] * 3), name
    assert result.confusion["fine"]["fraud"] == pytest.approx((flagged & (y == 0)).sum())
    for segment in result.segments:
        rows = sites == segment.name
        assert segment.metrics["cost"].value == pytest.approx(
            true_cost(flagged[rows], y[rows], amounts[rows])
        )
    assert [row.threshold for row in result.tradeoff if row.current] == [0.07]
    assert len(result.tradeoff) > 5
    for row in result.tradeoff:
        assert row.f1.interval == pytest.approx([scored.f1_score(y, scores >= row.threshold)] * 3)
        assert row.cost.interval == pytest.approx([true_cost(scores >= row.threshold, y, amounts)] * 3)


def test_the_deployed_threshold_changes_nothing_and_the_table_agrees_with_another(leaflet):
    new = log(payments(1)[0])
    plain = leaflet.estimate_predictions(new)
    assert leaflet.estimate_predictions(new, threshold=0.3).metrics == plain.metrics
    [current] = [row for row in plain.tradeoff if row.current]
    assert current.recall == plain.metrics["recall"]
    for row in plain.tradeoff[1], plain.tradeoff[-2]:
        other = leaflet.estimate_predictions(new, threshold=row.threshold)
        assert row.precision.value == pytest.approx(other.metrics["precision"].value, abs=0.005)
        assert row.recall.interval == pytest.approx(other.metrics["recall"].interval, abs=0.03)
        assert other.causes == plain.causes
        assert "other_threshold" in codes(other)


@pytest.mark.parametrize("labels", [0, 400])
def test_intervals_cover_at_another_threshold_and_with_heavy_amounts(labels):
    covered = []
    for seed in range(12):
        scores, y, amounts = payments(100 + seed)
        priced = {"costs": LOSSES, "fixed_costs": REVIEWS, "weights": amounts}
        known = dict(enumerate(np.take(CLASSES, y[:labels])))
        found = (
            fitted(seed % 3).estimate_predictions(log(scores), threshold=0.05, labels=known, **priced).metrics
        )
        flagged = scores >= 0.05
        truths = {"precision": y[flagged].mean(), "cost": true_cost(flagged, y, amounts)}
        covered.append([found[name].low <= truth <= found[name].high for name, truth in truths.items()])
    assert np.sum(covered, axis=0).min() >= 10


def test_a_bare_threshold_means_the_rare_class_wherever_it_stands():
    scores, turned = payments(1)[0], fitted(0, CLASSES[::-1])
    for metric in ("accuracy", "recall:fraud"):
        result = turned.estimate_predictions(log(scores), threshold=0.1, metric=metric)
        assert (result.flagged_class, result.threshold) == ("fraud", 0.1)
        assert result.metrics["flagged:fraud"].value == pytest.approx(np.mean(scores >= 0.1))
    assert turned.estimate_predictions(log(scores), threshold={"fine": 0.9}).flagged_class == "fine"


def test_among_more_classes_an_unflagged_row_gets_the_likeliest_other():
    rng = np.random.default_rng(0)
    leaflet, (new, y) = sg.fit_predictions(*logged(rng, 500), budget=5), logged(rng, 300)
    decisions = np.where(new.probabilities[:, 2] >= 0.9, 2, new.probabilities[:, :2].argmax(axis=1))
    result = leaflet.estimate_predictions(new, labels=y, threshold=0.9, metric="recall:2")
    assert result.metrics["macro_f1"].value == pytest.approx(scored.f1_score(y, decisions, average="macro"))
    assert leaflet.estimate_predictions(new).tradeoff == ()
    with pytest.raises(sg.InputError, match="needs the class that it flags"):
        leaflet.estimate_predictions(new, threshold=0.9)


def test_an_audit_lends_its_labels_to_another_threshold_but_not_its_guarantee(leaflet):
    scores, y, _ = payments(1)
    audit = sg.Audit(log(scores), seed=0)
    rows = audit.draw(150)
    audit.record(rows, np.take(CLASSES, y[rows]))
    assert leaflet.estimate_predictions(log(scores), audit=audit, require=0.75).basis == "guaranteed"
    other = leaflet.estimate_predictions(log(scores), audit=audit, require=0.75, threshold=0.001)
    assert (other.verdict, other.basis, other.labels_used) == ("reject", "empirical", 150)
    assert "confirm" not in [step.code for step in other.next_steps]


def test_even_weights_only_scale_the_cost_and_heavy_ones_widen_it(leaflet):
    scores, _, amounts = payments(1)
    plain, even, heavy = (
        leaflet.estimate_predictions(log(scores), costs=LOSSES, weights=weights).metrics["cost"]
        for weights in (None, np.full(len(scores), 7), amounts)
    )
    assert np.divide(even.interval, 7) == pytest.approx(plain.interval, rel=0.01)
    assert (heavy.high - heavy.low) / heavy.value > 1.3 * (plain.high - plain.low) / plain.value


def test_a_sample_does_not_miss_the_heaviest_rows(leaflet):
    scores, _, amounts = payments(1, 6000)
    amounts[np.flatnonzero((scores > 0.2) & (scores < 0.3))[:3]] = 1e7
    whole, sampled = (
        leaflet.estimate_predictions(log(scores), costs=LOSSES, weights=amounts, max_rows=rows).metrics[
            "cost"
        ]
        for rows in (6000, 600)
    )
    assert sampled.value == pytest.approx(whole.value, rel=0.15)


def test_the_weights_may_be_one_of_the_models_own_inputs():
    scores, y, amounts = payments(1, 400)
    x = pd.DataFrame({"score": scores, "amount": amounts})
    model = LogisticRegression().fit(x, y)
    leaflet, costs = sg.fit(model, x, y, budget=5, progress=False), [[0, 0], [1, 0]]
    result = leaflet.estimate(model, x, labels=y, costs=costs, weights="amount", threshold=0.2)
    missed = y * (model.predict_proba(x)[:, 1] < 0.2)
    assert result.metrics["cost"].value == pytest.approx(np.mean(amounts * missed))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"threshold": bad}, "one probability") for bad in (0, 20, np.nan, "0.2", True, [0.1, 0.2], {})),
        ({"threshold": {"theft": 0.2}}, "class among"),
        ({"weights": np.ones(50)}, "Pass costs="),
        ({"costs": LOSSES, "fixed_costs": REVIEWS}, "Pass weights="),
        ({"costs": LOSSES, "weights": np.ones(49)}, "each of the 50 rows"),
        ({"costs": LOSSES, "weights": 3}, "each of the 50 rows"),
        ({"costs": LOSSES, "weights": "amount"}, "no column 'amount'"),
        ({"costs": LOSSES, "weights": np.zeros(50)}, "above 0"),
        *(({"costs": LOSSES, "weights": [1] * 49 + [bad]}, "row 49") for bad in (-1, None, np.inf, "$5")),
    ],
)
def test_what_has_no_meaning_is_refused(leaflet, options, message):
    with pytest.raises(sg.InputError, match=message):
        leaflet.estimate_predictions(log(payments(1, 50)[0]), **options)


def test_one_hot_scores_have_no_threshold(leaflet):
    new = log(payments(1, 200)[0].round())
    assert leaflet.estimate_predictions(new).tradeoff == ()
    with pytest.raises(sg.InputError, match="same confidence"):
        leaflet.estimate_predictions(new, threshold=0.2)


def test_a_row_without_an_answer_is_never_flagged_and_pays_for_the_worst_mistake():
    scores, y, amounts = payments(1, 200)
    said, answered = np.take(CLASSES, scores > 0.5).astype(object), np.arange(200) >= 10
    said[~answered] = "unsure"
    new = sg.Predictions(decisions=said, confidence=np.maximum(scores, 1 - scores), classes=CLASSES)
    leaflet = sg.fit_predictions(new, np.take(CLASSES, y), budget=5)
    priced = {"costs": LOSSES, "weights": amounts, "threshold": 0.1}
    found = leaflet.estimate_predictions(new, labels=np.take(CLASSES, y), **priced).metrics["cost"]
    assert found.value == pytest.approx(np.mean(amounts * y * ~(answered & (scores >= 0.1))))
    assert leaflet.estimate_predictions(new, **priced).metrics["cost"].interval


def test_the_command_line(leaflet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    scores, _, amounts = payments(1)
    leaflet.save("m.leaflet")
    pd.DataFrame({"p_fine": 1 - scores, "p_fraud": scores, "amount": amounts}).to_csv("new.csv", index=False)
    (tmp_path / "losses.csv").write_text("true,fine,fraud\nfine,0,0\nfraud,1,0\n")
    (tmp_path / "reviews.csv").write_text("true,fine,fraud\nfine,0,5\nfraud,0,5\n")
    command = "estimate m.leaflet --predictions new.csv --threshold fraud=0.1 --weights amount --tradeoff"
    words = [*command.split(), "--costs", "losses.csv", "--fixed-costs", "reviews.csv"]
    with pytest.raises(SystemExit, match="0"):
        main([*words, "--json"])
    printed = json.loads(capsys.readouterr().out)
    priced = {"costs": LOSSES, "fixed_costs": REVIEWS, "weights": amounts}
    expected = leaflet.estimate_predictions(log(scores), threshold=0.1, **priced)
    assert printed["tradeoff"][2]["cost"]["value"] == pytest.approx(expected.tradeoff[2].cost.value, rel=1e-3)
    with pytest.raises(SystemExit, match="4"):
        main([*words, "--metric", "recall", "--require", f"{expected.metrics['recall'].value}"])
    text = capsys.readouterr().out
    assert "0.1 *" in text
    assert "--require" not in text  # An audit would judge the deployed decisions.
