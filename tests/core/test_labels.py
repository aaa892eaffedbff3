"""Labels mean what the person meant, wherever they come in."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import shiftgauge as sg
from shiftgauge import metrics
from shiftgauge.audit.inputs.sheet import blank, check_replaceable
from shiftgauge.core.classes import UNKNOWN, LabelReader, another_class, encode
from shiftgauge.data.sheets import listed_rows
from shiftgauge.labelling.studio.exports import record_files
from shiftgauge.monitor.files import labels_from

PETS, LONE = ["cat", "dog", "fox"], ["not spam", "spam"]


def codes(result):
    return [notice.code for notice in result.warnings]


def scored(classes, rows=120):
    """A model that is right on about nine rows in ten."""
    rng = np.random.default_rng(0)
    truth = rng.integers(len(classes), size=rows)
    logits = rng.normal(2.5 * np.eye(len(classes))[truth])
    return sg.Predictions(logits=logits, classes=classes), truth


def fit(*given, **options):
    return sg.fit_predictions(*given, budget=5, progress=False, **options)


def fit_like(predictions, **options):
    source, truth = scored(predictions.classes)
    return fit(source, np.array(source.classes)[truth], **options)


@pytest.fixture(scope="module")
def leaflet():
    return fit(*scored(PETS))


def by_fit(predictions, labels):
    return fit(predictions, labels).source_accuracy


def by_site(predictions, labels):
    leaflet = fit_like(predictions, sites={"lyon": (predictions, labels)})
    return leaflet._contents.tests[-1].value


def by_audit(predictions, labels, step=120):
    audit = sg.Audit(predictions)
    while len(rows := audit.draw(step)):
        audit.record(rows, labels[rows])
    assert audit.low == audit.high
    return audit.low


def by_audit_singly(predictions, labels):
    return by_audit(predictions, labels, 1)


def by_monitor(predictions, labels):
    monitor = sg.Monitor(fit_like(predictions))
    monitor.add_predictions(predictions)
    for rows in np.array_split(np.arange(len(labels)), 40):
        monitor.label(labels[rows], rows=rows)
    return monitor.history.windows[0].realised


def by_metrics(predictions, labels):
    reliability = metrics.reliability(predictions, labels)
    return np.average(reliability.accuracy, weights=reliability.rows)


DOORS = [by_fit, by_site, by_audit, by_audit_singly, by_monitor, by_metrics]


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("classes", "written"),
    [(PETS, [0, 1, 2]), (["spam", "not spam"], ["yes", "no"]), (LONE, ["ham", "spam"])],
)
def test_every_door_reads_labels_alike(door, classes, written):
    predictions, truth = scored(classes)
    expected = (predictions.decisions == truth).mean()
    assert door(predictions, np.array(written)[truth]) == pytest.approx(expected)


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize(
    ("classes", "written"), [(PETS, [1, 2, 3]), (["0", "1"], [1, 2]), (["cat", "dog"], [False, True])]
)
def test_every_door_refuses_alike(door, classes, written):
    predictions, truth = scored(classes)
    with pytest.raises(sg.InputError, match="class's name"):
        door(predictions, np.array(written)[truth])


@pytest.mark.parametrize(
    ("classes", "labels", "numbers"),
    [
        ("cat dog", "0 1 dog CAT 1.0 fox 2", [0, 1, 1, 0, 1, -1, -1]),
        ("0 1", "yes no TRUE FALSE y n pos neg t f", [1, 0] * 5),
        ("cat dog", "dog. ｄｏｇ", [1, 1]),
        ("0 1", "1 -1", [1, 0]),
        ("yes no", "True False Y N positive", [0, 1, 0, 1, 0]),
        ("no yes", "1 0", [1, 0]),
        ("True False", "1 0", [0, 1]),
        ("tumour no_tumour", "yes no", [0, 1]),
        ("negative neutral positive", "neg pos 0 1 2", [0, 2, 0, 1, 2]),
        ("2 1 0", "0 1 2 7", [2, 1, 0, -1]),
        ("007 8", "7 8.0", [0, 1]),
        ("en de fr", "en no", [0, -1]),
        ("a b c", "f", [-1]),
    ],
)
def test_a_label_has_its_plain_meaning(classes, labels, numbers):
    assert encode(labels.split(), classes.split())[0].tolist() == numbers


@pytest.mark.parametrize(
    ("classes", "labels"),
    [
        ("cat,dog", "yes no"),
        ("cat,dog", "y n"),
        ("cat,dog", "-1 1"),
        ("cat,dog", "1 2"),
        ("no,yes", "1 2"),
        ("yes,no", "0 1"),
        ("spam,not spam", "0 1"),
        ("not spam,spam", "1 2"),
        ("not spam,spam", "ham junk"),
        ("0,1", "-1 0 1"),
        ("0,1", "cat dog"),
        ("1,2", "TRUE FALSE"),
        ("1,2,3", "0 1 2"),
        ("30,50,120", "0 1 2"),
        ("bad,fair,good", "-1 0 1"),
        ("bad,fair,good", "1 3 99"),
    ],
)
def test_labels_with_two_meanings_are_refused(classes, labels):
    with pytest.raises(sg.InputError, match="labels among the classes"):
        encode(labels.split() * 5, classes.split(","))


words = st.sampled_from(
    ["0", "1", "-1", "2", "yes", "no", "true", "spam", "not spam", "ham", "1 (another class)"]
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(words, min_size=2, max_size=3, unique=True), words | st.text(min_size=1))
def test_a_name_is_its_class_and_another_class_is_none(classes, text):
    reader = LabelReader(classes)
    assert [reader.number(name) for name in classes] == list(range(len(classes)))
    if other := another_class(text, classes):
        assert encode([other], classes)[0].tolist() == [UNKNOWN]


@pytest.mark.parametrize("classes", [["0", "1"], LONE, ["a", "b"]])
@pytest.mark.parametrize("text", ["1", "2", "true", "ham", "spam", "a"])
def test_another_class_is_a_mistake_after_saving(classes, text, tmp_path):
    audit = sg.Audit(sg.Predictions(probabilities=[0.1, 0.9], classes=classes))
    audit.record(audit.draw(2), [another_class(text, classes)] * 2)
    audit.save(tmp_path / "a.audit")
    loaded = sg.Audit.load(tmp_path / "a.audit")
    assert loaded.high == 0
    assert all(label.startswith(text) for label in loaded.labels.values())
    assert codes(loaded) == ["unknown_labels"]


def test_an_audit_gives_no_verdict_on_labels_that_may_count_from_one(tmp_path):
    audit = sg.Audit(sg.Predictions(probabilities=[[0.8, 0.1, 0.1]] * 99, classes=PETS), require=0.8)
    audit.record(audit.draw(30), [1] * 30)
    audit.save(tmp_path / "a")
    audit = sg.Audit.load(tmp_path / "a")
    assert (audit.verdict, audit.high, codes(audit)) == ("label", 1, ["labels_as_places"])
    assert set(audit.labels.values()) == {"dog"}
    [row] = audit.draw(1)
    with pytest.raises(sg.InputError, match="count from 1"):
        audit.record([row], [3])
    audit.record([row], [0])
    assert (audit.verdict, codes(audit)) == ("reject", [])


def test_places_that_agree_with_the_model_give_a_verdict_without_a_zero():
    audit = sg.Audit(sg.Predictions(probabilities=[0.9] * 99, classes=["cat", "dog"]), require=0.8)
    audit.record(audit.draw(30), [1] * 30)
    assert audit.verdict == "deploy"


def test_labels_from_one_are_refused_where_the_last_class_is_absent():
    predictions, truth = scored(PETS)
    with pytest.raises(sg.InputError, match="count from 1"):
        fit(predictions.take(truth < 2), truth[truth < 2] + 1)
    assert "labels_as_places" in codes(fit(predictions.take(truth > 0), truth[truth > 0]))


@pytest.mark.parametrize(
    ("labels", "read", "warned"),
    [
        ("yes no", "spam,not spam", []),
        ("spam ham Ham", "spam,not spam,not spam", []),
        ("spam ham spma span ?", "spam,not spam,spma,span,?", ["unknown_labels"]),
        ("spam ham junk", "spam,not spam,not spam", ["labels_merged"]),
        ("yes no maybe", "spam,not spam,not spam", ["labels_merged"]),
        ("junk", "not spam", ["labels_merged"]),
    ],
)
def test_a_lone_column_takes_no_label_silently_for_its_other_class(labels, read, warned):
    audit = sg.Audit(sg.read_predictions(pd.DataFrame({"p_spam": [0.2] * 9})))
    for label in labels.split():
        audit.record(audit.draw(1), [label])
    assert (list(audit.labels.values()), codes(audit)) == (read.split(","), warned)


def test_a_log_with_a_lone_column_is_read_alike():
    predictions, truth = scored(LONE)
    log = pd.DataFrame({"p_spam": predictions.probabilities[:, 1], "prediction": predictions.decisions})
    for written in (["no", "yes"], ["ham", "spam"], [-1, 1]):
        table = log.assign(label=np.array(written)[truth]).drop(columns="prediction" if -1 in written else [])
        assert fit(table).source_accuracy == (predictions.decisions == truth).mean()
    three = log.assign(label=["junk", *np.array(["ham", "spam"])[truth[1:]]])
    leaflet = fit(three)
    assert "labels_merged" in codes(leaflet)
    assert "labels_merged" in codes(sg.Monitor(leaflet).add_predictions(three))


def test_the_scores_show_what_a_decision_of_true_means():
    p = np.array([0.1, 0.3, 0.9])
    for classes in (["ok", "fraud"], ["yes", "no"]):
        chosen = p > 0.2 if "ok" in classes else (p > 0.2).astype(int)
        given = sg.Predictions(probabilities=p, classes=classes, decisions=chosen)
        assert given.decisions.tolist() == [0, 1, 1]
    with pytest.raises(sg.InputError):
        sg.Predictions(probabilities=p, classes=["fraud", "ok"], decisions=p < 0.2)


def test_a_site_names_its_unknown_labels():
    predictions, truth = scored(PETS)
    leaflet = fit(predictions, truth, sites={"lyon": (predictions, ["owl", *truth[1:]])})
    assert any("'lyon'" in notice.message and "'owl'" in notice.message for notice in leaflet.warnings)


@pytest.fixture
def sheets(tmp_path):
    audit = sg.Audit(scored(PETS)[0])
    rows = audit.draw(2).tolist()

    def sheet(name, labels, skip=""):
        (tmp_path / name).write_bytes(blank(audit, rows, None))
        pd.read_csv(tmp_path / name).assign(label=labels, skip=skip).to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return audit, rows, sheet


def test_sheets_that_disagree_record_nothing_in_either_order(sheets):
    audit, rows, sheet = sheets
    first, second = sheet("a.csv", ["cat", "dog"]), sheet("b.csv", ["CAT", "fox"])
    for paths in ([first, second], [second, first]):
        with pytest.raises(sg.InputError, match=f"1 of their rows: '{rows[1]}'"):
            record_files(paths, audit)
        assert not audit.labels
    record_files([first, sheet("c.csv", [0, 1]), sheet("d.csv", "", "x")], audit)
    record_files([second], audit)
    assert list(audit.labels.values()) == ["cat", "fox"]


@pytest.mark.parametrize("work", [(["Cat", "owl"], ""), ([0, 1], ""), ("", "x")])
def test_a_sheet_is_replaced_only_once_it_is_recorded(sheets, work):
    audit, _, sheet = sheets
    path = sheet("a.csv", *work)
    with pytest.raises(sg.InputError, match="Record it"):
        check_replaceable(path, audit)
    record_files([path], audit)
    check_replaceable(path, audit)


def test_a_row_number_in_exponent_form_needs_all_its_digits(tmp_path):
    path = tmp_path / "rows.csv"
    path.write_text("row,label\n2.1E+01,a\n7E+00,a\n1.100e+02,a\n")
    assert listed_rows(path) == [21, 7, 110]
    for cell in ("1.23E+05", "2.15E+01"):
        path.write_text(f"row,label\n{cell},a\n")
        with pytest.raises(sg.InputError, match="as a row number"):
            listed_rows(path)


def test_a_monitor_says_when_labels_that_come_together_disagree(leaflet, tmp_path):
    monitor, (predictions, _) = sg.Monitor(leaflet), scored(PETS)
    monitor.add_predictions(predictions)
    assert codes(monitor.label(["cat", "dog", "fox", "FOX"], rows=[0, 0, 1, 1])) == ["labels_conflict"]
    paths = [tmp_path / f"{name}.csv" for name in (PETS[predictions.decisions[5]], "owl")]
    for path in paths:
        path.write_text(f"row,label\n5,{path.stem}\n")
    for order in (paths, paths[::-1]):
        with pytest.raises(sg.InputError, match="disagree on the rows '5'"):
            labels_from(monitor, order, None, None)
    assert len(labels_from(monitor, [paths[0]] * 2, None, None)) == 2
