import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

import shiftgauge as sg
from shiftgauge.shifts import registry
from tests.advice.samples import SIGNAL_SHIFTS, bar_model, bars, review_model, reviews, wave_model, waves
from tests.models.samples import codes, customers, linear_onnx

DIGITS = Path(__file__).parents[3] / "shared" / "benchmark" / "digits"


def evidence(advice, name):
    return next(found for found in advice.evidence if found.name == name)


def test_a_planted_shift_comes_first_with_its_evidence(advice):
    assert advice.shifts[0] == advice.recipe[0].name == "gaussian_noise"
    first = advice.evidence[0]
    assert first.closer > 0.7 > 0.2 > first.error > 0
    assert first.label_kept > 0.9
    assert sorted(found.name for found in advice.evidence) == sorted(SIGNAL_SHIFTS)
    assert not set(advice.shifts) & set(advice.harmful)


def test_the_severity_follows_the_shift():
    new, noise = waves(1)[0], np.random.default_rng(2).normal(size=(150, 1, 48))
    mild, harsh = (
        sg.advise(wave_model, *waves(0), new + size * noise, shifts="gaussian_noise", rows=32)
        .recipe[0]
        .severity
        for size in (0.1, 0.8)
    )
    assert mild + 2 <= harsh


def test_a_shift_that_is_too_mild_at_severity_5_is_repeated():
    (x, y), new = bars(0), ndimage.gaussian_filter(bars(1)[0], (0, 1.7, 1.7, 0))
    advice = sg.advise(bar_model, x, y, new, shifts=["gaussian_blur", "gaussian_noise"], rows=48)
    step = advice.recipe[0]
    assert (step.name, step.severity) == ("gaussian_blur", 5) and step.times >= 4
    assert f"applied {step.times} times" in advice.summary and f"5 × {step.times}" in str(advice)
    peaks = advice.transform(x, np.random.default_rng(0)).max(axis=(1, 2, 3))
    assert np.median(peaks) < 0.75 * np.median(
        sg.shifts.apply("gaussian_blur", x, severity=5).max(axis=(1, 2, 3))
    )


def test_two_shifts_are_advised_together():
    new = waves(1)[0]
    new = 2.5 * new + np.random.default_rng(2).normal(0, 0.8, new.shape)
    advice = sg.advise(wave_model, *waves(0), new, shifts=SIGNAL_SHIFTS, rows=64)
    assert (
        {step.name for step in advice.recipe[:2]} == set(advice.shifts[:2]) == {"amplitude", "gaussian_noise"}
    )
    assert advice.closed > 0.9


@pytest.mark.parametrize("shares", [(1 / 3, 1 / 3, 1 / 3), (0.85, 0.15, 0)])
def test_nothing_is_advised_without_a_shift(shares):
    for seed in range(10):
        advice = sg.advise(wave_model, *waves(seed), waves(100 + seed, shares=shares)[0])
        assert (advice.shifts, advice.recipe, advice.differs) == ([], (), False)
    assert str(advice).startswith("No shift is advised")


def test_it_says_so_when_no_shift_helps():
    advice = sg.advise(wave_model, *waves(0), waves(1)[0] + 3, shifts=["low_pass", "time_shift"], rows=32)
    assert (advice.shifts, advice.differs, advice.closed) == ([], True, 0)
    assert "the new data differs" in advice.summary


def test_a_shift_that_gets_there_by_destroying_the_label_is_harmful(monkeypatch):
    monkeypatch.setitem(registry._SHIFTS, "signal", dict(registry.shifts_of("signal")))
    sg.shifts.register("static", lambda batch, severity, rng: rng.normal(0, 1, batch.shape), "signal")
    new = np.random.default_rng(1).normal(0, 1, (150, 1, 48))
    advice = sg.advise(wave_model, *waves(0), new, shifts="static", rows=96)
    assert (advice.shifts, advice.harmful) == ([], ["static"])
    assert evidence(advice, "static").closer > 0.9
    assert "of the label" in evidence(advice, "static").reason


def test_a_shift_that_only_fools_the_model_keeps_the_label():
    names = ["inverse", "gaussian_noise", "rotate", "darken"]
    advice = sg.advise(bar_model, *bars(0), 255 - bars(1)[0], shifts=names, rows=48)
    assert (advice.shifts[0], advice.severities["inverse"]) == ("inverse", 5)
    assert advice.evidence[0].accuracy < 0.8 < 0.9 < advice.evidence[0].label_kept


