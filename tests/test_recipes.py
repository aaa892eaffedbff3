"""Runs the code of docs/recipes.md on small data."""

import re
import shlex
import sys
from pathlib import Path
from string import Template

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

from shiftgauge.cli import main
from shiftgauge.stress import budget
from tests.models import samples

PAGE = (Path(__file__).parents[1] / "docs" / "recipes.md").read_text(encoding="utf-8")
RECIPES = dict(section.split("\n", 1) for section in PAGE.split("\n## ")[1:])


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
