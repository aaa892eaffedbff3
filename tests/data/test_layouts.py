"""Logs of regressions and of tags."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import inputs_of
from shiftgauge.data.logged import LogReader, read_predictions
from shiftgauge.inference.logs import open_logged


@pytest.fixture
def read(tmp_path):
    def from_text(content, **options):
        (tmp_path / "log.csv").write_bytes(content.encode())
        return read_predictions(tmp_path / "log.csv", **options)

    return from_text


@pytest.mark.parametrize(
    "content",
    [
        "prediction,label,rooms\n1.234,2.5,3\n-0.5,,4\n",
        "Y_Pred;Actual;rooms\n1,234;2,5;3\n-0,5;NA;4\n",
        'y_pred,target,rooms\n"1,234","2,5",3\n"-0,5",,4\n',
    ],
)
def test_a_regression_is_read_with_either_decimal_mark(read, content):
    log = read(content)
    assert log.predictions.values.tolist() == [1.234, -0.5]
    np.testing.assert_array_equal(log.labels, [2.5, np.nan])
    assert len(inputs_of(log.predictions).besides - {"rooms"}) == 2


def test_a_regressions_frame_gives_every_optional_part():
    columns = {"prediction": ["1,5", "x", "3"], "second_prediction": [2, 2, 4], "view_0": [1, 1, 2]}
    log = read_predictions(pd.DataFrame(columns).assign(feature_0=[7, 8, 9]), skip_bad=True)
    arrays = {name: array.ravel().tolist() for name, array in log.predictions.arrays().items()}
    assert arrays == {"scores": [1.5, 3], "second_scores": [2, 4], "views": [1, 2], "features": [7, 9]}
    assert (log.labels, log.skipped) == (None, 1)


TAGGED = {"p_news": [0.9, 0.2, 0.1], "p_a, b": [0.8, 0.1, 0.6]}
TRUE, SAID = [["news", "a, b"], [], None], [["news"], ["news"], []]
FORMS = {
    "lists": {"label": TRUE, "prediction": SAID},
    "json": {
        "tags": [row if row is None else json.dumps(row) for row in TRUE],
        "y_pred": ["NEWS", "news;", ""],
    },
    "marks": {
        "label_news": [1, 0, None],
        "label_a, b": [True, False, None],
        "pred_news": ["yes", "1", "no"],
        "pred_a, b": [0, 0, 0],
    },
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("store", ["pandas", "polars", "csv", "parquet", "jsonl"])
def test_tags_are_read_alike_from_every_form(tmp_path, form, store):
    columns, path = TAGGED | FORMS[form], tmp_path / f"log.{store}"
    frames = {"pandas": pd.DataFrame(columns), "polars": pl.DataFrame(columns)}
    writers = {
        "csv": frames["pandas"].to_csv,
        "parquet": frames["polars"].write_parquet,
        "jsonl": frames["polars"].write_ndjson,
    }
    if store in writers:
        writers[store](path)
    log = read_predictions(frames.get(store, path))
    assert (log.predictions.task, log.predictions.classes) == ("multilabel", ("news", "a, b"))
    assert log.predictions.decisions.tolist() == [[True, False], [True, False], [False, False]]
    assert (log.labels.tolist(), log.warnings) == (['["news", "a, b"]', "(no tag)", ""], ())
    np.testing.assert_allclose(log.aligned(["a, b", "news"]).predictions.probabilities[0], [0.8, 0.9])


def test_blank_tags_that_could_mean_two_things_are_noted(read):
    log = read("p_a,p_b,label\n0.9,0.9,b|a|fox\n0.1,0.1,\n")
    assert (log.labels.tolist(), [each.code for each in log.warnings]) == (["a, b, fox", ""], ["blank_tags"])


def test_a_fit_never_takes_an_unlabelled_row_for_one_with_no_tag(read):
    with pytest.raises(InputError, match=r"Row 1 .* is empty in the labels"):
        open_logged(read("p_a,p_b,y_a,y_b\n0.9,0.9,1,1\n0.1,0.1,,\n"), None, None, 100, 0)


def test_a_second_tagger_and_views_follow_the_first_ones_order(read):
    log = read("p_a,p_b,second_logit_b,second_logit_a,view_0\n0.9,0.9,-1,1,b\n", task="multilabel")
    assert log.predictions.second.log_odds.tolist() == [[1, -1]]
    assert log.predictions.views.tolist() == [[[False, True]]]


def test_what_was_a_classifiers_log_stays_one(read):
    assert read("logit_a,logit_b,label\n1,2,a;b\n").predictions.task == "classification"
    assert read("logit_a,logit_b,label\n1,2,a;b\n", task="multilabel").labels.tolist() == ["a, b"]


@pytest.mark.parametrize(
    ("content", "task", "cause"),
    [
        ("prediction,label\n3.5,4\n2.5,1\n1,2\n", None, 'whole-number labels.*task="regression"'),
        ("prediction,label\n0.3,0\n0.8,1\n", None, "p_<class>"),
        ("prediction,label\n1.5,2.5\n2.5,lots\n", None, "line 3, column 'label': cannot read 'lots'"),
        ("prediction,label\n1.5,2.5\n2.5,inf\n", None, "line 3, column 'label' is infinite"),
        ("prediction,label\n1.5,2.5\nNaN,1\n", None, "line 3, column 'prediction' is empty"),
        ('prediction,label\n1.5,"1,234"\n', "regression", "cannot read '1,234'"),
        ("prediction\n" + "1.5\n" * 10 + "15\n", None, "line 12 holds the sum"),
        ("prediction,target,actual\n1.5,2.5,3.5\n", None, "label_column"),
        ("p_a,p_b\n0.5,0.5\n", "regression", "prediction_column"),
        ("p_a,p_b,label\n0.9,0.9,a\n", None, 'task="multilabel"'),
        ("p_a,p_b\n0.9,90\n", "multilabel", "line 2, column 'p_b'"),
        ("p_a,p_b,a,b\n0.9,0.9,1,\n", "multilabel", "line 2, column 'b': expected 0 or 1"),
        ("p_a,p_b,p_c,y_a,y_b\n0.9,0.9,0,1,1\n", "multilabel", "no column 'y_c'"),
        ("p_a,p_b,prediction\n0.9,0.9,a|c\n", "multilabel", "holds 'c'"),
        ("xmin,ymin,xmax,ymax,score,label\n1,1,5,5,0.9,car\n2,2,6,6,0.8,bus\n", None, "MeanAudit"),
        ("p_a,p_b\n0.5,0.5\n", "ranking", "'regression'"),
    ],
)
def test_a_log_that_leaves_doubt_or_is_bad_is_refused(read, content, task, cause):
    with pytest.raises(InputError, match=cause):
        read(content, task=task)


def test_chunks_give_what_one_reading_gives(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.random((40_000, 2)), columns=["p_a", "p_b"])
    frame.assign(label=rng.choice(["a", "b;a", "[]"], len(frame))).to_parquet(
        path := tmp_path / "log.parquet"
    )
    reader = LogReader(path, [], False, task="multilabel")
    logs = [reader.log(reader.scan.run([chunk], None, 0)) for chunk in reader.chunks()]
    assert len(logs) > 1
    np.testing.assert_array_equal(np.concatenate([log.labels for log in logs]), read_predictions(path).labels)


def test_a_leaflets_task_settles_the_reading_and_refuses_another():
    frame = pd.DataFrame({"prediction": np.arange(300), "label": np.arange(300)})
    logged = open_logged(frame, None, None, 100, 0, (), task="regression")
    np.testing.assert_array_equal(logged.predictions.values, logged.selection.values(logged.labels))
    assert len(logged.predictions) == 100
    with pytest.raises(InputError, match=r"Expected multilabel predictions.*got regression"):
        open_logged(logged.predictions, None, None, 100, 0, ("a", "b"), task="multilabel")
