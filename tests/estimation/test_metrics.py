import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as scored

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.tasks.classification.costs import costs_of

CLASSES = ("zebra", "ant", "moth")
COSTS = np.array([[0, 1, 2], [5, 0, 1], [10, 3, 0]])


def sample(seed, rows=1500, shares=(0.5, 0.3, 0.2), strength=2.0):
    """Logits that are calibrated for the default shares, and the true classes."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(len(shares), rows, p=shares)
    points = strength * np.eye(len(shares))[labels] + rng.normal(size=(rows, len(shares)))
    return 2 * points, labels


def named(logits, **options):
    return sg.Predictions(logits=logits, classes=CLASSES, **options)


@pytest.fixture(scope="module")
def leaflet():
    logits, labels = sample(0)
    return sg.fit_predictions(named(logits), labels, budget=10)


@pytest.fixture(scope="module")
def new():
    return named(sample(1)[0])


def true_metrics(predictions, labels):
    decisions = predictions.decisions
    truth = {
        "balanced_accuracy": scored.balanced_accuracy_score(labels, decisions),
        "roc_auc": scored.roc_auc_score(labels, predictions.probabilities, multi_class="ovr"),
        "cost": COSTS[labels, decisions].mean(),
    }
    specificity = np.array([(decisions != k)[labels != k].mean() for k in range(3)])
    values = (*scored.precision_recall_fscore_support(labels, decisions)[:3], specificity)
    for k, name in enumerate(CLASSES):
        truth[f"flagged:{name}"] = np.mean(decisions == k)
        truth[f"average_precision:{name}"] = scored.average_precision_score(
            labels == k, predictions.probabilities[:, k]
        )
    for kind, each in zip(("precision", "recall", "f1", "specificity"), values, strict=True):
        truth[f"macro_{kind}"] = each.mean()
        truth |= {f"{kind}:{name}": value for name, value in zip(CLASSES, each, strict=True)}
    return truth


@pytest.mark.parametrize(("shares", "slack"), [((0.5, 0.3, 0.2), 0.04), ((0.15, 0.15, 0.7), 0.2)])
def test_metrics_match_scikit_learn_when_only_class_shares_move(leaflet, shares, slack):
    logits, labels = sample(2, 4000, shares)
    result = leaflet.estimate_predictions(named(logits), costs=COSTS)
    truth = true_metrics(named(logits), labels)
    assert set(result.metrics) == {"accuracy", *truth}
    for name, value in truth.items():
        found = result.metrics[name]
        assert found.value == pytest.approx(value, abs=3 * slack if name == "cost" else slack), name
        assert found.low - 1e-9 <= value <= found.high + 1e-9, name


def test_intervals_cover_small_samples_and_narrow_with_more_rows(leaflet, new):
    covered = []
    for seed in range(12):
        logits, labels = sample(100 + seed, 80)
        found = leaflet.estimate_predictions(named(logits), costs=COSTS).metrics
        truth = true_metrics(named(logits), labels)
        covered.append(
            [found[name].low - 1e-9 <= value <= found[name].high + 1e-9 for name, value in truth.items()]
        )
    assert np.mean(covered) >= 0.9
    many = leaflet.estimate_predictions(new, costs=COSTS).metrics
    assert all(
        many[name].high - many[name].low < found[name].high - found[name].low
        for name in many
        if "flagged" not in name
    )


@pytest.mark.parametrize("strength", [2.0, 0.8])
@pytest.mark.parametrize("shares", [None, (0.5, 0.3, 0.2)])
def test_intervals_nest_across_levels(leaflet, strength, shares):
    new = named(sample(3, 400, strength=strength)[0])
    narrow, middle, wide = (
        leaflet.estimate_predictions(new, level=level, costs=COSTS, class_shares=shares).metrics
        for level in (0.5, 0.9, 0.99)
    )
    for name, inner in narrow.items():
        if name.startswith("flagged"):
            continue
        assert wide[name].value == pytest.approx(inner.value)
        assert wide[name].low <= middle[name].low < inner.low < inner.value, name
        assert inner.value < inner.high <= middle[name].high <= wide[name].high, name


def test_the_confusion_matrix_agrees_with_the_decisions_and_the_metrics(leaflet, new):
    result = leaflet.estimate_predictions(new)
    table = pd.DataFrame(result.confusion).T.loc[list(CLASSES), list(CLASSES)].to_numpy()
    assert table.sum(axis=0) == pytest.approx(np.bincount(new.decisions))
    assert np.trace(table) / len(new) == pytest.approx(result.accuracy)
    assert table[1, 1] / table[1].sum() == pytest.approx(result.metrics["recall:ant"].value)


def test_given_class_shares_are_the_confusion_matrix_rows(leaflet, new):
    result = leaflet.estimate_predictions(new, class_shares=[0.4, 0.35, 0.25])
    sizes = [sum(row.values()) / len(new) for row in result.confusion.values()]
    assert sizes == pytest.approx([0.4, 0.35, 0.25], abs=1e-3)


def test_a_cost_of_one_for_each_mistake_is_the_error_rate(leaflet, new):
    result = leaflet.estimate_predictions(new, costs=1 - np.eye(3))
    cost = result.metrics["cost"]
    assert cost.value == pytest.approx(1 - result.accuracy)
    assert cost.low <= 1 - result.high < 1 - result.low <= cost.high
    assert cost.high - cost.low < 2 * (result.high - result.low)


def test_the_verdict_follows_the_metric_and_the_accuracy_stays(leaflet, new):
    plain = leaflet.estimate_predictions(new)
    require = (plain.high + plain.metrics["roc_auc"].low) / 2
    result = leaflet.estimate_predictions(new, metric="roc_auc", require=require)
    assert (result.verdict, leaflet.estimate_predictions(new, require=require).verdict) == (
        "deploy",
        "reject",
    )
    assert (result.accuracy, result.low, result.high) == (plain.accuracy, plain.low, plain.high)


def test_for_cost_the_requirement_is_a_ceiling(leaflet, new):
    cost = leaflet.estimate_predictions(new, costs=100 * COSTS).metrics["cost"]
    results = [
        leaflet.estimate_predictions(new, costs=100 * COSTS, metric="cost", require=require)
        for require in (cost.high + 1, cost.value, cost.low - 1)
    ]
    assert [result.verdict for result in results] == ["deploy", "label", "reject"]
    assert "at most" in str(results[0])
    assert "points" not in str(results[1])


def test_the_next_step_for_precision_draws_only_the_rows_that_count(leaflet, new):
    found = leaflet.estimate_predictions(new).metrics
    precision, mean = (
        leaflet.estimate_predictions(new, metric=name, require=found[name].value).next_steps[-1]
        for name in ("precision:moth", "macro_f1")
    )
    assert "--metric precision:moth" in precision.command and "--metric" not in mean.command
    assert precision.labels <= np.sum(new.decisions == 2) < mean.labels


def test_undefined_metrics_say_why_and_give_valid_json(leaflet):
    logits, _ = sample(4, 600, (0.6, 0.4, 0.0))
    new = named(logits, decisions=logits[:, :2].argmax(axis=1))
    result = leaflet.estimate_predictions(new, class_shares=[0.6, 0.4, 0], metric="recall:moth", require=0.5)
    metrics = json.loads(json.dumps(result.to_dict(), allow_nan=False))["metrics"]
    assert metrics["precision:moth"]["value"] is None
    assert "No row is given the class 'moth'" in metrics["precision:moth"]["undefined"]
    assert "no row has the class 'moth'" in str(result)
    assert (result.verdict, result.warnings[0].code) == ("label", "metric_undefined")
    recalls = [metrics[f"recall:{name}"]["value"] for name in CLASSES[:2]]
    assert metrics["balanced_accuracy"]["value"] == pytest.approx(np.mean(recalls))


def test_a_stuck_model_is_not_deployed_on_any_mean(leaflet):
    stuck = named(sample(5, 300)[0] + [30, 0, 0])
    for metric in ("balanced_accuracy", "macro_precision", "macro_f1", "roc_auc", "precision:zebra"):
        assert leaflet.estimate_predictions(stuck, metric=metric, require=0.6).verdict != "deploy", metric


def test_two_classes_have_plain_metrics_of_the_second_at_the_deployed_threshold():
    def thresholded(seed):
        logits, labels = sample(seed, 3000, (0.5, 0.5), strength=1.5)
        return sg.Predictions(logits=logits, decisions=(logits[:, 1] - logits[:, 0] > -2) * 1), labels

    new, labels = thresholded(1)
    found = sg.fit_predictions(*thresholded(0), budget=10).estimate_predictions(new).metrics
    assert found["recall"] == found["recall:1"] != found["recall:0"]
    assert found["recall"].value == pytest.approx(scored.recall_score(labels, new.decisions), abs=0.03)
    assert found["specificity"].interval == pytest.approx(found["recall:0"].interval, abs=0.01)


def test_the_order_of_the_classes_changes_nothing(leaflet, new):
    (logits, labels), order = sample(0), [2, 0, 1]
    reordered = sg.Predictions(logits=logits[:, order], classes=np.array(CLASSES)[order])
    other = sg.fit_predictions(reordered, np.array(CLASSES)[labels], budget=10)
    costs = pd.DataFrame(COSTS, index=CLASSES, columns=CLASSES)
    first, second = (one.estimate_predictions(new, costs=costs).metrics for one in (leaflet, other))
    for name in first:
        assert first[name].interval == pytest.approx(second[name].interval, abs=5e-3), name


def test_the_area_is_the_real_one_with_every_label_and_tied_scores(leaflet):
    logits, labels = sample(6, 200)
    tied = named(logits.round())
    expected = np.mean(
        [scored.roc_auc_score(labels == k, tied.probabilities[:, k].round(9)) for k in range(3)]
    )
    assert leaflet.estimate_predictions(tied, labels=labels).metrics["roc_auc"].value == pytest.approx(
        expected
    )


def test_metrics_over_thresholds_close_on_scikit_learns(leaflet):
    logits, labels = sample(6, 400, strength=1.5)
    for new in (named(logits), named(logits.round())):
        scores = new.probabilities[:, 1].round(9)
        precisions, recalls, _ = scored.precision_recall_curve(labels == 1, scores)
        result = leaflet.estimate_predictions(
            new, labels=labels, metric="recall_at_precision:ANT:.80", require=0.99
        )
        assert (result.metric, result.verdict) == ("recall_at_precision:ant:0.8", "reject")
        assert result.metrics[result.metric].interval == pytest.approx([recalls[precisions >= 0.8].max()] * 3)
        expected = scored.average_precision_score(labels == 1, scores)
        assert result.metrics["average_precision:ant"].interval == pytest.approx([expected] * 3)


def test_many_classes_keep_only_the_largest_confusions():
    logits, labels = sample(7, 600, np.full(60, 1 / 60), strength=3)
    predictions = sg.Predictions(logits=logits)
    confusion = sg.fit_predictions(predictions, labels, budget=5).estimate_predictions(predictions).confusion
    assert len(confusion) == 60
    assert all(name in row and 1 < len(row) <= 5 for name, row in confusion.items())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"metric": "auc"}, "roc_auc"),
        ({"metric": "recall"}, "needs a class"),
        ({"metric": "recall:fox"}, "names no class"),
        ({"metric": "recall_at_precision:ant"}, "recall_at_precision:moth:0.8"),
        ({"metric": "recall_at_precision:ant:80"}, "up to 1"),
        ({"metric": "cost"}, "needs a cost matrix"),
        ({"metric": "macro_f1", "require": 85}, "from 0 to 1"),
        ({"metric": "cost", "costs": COSTS, "require": float("nan")}, "worst acceptable"),
        ({"costs": [[0, 1], [1, 0]]}, "shape"),
        ({"costs": {"fox": {"ant": 1}}}, "no class 'fox'"),
        ({"costs": {"ant": 1}}, "map each decided class"),
        ({"costs": {"zebra": {"ant": 1}}}, "deciding 'moth' when 'zebra'"),
    ],
)
def test_bad_questions_are_refused(leaflet, new, options, words):
    with pytest.raises(sg.InputError, match=words):
        leaflet.estimate_predictions(new, **options)


@pytest.mark.parametrize("corner", ["true", ""])
def test_the_command_reads_costs_by_name_from_a_table(leaflet, new, tmp_path, capsys, monkeypatch, corner):
    monkeypatch.chdir(tmp_path)
    leaflet.save("a.leaflet")
    pd.DataFrame(new.probabilities, columns=CLASSES).add_prefix("p_").to_csv("new.csv", index=False)
    (tmp_path / "costs.csv").write_text(f"{corner},ant,moth,zebra\nmoth,3,0,10\nzebra,1,2,0\nant,0,1,5\n")
    command = "estimate a.leaflet --predictions new.csv --costs costs.csv --metric cost --require 0.01 --json"
    with pytest.raises(SystemExit) as stopped:
        main(command.split())
    assert stopped.value.code == 3
    expected = leaflet.estimate_predictions(new, costs=COSTS).metrics["cost"].value
    assert json.loads(capsys.readouterr().out)["metrics"]["cost"]["value"] == pytest.approx(expected)


def test_a_cost_table_may_have_notes_and_any_column_order_but_is_never_transposed(tmp_path):
    def read(text):
        (tmp_path / "costs.csv").write_text(text)
        return costs_of(tmp_path / "costs.csv", ["fine", "fraud"]).tolist()

    assert read("fraud;Fine;true;note;\n1,5;0;fine;ok;\n0;50;fraud;;\n") == [[0, 1.5], [50, 0]]
    for header in ("Predicted,fine,fraud", "true,fine,frod"):
        with pytest.raises(sg.InputError, match="a column of true classes"):
            read(f"{header}\nfine,0,50\nfraud,1,0\n")
