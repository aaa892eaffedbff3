import csv
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.audit.reuse import place_of
from shiftgauge.leaflet.leaflet import contents_of

TRUTH = ["cat" if row % 10 else "dog" for row in range(300)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    log = {"id": [f"id{row}" for row in range(300)], "p_cat": 0.8, "p_dog": 0.2, "prediction": "cat"}
    pd.DataFrame(log).to_csv("log.csv", index=False)


def read(path="sheet.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill(label=TRUTH.__getitem__, path="sheet.csv"):
    rows = [{**row, "label": label(int(row["row"]))} for row in read(path)]
    pd.DataFrame(rows).to_csv(path, index=False)
    return {int(row["row"]): row["label"] for row in rows}


@pytest.mark.parametrize(("require", "status", "verdict"), [(0.7, 0, "deploy"), (0.99, 3, "reject")])
def test_from_a_log_to_a_verdict(run, require, status, verdict):
    run(f"start --predictions log.csv --show id --require {require} -o a")
    assert "Next: shiftgauge audit draw a" in run("status a", status=4)
    drawn = run("draw a -n 90 -o sheet.csv --json")["rows"]
    assert [row["id"] for row in read()] == [f"id{row}" for row in drawn]
    assert list(read()[0]) == ["row", "label", "skip", "id", "audit"]
    fill()
    result = run("record a sheet.csv --json", status)
    assert result["verdict"] == verdict and result["low"] < 0.9 < result["high"]
    assert run("record a sheet.csv --json", status) == result
    assert "guaranteed at the 90% level" in run("status a", status)


def test_rows_that_are_still_out_come_first(run):
    run("start --predictions log.csv -o a")
    first = run("draw a -n 4 -o sheet.csv --json")["rows"]
    Path("part.csv").write_text(f"row,label,skip\n{first[0]},dog,\n{first[1]},,x\n{first[2]},cat,\n")
    run("record a part.csv")
    run(f"withdraw a {first[2]}")
    again = run("draw a -n 3 -o sheet.csv --json")["rows"]
    assert again[:2] == first[2:] and again[2] not in first
    assert not set(run("draw a -n 3 --new -o other.csv --json")["rows"]) & {*first, *again}


def as_workbook(frame):
    book = openpyxl.Workbook()
    for row in [list(frame.columns), *frame.to_numpy().tolist()]:
        book.active.append(row)
    book.save("back.xlsx")
    return "back.xlsx"


def as_european_csv(frame):
    frame = frame.astype({"row": float}).sort_values("row").rename(columns=str.upper).iloc[:, ::-1]
    text = frame.to_csv(sep=";", decimal=",", index=False, lineterminator="\r\n")
    Path("back.csv").write_bytes(f"Labels;;;\r\n{text};;;\r\n".encode("utf-8-sig"))
    return "back.csv"


@pytest.mark.parametrize("save", [as_workbook, as_european_csv])
def test_the_sheet_is_read_as_a_spreadsheet_saves_it(run, save):
    run("start --predictions log.csv -o a")
    run("draw a -n 12 -o sheet.csv")
    labels = fill()
    run(f"record a {save(pd.read_csv('sheet.csv', keep_default_na=False))}")
    assert sg.Audit.load("a").labels == labels


def test_cells_stay_text(run):
    notes = ["=1+1", "+cmd", "-a", "@x", "-2.5", "<script>", 'a, "b"\nc', "007", "日本語"]
    pd.DataFrame({"=note": notes, "p_=1+1": 0.6, "p_NA": 0.3, "p_007": 0.1}).to_csv("log.csv", index=False)
    run("start --predictions log.csv --show =note -o a")
    run("draw a -o sheet.csv")
    shown = {int(row["row"]): row["'=note"] for row in read()}
    assert [shown[row] for row in range(9)] == [f"'{note}" for note in notes[:4]] + notes[4:]
    fill(lambda row: ["'=1+1", "NA", "7"][row % 3])
    run("record a sheet.csv")
    assert sg.Audit.load("a").labels == {row: ["=1+1", "NA", "007"][row % 3] for row in range(9)}


@pytest.mark.parametrize(
    ("last_line", "message"),
    [
        ("300,cat,,", "line 3: row 300 was never drawn"),
        ("ten,cat,,", "line 3: cannot read 'ten'"),
        ("{row},dog,,", "Keep one"),
        ("{row},cat,x,", "both the label"),
        ("{row},,maybe,", "under 'skip'"),
        (",,,audit-0123456789", "was drawn for 'audit-0123456789'"),
    ],
)
def test_a_bad_sheet_changes_nothing(run, last_line, message):
    run("start --predictions log.csv -o a")
    [row] = run("draw a -n 1 -o sheet.csv --json")["rows"]
    fill()
    before = Path("a").read_bytes()
    Path("bad.csv").write_text(f"row,label,skip,audit\n{row},cat,,\n{last_line.format(row=row)}\n")
    assert message in run("record a sheet.csv bad.csv", status=2)
    assert Path("a").read_bytes() == before


def test_no_file_with_labels_or_data_is_replaced(run):
    run("start --predictions log.csv -o a")
    run("draw a -n 5 -o sheet.csv")
    labels = fill()
    assert "exists" in run("start --predictions log.csv -o a", status=2)
    assert "not a sheet" in run("draw a -o log.csv", status=2)
    assert "Record it" in run("draw a -o sheet.csv", status=2)
    run("record a sheet.csv")
    run("draw a -o sheet.csv")
    assert sg.Audit.load("a").labels == labels


def test_changed_data_is_another_pool(run):
    run("start --predictions log.csv --show id -o a")
    pd.read_csv("log.csv").iloc[::-1].to_csv("log.csv", index=False)
    assert "has changed" in run("draw a -o sheet.csv", status=2)
    assert run("status a --json")["drawn"] == 0


def test_skipped_and_excluded_rows_keep_the_numbering(run):
    Path("log.csv").write_text("id,p_spam\na,0.9\nb,\nc,0.2\nd,0.7\ne,0.1\n")
    Path("trained.csv").write_text("row\n3\n")
    assert (
        run("start --predictions log.csv --skip-bad --exclude trained.csv --show id -o a --json")["excluded"]
        == 2
    )
    run("draw a -o sheet.csv")
    assert {row["row"]: row["id"] for row in read()} == {"0": "a", "2": "c", "4": "e"}
    fill({0: "spam", 2: "ham", 4: "spam"}.get)
    assert run("record a sheet.csv --json")["low"] == 2 / 3


def test_the_sheet_names_an_image_file(run):
    Path("photos").mkdir()
    for name in "abc":
        Image.new("L", (4, 4)).save(f"photos/{name}.png")
    assert "3 rows, but the predictions have 300" in run("start --predictions log.csv --data photos -o a", 2)
    Path("log.csv").write_text("p_cat,p_dog\n" + "0.8,0.2\n" * 3)
    run("start --predictions log.csv --data photos -o a")
    run("draw a -o sheet.csv")
    assert {row["row"]: Path(row["file"]).name for row in read()} == {
        "0": "a.png",
        "1": "b.png",
        "2": "c.png",
    }
    Path("photos/b.png").rename("photos/d.png")
    assert "has changed" in run("draw a -o sheet.csv", status=2)


def test_a_paired_audit(run):
    pd.DataFrame({"p_dog": [0.9] * 100 + [0.1] * 200, "p_cat": [0.1] * 100 + [0.9] * 200}).to_csv("b.csv")
    run("start --predictions log.csv --versus b.csv -o a")
    assert sorted(run("draw a -n 300 -o sheet.csv --json")["rows"]) == list(range(100))
    fill()
    assert run("record a sheet.csv --json")["low"] == 80 / 300


def test_from_a_leaflet_and_a_model(run, monkeypatch):
    random = np.random.default_rng(0)
    x = pd.DataFrame(random.normal(size=(300, 2)), columns=["width", "height"])
    y = np.where(x.width + random.normal(size=300) / 2 > 0, "big", "small")
    model = LogisticRegression().fit(x, y)
    sg.fit(model, x, y, budget="quick", progress=False).save("leaflet")
    x.assign(guess=model.predict(x), label=y)[:40].to_csv("new.csv", index=False)
    monkeypatch.setattr(sg, "audited_model", model, raising=False)

    run("start leaflet new.csv --model shiftgauge:audited_model -o a")
    run("draw a -o sheet.csv")
    assert list(read()[0]) == ["row", "label", "skip", "width", "height", "audit"]
    fill(y.__getitem__)
    assert run("record a sheet.csv --json")["low"] == model.score(x[:40], y[:40])
    assert len(sg.Audit(sg.load("leaflet").predict(model, x[:3]), leaflet=sg.load("leaflet")).draw(5)) == 3


def test_sheets_that_disagree_are_refused_in_either_order(run):
    run("start --predictions log.csv -o a")
    [row] = run("draw a -n 1 -o sheet.csv --json")["rows"]
    for name in ("cat", "dog"):
        Path(f"{name}.csv").write_text(f"row,label\n{row},{name}\n")
    for sheets in ("cat.csv dog.csv", "dog.csv cat.csv"):
        assert str(row) in run(f"record a {sheets}", 2) and not sg.Audit.load("a").labels


def test_a_sample_of_ones_own_is_recorded_once_and_completed_by_sheets(run):
    rows = np.random.default_rng(0).choice(300, 60, replace=False).tolist()
    sample = {"row": rows, "label": ["", "", *(TRUTH[row] for row in rows[2:])], "skip": ["x"] + [""] * 59}
    pd.DataFrame(sample).to_csv("own.csv", index=False)
    run("start --predictions log.csv --require 0.7 -o a")
    assert "never drawn" in run("record a own.csv", status=2)
    result = run("record-sample a own.csv --json")
    assert [result[key] for key in ("sampled", "labelled", "skipped", "pending")] == [60, 58, 1, 1]
    assert result["verdict"] == "deploy" and "uniformly at random" in run("status a")
    assert "before any draw" in run("record-sample a own.csv", status=2)
    assert run("record a own.csv --json") == result
    assert run("draw a -n 5 -o sheet.csv --json")["rows"][0] == rows[1]


def test_a_paired_audit_calls_its_models_after_their_files(run):
    Path("old").mkdir()
    for name in ("old/log.csv", "rival.csv"):
        pd.DataFrame({"p_cat": [0.3] * 300, "p_dog": 0.7}).to_csv(name, index=False)
    for number, (options, names) in enumerate(
        {
            "rival.csv": ["log", "rival"],
            "old/log.csv": ["log.csv", str(Path("old/log.csv"))],
            "rival.csv --names new,old": ["new", "old"],
        }.items()
    ):
        run(f"start --predictions log.csv --versus {options} -o a{number}")
        assert run(f"status a{number} --json", status=4)["models"] == names
    assert "--versus" in run("start --predictions log.csv --names new,old -o b", status=2)


@pytest.mark.parametrize(
    ("options", "place"),
    [
        ("own.leaflet", 0),
        ("own.leaflet --no-check-model", None),
        ("--versus log.csv --versus-leaflet own.leaflet", 1),
    ],
)
def test_an_audit_vouches_for_a_leaflet_only_if_its_model_was_checked(run, options, place):
    scores = sg.Predictions(probabilities=np.linspace(0.01, 0.6, 300), classes=["cat", "dog"])
    leaflet = sg.fit_predictions(scores, TRUTH, budget=10)
    leaflet.save("own.leaflet")
    run(f"start {options} --predictions log.csv -o a")
    assert place_of("a", contents_of(leaflet)) == place
