"""Label Studio's tasks and exports. The exports have the layout that its version 1.23 writes."""

import csv
import json
import re
import shlex
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

import shiftgauge as sg
from shiftgauge.audit.base import BaseAudit
from shiftgauge.cli import main
from shiftgauge.labelling.studio.exports import record_files
from shiftgauge.tasks.auditing import named_rows

PAGE = (Path(__file__).parents[2] / "docs" / "labelling.md").read_text(encoding="utf-8")
FORMS = ["export.json", "export.min.json", "export.csv", "export.tsv"]


def command(line):
    with pytest.raises(SystemExit) as ended:
        main(shlex.split(line, comments=True))
    return ended.value.code or 0


def drawn(path, count, data="rows.csv"):
    assert command(f"audit draw {path} -n {count} --data {data} -o tasks.json") == 0
    return json.loads(Path("tasks.json").read_text()), ElementTree.parse("tasks.xml").getroot()


def annotation(by=1, day=1, skipped=False, **answers):
    result = [{"from_name": name, "to_name": "item", "value": value} for name, value in answers.items()]
    when = f"2026-03-{day:02}T10:00:00.000000Z"
    return {
        "id": 50 - day,
        "completed_by": by,
        "result": result,
        "was_cancelled": skipped,
        "updated_at": when,
    }


def chose(*choices, **fields):
    return annotation(label={"choices": list(choices)}, **fields)


def export(name, tasks, annotations):
    tasks = [
        {"id": n, **task, "annotations": each}
        for n, (task, each) in enumerate(zip(tasks, annotations, strict=True))
    ]
    flat = [
        flattened(task, one)
        for task in tasks
        for one in task["annotations"] or [{}]
        if not one.get("was_cancelled")
    ]
    if name.endswith(".json"):
        Path(name).write_text(json.dumps(flat if ".min" in name else tasks))
        return Path(name)
    with Path(name).open("w", newline="") as file:
        columns = sorted({key for line in flat for key in line})
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC, delimiter=",\t"["tsv" in name])
        writer.writeheader()
        writer.writerows(
            {k: json.dumps(v) if isinstance(v, list | dict) else v for k, v in each.items()} for each in flat
        )
    return Path(name)


def flattened(task, one):
    def plain(value):
        return [value] if "number" in value else value if value["choices"][1:] else value["choices"][0]

    answers = {result["from_name"]: plain(result["value"]) for result in one.get("result", ())}
    about = {
        "annotator": one.get("completed_by"),
        "annotation_id": one.get("id"),
        "updated_at": one.get("updated_at"),
    }
    return {"id": task["id"], **task["data"], **answers, **about}


def test_the_manuals_example_goes_from_a_draw_to_a_verdict(start, capsys):
    log = {"text": [f"note {row}" for row in range(500)], "p_cat": 0.9, "p_dog": 0.1, "prediction": "cat"}
    pd.DataFrame(log).to_csv("new.csv", index=False)
    example = re.search(r"## Label Studio\n.*?```\n(.*?)```", PAGE, re.S)[1]
    *before, last = re.findall(r"^shiftgauge (.*)", example, re.M)
    assert [command(line) for line in before] == [0, 0]
    tasks = json.loads(Path("tasks.json").read_text())
    assert "cat" not in json.dumps(tasks) and all(
        each["data"]["item"] == f"note {each['data']['row']}" for each in tasks
    )
    export("export.json", tasks, [[chose("cat" if task["data"]["row"] % 40 else "dog")] for task in tasks])
    assert command(last) == 0 and "Verdict: deploy" in capsys.readouterr().out


@pytest.mark.parametrize("form", FORMS)
def test_each_export_gives_who_said_what(start, form):
    tasks, view = drawn(path := start(["cat", "$5 <b>", "007"]), 6)
    options = [choice.get("alias", choice.get("value")) for choice in view.iter("Choice")]
    assert options[:3] == ["cat", "$5 <b>", "007"] and not any(
        "$" in each.get("value") for each in view.iter("Choice")
    )
    annotations = [
        [chose("cat"), chose("007", by=2)],
        [chose("007", day=3), chose("cat", day=2)],
        [chose(options[1], by=2), annotation(skipped=True)],
        [chose(options[3])],
        [annotation(skipped=True)],
        [],
    ]
    export(form, tasks, annotations)
    assert command(f"audit record {path} {form}") == 0
    once, audit, rows = path.read_bytes(), sg.Audit.load(path), [task["data"]["row"] for task in tasks]
    assert audit.labels == {rows[1]: "007", rows[2]: "$5 <b>", rows[3]: "None of these (another class)"}
    assert audit.conflicts.tolist() == rows[:1] and audit.skipped.tolist() == rows[4:5] * (form == FORMS[0])
    assert audit.summary()["labellers"][1] == {"name": "Label Studio user 2", "labelled": 2, "out": 0}
    assert command(f"audit record {path} {form}") == 0 and path.read_bytes() == once


@pytest.mark.parametrize("form", FORMS[:3])
def test_grades_numbers_and_tags_come_back(start, form):
    start()
    tags = sg.Predictions(logits=[[1, 1]] * 300, classes=["a, b", "c"], task="multilabel")
    for audit, answers, expected in [
        (
            sg.PairedMeanAudit(300, 300, (1, 5)),
            [annotation(label_a={"number": 4.5}, label_b={"number": 2})],
            [(4.5, 2)],
        ),
        (sg.Audit(sg.Predictions(values=range(300)), cap=9), [annotation(label={"number": 0})], [0]),
        (
            sg.Audit(tags),
            [chose("c", "a, b"), chose("a, b"), chose("(no tag)")],
            [("a, b", "c"), ("a, b",), ()],
        ),
    ]:
        audit.save(path := audit.name)
        tasks, view = drawn(path, len(answers))
        controls = [each.get("name") for each in view if each.get("toName")]
        assert controls == [result["from_name"] for result in answers[0]["result"]]
        export(form, tasks, [[each] for each in answers])
        command(f"audit record {path} {form}")
        assert list(BaseAudit.load(path).labels.values()) == expected