def test_a_shift_that_leads_away_and_troubles_the_model_is_harmful():
    advice = sg.advise(bar_model, *bars(0), bars(1)[0] // 2, shifts=["inverse", "darken"], rows=48)
    assert (advice.shifts, advice.harmful) == (["darken"], ["inverse"])


def test_the_direction_of_a_shift_is_found_and_kept():
    x, y = bars(0)
    for exponent in (0.4, 2.5):
        new = (255 * (bars(1)[0] / 255) ** exponent).astype(np.uint8)
        advice = sg.advise(bar_model, x, y, new, shifts="gamma", rows=32)
        changed = advice.transform(x, np.random.default_rng(0))
        assert np.sign(changed.mean() - x.mean()) == np.sign(new.mean() - x.mean())


def test_a_module_takes_new_images_of_other_sizes_and_channels():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(256, 8), torch.nn.Linear(8, 2))
    new = [np.tile(255 - image, (1, 1, 3)).repeat(1 + row % 2, 0) for row, image in enumerate(bars(1, 40)[0])]
    advice = sg.advise(
        network, *bars(0), new, shifts=["inverse", "rotate"], resize=16, classes=[0, 1], rows=32
    )
    assert advice.shifts[0] == "inverse"
    assert {"images_converted", "few_new_rows"} <= codes(advice)


def test_an_onnx_file(tmp_path):
    weights = np.random.default_rng(0).normal(size=(48, 3)).astype(np.float32)
    model = linear_onnx(tmp_path / "model.onnx", weights, ["rows", 1, 48])
    advice = sg.advise(model, *waves(0), 3 * waves(1)[0], shifts=["amplitude", "spikes"], rows=32)
    assert advice.shifts[0] == "amplitude"


def test_texts():
    new = [text[: len(text) // 3] for text in reviews(1)[0]]
    advice = sg.advise(review_model, *reviews(0), new, shifts=["truncation", "markup", "accents"], rows=32)
    assert advice.shifts[0] == "truncation"


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_with_categories_and_columns_in_another_order(frame):
    def model(table):
        return (np.asarray(table["monthly charge"]) - 50) / 5

    (x, y), new = customers(), customers(seed=1)[0]
    new = new.assign(**{"monthly charge": new["monthly charge"] * 0.6, "extra": 1}).iloc[:, ::-1]
    x, new = frame(x.to_dict("list")), frame(new.to_dict("list"))
    options = {"shifts": ["fading", "swapped_categories"], "classes": ["stays", "leaves"], "rows": 48}
    assert sg.advise(model, x, y, new, **options).shifts[0] == "fading"


def test_a_shift_that_the_model_cannot_take_is_left_out():
    rng = np.random.default_rng(0)
    x, new = rng.normal(size=(2, 120, 4))
    model = LogisticRegression().fit(x, x[:, 0] > 0)
    advice = sg.advise(model, x, x[:, 0] > 0, 0.3 * new, shifts=["missing_values", "narrowed_range"], rows=64)
    assert advice.shifts == ["narrowed_range"]
    assert "shifts_failed" in codes(advice)


def test_the_seed_fixes_the_advice_whatever_the_batch_size():
    (x, y), new = waves(0), 2 * waves(1)[0]
    before = x.copy()
    first, second = (
        sg.advise(wave_model, x, y, new, shifts=["gain", "spikes"], rows=32, batch_size=size)
        for size in (7, 64)
    )
    assert first == second
    assert np.array_equal(x, before)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model": None}, "Expected a model"),
        ({"y": None}, "needs the labels"),
        ({"y": [0, 1]}, "a label for each"),
        ({"x_new": None}, "as x_new"),
        ({"x_new": waves(1, 5)[0]}, "at least 20 new rows"),
        ({"x_new": np.zeros((30, 2, 48))}, "1 channels, but the new data has 2"),
        ({"x_new": ["text"] * 30}, "Expected float signals"),
        ({"shifts": ["lowpass"]}, "Close matches: 'low_pass'"),
        ({"shifts": []}, "at least one shift"),
        ({"rows": 5}, "from 32 to 2,000"),
        ({"seed": -1}, "at least 0"),
        ({"resize": 8}, "are for images"),
    ],
)
def test_bad_input_is_refused(change, message):
    x, y = waves(0, 30)
    with pytest.raises(sg.InputError, match=message):
        sg.advise(**{"model": wave_model, "x": x, "y": y, "x_new": x, **change})


