"""Runs the code of docs/recipes.md on small data."""

import re
import shlex
import sys
from datetime import datetime, timedelta
from pathlib import Path
from string import Template

import duckdb
import joblib
import numpy as np
import pandas as pd
import pytest
import torch
from lightgbm import LGBMClassifier
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.monitor import History
from shiftgauge.stress import budget
from tests.models import samples

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])
JOB = RECIPES.pop("Scheduled job on a SQL database")


def photos():
    images, labels = samples.rows_of("image", 30) // 2, np.arange(30) % 2
    images[np.arange(30), :, :, labels] += 100
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        for folder in (Path("validation", ["cat", "dog"][label]), Path("new")):
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image[: 6 + number % 3]).save(folder / f"{number}.png")
    weights = np.tile(np.eye(3, 2, dtype=np.float32), (48, 1)) / 20
    samples.linear_onnx("photos.onnx", weights, ["N", 3, 8, 6], order=[0, 2, 3, 1])
    samples.tiny_image_classifier("pets-model")
    network = torch.nn.Sequential(torch.nn.AdaptiveAvgPool2d(1), torch.nn.Flatten(), torch.nn.Linear(3, 2))
    network[2].load_state_dict({"weight": torch.eye(2, 3), "bias": torch.zeros(2)})
    return {"network": network, "images": images, "labels": labels, "new_images": images[::-1]}


def churn_pipeline(seed):
    encode = make_column_transformer((OneHotEncoder(), ["plan"]), remainder=StandardScaler())
    return make_pipeline(encode, LogisticRegression()).fit(*samples.customers(seed=seed))


def tables():
    (frame, labels), (new, _) = samples.customers(), samples.customers(seed=1)
    frame.assign(label=labels).to_csv("validation.csv", index=False)
    new.to_csv("new.csv", index=False)
    new.to_parquet("new.parquet")
    pipeline = churn_pipeline(2)
    joblib.dump(pipeline, "churn.joblib")
    booster = XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    booster.fit(frame.astype({"plan": "category"}), labels == "stays")
    return {"pipeline": pipeline, "second_pipeline": churn_pipeline(3), "booster": booster}


def texts():
    rows = samples.rows_of("text", 120)
    labels = ["positive" if "good" in text else "negative" for text in rows]
    pd.DataFrame({"review": rows, "stars": 3, "label": labels})[:30].to_csv("books.csv", index=False)
    pd.DataFrame({"review": rows[90:]}).to_csv("electronics.csv", index=False)
    # A folder of the hub model's name stands in for the download.
    samples.tiny_text_classifier(re.search(r"MODEL=(\S+)", PAGE)[1])
    training = {"training_texts": rows[:60], "training_labels": labels[:60]}
    return {**training, "texts": rows[60:90], "text_labels": labels[60:90], "new_texts": rows[90:]}


def signals():
    windows, wearers = samples.rows_of("signal"), np.arange(60) // 6
    weights = samples.weights_for(windows)
    samples.linear_onnx("activity.onnx", weights, ["N", 2, 16])
    labelled = {"windows": windows, "activities": samples.linear(weights)(windows).argmax(axis=1)}
    return {**labelled, "wearers": wearers, "new_windows": windows / 2, "new_wearers": wearers}


def payments():
    rows = samples.rows_of("table")
    model = LGBMClassifier(n_estimators=5, min_child_samples=5, verbose=-1, n_jobs=1)
    model.fit(rows, rows[:, 0] > 0).booster_.save_model("fraud.txt")
    return {"payments": rows, "outcomes": np.where(rows[:, 0] > 0, "fraud", "genuine"), "new_payments": -rows}


def logs():
    frame, labels = samples.customers()
    scores = churn_pipeline(2).predict_proba(frame)
    table = pd.DataFrame(scores, columns=["p_leaves", "p_stays"])
    table.assign(label=labels).to_csv("validation-scores.csv", index=False)
    table[:80].to_csv("new-scores.csv", index=False)
    return {"scores": scores, "truth": labels, "new_scores": scores[:80]}


