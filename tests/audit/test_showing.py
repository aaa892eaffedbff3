"""What a labeller is shown, on the page and on sheets, and finding the rows again."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import shiftgauge as sg
from shiftgauge.audit.inputs.answer_columns import without_answers
from shiftgauge.cli import main
from shiftgauge.labelling.controller import Action, PageController

DECLARED = "--score-columns low=Risk_Low,high=risk_high --prediction-column outcome"
ANSWERS = {"risk_low": 0.7, "risk_high": 0.3, "outcome": "low", "predicted_label": "low", "proba": 0.7}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"age": range(9), "score": 5, **ANSWERS, "y_true": "low"}).to_csv("s.csv", index=False)


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        out, err = capsys.readouterr()
        assert (ended.value.code or 0) == status, err
        return err if status == 2 else json.loads(out) if "--json" in line else out

    return command


def sheet(run, options=""):
    run(f"audit draw a -o sheet.csv {options}")
    return pd.read_csv("sheet.csv", index_col="row").drop(columns=["label", "skip", "audit"]).sort_index()


def on_page(*arguments):
    return [name for name, _ in PageController(Path("a"), *arguments).act(Action(do="look"))["item"]["cells"]]


def as_format_1(**fields):
    with sg.Audit.editing("a") as audit:
        audit.origin = audit.origin.model_copy(update={"answer_columns": None, "listing": None, **fields})


def test_the_usual_names_of_answers_are_known_in_any_spelling():
    answers = (
        "predicted_label,Predicted Class,predictedLabel,pred,y_pred,y_hat,proba,prob_cat,probability_1,"
        "p_cat,logits,score,score_dog,cat_score,model_score,confidence_score,model_output,decision,y,y_true,"
        "true_label,Ground Truth,target,class,label_id,is_correct,second_prediction,view_2,top1_prob,P(cat)"
    )
    inputs = "age,text,credit_score,ticket_class,problem,predator,answer,price,target_audience,model,id,x1"
    assert without_answers(f"{answers},{inputs}".split(","), ["cat", "dog"]) == inputs.split(",")
    assert without_answers(["x", "y", "z"], ["0", "1"]) == ["x", "y", "z"]


def test_declared_and_usual_answers_are_hidden_and_listed(run):
    start = f"audit start --predictions s.csv --data s.csv {DECLARED}"
    assert run(f"{start} -o b --json")["hidden_columns"] == ["score", *ANSWERS, "y_true"]
    assert "Hidden from the labeller: 'score', 'risk_low'" in run(f"{start} -o a")
    assert list(sheet(run)) == on_page() == ["age"]
    assert on_page(None, ["age", "score"]) == list(sheet(run, "--show age,score")) == ["age", "score"]


def test_declared_answers_stay_hidden_in_inputs_that_are_named_later(run):
    run(f"audit start --predictions s.csv {DECLARED} -o a")
    assert on_page(Path("s.csv")) == list(sheet(run, "--data s.csv")) == ["age"]


def test_a_table_of_answers_alone_shows_nothing(run):
    pd.DataFrame({"prediction": ["low"] * 9}).to_csv("only.csv", index=False)
    run(f"audit start --predictions s.csv {DECLARED} --data only.csv -o a")
    assert "nothing to show" in run("label a", 2) and list(sheet(run)) == []


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (("age", *ANSWERS, "y_true"), ["age", "risk_low", "risk_high", "outcome"]),
        (("score", "proba"), ["score", "proba"]),
    ],
)
def test_an_audit_of_format_1_hides_the_usual_answers_unless_they_were_chosen(run, stored, shown):
    run(f"audit start --predictions s.csv --data s.csv {DECLARED} -o a")
    as_format_1(columns=stored)
    assert on_page() == list(sheet(run)) == shown


@pytest.mark.parametrize("inputs", ["--data s.csv", "--show age"])
def test_a_sheet_is_drawn_from_data_that_moved(run, inputs):
    run(f"audit start --predictions s.csv {DECLARED} {inputs} -o a")
    Path("s.csv").rename("moved.csv")
    assert "--data" in run("audit draw a -o sheet.csv", 2)
    Path("other.csv").write_text("age\n1\n")
    run("audit draw a -o sheet.csv --data other.csv", 2)
    assert sheet(run, "--data moved.csv").age.tolist() == sheet(run).age.tolist() == list(range(9))


NAMES = ["a/1.png", "a/2.png", "a-b/0.png", "a.png", "b.png", "c.png"]


@pytest.fixture
def photos():
    for row, name in enumerate(NAMES):
        Path("photos", name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (8, 8), 50 * row).save(f"photos/{name}")
    Path("log.csv").write_text("p_cat,p_dog\n" + "0.8,0.2\n" * 6)
    return Path("photos").resolve()


def files(run, photos, options=""):
    return {row: Path(file).relative_to(photos).as_posix() for row, file in sheet(run, options).file.items()}


def labelled_to_the_end():
    """The rows that the page could not show."""
    page = PageController(Path("a"))
    reply = page.act(Action(do="look"))
    while reply["row"] is not None:
        do = "skip" if reply["item"]["kind"] == "unreadable" else "label"
        reply = page.act(Action(do=do, row=reply["row"], label="cat"))
    return sg.Audit.load("a").skipped.tolist()


@pytest.mark.parametrize("when", ["before", "after", "after format 1"])
def test_a_damaged_or_removed_image_is_a_row_to_skip(run, photos, when):
    if when == "before":
        (photos / NAMES[1]).write_text("broken")
    run("audit start --predictions log.csv --data photos -o a")
    if when == "after format 1":
        as_format_1()
    (photos / NAMES[1]).write_bytes(b"")
    PageController(Path("a"))
    (photos / NAMES[1]).unlink()
    assert files(run, photos) == dict(enumerate(NAMES)) and labelled_to_the_end() == [1]


def test_a_folder_may_move_but_not_become_another(run, photos):
    run("audit start --predictions log.csv --data photos -o a")
    assert "not a table" in run("label a --show id", 2)
    moved = photos.rename(photos.with_name("moved"))
    assert "is a table" in run("audit draw a -o sheet.csv --data s.csv", 2)
    assert files(run, moved, "--data moved") == dict(enumerate(NAMES))
    for name in NAMES[:4]:
        (moved / name).unlink()
    assert "has changed" in run("audit draw a -o sheet.csv", 2)


@pytest.mark.parametrize("logged", ["1,0\n" * 5 + ",\n", "1,0\n" * 4 + ",\n"])
def test_skip_bad_leaves_out_a_damaged_image_whether_or_not_the_log_has_it(run, photos, logged):
    (photos / NAMES[1]).write_text("broken")
    Path("log.csv").write_text("id,p_cat,p_dog\n" + "".join(f"i,{row}\n" for row in logged.split()))
    run("audit start --predictions log.csv --data photos --skip-bad -o a")
    assert files(run, photos) == {row: NAMES[row] for row in (0, 2, 3, 4)} and labelled_to_the_end() == []


def brightness(images):
    bright = np.asarray(images).reshape(len(images), -1).mean(axis=1) / 255
    return np.column_stack([1 - bright, bright])


def test_skip_bad_serves_with_a_model_as_its_advice_says(run, photos, monkeypatch):
    x = np.random.default_rng(0).integers(0, 256, (60, 1, 1, 1), dtype=np.uint8) * np.ones(
        (8, 8, 1), np.uint8
    )
    sg.fit(brightness, x, (x[:, 0, 0, 0] > 110).astype(int), budget=5, progress=False).save("leaflet")
    monkeypatch.setattr(sg, "audited_model", brightness, raising=False)
    (photos / NAMES[1]).write_text("broken")
    start = "audit start leaflet photos --model shiftgauge:audited_model -o a"
    assert "--skip-bad" in run(start, 2)
    assert "1 left out" in run(f"{start} --skip-bad")
    assert files(run, photos) == {row: NAMES[row] for row in (0, 2, 3, 4, 5)}
    with sg.Audit.editing("a") as audit:
        audit.record([0, 2, 3, 4, 5], [0, 0, 1, 1, 1])
    assert audit.low == 1
