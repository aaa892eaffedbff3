"""The audit of a mean grade, and judges, on the command line."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import shiftgauge as sg
from shiftgauge.cli import main
from tests.audit.test_grades import GRADES

OLD = np.maximum(GRADES - 1.5, 1).round(1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judges = {"gpt_a": GRADES.round(), "gpt_b": OLD.round(), "human_rating": 3}
    pd.DataFrame({"question": "why?", "prediction": "=because", **judges}).to_csv("rows.csv", index=False)


def fill(**columns):
    """As a German spreadsheet saves it."""
    sheet = pd.read_csv("sheet.csv")
    filled = sheet.assign(**{name: values[sheet.row] for name, values in columns.items()})
    filled.to_csv("sheet.csv", sep=";", decimal=",", index=False)
    return sheet


def test_from_a_table_to_a_verdict_and_a_report(run):
    started = run("start rows.csv --bounds 1,5 --judge-columns GPT_* --require 2.5 --metric wit -o a --json")
    assert started["hidden_columns"] == ["gpt_a", "gpt_b", "human_rating"] and started["metric"] == "wit"
    assert "a grade from 1 to 5, where higher is better" in run("draw a -n 80 -o sheet.csv")
    sheet = fill(label=GRADES.round(2))
    assert list(sheet) == ["row", "label", "skip", "question", "prediction", "audit"]
    assert "that the audit lacks" in run("draw a -o sheet.csv", 2)
    found = run("record a sheet.csv --json")
    assert found["verdict"] == "deploy" and found["judges"][1]["bias_high"] < 0 < found["labels_saved"]
    assert sg.MeanAudit.load("a").labels == dict(zip(sheet.row, GRADES.round(2)[sheet.row], strict=True))

    run("draw a -n 5 -o sheet.csv")
    fill(label=GRADES + 4.5)
    assert "expected a grade from 1 to 5" in (error := run("record a sheet.csv", 2)) and "line 2" in error
    with pytest.raises(SystemExit) as ended:
        main(["report", "a", "--markdown", "card.md"])
    assert not ended.value.code and "Deploy: the mean wit reaches" in Path("card.md").read_text("utf-8")


def test_a_sheet_of_other_rows_or_of_another_grader_is_refused(run):
    pd.read_csv("rows.csv").assign(prediction="no").to_csv("other.csv", index=False)
    for name in ("rows", "other"):
        run(f"start --data {name}.csv --bounds 1,5 --lower-is-better --require 1.5 -o {name}")
    run("draw rows -n 30 -o sheet.csv")
    fill(label=GRADES.round(1))
    assert "its own audit" in run("record other sheet.csv", 2)
    Path("second.csv").write_text(f"row,label\n{sg.MeanAudit.load('rows').pending[0]},1.01\n")
    assert "disagree" in run("record rows sheet.csv second.csv", 2)
    assert "is above the required 1.5" in run("record rows sheet.csv", 3)


def test_two_systems(run):
    Path("same.csv").write_text("row\n0\n1\n")
    judges = "--judge-columns gpt_a --versus-columns gpt_b"
    run(f"start rows.csv --bounds 1,5 {judges} --names new,old --same same.csv -o a")
    assert "label_a for 'new' and label_b for 'old'" in run("draw a -n 40 -o sheet.csv")
    blank = Path("sheet.csv").read_bytes()
    assert "gpt_b" not in fill(label_a=GRADES) and "Give both" in run("record a sheet.csv", 2)
    Path("sheet.csv").write_bytes(blank)
    fill(label_a=GRADES, label_b=OLD)
    with pytest.raises(SystemExit, match="2"):
        main(["report", "a", "-o", "sheet.csv"])
    assert run("record a sheet.csv --json")["pool_rows"] == 298 and sg.PairedMeanAudit.load("a").better == "a"


def test_an_audit_from_python_hides_its_judges(run):
    rows = pd.read_csv("rows.csv")
    sg.PairedMeanAudit(rows[["gpt_a"]], rows.gpt_b, (1, 5)).save("a")
    run("draw a -n 2 -o sheet.csv --data rows.csv")
    assert list(pd.read_csv("sheet.csv"))[4:] == ["question", "prediction", "audit"]


def test_a_classifiers_judges_are_read_from_its_log_and_hidden(run):
    log = {"text": "hello", "p_cat": 0.8, "p_dog": 0.2, "llama": ["Cat", "cat.", "dog", ""] * 10}
    pd.DataFrame(log).to_csv("log.csv", index=False)
    found = run("start --predictions log.csv --data log.csv --judge-columns llama -o a --json")
    assert "llama" in found["hidden_columns"] and found["judges"][0]["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--bounds 1,5", "Give --data, --judges or --rows"),
        ("--bounds 1-5 --rows 9", "Cannot read --bounds"),
        ("--bounds 0,5,1 --rows 9", "such as (1, 5)"),
        ("--bounds 1,5 --rows 9 --judges rows.csv", "--rows has 9, and the judges' table has 300"),
        ("--bounds 1,5 --rows 9 --judge-columns a", "not their table"),
        ("--bounds 1,5 rows.csv --judge-columns claude*", "has no column"),
        ("--bounds 1,5 rows.csv --judge-columns gpt_a --names a,b", "same judges"),
        ("--bounds 1,5 --predictions rows.csv", "no use with --bounds"),
        ("--predictions rows.csv --lower-is-better", "no use without --bounds"),
    ],
)
def test_bad_starts_are_refused(run, options, message):
    assert message in run(f"start {options} -o a", 2) and not Path("a").exists()
