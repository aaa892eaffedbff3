"""Doing less work: precision, time limits, resuming, and bounded memory."""

import itertools
import signal
import subprocess
import sys
from unittest import mock

import numpy as np
import pytest
import torch

import shiftgauge as sg
from benchmarks.readings import default_tests
from shiftgauge.inference import blocks
from shiftgauge.shifts import registry
from shiftgauge.stress import scheduling
from shiftgauge.tasks.classification.signals import SIGNALS
from tests.models.samples import linear, rows_of, weights_for
from tests.simulation import codes, stripe_model, stripes

X = rows_of("signal", 1200)
MODEL = linear(weights_for(X))
Y = MODEL(X).argmax(axis=1)


def shift_tests(leaflet):
    return [test for test in leaflet._contents.tests if test.kind == "shift"]


class Interrupted:
    def __init__(self, at=None):
        self.at, self.rows = at, 0

    def __call__(self, batch):
        self.rows += len(batch)
        if self.at and self.rows > self.at:
            raise KeyboardInterrupt
        return MODEL(batch)


def test_a_test_takes_the_rows_that_its_precision_needs():
    tests = shift_tests(sg.fit(MODEL, X, Y, budget=20, precision=0.018))
    errors = [np.sqrt(test.value * (1 - test.value) / test.rows) for test in tests]
    assert max(errors) < 0.02
    assert min(test.rows for test in tests) == 256
    assert max(test.rows for test in tests) > 600


def test_the_default_is_the_start_of_120_tests_in_under_half_their_passes():
    lean, full = Interrupted(), Interrupted()
    # The other signals would take all the time.
    with mock.patch.dict(SIGNALS, {name: SIGNALS[name] for name in ("ac", "invariance")}, clear=True):
        default, longer = sg.fit(lean, X[:60], Y[:60]), sg.fit(full, X[:60], Y[:60], budget=120)
    assert lean.rows <= full.rows / 2
    assert list(default._contents.tests) == default_tests(longer._contents.tests, second_model=False)
    assert {test.steps[0][0] for test in shift_tests(default)} == set(sg.shifts.names("signal"))


def test_a_time_limit_stops_the_fit_and_says_so(monkeypatch):
    clock = itertools.count()
    monkeypatch.setattr(scheduling, "time", type("Clock", (), {"monotonic": lambda: next(clock)}))
    limited = sg.fit(MODEL, X, Y, budget=120, time_limit=7.5)
    assert "time_limit_reached" in codes(limited.estimate(MODEL, X))
    assert shift_tests(limited) == shift_tests(sg.fit(MODEL, X, Y, budget=8))


def test_an_interrupted_fit_resumes_with_the_same_result(tmp_path):
    whole, resumed, saved = Interrupted(), Interrupted(), tmp_path / "fit.partial"
    sg.fit(whole, X, Y, budget=12).save(tmp_path / "whole")
    with pytest.raises(KeyboardInterrupt):
        sg.fit(Interrupted(at=whole.rows - 1500), X, Y, budget=12, checkpoint=saved)
    stale = saved.read_bytes()
    sg.fit(resumed, X, Y, budget=12, checkpoint=saved).save(tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert resumed.rows < whole.rows - 4000
    assert not saved.exists()

    saved.write_bytes(stale)
    other = linear(weights_for(X) + weights_for(X, seed=1) / 3)
    fresh = shift_tests(sg.fit(other, X, Y, budget=12))
    assert shift_tests(sg.fit(other, X, Y, budget=12, checkpoint=saved)) == fresh


def test_a_killed_command_resumes(tmp_path):
    np.savez(tmp_path / "rows.npz", x=X, y=Y)
    np.save(tmp_path / "weights.npy", weights_for(X))
    (tmp_path / "mortal.py").write_text(
        "import os, numpy as np, shiftgauge.stress.checkpoint as checkpoint\n"
        "checkpoint._SECONDS_BETWEEN_SAVES = 0\n"
        "def model(batch):\n"
        "    if os.path.exists('m.leaflet.partial') and not os.path.exists('killed'):\n"
        "        open('killed', 'w').close(), os.kill(os.getpid(), 9)\n"
        "    return batch.reshape(len(batch), -1) @ np.load('weights.npy')\n"
    )
    fit = [sys.executable, "-m", "shiftgauge", "fit", "mortal:model", "rows.npz", "-om.leaflet", "--budget=6"]
    assert subprocess.run(fit, cwd=tmp_path, capture_output=True).returncode == -signal.SIGKILL
    assert subprocess.run(fit, cwd=tmp_path, capture_output=True).returncode == 0
    assert shift_tests(sg.load(tmp_path / "m.leaflet")) == shift_tests(sg.fit(MODEL, X, Y, budget=6))
    assert not (tmp_path / "m.leaflet.partial").exists()


def test_a_checkpoint_never_replaces_another_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(sg.InputError, match="checkpoint"):
        sg.fit(MODEL, X, Y, checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_rows_beyond_memory_are_stressed_through_a_pool_that_mirrors_them(monkeypatch):
    whole = shift_tests(sg.fit(MODEL, X, Y, budget=10))
    monkeypatch.setattr(blocks, "_BLOCK_BYTES", 100 * X[0].nbytes)
    monkeypatch.setattr(blocks, "_HELD_BYTES", 400 * X[0].nbytes)
    pooled = shift_tests(sg.fit(MODEL, X, Y, budget=10))
    gaps = [abs(a.value - b.value) for a, b in zip(whole, pooled, strict=True)]
    assert 0 < np.mean(gaps) < 0.04


class Stripes(torch.nn.Module):
    def forward(self, images):
        return images.reshape(len(images), 3, -1).mean(dim=2) * 51


@pytest.mark.parametrize("device", ["cpu", *["cuda"] * torch.cuda.is_available()])
def test_images_that_stay_on_the_device_are_stressed_like_those_on_the_host(device, monkeypatch):
    few = {name: registry.shifts_of("image")[name] for name in ("jpeg_compression", "rotate", "contrast")}
    monkeypatch.setitem(registry._SHIFTS, "image", few)
    sg.shifts.register("flipped", lambda batch, severity, rng: np.flip(batch, axis=1))
    x, y = stripes(np.random.default_rng(0), 300)
    on_host = shift_tests(sg.fit(stripe_model, x, y, budget=8))
    on_device = shift_tests(sg.fit(Stripes(), x, y, budget=8, device=device, workers=2))
    assert [test.value for test in on_device] == pytest.approx([t.value for t in on_host], abs=0.01)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ({"precision": 2}, "precision"),
        ({"time_limit": 0}, "time limit"),
        ({"workers": 0}, "worker"),
        ({"client": "tcp://127.0.0.1:1"}, "distributed.Client"),
    ],
)
def test_bad_options_are_refused(option, cause):
    with pytest.raises(sg.InputError, match=cause):
        sg.fit(MODEL, X, Y, **option)
