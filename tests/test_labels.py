"""Labels mean what the person meant, wherever they come in."""

import pytest

import shiftgauge as sg
from shiftgauge.classes import another_class


@pytest.mark.parametrize(
    "classes", [["0", "1"], ["not spam", "spam"], ["a", "b"], ["1 (another class)", "1"]]
)
@pytest.mark.parametrize("text", ["1", "0", "true", "yes", "ham", "spam", "a", "fox"])
def test_another_class_is_never_one_of_the_models(classes, text, tmp_path):
    audit = sg.Audit(sg.Predictions(probabilities=[0.1, 0.9], classes=classes))
    audit.record(audit.draw(2), [another_class(text, classes)] * 2)
    audit.save(tmp_path / "a.audit")
    loaded = sg.Audit.load(tmp_path / "a.audit")
    assert loaded.high == 0
    assert all(label.startswith(text) for label in loaded.labels.values())
    assert [notice.code for notice in loaded.warnings] == ["unknown_labels"]
