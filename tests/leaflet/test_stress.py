import numpy as np
import pytest
from PIL import Image

import shiftgauge as sg
from shiftgauge.shifts import registry
from shiftgauge.shifts.suite import plan
from tests.simulation import ends, stripe_model, stripes


@pytest.fixture(scope="module")
def data():
    return stripes(np.random.default_rng(0), 400)


def test_every_shift_comes_once_before_severities_and_chains():
    shifts = list(registry.shifts_of("signal").values())
    recipes = plan(shifts, 200, seed=0)
    assert {recipe[0][0].name for recipe in recipes[: len(shifts)]} == {shift.name for shift in shifts}
    assert {len(recipe) for recipe in recipes[len(shifts) :]} == {1, 2, 3}
    assert len({recipe for recipe in recipes if len(recipe) == 1}) == 5 * len(shifts)
    assert plan(shifts, 30, seed=0) == recipes[:30]


def test_a_shift_that_changes_no_decision_gives_exactly_the_clean_accuracy(data, monkeypatch):
    mild = {name: shift for name, shift in registry.shifts_of("image").items() if shift.mild}
    monkeypatch.setitem(registry._SHIFTS, "image", mild)
    sg.shifts.register("mirrored", lambda batch, severity, rng: batch[:, :, ::-1])
    sg.shifts.register("nothing", lambda batch, severity, rng: batch)
    contents = sg.fit(stripe_model, *data, budget=5, resize=24)._contents
    [mirrored] = [test for test in contents.tests if test.name == "mirrored 3"]
    assert mirrored.rows < contents.source.rows
    assert mirrored.value == contents.source.value < 1
    assert "nothing" in contents.skipped_shifts


def test_the_batch_size_changes_nothing_and_global_state_is_untouched(data, tmp_path):
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    for size in (7, 500):
        sg.fit(stripe_model, *data, budget=6, batch_size=size).save(tmp_path / str(size))
    assert (tmp_path / "7").read_bytes() == (tmp_path / "500").read_bytes()
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_arrays_npz_files_and_folders_give_one_estimate(data, tmp_path):
    order = np.argsort(data[1], kind="stable")
    x, y = data[0][order], data[1][order]
    np.savez(tmp_path / "labelled.npz", x=x, y=y)
    np.savez(tmp_path / "bare.npz", x=x)
    for number, (image, label) in enumerate(zip(x, y, strict=True)):
        for folder in (tmp_path / "classes" / str(label), tmp_path / "flat"):
            folder.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image[..., 0]).save(folder / f"{number:03}.png")
    leaflets = [
        sg.fit(stripe_model, *given, budget=5)
        for given in ((x, y), [tmp_path / "labelled.npz"], [tmp_path / "classes"])
    ]
    new = [x, *(tmp_path / name for name in ("labelled.npz", "bare.npz", "classes", "flat"))]
    assert len({ends(leaflet.estimate(stripe_model, each)) for leaflet in leaflets for each in new}) == 1


def test_new_data_resembles_the_stress_test_that_made_it(data):
    leaflet = sg.fit(stripe_model, *data, budget=60)
    result = leaflet.estimate(
        stripe_model, sg.shifts.apply("contrast", stripes(np.random.default_rng(1), 400)[0], 3)
    )
    assert any(name.startswith("contrast") for name in result.resembles)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"y": None}, "needs labels"),
        ({"y": [0, 1]}, "each of the 400 rows"),
        ({"budget": 0}, "budget"),
        ({"method": "magic"}, "method"),
        ({"seed": -1}, "seed"),
        ({"groups": [1, 2]}, "group for each"),
        ({"model": lambda batch: 1 / 0}, "ZeroDivisionError"),
        ({"model": "model.pkl"}, "pickle"),
    ],
)
def test_bad_input_names_its_cause(data, change, cause):
    with pytest.raises(sg.InputError, match=cause):
        sg.fit(**{"model": stripe_model, "x": data[0], "y": data[1], "budget": 5, **change})