@pytest.mark.parametrize("form", ["export.json", "export.csv"])
@pytest.mark.parametrize(
    ("data", "faulty", "cause"),
    [
        ({}, chose("cat", "dog"), "row {row}: expected one answer"),
        ({}, annotation(sentiment={"choices": ["cat"]}), "row {row}: expected an answer from the control"),
        ({"row": 999}, chose("cat"), "row 999 was never drawn"),
        ({"row": "first"}, chose("cat"), "as a row number"),
        ({"audit": "audit-other"}, chose("cat"), "was drawn for 'audit-other'"),
    ],
)
def test_a_malformed_export_is_refused_by_row_and_records_nothing(start, capsys, form, data, faulty, cause):
    tasks, _ = drawn(path := start(), 2)
    tasks[1]["data"] |= data
    export(form, tasks, [[chose("cat")], [faulty]])
    before = path.read_bytes()
    assert command(f"audit record {path} {form}") == 2 and path.read_bytes() == before
    error = capsys.readouterr().err
    assert cause.format(**tasks[1]["data"]) in error and ("task 2" if "json" in form else "line 3") in error


ANYTHING = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-1, 3)
    | st.floats()
    | st.sampled_from(["", "cat", '{"choices"', "²"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["choices", "id", "row"]), inner)
    ),
    max_leaves=4,
)


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(["data", "annotations", "result", "value", "completed_by", "id", "from_name"]), ANYTHING
)
def test_any_damage_is_read_or_refused_whole(tmp_path, key, damage):
    audit = sg.Audit(sg.Predictions(logits=[[1, 0]] * 3, classes=["cat", "dog"]))
    tasks = [{"data": {"row": row}, "annotations": [chose("cat")]} for row in audit.draw(2).tolist()]
    [one] = tasks[1]["annotations"]
    next(part for part in (tasks[1], one, *one["result"]) if key in part)[key] = damage
    (tmp_path / "e.json").write_text(json.dumps(tasks))
    try:
        record_files([tmp_path / "e.json"], audit)
    except sg.InputError:
        assert not audit.entries
    else:
        assert audit.labels[tasks[0]["data"]["row"]] == "cat"


def test_tasks_hold_each_kind_of_row_and_replace_no_work(start, capsys):
    path = start(rows=3)
    Path("photos/cat").mkdir(parents=True)
    for row in range(3):
        Image.new("RGB", (600, 400)).save(f"photos/cat/{row}.png")
    np.save("signals.npy", np.ones((3, 2, 50)))
    np.save("wide.npy", np.ones((3, 20)))
    fresh = path.read_bytes()
    for data, tag, begins in [
        ("photos", "Image", '"data:image/jpeg;base64,'),
        ("signals.npy", "TimeSeries", '{"step": [0, 1'),
        ("wide.npy", "Text", '"column 0: 1.0\\ncolumn 1'),
    ]:
        path.write_bytes(fresh)
        tasks, view = drawn(path, 2, data)
        assert view[0].tag == tag and json.dumps(tasks[0]["data"]["item"]).startswith(begins)
    before = export("export.json", tasks, [[chose("cat")], []]).read_bytes()
    assert command(f"audit draw {path} -o export.json") == 2 and Path("export.json").read_bytes() == before
    assert command(f"audit record {path} tasks.json") == 2 and "no annotations" in capsys.readouterr().err


@pytest.mark.parametrize("form", FORMS)
def test_a_later_export_undoes_no_correction_and_an_older_one_no_edit(start, capsys, form):
    tasks, _ = drawn(path := start(["cat", "dog"]), 3)
    rows = [task["data"]["row"] for task in tasks]

    def record(*last):
        export(form, tasks, [[chose("cat")], [chose("cat")], [*last]])
        assert command(f"audit record {path} {form}") == 0
        return sg.Audit.load(path).labels

    record(chose("cat"))
    with sg.Audit.editing(path) as audit:
        audit.record(rows[:1], ["dog"], labeller="Label Studio user 1")
        audit.withdraw(rows[1:2])
    assert record(chose("dog", day=2)) == record(chose("cat")) == {rows[0]: "dog", rows[2]: "dog"}
    assert f"New answers: 1, replacing what stood on {named_rows(rows[2:])}." in capsys.readouterr().out


def test_an_edit_of_anothers_annotation_is_the_editors_opinion(start):
    tasks, _ = drawn(path := start(["cat", "dog"]), 1)
    for one in (chose("cat"), chose("dog", day=2) | {"updated_by": 2}):
        assert command(f"audit record {path} {export('export.json', tasks, [[one]])}") == 0
    assert len(sg.Audit.load(path).conflicts) == 1


def test_a_labeller_who_would_get_no_label_is_refused(start, capsys):
    tasks, _ = drawn(path := start(["cat", "dog"]), 1)
    assert command(f"audit record {path} {export('export.json', tasks, [[chose('cat')]])} --labeller cy") == 2
    assert "none would count as 'cy'" in capsys.readouterr().err
