import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data.logged import read_predictions

CLEAN = "p_zebra,p_NA,p_007,label,prediction\n0.5,0.25,0.25,NA,007\n0.33,0.33,0.33,,NA\n0,0,1,fox,zebra\n"


@pytest.fixture
def read(tmp_path):
    def from_text(content, **options):
        (tmp_path / "log.csv").write_bytes(content.encode())
        return read_predictions(tmp_path / "log.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeffScores\r\n\r\n" + CLEAN.replace(",", ";").replace(".", ",").replace("\n", "\r\n;;;;\r\n"),
        CLEAN.replace(",", "\t").replace("p_", "P_").replace("label", " Label"),
    ],
)
def test_a_cell_that_spells_a_class_is_that_class(read, content):
    log = read(content)
    assert log.predictions.classes == ("zebra", "NA", "007")
    expected = [[0.5, 0.25, 0.25], [1 / 3] * 3, [0, 0, 1]]
    np.testing.assert_allclose(log.predictions.probabilities, expected, atol=1e-12)
    assert (log.labels.tolist(), log.predictions.decisions.tolist()) == (["NA", "", "fox"], [2, 1, 0])


def test_twelve_digit_classes_keep_their_column_order(read):
    names = sorted(map(str, range(12)))
    log = read(",".join(f"logit_{name}" for name in names) + ",prediction\n" + "40," * 12 + "10\n")
    assert (log.predictions.classes, log.predictions.decisions.tolist()) == (tuple(names), [2])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, lambda d: pd.DataFrame(d).convert_dtypes()])
def test_a_frame_gives_every_optional_part(frame):
    columns = {
        "logit_b": [2.0, 0.0, 0.0],
        "logit_a": [0.0, 0.0, 2.0],
        "feature_10": [1, 2, 3],
        "feature_2": [4, 5, 6],
        "second_p_a": [0.75, 0.5, 0.5],
        "second_p_b": [0.25, 0.5, 0.5],
        "second_prediction": ["b", None, "a"],
        "view_0": ["a", "a", "b"],
        "label": ["a", "b", None],
        "ward": [7, 8, 9],
    }
    log = read_predictions(frame(columns), extras=["ward"], skip_bad=True)
    first, second = log.predictions, log.predictions.second
    assert (first.features.tolist(), first.views.tolist()) == ([[4, 1], [6, 3]], [[1], [0]])
    assert (second.classes, second.decisions.tolist()) == (("b", "a"), [0, 1])
    np.testing.assert_allclose(second.probabilities[0], [0.25, 0.75])
    assert (log.labels.tolist(), log.extras["ward"].tolist()) == (["a", ""], [7, 9])


@pytest.mark.parametrize(
    ("column", "given", "classes", "labels"),
    [
        ("p_yes", ["yes", "no"], ("no", "yes"), ["yes", "no"]),
        ("p_yes", ["Yes", "yes"], ("not yes", "yes"), ["yes", "yes"]),
        ("p_cat", ["cat", "dog", "fox"], ("not cat", "cat"), ["cat", "not cat", "not cat"]),
        ("p_spam", ["1", "0"], ("not spam", "spam"), ["spam", "not spam"]),
        ("p_0", ["1", "0"], ("1", "0"), ["1", "0"]),
        ("predicted_probability", ["1", "0"], ("0", "1"), ["1", "0"]),
        ("Score", ["True", "False"], ("0", "1"), ["1", "0"]),
        ("probability", ["yes", "no"], ("no", "yes"), ["yes", "no"]),
    ],
)
def test_a_lone_column_is_the_positive_class(read, column, given, classes, labels):
    log = read(f"{column},label\n" + "".join(f"0.75,{label}\n" for label in given))
    assert (log.predictions.classes, log.labels.tolist()) == (classes, labels)
    np.testing.assert_allclose(log.predictions.probabilities[0], [0.25, 0.75])


def test_logs_of_a_lone_column_align_with_and_without_labels(read):
    labelled, bare = read("p_yes,label\n0.75,no\n"), read("p_yes\n0.75\n")
    assert bare.labels is None
    np.testing.assert_allclose(bare.aligned(("yes", "no")).predictions.probabilities, [[0.75, 0.25]])
    assert labelled.aligned(bare.predictions.classes).labels.tolist() == ["not yes"]
    assert read("score\n0.75\n").aligned(("ham", "spam")).predictions.decisions.tolist() == [1]
    with pytest.raises(InputError, match="classes"):
        bare.aligned(("cat", "dog"))


