from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from benchmarks.audit_coverage import simulated
from shiftgauge.audit import reuse
from shiftgauge.data.sheets import ClassCells, Sheet, read_answers
from shiftgauge.leaflet.leaflet import contents_of

FIXTURES = Path(__file__).parents[1] / "fixtures"
NAMES = np.array(["zebra", "ant", "moth"])
SCORES, LABELS = simulated(200, 0.7, 1)
ROWS = np.arange(200)


def named(order=(0, 1, 2)):
    return sg.Predictions(logits=SCORES.log_probabilities[:, order], classes=NAMES[list(order)])


@pytest.mark.parametrize("audited", [SCORES, named((2, 0, 1))])
def test_labels_come_out_by_row_in_the_models_class_names(audited, tmp_path):
    audit = sg.Audit(audited, exclude=[4, 5])
    rows = audit.draw(20)
    audit.record(rows, (NAMES[LABELS] if audited.named else LABELS)[rows])
    audit.save(tmp_path / "a")
    for given in (audit, tmp_path / "a"):
        found = reuse.labels_for(given, named().take(ROWS[::2]), ROWS[::2])
        assert found == dict(zip(rows, NAMES[LABELS[rows]], strict=True))


@pytest.mark.parametrize(
    ("predictions", "rows", "message"),
    [
        (simulated(200, 0.9, 1)[0], ROWS, "another model or other rows"),
        (SCORES.take(ROWS[::-1]), ROWS, "another model or other rows"),
        (SCORES, ROWS + 1, "at least 201"),
        (sg.Predictions(logits=SCORES.log_probabilities, classes="abc"), ROWS, "audit's classes"),
    ],
)
def test_other_rows_and_models_are_refused(predictions, rows, message):
    with pytest.raises(sg.InputError, match=message):
        reuse.labels_for(sg.Audit(named()), predictions, rows)


def test_other_rows_are_refused_although_nearly_every_decision_is_the_same():
    first, second = (sg.Predictions(probabilities=np.where(row == ROWS, 0.9, 0.1)) for row in (3, 4))
    with pytest.raises(sg.InputError, match="other rows"):
        reuse.labels_for(sg.Audit(first), second, ROWS)


def test_a_paired_audit_gives_its_labels_only_to_a_caller_that_asks():
    rival = simulated(200, 0.9, 1)[0]
    audit = sg.PairedAudit(SCORES, rival)
    rows = audit.draw(5)
    audit.record(rows, LABELS[rows])
    with pytest.raises(sg.InputError, match="two models disagree"):
        reuse.labels_for(audit, rival, ROWS)
    assert reuse.labels_for(audit, rival, ROWS, paired=True) == audit.labels


def test_a_sheet_is_read_without_its_audit(tmp_path):
    (tmp_path / "s.csv").write_text("row,label,skip,audit\n7,ant,,audit-1\n3,,x,audit-1\n9,,,audit-1\n")
    assert read_answers(tmp_path / "s.csv", ClassCells(NAMES)) == Sheet({7: "ant"}, [3], blanks=True)


def test_an_audit_knows_its_leaflets_model(tmp_path):
    rival = simulated(200, 0.9, 1)[0]
    own, refitted, other = (
        sg.fit_predictions(each, LABELS, budget=10, seed=seed)
        for seed, each in enumerate([SCORES, SCORES, rival])
    )
    sg.Audit(SCORES, leaflet=own).save(tmp_path / "a")
    audit = sg.Audit.load(tmp_path / "a")
    own_contents, other_contents = contents_of(own), contents_of(other)
    assert reuse.place_of(audit, own_contents) == reuse.place_of(audit, contents_of(refitted)) == 0
    assert reuse.place_of(audit, contents_of(own.with_site(*simulated(200, 0.6, 1, 3), name="lyon"))) == 0
    with pytest.raises(sg.InputError, match="another model"):
        reuse.place_of(audit, other_contents)
    paired = sg.PairedAudit(rival, SCORES, leaflets=(None, own))
    assert (reuse.place_of(paired, own_contents), reuse.place_of(paired, other_contents)) == (1, None)
    assert reuse.place_of(sg.Audit(SCORES), own_contents) is None
    assert reuse.place_of(FIXTURES / "audit-format-1.audit", own_contents) is None


def test_a_leaflet_of_other_source_rows_is_refused_only_if_they_show_another_model():
    def fitted(accuracy, seed):
        return sg.fit_predictions(*simulated(1000, accuracy, 1, seed), budget=10)

    audit = sg.Audit(SCORES, leaflet=fitted(0.7, 1))
    assert reuse.place_of(audit, contents_of(fitted(0.7, 2))) is None
    with pytest.raises(sg.InputError, match="another model"):
        reuse.place_of(audit, contents_of(fitted(0.9, 2)))


def test_models_that_were_run_are_told_apart_by_their_answers():
    x = np.random.default_rng(0).normal(size=(200, 2))
    y = (x[:, 0] > 0).astype(int)
    x[:, 0] += 4 * y
    models = [LogisticRegression(C=strength).fit(x, y) for strength in (1, 0.05)]
    own, other = (sg.fit(model, x, y, budget=10) for model in models)
    assert own.source_accuracy == other.source_accuracy
    audit = sg.Audit(own.predict(models[0], x), leaflet=own)
    assert reuse.place_of(audit, contents_of(own)) == 0
    with pytest.raises(sg.InputError, match="another model"):
        reuse.place_of(audit, contents_of(other))


def test_a_paired_audit_keeps_its_names_and_they_leave_its_own_name_alone(tmp_path):
    rival = simulated(200, 0.9, 1)[0]
    plain = sg.PairedAudit(SCORES, rival)
    sg.PairedAudit(SCORES, rival, names=("new", "old")).save(tmp_path / "a")
    audit = sg.PairedAudit.load(tmp_path / "a")
    assert audit.summary()["models"] == ["new", "old"] and "Accuracy of new less that of old" in str(audit)
    assert plain.summary()["models"] == ["model A", "model B"] and plain.name == audit.name


@pytest.mark.parametrize(
    "given", [{"names": "ab"}, {"names": ["a", "a"]}, {"names": [1, 2]}, {"leaflets": []}]
)
def test_two_names_and_two_leaflets_are_expected(given):
    with pytest.raises(sg.InputError, match="Expected two"):
        sg.PairedAudit(SCORES, SCORES, **given)
