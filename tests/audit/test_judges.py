"""Judges' columns, their bias and their saving, for grades and for classifiers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import shiftgauge as sg
from benchmarks.audit_coverage import simulated
from shiftgauge.audit.base import pool_in
from tests.audit.test_grades import GRADES, graded


def test_judges_come_in_any_form(tmp_path):
    columns = {"a": GRADES.round().tolist(), "b": [None, *(GRADES[1:] > 3).astype(float)]}
    pd.DataFrame(columns).to_csv(path := tmp_path / "judges.csv", sep=";", decimal=",", index=False)
    array = np.array(list(columns.values()), dtype=float)
    forms = (
        pd.DataFrame(columns),
        pl.DataFrame(columns),
        pa.table(columns),
        path,
        array.T,
        array.T.tolist(),
        list(array),
    )
    expected = pool_in(sg.MeanAudit(columns, (1, 5)))
    for form in forms:
        pool = pool_in(sg.MeanAudit(form, (1, 5)))
        assert pool.digest() == expected.digest() and [judge.answered for judge in pool.judges] == [300, 299]


def test_each_judges_bias_is_bounded_by_the_interval():
    harsh = np.maximum(GRADES - 1, 1)
    judges = {
        "harsh": harsh,
        "chatty": [f"Rating: {grade:.0f}/5" if grade > 2 else "I cannot say" for grade in GRADES],
        "stray": np.where(np.arange(300) < 9, -999, GRADES),
        "percent": 20 * GRADES,
        "words": np.where(GRADES > 3, "Good", "bad"),
        "essays": [f"essay{row}" for row in range(300)],
        "silent": [None] * 300,
    }
    audit = sg.MeanAudit(judges, (1, 5))
    assert audit.judges[0].bias is None and audit.labels_saved is None
    [warning] = graded(audit, GRADES, 60).warnings
    assert warning.code == "idle_judges" and "of 'essays', 'silent' cannot" in warning.message
    figures = harsh.mean(), GRADES[GRADES > 2].round().mean(), GRADES[9:].mean()
    for judge, own in zip(audit.judges, figures, strict=False):
        assert judge.value == pytest.approx(own) and judge.bias == pytest.approx(own - audit.estimate)
        assert (
            0 < own - GRADES.mean() - judge.bias_low < 0.5 and 0 < judge.bias_high - own + GRADES.mean() < 0.5
        )
    assert [judge.bias for judge in audit.judges[3:]] == [None] * 4 and audit.judges[-1].answered == 0
    assert "harsh: says 2." in str(audit) and "words: no figure on this scale" in str(audit)


def test_the_labels_saved_buy_as_much_as_the_judges_did():
    random = np.random.default_rng(0)
    grades = random.uniform(1, 5, 5000)
    judges, ratios = grades[:, None] + 1.5 * random.normal(size=(5000, 3)), []
    for seed in range(3):
        audit = graded(sg.MeanAudit(judges, (1, 5), seed), grades, 200)
        plain = graded(sg.MeanAudit(5000, (1, 5), seed), grades, 200 + audit.labels_saved)
        assert audit.labels_saved > 100 and plain.labels_saved is None
        ratios.append((plain.high - plain.low) / (audit.high - audit.low))
    assert 0.8 < np.mean(ratios) < 1.25 and len(pool_in(audit).parts[0].scores) == 2048


def test_a_sample_that_a_judge_chose_is_refused():
    audit = sg.MeanAudit(GRADES, (1, 5))
    with pytest.raises(sg.InputError, match="judges' answers"):
        audit.record_sample(flagged := np.argsort(GRADES)[:30], GRADES[flagged])


def second_opinions(labels, seed=1):
    random = np.random.default_rng(seed)
    return {name: np.where(random.random(len(labels)) < 0.9, labels, (labels + 1) % 3) for name in "abc"}


def test_other_models_narrow_a_classifiers_audit():
    predictions, labels = simulated(1000, 0.7, 0)
    audits = [
        [graded(sg.Audit(predictions, seed, judges=judges), labels, 160) for seed in range(4)]
        for judges in (second_opinions(labels), None)
    ]
    judged, plain = (np.mean([audit.high - audit.low for audit in each]) for each in audits)
    assert judged < 0.8 * plain and all(audit.labels_saved > 50 for audit in audits[0])


@pytest.mark.parametrize("metric", ["accuracy", "precision:1", "recall:2", "paired"])
def test_a_judge_that_is_always_right_has_no_bias(metric, tmp_path):
    (predictions, labels), rival = simulated(60, 0.7, 1), simulated(60, 0.5, 1)[0]
    judges = {
        "names": labels.astype(str),
        "scores": sg.Predictions(logits=np.eye(3)[labels]),
        "sure": GRADES[:60],
    }
    kind, models = (sg.PairedAudit, [predictions, rival]) if metric == "paired" else (sg.Audit, [predictions])
    kind(*models, judges=judges, **{"metric": metric} if kind is sg.Audit else {}).save(tmp_path / "a")
    audit = graded(kind.load(tmp_path / "a"), labels, 60)
    assert [judge.bias for judge in audit.judges] == [pytest.approx(0), pytest.approx(0), None]


def test_judges_follow_the_rows_that_skip_bad_drops():
    scores = np.tile([0.9, 0.2], 20)
    scores[0] = np.nan
    predictions, answers = sg.Predictions(probabilities=scores, skip_bad=True), [1, 0] * 20
    for judge in (answers, answers[1:], predictions):
        assert sg.Audit(predictions, judges={"a": judge}).judges[0].value == 1
    with pytest.raises(sg.InputError, match="each of the 40 rows, got 38"):
        sg.Audit(predictions, judges=answers[2:])


def test_the_manual_audits_a_detector(tmp_path, monkeypatch):
    """The recipe's own code, with a detector of bright squares that loses the dim ones."""
    from PIL import Image

    page = (Path(__file__).parents[2] / "docs" / "judges.md").read_text(encoding="utf-8")
    setting_up, grading = re.findall(r"```python\n(.*?)```", page.split("## Recipe")[1], re.DOTALL)
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    brightness = np.random.default_rng(0).uniform(0.2, 1, (120, 1)) ** np.array([0.3, 1])
    boxes = [(2, 2, 8, 8), (12, 2, 18, 8)]
    for number, pair in enumerate(brightness):
        image = Image.new("L", (20, 10))
        for box, value in zip(boxes, pair, strict=True):
            image.paste(round(255 * value), box)
        image.save(f"photos/{number}.png")

    def detect(image):
        scores = [image.getpixel(box[:2])[0] / 255 for box in boxes]
        return [(box, score) for box, score in zip(boxes, scores, strict=True) if score > 0.5]

    def count_boxes(path):
        found = len(detect(Image.open(Path("photos", path.stem)).convert("RGB")))
        return found, 0, 2 - found

    names = {"detect": detect, "count_boxes": count_boxes}
    exec(setting_up + grading, names)
    audit, found = sg.MeanAudit.load("detector.audit"), (np.round(255 * brightness) > 127.5).sum(axis=1)
    assert audit.verdict == "deploy" and audit.low <= np.mean(2 * found / (found + 2)) <= audit.high
    assert len(audit.labels) < 80 and sorted(Path("boxed").iterdir()) == names["boxed"]