@pytest.mark.parametrize("columns", [["prob_b", "prob_a"], {"b": "PROB_B", "a": "prob_a"}])
def test_options_name_other_columns(read, columns):
    options = {"label_column": "truth", "prediction_column": "said", "score_kind": "logits"}
    log = read("prob_a,prob_b,truth,said\n0.25,0.75,b,a\n", score_columns=columns, **options)
    assert (log.predictions.classes, log.predictions.decisions.tolist()) == (("b", "a"), [1])
    assert log.labels.tolist() == ["b"]
    assert log.predictions.probabilities[0, 0] == pytest.approx(1 / (1 + np.exp(-0.5)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("p_a,p_b\n30,70\n", "line 2.*percentages"),
        ("p_a,p_b\n-3,2.5\n", "line 2.*logits"),
        ("p_a,p_b\n0.5,0.5\n\n0.5,0.2\n", "line 4.*sum to 0.7"),
        ("Title\np_a,p_b\n0.5,0.5\n0.5,inf\n", "line 4, column 'p_b' is empty, NaN or infinite"),
        ("p_a,p_b\n0.5,half\n", "line 2, column 'p_b': cannot read 'half'"),
        ("p_a,p_b,prediction\n1,0,a\n1,0,c\n", "line 3, column 'prediction' holds 'c'"),
        ("p_a,p_b,prediction\n1,0,\n", "line 2, column 'prediction' is empty"),
        ("p_a,logit_a\n1,0\n", "both p_ and logit_"),
        ("a,b\n1,0\n", "score_columns"),
        ("p_a,p_b\n", "no rows"),
        ("score,label\n0.5,fraud\n0.5,ok\n", "not clear which"),
        ("p_cat,label\n0.5,dog\n0.5,fox\n", "Rename 'p_cat'"),
        ("score,prediction\n0.9,0\n0.8,1\n", "confidence"),
    ],
)
def test_a_bad_log_is_refused_where_the_user_would_look(read, content, cause):
    with pytest.raises(InputError, match=cause) as refusal:
        read(content)
    assert "log.csv" in str(refusal.value)


def test_too_many_classes_are_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "CLASSES", 2)
    with pytest.raises(InputError, match="3 classes"):
        read(CLEAN)


def test_bad_rows_can_be_skipped_and_counted(read):
    log = read("p_a,p_b,label\nNaN,1,a\n1,0,b\nhalf,1,a\n0,1,a\n", skip_bad=True)
    assert (log.skipped, log.total_rows, log.rows.tolist(), log.labels.tolist()) == (2, 2, [1, 3], ["b", "a"])


def test_a_sample_is_uniform_seeded_and_checks_the_rows_that_it_leaves_out(tmp_path):
    rows = np.arange(100_000)
    frame = pd.DataFrame({"p_1": rows / len(rows), "label": rows % 2, "id": rows})
    frame.to_parquet(path := tmp_path / "log.parquet")
    log = read_predictions(path, max_rows=1000, extras=["id"])
    assert (log.total_rows, len(set(log.rows))) == (100_000, 1000)
    np.testing.assert_allclose(log.predictions.probabilities[:, 1], log.rows / len(rows))
    np.testing.assert_array_equal(log.extras["id"].astype(int), log.rows)
    np.testing.assert_array_equal(log.labels.astype(int), log.rows % 2)
    assert np.bincount(log.rows // 25_000) == pytest.approx([250] * 4, abs=50)
    np.testing.assert_array_equal(read_predictions(frame, max_rows=1000).rows, log.rows)
    assert read_predictions(frame, max_rows=1000, seed=1).rows.tolist() != log.rows.tolist()
    frame.loc[99_998, "p_1"] = np.nan
    frame.to_parquet(path)
    with pytest.raises(InputError, match="row 99,999"):
        read_predictions(path, max_rows=10)


NAMES = st.sampled_from(
    ["NA", "None", "null", "nan", "true", "007", "7", "1.0", "=1+1", "<script>", "a,b", "猫"]
)


@settings(derandomize=True, max_examples=10, deadline=None, database=None)
@given(classes=st.lists(NAMES, min_size=2, max_size=5, unique=True), suffix=st.sampled_from(["csv", "jsonl"]))
def test_awkward_class_names_come_back(tmp_path_factory, classes, suffix):
    frame = pd.DataFrame(np.eye(len(classes)), columns=[f"p_{name}" for name in classes])
    frame = frame.assign(label=classes, prediction=classes[::-1])
    path = tmp_path_factory.mktemp("trip") / f"log.{suffix}"
    text = frame.to_csv() if suffix == "csv" else frame.to_json(orient="records", lines=True)
    path.write_bytes(text.encode())
    log = read_predictions(path)
    assert list(log.predictions.classes) == log.labels.tolist() == classes
    assert log.predictions.decisions.tolist() == list(range(len(classes)))[::-1]
