"""A model's answers in words, through the whole workflow."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, precision_score, recall_score

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.core.classes import NO_ANSWER

CLASSES, REFUSAL = ["bug", "idea", "praise"], "I can't help with that."


def answers(rng, rows, refused=0.1, skill=0.0):
    """A log whose stated confidence is coarse and too high."""
    truth, confidence = rng.integers(3, size=rows), rng.choice([0.7, 0.8, 0.9, 0.95], rows)
    said = np.where(
        rng.random(rows) < confidence - 0.1 + skill, truth, (truth + rng.integers(1, 3, rows)) % 3
    )
    texts = np.where(rng.random(rows) < refused, REFUSAL, np.array(["Bug.", " idea", "PRAISE"])[said])
    return pd.DataFrame({"answer": texts, "confidence": confidence, "label": np.array(CLASSES)[truth]})


def given(log, classes=CLASSES):
    return sg.Predictions(decisions=log.answer, confidence=log.get("confidence"), classes=classes)


def plain(log):
    return log.answer.str.strip(" .").str.lower()


def accuracy(log):
    return (plain(log) == log.label).mean()


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.fixture(scope="module")
def source():
    return answers(np.random.default_rng(0), 600)


@pytest.fixture(scope="module")
def leaflet(source):
    return sg.fit_predictions(source, budget=5)


@pytest.fixture(scope="module")
def new():
    return answers(np.random.default_rng(1), 400, refused=0.3)


def test_a_fit_takes_its_classes_from_the_labels_and_counts_refusals(source, leaflet):
    assert (list(leaflet.classes), leaflet.source_value) == (CLASSES, pytest.approx(accuracy(source)))
    assert REFUSAL in leaflet.warnings[codes(leaflet).index("answers_without_class")].message
    apart = sg.fit_predictions(sg.Predictions(decisions=source.answer), source.label, budget=5)
    assert (apart.classes, apart.source_value) == (leaflet.classes, leaflet.source_value)


def test_a_refusal_is_a_mistake_in_every_metric(leaflet, new):
    costs = [[0, 1, 2], [3, 0, 1], [1, 5, 0]]
    found = leaflet.estimate_predictions(new, labels=dict(new.label), costs=costs).metrics
    pair, each = (new.label, plain(new)), {"labels": CLASSES, "average": None}
    cost = [
        costs[true][CLASSES.index(said)] if said in CLASSES else max(costs[true])
        for true, said in zip(new.label.map(CLASSES.index), plain(new), strict=True)
    ]
    expected = {
        "accuracy": accuracy(new),
        "precision:idea": precision_score(*pair, **each)[1],
        "recall:idea": recall_score(*pair, **each)[1],
        "macro_f1": f1_score(*pair, **each).mean(),
        "cost": np.mean(cost),
    }
    assert {name: found[name].value for name in expected} == pytest.approx(expected)


def test_refusals_lower_an_estimate_without_labels_and_its_segments(leaflet, new):
    refused = (new.answer == REFUSAL).to_numpy()
    halves = np.where(refused | (np.arange(len(new)) % 4 == 0), "hard", "easy")
    result = leaflet.estimate_predictions(given(new), segments=halves)
    assert result.low < accuracy(new) < result.high <= 1 - refused.mean() + 1e-9
    assert result.value == pytest.approx(accuracy(new), abs=0.06)
    assert result.metrics["recall:idea"].value == pytest.approx(accuracy(new), abs=0.1)
    assert sum(result.class_shares.values()) == pytest.approx(1, abs=0.01)
    assert codes(result).count("answers_without_class") == 1
    for segment in result.segments:
        assert segment.value == pytest.approx(accuracy(new[halves == segment.name]), abs=0.08)


def test_the_order_of_the_classes_changes_nothing(source, leaflet, new):
    turned = sg.fit_predictions(given(source, CLASSES[::-1]), source.label, budget=5)
    first, second = (each.estimate_predictions(given(new)) for each in (leaflet, turned))
    assert (first.value, first.low) == pytest.approx((second.value, second.low), abs=1e-3)


def test_a_model_that_refuses_every_row_is_rejected(leaflet, new):
    result = leaflet.estimate_predictions(given(new.assign(answer=REFUSAL)), require=0.1)
    assert (result.high, result.verdict) == (0, "reject")


@pytest.mark.parametrize("bare_fit", [False, True])
def test_without_scores_only_labels_can_tell(source, leaflet, bare_fit):
    new = answers(np.random.default_rng(2), 400, refused=0)
    if bare_fit:
        leaflet = sg.fit_predictions(source.drop(columns="confidence"), budget=5)
    else:
        new = new.drop(columns="confidence")
    free = leaflet.estimate_predictions(given(new), require=0.5)
    assert (free.high - free.low > 0.9, free.verdict) == (True, "label")
    assert bare_fit or "needs scores" in free.metrics["roc_auc"].undefined
    assert (
        leaflet.estimate_predictions(given(new), labels=dict(new.label[:60]), require=0.5).verdict == "deploy"
    )


def test_a_few_labels_cover_a_fall_that_the_confidence_hides(leaflet):
    rng, covered = np.random.default_rng(3), []
    for skill in np.linspace(-0.3, 0.1, 10):
        new = answers(rng, 300, skill=skill)
        result = leaflet.estimate_predictions(given(new), labels=dict(new.label[:25]))
        covered.append(result.low <= accuracy(new) <= result.high)
    assert np.mean(covered) >= 0.8


def test_a_monitor_alarms_when_refusals_rise_and_resumes_from_its_file(leaflet, tmp_path):
    rng, monitor = np.random.default_rng(4), sg.Monitor(leaflet, window=300)
    logs = [answers(rng, 300, refused) for refused in (0.1, 0.1, 0.5, 0.5)]
    whole = pd.concat(logs, ignore_index=True)
    monitor.add_predictions(whole[:750].drop(columns="label"))
    monitor.save(tmp_path / "a.monitor")
    monitor = sg.Monitor.load(tmp_path / "a.monitor", leaflet)
    monitor.add_predictions(whole[750:])
    windows = monitor.history.windows
    assert [bool(window.alarm) for window in windows] == [False, False, True, True]
    assert [w.metrics["accuracy"].value for w in windows] == pytest.approx(
        list(map(accuracy, logs)), abs=0.08
    )
    assert windows[-1].metrics["accuracy"].value == pytest.approx(accuracy(logs[-1]))


def test_an_audit_counts_refusals_and_lends_its_labels_to_a_report(leaflet, new, tmp_path):
    new = new[:150]
    audit = sg.Audit(new.drop(columns="label"), leaflet=leaflet, seed=0)
    assert "answers_without_class" in codes(audit)
    audit.record(rows := audit.draw(40), new.label[rows])
    result = leaflet.estimate_predictions(given(new), audit=audit)
    sg.report(leaflet, estimate=result, audit=audit).save(tmp_path / "a.html")
    assert (result.labels_used, "name no class" in (tmp_path / "a.html").read_text()) == (40, True)
    for audit in (
        sg.Audit(given(new, CLASSES[::-1]), seed=0),
        sg.Audit(sg.Predictions(decisions=new.answer)),
    ):
        audit.record(rows := audit.draw(len(new)), new.label[rows])
        assert (audit.low, audit.high) == pytest.approx((accuracy(new), accuracy(new)))


def test_two_prompts_are_compared(source, leaflet, new):
    other = new.assign(answer=np.where(np.arange(len(new)) % 10, new.label, "No idea"))
    turned = sg.fit_predictions(given(source, CLASSES[::-1]), source.label, budget=5)
    prompts = {"old": (leaflet, new), "new": (turned, other)}
    assert sg.compare(prompts, labels=dict(new.label[:40])).ranking[0].name == "new"
    exact = sg.compare(prompts, labels=dict(new.label)).ranking
    assert [each.accuracy for each in exact] == pytest.approx([0.9, accuracy(new)])
    paired = sg.PairedAudit(given(other), given(new, CLASSES[::-1]), seed=0)
    paired.record(rows := paired.draw(len(new)), new.label[rows])
    assert (paired.low, paired.high) == pytest.approx((0.9 - accuracy(new),) * 2)


def test_a_paired_audit_of_unlisted_classes_keeps_one_that_only_the_second_prompt_gives():
    truths = np.array(CLASSES * 10)
    audit = sg.PairedAudit(
        *(sg.Predictions(decisions=said) for said in (["bug", "idea", "bug"] * 10, truths))
    )
    audit.record(rows := audit.draw(10), truths[rows])
    assert (audit.low, audit.high) == pytest.approx((-1 / 3, -1 / 3))


def test_the_command_line_takes_a_chat_apis_lines(source, new, tmp_path, monkeypatch, capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main(arguments)
        return stop.value.code

    monkeypatch.chdir(tmp_path)
    for name, log in (("source", source), ("new", new)):
        choices = [[{"message": {"role": "assistant", "content": text}}] for text in log.answer]
        log[["label"]].assign(choices=choices).to_json(f"{name}.jsonl", orient="records", lines=True)
    fit = "fit --predictions source.jsonl --classes praise,idea,bug,other --budget 5 -o a.leaflet"
    assert run(*fit.split()) == 0
    assert sg.load("a.leaflet").classes == ("praise", "idea", "bug", "other")
    capsys.readouterr()
    assert run("estimate", "a.leaflet", "--predictions", "new.jsonl", "--require", "0.5") == 4
    assert "name no class" in "".join(capsys.readouterr())


def test_another_kind_of_confidence_than_the_leaflets_is_refused(leaflet, new):
    rng = np.random.default_rng(2)
    scores = sg.Predictions(probabilities=rng.dirichlet(np.ones(3), 100), classes=CLASSES)
    with pytest.raises(sg.InputError, match="fitted on a stated confidence, and these rows have scores"):
        leaflet.estimate_predictions(scores)
    with pytest.raises(sg.InputError, match="fitted on a stated confidence"):
        sg.Monitor(leaflet).add_predictions(scores)
    bare = leaflet.estimate_predictions(sg.Predictions(decisions=new.answer, classes=CLASSES))
    assert bare.high - bare.low > 0.5


def test_an_answer_that_is_json_is_no_envelope():
    said = ['{"label": "bug", "message": "It crashed", "status": "failed"}', '{"label": "idea"}']
    assert sg.Predictions(decisions=said, classes=CLASSES).decisions.tolist() == [0, 1]
    with pytest.raises(sg.InputError, match="its confidence is 'high'"):
        sg.Predictions(decisions=['{"label": "bug", "confidence": "high"}'], classes=CLASSES)


def test_a_refusal_does_not_change_how_true_and_false_are_read():
    found = sg.Predictions(decisions=["True", "False", REFUSAL], classes=[0, 1])
    assert found.decisions.tolist() == [1, 0, NO_ANSWER]


def test_a_column_that_may_be_the_truth_or_the_answer_is_refused(tmp_path, source):
    source.assign(response=source.answer).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(sg.InputError, match="could be in 'answer' or 'response'"):
        sg.fit_predictions(tmp_path / "log.csv")


def test_sentences_as_labels_point_to_the_audit_of_a_grade():
    texts = [f"The long summary of the article with the number {row}, in a sentence." for row in range(200)]
    with pytest.raises(sg.InputError, match="MeanAudit"):
        sg.fit_predictions(sg.Predictions(decisions=texts), texts)