def test_rows_with_no_scores_are_refused_or_skipped():
    def model(batch):
        return np.where(batch[:, :, 0] > 5, np.nan, wave_model(batch))

    (x, y), new = waves(0), waves(1)[0]
    x[3, 0, 0] = new[4, 0, 0] = 9
    with pytest.raises(sg.InputError, match="NaN"):
        sg.advise(model, x, y, new)
    advice = sg.advise(model, x, y, new, skip_bad=True)
    assert (advice.source_rows, advice.new_rows, advice.source_accuracy) == (149, 149, 1)
    assert "rows_skipped" in codes(advice)


def test_signals_need_no_pytorch():
    script = (
        "import sys, shiftgauge as sg; from tests.advice.samples import *\n"
        "advice = sg.advise(wave_model, *waves(0), 3 * waves(1)[0], shifts='gain', rows=32)\n"
        "print(advice.shifts, 'torch' in sys.modules)"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", script], text=True, cwd=Path(__file__).parents[2]
    )
    assert printed.strip() == "['gain'] False"


@pytest.mark.skipif(not DIGITS.exists(), reason="the natural-shift benchmark is not beside the checkout")
def test_thicker_strokes_on_real_digits():
    data = np.load(DIGITS / "mnist.npz")
    new = ndimage.grey_dilation(data["x"][1000:], size=(1, 3, 3, 1))
    assert (
        sg.advise(DIGITS / "mnist-a.onnx", data["x"][:1000], data["y"][:1000], new, rows=48).shifts[0]
        == "dilate"
    )


def test_steps_that_together_destroy_the_label_are_not_advised(monkeypatch):
    monkeypatch.setitem(registry._SHIFTS, "signal", dict(registry.shifts_of("signal")))
    # Each of four channels holds the label of a quarter of the rows, so one step keeps most of it.
    x, y = waves(0, 128)
    x = x * (np.arange(128)[:, None] % 4 == np.arange(8))[..., None]
    names = [f"level_{channel}" for channel in range(4)]
    for name, lost in zip(names, np.eye(8, dtype=bool)[:4, :, None], strict=True):
        sg.shifts.register(name, lambda batch, severity, rng, lost=lost: np.where(lost, 3.0, batch), "signal")

    def model(batch):
        return wave_model(batch.sum(axis=1, keepdims=True))

    advice = sg.advise(model, x, y, np.full(x.shape, 3.0), shifts=names, rows=128)
    assert (advice.shifts, advice.recipe, advice.closed) == ([], (), 0)
    assert "no_shift_helps" in codes(advice)
    assert "at the cost of the label" in advice.evidence[0].reason


@pytest.mark.parametrize("beyond_reach", [True, False])
def test_a_harsh_patchwork_is_advised_only_if_it_closes_the_whole_gap(monkeypatch, beyond_reach):
    monkeypatch.setitem(registry._SHIFTS, "signal", dict(registry.shifts_of("signal")))
    # Half of the rows show their label in four channels that the steps level, and half in a fifth.
    x, y = waves(0, 256)
    x = x * (np.minimum(np.arange(256)[:, None] // 2 % 8, 4) == np.arange(6))[..., None]
    names = [f"level_{channel}" for channel in range(4)]
    for name, lost in zip(names, np.eye(6, dtype=bool)[:4, :, None], strict=True):
        sg.shifts.register(name, lambda batch, severity, rng, lost=lost: np.where(lost, 3.0, batch), "signal")
    new = x.copy()
    new[:, :4], new[:, 5] = 3.0, 1.0 * beyond_reach

    def model(batch):
        return wave_model(batch[:, :4].sum(axis=1, keepdims=True))

    advice = sg.advise(model, x, y, new, shifts=names, rows=128)
    assert (advice.recipe == (), "no_shift_helps" in codes(advice)) == (beyond_reach, beyond_reach)


def test_a_patchwork_of_shifts_is_doubted(monkeypatch):
    monkeypatch.setitem(registry._SHIFTS, "signal", dict(registry.shifts_of("signal")))
    x, y = waves(0, 128)
    x, names = x * (np.arange(5) == 0)[:, None], [f"level_{channel}" for channel in range(1, 5)]
    for name, raised in zip(names, np.eye(5)[1:, :, None], strict=True):
        sg.shifts.register(
            name, lambda batch, severity, rng, by=raised: np.maximum(batch, 6 * by - 3), "signal"
        )
    new = np.concatenate([waves(1, 128)[0], np.full((128, 4, 48), 3.0)], axis=1)
    advice = sg.advise(wave_model, x, y, new, shifts=names, rows=128)
    assert len(advice.recipe) > 2
    assert "no_shift_matches" in codes(advice)