# By a heading's first word: what its recipe takes for granted.
GIVEN = {"Images": photos, "A": tables, "Your": tables, "Text": texts}
GIVEN |= {"Signals": signals, "Any": payments, "Logged": logs}


def run_shell(code, capsys):
    variables = {}
    for line in code.splitlines():
        if assignment := re.fullmatch(r"(\w+)=(\S+)", line):
            variables[assignment[1]] = assignment[2]
            continue
        program, *arguments = shlex.split(Template(line).substitute(variables))
        assert program == "shiftgauge"
        with pytest.raises(SystemExit) as stopped:
            main(arguments)
        printed = capsys.readouterr()
        assert stopped.value.code in ((0, 3, 4) if "--require" in arguments else (0,)), printed.err
    assert "accuracy" in printed.out


def run_python(code, names):
    if file := re.match(r"# (\w+\.py)\n", code):
        Path(file[1]).write_text(code)
    else:
        exec(code, names)
        assert 0 <= names["result"].low < names["result"].high <= 1


@pytest.mark.parametrize("heading", RECIPES)
def test_a_recipe_runs(heading, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("default", "quick"):
        monkeypatch.setitem(budget._NAMED, name, budget.Budget(budget.FEWEST_TESTS, 64, 0.1))
    names = GIVEN[heading.split()[0]]()
    blocks = re.findall(r"```(\w*)\n(.*?)```", RECIPES[heading], re.DOTALL)
    assert blocks
    for language, code in blocks:
        run_shell(code, capsys) if language == "sh" else run_python(code, names)


def run_job(day):
    class Clock(datetime):
        @classmethod
        def now(cls, zone):
            return datetime(2024, 3, day, 2, tzinfo=zone)

    imports, rest = re.search(r"```python\n(.*?import shiftgauge as sg\n)(.*?)```", JOB, re.DOTALL).groups()
    exec(imports, names := {})
    exec(rest, names | {"datetime": Clock})
    return History.load("fraud.monitor")


def test_the_scheduled_job_is_safe_to_rerun_and_picks_up_late_labels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    p = random.beta(0.3, 0.3, 1200)
    labels = np.where(random.random(1200) < p, "fraud", "fine")
    rows = pd.DataFrame({"id": range(1200), "p_fraud": p, "label": labels})
    rows["scored_at"] = pd.date_range("2024-03-01", periods=1200, freq=timedelta(days=1) / 200)
    sg.fit_predictions(rows, budget=5).save("fraud.leaflet")

    def change(sql):
        with duckdb.connect("warehouse.duckdb") as database:
            database.register("rows", rows).execute(sql)

    change("CREATE TABLE scores AS SELECT id, scored_at, p_fraud FROM rows")
    change("CREATE TABLE outcomes (id BIGINT, label TEXT)")
    assert not run_job(1).windows
    first = run_job(3)
    assert [(day.rows, day.labelled) for day in first.windows] == [(200, 0)] * 2
    assert run_job(3) == first

    change("ALTER TABLE outcomes RENAME TO away")
    with pytest.raises(duckdb.CatalogException):
        run_job(4)
    assert History.load("fraud.monitor") == first

    change(
        "CREATE TABLE outcomes AS SELECT id, if(p_fraud > 0.5, 'fine', 'fraud') AS label FROM rows LIMIT 200"
    )
    late = run_job(6)
    assert [(day.rows, day.labelled) for day in late.windows] == [(200, 200)] + [(200, 0)] * 4
    assert late.windows[0].realised == 0 and late.windows[0].alarm and late.late_rows == 0
    assert run_job(6) == late

    change("UPDATE outcomes SET label = rows.label FROM rows WHERE rows.id = outcomes.id")
    corrected = run_job(9)
    assert corrected.windows[0].realised == np.mean((p > 0.5)[:200] == (labels == "fraud")[:200])
    assert [day.status for day in corrected.windows[5:]] == ["no alarm", "no data", "no data"]
    assert 'shiftgauge_rows_total{monitor="fraud"} 1200' in Path("fraud.prom").read_text()
