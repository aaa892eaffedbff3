"""A newcomer who runs each command that is printed keeps one audit, and loses no label."""

import json
import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import shiftgauge as sg
from shiftgauge.cli import main


def churn(seed, centre=-1.5):
    rng = np.random.default_rng(seed)
    score = expit(rng.normal(centre, 1.5, 1500))
    return pd.DataFrame({"risk": score, "label": (rng.random(1500) < score).astype(int)})


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(line):
        for command in line.replace(" && ", "; ").split("; "):
            with pytest.raises(SystemExit) as stopped:
                main(shlex.split(command)[1:])
            printed = capsys.readouterr()
            assert stopped.value.code != 2, printed.err
        return printed.out

    return run


def test_the_printed_commands_go_on_with_one_audit(run):
    new = churn(1)
    required = ((new.risk > 0.5) == new.label).mean()
    churn(0).to_csv("source.csv", index=False)
    new[["risk"]].to_csv("new.csv", index=False)
    fitted = run("shiftgauge fit --predictions source.csv --score-columns risk -o a.leaflet --budget 5")
    estimate = fitted.split("Next: ")[1].replace("NEW", "new.csv").replace("VALUE", f"{required:.3f} --json")
    for name in ("sheet.csv", "sheet-2.csv"):
        [command] = [step["command"] for step in json.loads(run(estimate))["next_steps"] if step["labels"]]
        run(command)
        sheet, estimate = pd.read_csv(name).head(25), f"{estimate} --labels {name}"
        if name == "sheet.csv":
            assert "labels_blank" in run(estimate)
        sheet.assign(label=new.label[sheet.row].to_numpy()).to_csv(name, index=False)
    assert json.loads(run(estimate))["labels_used"] == 50
    assert "-o sheet-3.csv" in run("shiftgauge audit record new.audit sheet-2.csv")
    assert len(sg.Audit.load("new.audit").labels) == 50


def test_a_regressions_next_audit_is_about_its_own_metric():
    rng = np.random.default_rng(0)
    values = sg.Predictions(values=rng.normal(100, 10, 500))
    leaflet = sg.fit_predictions(values, values.values + rng.normal(size=500))
    [step, *_] = leaflet.estimate_predictions(values, require=1).next_steps
    assert "--metric mae --cap 5 --require 1 " in step.command


def test_columns_named_as_scikit_learns_method_are_scores():
    log = pd.DataFrame({"proba_bug": [0.8, 0.3], "proba_idea": [0.2, 0.7], "y_pred": ["bug", "idea"]})
    found = sg.read_predictions(log).predictions
    assert found.classes == ("bug", "idea")
    assert found.probabilities == pytest.approx(np.array([[0.8, 0.2], [0.3, 0.7]]), abs=1e-6)


def test_class_shares_that_the_labels_belie_are_no_cause():
    rng = np.random.default_rng(0)

    def rows(share):
        truths = (rng.random(3000) < share).astype(int)
        return sg.Predictions(probabilities=expit(rng.normal(2.0 * truths - 2, 1))), truths

    leaflet, (new, truths) = sg.fit_predictions(*rows(0.2), budget=5), rows(0.9)

    def kinds(labels):
        return [
            cause.kind for cause in leaflet.estimate_predictions(new, labels=dict(enumerate(labels))).causes
        ]

    assert "class_shares" in kinds(truths[:100])
    assert "class_shares" not in kinds([0, 1] * 50)
