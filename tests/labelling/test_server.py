"""What the server admits, shows and saves."""

import base64
import io
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import shiftgauge as sg
from shiftgauge.cli import main
from shiftgauge.labelling.controller import Action, PageController
from shiftgauge.labelling.keys import keys_for
from shiftgauge.labelling.server import create_app, listen

OWN = {"Origin": "http://localhost"}


def act(controller, do="look", **fields):
    return controller.act(Action(do=do, **fields))


def client_of(path):
    return create_app(PageController(path, Path("rows.csv")), "secret").test_client()


def command(line):
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    return ended.value.code or 0


@pytest.mark.parametrize(
    ("query", "headers", "status"),
    [
        ("", OWN, 403),
        ("?token=secre", OWN, 403),
        ("?token=sécret", OWN, 403),
        ("?token=secret", {}, 403),
        ("?token=secret", {"Origin": "null"}, 403),
        ("?token=secret", {"Origin": "http://localhost:81"}, 403),
        ("?token=secret", {"Host": "other.test", "Origin": "http://other.test"}, 400),
    ],
)
def test_a_request_needs_the_token_this_host_and_this_origin(start, query, headers, status):
    path = start()
    before, client = path.read_bytes(), client_of(path)
    assert client.post(f"/act{query}", json={"do": "look"}, headers=headers).status_code == status
    assert path.read_bytes() == before


def test_the_page_and_its_files_need_the_token(start):
    client = client_of(start())
    for place in ("/", "/static/page.js", "/estimate"):
        assert client.get(place).status_code == 403
        assert client.get(f"{place}?token=secret", headers={"Host": "other.test"}).status_code == 400
        with client.get(f"{place}?token=secret") as response:
            assert response.status_code == 200 and response.headers["Cache-Control"] == "no-store"


def test_a_row_that_was_not_drawn_is_neither_shown_nor_recorded(start):
    path = start()
    client = client_of(path)

    def post(**action):
        return client.post("/act?token=secret", json=action, headers=OWN)

    drawn = post(do="look").json["row"]
    other = (drawn + 1) % 300
    assert post(do="look", row=other).json["item"]["text"] == f"note {drawn}"
    for do in ("label", "skip", "undo"):
        refused = post(do=do, row=other, label="cat")
        assert refused.status_code == 409 and "never drawn" in refused.json["error"]
    assert post(do="label", row=drawn, label=" ").status_code == 409
    assert post(do="label", row="one").status_code == post(do="draw").status_code == 400
    assert sg.Audit.load(path).pending.tolist() == [drawn]


def test_the_models_answer_is_never_sent(start):
    path = start(metric="precision:cat", require=0.8)
    log = {"age": range(300), "prediction": "cat", "p_cat": 0.9, "p_dog": 0.1, "label": "cat"}
    pd.DataFrame(log).to_csv("log.csv", index=False)
    reply = act(PageController(path, Path("log.csv")))
    assert reply["item"]["cells"] == [["age", str(reply["row"])]]
    assert "cat" not in json.dumps(reply) and "estimate" not in reply["status"]


def test_writers_at_once_leave_each_acknowledged_label_and_a_valid_audit(start):
    path = start(rows=12)

    def labeller(label):
        controller, saved = PageController(path, Path("rows.csv")), {}
        row = act(controller)["row"]
        while row is not None:
            reply = act(controller, "label", row=row, label=label)
            saved |= {row: label} if "saved" in reply else {}
            row = reply["row"]
        return saved

    with ThreadPoolExecutor(2) as pool:
        cats, dogs = pool.map(labeller, ["cat", "dog"])
    audit = sg.Audit.load(path)
    assert audit.labels == cats | dogs and len(cats) + len(dogs) == 12
    assert audit.low == audit.high == len(cats) / 12 and not audit.warnings


def test_named_people_get_their_own_rows_and_an_abandoned_one_passes_on(start):
    controller = PageController(path := start(rows=24), Path("rows.csv"))
    left, row, done = act(controller, labeller="ana")["row"], act(controller, labeller="ben")["row"], []
    while len(done) < 22:
        done.append(row)
        row = act(controller, "label", row=row, label="cat", labeller="ben")["row"]
    assert done.index(left) == 20 and act(controller)["status"]["needs_name"]
    last = act(controller, labeller="ana")["row"]
    reply = act(controller, "label", row=row, label="cat", labeller="ben")
    assert reply["row"] is None and reply["status"]["holders"] == ["ana"]
    assert act(controller, "take_over", labeller="ben")["row"] == last
    assert "stands" in act(controller, "label", row=left, label="dog", labeller="ben")["note"]
    assert "saved" in act(controller, "label", row=left, label="dog", labeller="ana")
    assert sg.Audit.load(path).conflicts.tolist() == [left]


