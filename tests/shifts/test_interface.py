import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from PIL import Image

from shiftgauge import shifts
from shiftgauge.core.errors import InputError
from shiftgauge.shifts import registry
from shiftgauge.shifts.driver import run
from tests.shifts.samples import SAMPLES, images, same, signals, table, texts

DOCS = Path(__file__).parents[2] / "docs" / "shifts.md"


@pytest.fixture(autouse=True)
def private_registry(monkeypatch):
    for modality in SAMPLES:
        monkeypatch.setitem(registry._SHIFTS, modality, dict(registry.shifts_of(modality)))


def test_only_images_load_pytorch_and_nothing_loads_polars():
    code = """
import sys, numpy as np
from shiftgauge import shifts
shifts.apply("offset", np.eye(3)), shifts.apply("offset", np.ones((1, 2, 3))), shifts.apply("accents", ["a"])
print(sorted({"torch", "polars"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "gausian_noise"}, "Close matches: 'gaussian_noise'"),
        ({"name": "ocr_errors"}, "no signal shift named 'ocr_errors'"),
        *[({"severity": severity}, "severity") for severity in (0, 6, 2.5, "3", True)],
        *[({"seed": seed}, "seed") for seed in (-1, 0.5, None)],
        ({"modality": "audio"}, "'audio'"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        shifts.apply(**{"name": "gain", "x": signals()} | arguments)


@pytest.mark.parametrize(
    ("name", "modality", "x"),
    [
        ("gaussian_noise", None, images()[..., 0]),
        ("gaussian_noise", None, images()[..., [0, 1, 2, 0]]),
        ("gaussian_noise", None, torch.from_numpy(signals())),
        ("gaussian_noise", "signal", signals()[:, 0]),
        ("gaussian_noise", "signal", (signals() * 100).astype(np.int16)),
        ("dropped_letters", None, np.array(texts())),
        ("dropped_letters", None, np.array(texts(), dtype=object)),
        ("dropped_letters", None, pd.Series(texts(), index=range(5, 13), name="review")),
        ("dropped_letters", None, pl.Series("review", texts())),
        ("dropped_letters", "text", pd.DataFrame({"review": texts()})),
        ("dropped_letters", "text", pl.DataFrame({"review": texts()})),
    ],
)
def test_arrays_come_back_in_the_form_given(name, modality, x):
    def form(z):
        parts = [getattr(z, part, None) for part in ("dtype", "dtypes", "index", "name")]
        return type(z), z.shape, [str(part) for part in parts if not callable(part)]

    shifted = shifts.apply(name, x, modality=modality)
    assert form(shifted) == form(x)
    assert not same(shifted, x)


def test_sequences_come_back_in_the_form_given():
    assert shifts.apply("truncation", ("a b c d e",)) == ("a b",)

    rows = shifts.apply("offset", [[0.5, "a"], [1.5, "b"]])
    assert [[type(cell) for cell in row] for row in rows] == [[float, str]] * 2

    mixed = [images()[0], images()[1, :20, :, 0]]
    assert [image.shape for image in shifts.apply("gaussian_noise", mixed)] == [(32, 32, 3), (20, 32)]

    (picture,) = shifts.apply("gaussian_noise", [Image.fromarray(images()[0]).convert("L")])
    assert (picture.mode, picture.size) == ("L", (32, 32))


def test_a_registered_shift_is_listed_seeded_and_may_work_in_place():
    @shifts.register("static", modality="signal")
    def static(batch, severity, rng):
        batch += severity * rng.random()
        return batch

    x = signals()
    assert "static" in shifts.names("signal")
    assert same(shifts.apply("static", x, seed=1), shifts.apply("static", x, seed=1))
    assert not same(shifts.apply("static", x, seed=1), shifts.apply("static", x, seed=2))
    assert same(x, signals())


def test_a_registered_image_shift_gets_uint8_and_chains_with_built_in_ones():
    shifts.register("my_negative", lambda batch, severity, rng: 255 - batch, modality="image")
    known, x = registry.shifts_of("image"), images()
    chained = run([(known["gaussian_noise"], 2), (known["my_negative"], 1)], x, 0, np.arange(len(x)))
    assert same(chained, 255 - shifts.apply("gaussian_noise", x, 2))
    assert same(shifts.apply("my_negative", [x[0], x[1, :9]])[1], 255 - x[1, :9])


@pytest.mark.parametrize(
    ("modality", "x", "function", "aspect"),
    [
        ("image", images(), lambda batch: batch / 2, "dtypes"),
        ("signal", signals(), lambda batch: batch[:, :1], "shape"),
        ("signal", signals(), lambda batch: None, "type"),
        ("table", table(), lambda batch: batch.rename(columns=str.upper), "columns"),
        ("table", table(), lambda batch: batch.astype({"count": float}), "dtypes"),
        ("text", texts(), lambda batch: batch[1:], "shape"),
        ("text", texts(), lambda batch: [None, *batch[1:]], "dtypes"),
    ],
)
def test_a_registered_shift_must_keep_the_form(modality, x, function, aspect):
    shifts.register("careless", lambda batch, severity, rng: function(batch), modality=modality)
    with pytest.raises(InputError, match=f"'careless' must keep the {aspect} "):
        shifts.apply("careless", x)


@pytest.mark.parametrize(
    ("name", "function", "message"), [("gain", print, "in use"), ("", print, "name"), ("new", 3, "function")]
)
def test_bad_registrations_are_refused(name, function, message):
    with pytest.raises(InputError, match=message):
        shifts.register(name, function, modality="signal")


@pytest.mark.parametrize("modality", ["image", "table", "text", "signal"])
def test_the_docs_list_exactly_the_shifts_there_are(modality):
    heading = "Time signals" if modality == "signal" else modality.title()
    section = DOCS.read_text(encoding="utf-8").split(f"## {heading}")[1].split("\n## ")[0]
    cells = " ".join(re.findall(r"^\|.*", section, re.MULTILINE))
    assert sorted(re.findall(r"`(\w+)`", cells)) == shifts.names(modality)


def test_the_examples_in_the_docs_run():
    namespace = {}
    for example in re.findall(r"```python\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL):
        exec(example, namespace)
    assert "reversed_leads" in shifts.names("signal")
