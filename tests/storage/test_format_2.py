"""Files as format 2 was first written. They are never written again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import shiftgauge as sg
from shiftgauge.applications import echograms, handwriting
from shiftgauge.storage import formats

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FIXTURES / "format-2", tmp_path / "stored")


def test_every_format_of_every_kind_has_a_fixture():
    files = [path for path in FIXTURES.rglob("*.*") if path.suffix not in (".safetensors", ".lock")]
    held = {(file["kind"], file["format"]) for file in (json.loads(path.read_bytes()) for path in files)}
    later = {
        (f"shiftgauge {kind}", number)
        for kind in formats.STEPS
        for number in range(2, formats.format_of(kind) + 1)
    }
    assert later <= held


@pytest.mark.parametrize(
    ("task", "labelled", "unlabelled"),
    [
        ("classification", 0.83333, 0.84105),
        ("regression", 1.71531, 1.72177),
        ("multilabel", 0.87255, 0.84856),
    ],
)
def test_a_leaflet_keeps_its_site_and_its_monitor_resumes(task, labelled, unlabelled, folder):
    leaflet = sg.load(folder / f"{task}.leaflet")
    assert leaflet.task == task and "lyon" in str(leaflet)
    monitor = sg.Monitor.load(folder / f"{task}.monitor", leaflet)
    first, second = monitor.history.windows
    assert (first.realised, second.value) == pytest.approx((labelled, unlabelled), abs=1e-5)
    label = {"classification": "yes", "regression": 30, "multilabel": "news"}[task]
    monitor.label([label], ids=["r7"])
    assert monitor.history.windows[1].labelled == 1


@pytest.mark.parametrize(
    ("name", "labels", "conflicts", "low", "high"),
    [
        ("classification", 21, [75], 0.49167, 0.95833),
        ("regression", 21, [64], 0.68333, 1),
        ("multilabel", 21, [104], 0.45, 0.9),
        ("grades", 30, [], 2.73096, 3.72184),
        ("large", 30, [], 2.37464, 3.96688),
    ],
)
def test_an_audit_keeps_its_labels_and_interval_and_goes_on(name, labels, conflicts, low, high, folder):
    audit = (sg.Audit if conflicts else sg.MeanAudit).load(folder / f"{name}.audit")
    assert (len(audit.labels), list(audit.conflicts)) == (labels, conflicts)
    assert (audit.low, audit.high) == pytest.approx((low, high), abs=1e-5)
    assert {entry["labeller"] for entry in audit.entries} == ({"ana", "ben"} if conflicts else {None})
    assert len(audit.judges) == (2 if name == "grades" else 0)
    assert not set(audit.draw(5)) & set(audit.labels)


def test_a_note_still_excludes_its_rows(folder):
    scores = sg.Predictions(logits=np.random.default_rng(0).normal(size=(40, 3)))
    assert sg.Audit(scores, notes=folder / "trained-rows.json").excluded.tolist() == list(range(5, 15))


@pytest.mark.parametrize(
    ("load", "name", "first"),
    [
        (echograms.load, "seabed.reviewer", "seabed-format-1-svm.reviewer"),
        (handwriting.load, "handwriting.model", "handwriting-format-1.model"),
    ],
)
def test_a_model_is_the_same_in_both_formats(load, name, first, folder):
    load(folder / name).save(folder / "from 2")
    load(FIXTURES / first).save(folder / "from 1")
    one, other = (json.loads((folder / saved).read_bytes())["content"] for saved in ("from 1", "from 2"))
    assert one == other
