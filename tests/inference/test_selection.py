"""Rows that are wanted, such as the labelled ones, are read even when the data is sampled."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.inference.logs import open_logged
from shiftgauge.inference.new_data import Run, run_model
from shiftgauge.leaflet.leaflet import contents_of

ROWS, KEEP = 1000, [3, 500, 998]
X = pd.DataFrame(np.random.default_rng(0).normal(size=(ROWS, 2)), columns=["a", "b"])
Y = np.where(X.a + np.random.default_rng(1).normal(size=ROWS) > 0, "yes", "no")
MODEL = LogisticRegression().fit(X, Y)
P = MODEL.predict_proba(X)
TABLE = X.assign(p_no=P[:, 0], p_yes=P[:, 1], truth=pd.Series(Y)[KEEP])


@pytest.fixture(scope="module")
def contents():
    return contents_of(sg.fit(MODEL, X[:300], Y[:300], budget=5))


@pytest.fixture(params=["logged frame", "logged file", "model on a frame", "model on a file"])
def read(request, contents, tmp_path):
    def reading(table=TABLE, **options):
        if "file" in request.param:
            table.to_csv(tmp_path / "new.csv", index=False)
            table = tmp_path / "new.csv"
        if "logged" in request.param:
            return open_logged(table, None, None, 100, 0, contents.classes, **options)
        return run_model(contents, MODEL, table, None, Run(max_rows=100, **options))[0]

    return reading


@pytest.mark.parametrize("options", [{"keep": KEEP}, {"label_column": "truth"}])
def test_wanted_rows_are_read_beside_the_sample(read, options):
    new = read(**options)
    numbers, uniform = new.selection.numbers, new.selection.uniform
    assert uniform.sum() == 100
    assert set(numbers) == set(numbers[uniform]) | set(KEEP) != set(numbers[uniform])
    assert np.exp(new.predictions.log_probabilities) == pytest.approx(P[numbers])
    assert "A random 100 of 1,000" in new.selection.notices[0].message


def test_every_row_is_read_when_most_are_wanted(read):
    new = read(keep=np.arange(501))
    assert len(new.predictions) == new.selection.uniform.sum() == ROWS


def test_an_unnamed_label_column_is_returned_and_keeps_no_rows(read):
    new = read(TABLE.assign(label=Y))
    assert len(new.predictions) == 100
    assert list(new.selection.values(new.labels)) == list(Y[new.selection.numbers])


def test_a_missing_label_column_is_refused(read):
    with pytest.raises(sg.InputError, match="'answer'"):
        read(label_column="answer")


def test_row_numbers_count_the_skipped_rows():
    table = TABLE.assign(p_yes=TABLE.p_yes.mask(TABLE.index < 2))
    scores = table[["p_no", "p_yes"]].to_numpy()
    for log in (
        sg.read_predictions(table, skip_bad=True),
        sg.Predictions(probabilities=scores, skip_bad=True),
    ):
        new = open_logged(log, None, None, 100, 0, keep=KEEP)
        assert set(KEEP) <= set(new.selection.numbers)
        assert np.exp(new.predictions.log_probabilities) == pytest.approx(P[new.selection.numbers])
