import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from typer.testing import CliRunner

import shiftgauge as sg
from shiftgauge.cli import app
from shiftgauge.leaflet.leaflet import contents_of
from tests.causes.samples import as_log, customers, found, logged, model
from tests.simulation import codes

X, Y = customers(0)
NEW = customers(1)[0]
BROKEN = NEW.assign(income=NEW.income * 100)


def columns(log, **options):
    inputs = contents_of(sg.fit_predictions(log, budget=5, **options)).inputs
    return inputs and list(inputs.columns)


def test_ids_times_labels_and_scores_are_never_taken_for_inputs():
    rows, rng = len(X), np.random.default_rng(0)
    days = pd.Timestamp("2024") + pd.to_timedelta(rng.integers(9, size=rows), "D")
    others = {
        "customerID": rng.integers(50, size=rows),
        "ticket": rng.permutation(rows),
        "n": np.arange(rows) // 9,
        "ref": [f"r{row}" for row in range(rows)],
        "seen": days,
        "on": days.strftime("%d/%m/%Y"),
        "clock": rng.integers(17e8, 18e8, rows) / 1.0,
        "week": rng.integers(9, size=rows),
        "y_true": rng.integers(2, size=rows),
        "is_bad": np.where(Y, "bad", "good"),
        "risk": 100 * model(X)[:, 1],
        "feature_0": X.age,
        "ward": rng.integers(200, size=rows),
        "credit_score": rng.normal(600, 50, rows),
    }
    assert columns(as_log(X, label=Y, **others), groups="ward") == [*X, "credit_score"]


def test_the_option_names_the_inputs():
    log = as_log(X, label=Y, week=X.visits)
    assert columns(log, inputs=["AGE", "week"]) == ["age", "week"]
    assert columns(log, inputs=[]) is None


@pytest.mark.parametrize(
    ("inputs", "message"),
    [(["height"], "no column 'height'"), (["label"], "Leave it out"), (X, "list the names")],
)
def test_bad_names_are_refused(inputs, message):
    with pytest.raises(sg.InputError, match=message):
        columns(as_log(X, label=Y), inputs=inputs)


@pytest.mark.parametrize(
    ("inputs", "message"), [(X[:9], "has 9"), (X.age, "data frame"), ("age", "data frame")]
)
def test_bad_inputs_are_refused(inputs, message):
    with pytest.raises(sg.InputError, match=message):
        sg.Predictions(probabilities=model(X), inputs=inputs)


def test_every_form_of_log_gives_the_same_causes(leaflet, tmp_path):
    log = as_log(BROKEN)
    log.to_parquet(tmp_path / "a.parquet")
    log.rename(columns=str.upper).to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    forms = [
        *(log, pl.from_pandas(log), tmp_path / "a.parquet", tmp_path / "a.csv"),
        pickle.loads(pickle.dumps(sg.read_predictions(tmp_path / "a.csv"))),
        sg.Predictions(probabilities=model(BROKEN), inputs=pl.from_pandas(BROKEN)),
        leaflet.predict(model, BROKEN),
    ]
    assert {leaflet.estimate_predictions(form).causes for form in forms} == {
        leaflet.estimate(model, BROKEN).causes
    }


def test_inputs_stay_with_their_rows_when_rows_are_skipped_or_sampled(leaflet):
    scores, x = model(NEW), NEW.copy()
    scores[::3], x.loc[::3, "age"] = np.nan, np.nan
    log = sg.Predictions(probabilities=scores, inputs=x, skip_bad=True)
    assert leaflet.estimate_predictions(log, max_rows=500).causes == ()


def test_text_in_a_column_of_numbers_is_a_cause_and_no_error(leaflet, tmp_path):
    as_log(NEW.assign(age=NEW.age.map("{:.0f} years".format))).to_csv(tmp_path / "a.csv")
    assert found(leaflet.estimate_predictions(tmp_path / "a.csv")) == [("age", "blank")]


def test_missing_inputs_cost_only_the_causes(log_leaflet, tmp_path):
    result = log_leaflet.estimate_predictions(as_log(BROKEN).drop(columns="city"))
    assert (found(result), "inputs_missing" in codes(result)) == ([("income", "units")], True)
    as_log(NEW).to_csv(tmp_path / "a.csv")
    log = sg.read_predictions(tmp_path / "a.csv")
    (tmp_path / "a.csv").unlink()
    result = log_leaflet.estimate_predictions(log)
    assert "inputs_unread" in codes(result)
    assert result.accuracy == pytest.approx(log_leaflet.estimate_predictions(logged(NEW)).accuracy)


def test_the_command_line_from_fit_to_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "<b>age</b>"
    as_log(X, label=Y).rename(columns={"age": name}).to_csv("old.csv")
    as_log(NEW.assign(age=np.nan)).rename(columns={"age": name}).to_csv("new.csv")

    def run(words):
        return CliRunner().invoke(app, words.split()).stdout

    run(f"fit --predictions old.csv --inputs {name},city --budget 5 -o a.leaflet")
    estimate = "estimate a.leaflet --predictions new.csv --require 0.99"
    assert f"Column '{name}' is blank" in run(estimate)
    (tmp_path / "a.json").write_text(run(f"{estimate} --json"))
    fields = json.loads((tmp_path / "a.json").read_text())
    assert (fields["causes"][0]["name"], fields["next_steps"][0]["code"]) == (name, "mend_feed")
    run("report a.leaflet --estimate a.json -o a.html")
    page = (tmp_path / "a.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;age&lt;/b&gt;&#39; is blank" in page
    assert "Check the feed of" in page
    assert name not in page