def test_undo_leaves_a_label_that_someone_has_corrected(start):
    controller = PageController(path := start(), Path("rows.csv"))
    row = act(controller)["row"]
    act(controller, "label", row=row, label="cat")
    with sg.Audit.editing(path) as audit:
        audit.record([row], ["dog"])
    assert "not undone" in act(controller, "undo", row=row, label="cat")["note"]
    assert "meanwhile" in act(controller, "skip", row=row)["note"] and sg.Audit.load(path).labels == {
        row: "dog"
    }


def test_a_label_that_cannot_be_written_is_not_acknowledged(start, monkeypatch):
    controller = PageController(path := start(), Path("rows.csv"))
    row = act(controller)["row"]

    def full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(sg.InputError, match="No space"):
        patch.setattr("os.fsync", full)
        act(controller, "label", row=row, label="cat")
    assert sg.Audit.load(path).pending.tolist() == [row]


def test_data_or_an_audit_that_changes_under_the_server_stops_it(start):
    controller = PageController(path := start(), Path("rows.csv"))
    row = act(controller)["row"]
    pd.read_csv("rows.csv")[::-1].to_csv("rows.csv", index=False)
    reply = act(controller, "label", row=row, label="cat")
    assert reply["item"]["kind"] == "halted" and sg.Audit.load(path).labels == {row: "cat"}
    path.unlink()
    start(seed=1)
    with pytest.raises(sg.InputError, match="another audit"):
        act(controller)


def test_a_folders_image_is_shown_and_a_broken_one_can_be_skipped(start):
    path = start(rows=3)
    Path("photos").mkdir()
    for row in range(3):
        Image.new("RGB", (3000, 30), (row, 0, 0)).save(f"photos/{row}.png")
    controller = PageController(path, Path("photos"))
    reply = act(controller)
    picture = Image.open(io.BytesIO(base64.b64decode(reply["item"]["png"])))
    assert picture.width == 2048 and picture.getpixel((9, 9)) == (reply["row"], 0, 0)
    Path(f"photos/{reply['row']}.png").write_text("broken")
    assert act(controller)["item"]["kind"] == "unreadable"
    assert act(controller, "skip", row=reply["row"])["item"]["kind"] == "image"


def test_a_long_signal_keeps_its_spike_and_an_array_its_cells(start):
    path, signals = start(rows=2), np.zeros((2, 3, 50_000), dtype=np.float32)
    signals[:, 1, 12_345] = 7
    np.save("signals.npy", signals)
    traces = act(PageController(path, Path("signals.npy")))["item"]["traces"]
    assert [max(trace) for trace in traces] == [0, 7, 0] and len(traces[0]) <= 1200
    np.save("table.npy", [[1.5, 2]] * 2)
    assert act(PageController(path, Path("table.npy")))["item"]["cells"] == [
        ["column 0", "1.5"],
        ["column 1", "2.0"],
    ]


def test_the_command_says_what_it_lacks_and_finds_data_that_moved(start, capsys):
    start()
    pd.DataFrame({"id": range(100, 400), "p_cat": 0.9, "p_dog": 0.1}).to_csv("log.csv", index=False)
    np.save("few.npy", np.zeros((5, 2)))
    command("audit start --predictions log.csv -o bare")
    command("audit start --predictions log.csv --data rows.csv -o moved")
    Path("rows.csv").rename("elsewhere.csv")
    for line, cause in {
        "absent": "Cannot read the audit",
        "pets.audit": "--data",
        "pets.audit --data few.npy": "has 5 rows",
        "bare": "--show",
        "bare --show name": "no column 'name'",
        "moved": "is gone",
        "moved --data log.csv": "not as it was",
    }.items():
        capsys.readouterr()
        assert command(f"label {line}") == 2 and cause in capsys.readouterr().err
    reply = act(PageController(Path("moved"), Path("elsewhere.csv")))
    assert reply["item"]["text"] == f"note {reply['row']}"
    reply = act(PageController(Path("bare"), show=["ID"]))
    assert reply["item"]["cells"] == [["id", str(100 + reply["row"])]]


def test_a_port_in_use_is_named(start):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(sg.InputError, match="--port"):
        listen(PageController(start(), Path("rows.csv")), taken.getsockname()[1])


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.text("012ab", max_size=2), min_size=2, max_size=10, unique=True))
def test_each_of_up_to_ten_classes_has_its_own_key_unless_typing_a_name_would_press_one(classes):
    keys = keys_for(classes)
    if any(len(name) == 2 and name[0].isdigit() for name in classes):
        assert keys == [None] * len(classes)
        return
    assert len(set(keys)) == len(classes) and all(key.isdigit() for key in keys)
    assert all(key == name for key, name in zip(keys, classes, strict=True) if name in ("0", "1", "2"))
