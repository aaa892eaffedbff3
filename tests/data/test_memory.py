import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from PIL import Image

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data import as_batch, column_kinds, open_data, take

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 8, 9, 3), dtype=np.uint8)
SIGNALS = np.arange(60, dtype=np.float32).reshape(3, 2, 10)


class Tensor:
    def __init__(self, array):
        self.array = array

    def __array__(self):
        raise RuntimeError("Can't call numpy() on Tensor that requires grad.")

    def detach(self):
        return self

    cpu = detach
    dtype = "torch.float32"

    def numpy(self):
        return self.array


@pytest.mark.parametrize(
    ("x", "modality", "expected"),
    [
        (IMAGES, "image", IMAGES),
        (IMAGES[..., 0], "image", IMAGES[..., :1]),
        (list(IMAGES), "image", IMAGES),
        ([Image.fromarray(image) for image in IMAGES], "image", IMAGES),
        (SIGNALS, "signal", SIGNALS),
        (Tensor(SIGNALS), "signal", SIGNALS),
        (SIGNALS[:, 0], "table", SIGNALS[:, 0]),
        ([[1, "a"], [2, "b"], [3, "c"]], "table", np.array([[1, "a"], [2, "b"], [3, "c"]], dtype=object)),
        *[(form(["a", "", "é"]), "text", ["a", "", "é"]) for form in (tuple, np.array, pd.Series, pl.Series)],
    ],
)
def test_the_modality_is_inferred_and_rows_can_be_taken(x, modality, expected):
    found, batch = as_batch(x)
    assert found == modality
    assert type(batch) is type(expected)
    np.testing.assert_array_equal(take(batch, np.array([2, 0])), [expected[2], expected[0]])


def test_mixed_sizes_stay_a_list_with_one_channel_count():
    _, batch = as_batch([IMAGES[0], IMAGES[1, :4, :5, 0]])
    assert [image.shape for image in take(batch, np.array([1, 0]))] == [(4, 5, 3), (8, 9, 3)]


def test_transparency_is_shown_on_white():
    pixels = np.array([[[[10, 20, 30, 255], [10, 20, 30, 0], [0, 0, 0, 128]]]], dtype=np.uint8)
    assert as_batch(pixels)[1].tolist() == [[[[10, 20, 30], [255, 255, 255], [127, 127, 127]]]]


@pytest.mark.parametrize(
    "x",
    [IMAGES / 255, IMAGES * 1.0, IMAGES.transpose(0, 3, 1, 2), IMAGES.transpose(0, 3, 1, 2) / 255],
)
def test_the_advice_for_other_image_forms_gives_the_images_back(x):
    with pytest.raises(InputError) as refusal:
        as_batch(x)
    advice = str(refusal.value).partition("pass ")[2].removesuffix(".")
    np.testing.assert_array_equal(as_batch(eval(advice, {"x": x}))[1], IMAGES)


@pytest.mark.parametrize(
    ("x", "cause"),
    [
        (np.where(SIGNALS == 45, np.nan, SIGNALS), "Row 2 .* NaN"),
        (IMAGES / 255 - 0.5, "normalised"),
        (["a", None], "row 1 .* NoneType"),
        ([], "empty"),
        (np.zeros((0, 4)), "no rows"),
        (np.zeros(4), "reshape"),
        (SIGNALS.astype(int), 'modality="signal"'),
        ([SIGNALS[0], SIGNALS[1, :, :4]], "one shape"),
        ({"a": [1]}, "dict"),
        (np.zeros((1, limits.COLUMNS + 1)), "50,001 columns"),
    ],
)
def test_bad_data_is_refused_with_its_cause(x, cause):
    with pytest.raises(InputError, match=cause):
        open_data(x)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_frame_keeps_its_type_and_gives_up_only_the_named_columns(frame):
    x = frame({" B": ["u", "v"], "a": [1, 2], "label": [True, False], "Y": ["no", "yes"], "ward": [7, 8]})
    assert column_kinds(open_data(x).rows.take([0])) == {
        " B": "text",
        "a": "number",
        "label": "boolean",
        "Y": "text",
        "ward": "number",
    }
    data = open_data(x, label_column="y", extras=["ward"])
    assert list(data.rows.take([0]).columns) == [" B", "a", "label"]
    assert (data.labels.tolist(), data.extras["ward"].tolist()) == (["no", "yes"], [7, 8])
    chosen = open_data(x, columns={"a": "number", "b": "text"}).rows.take([1])
    assert isinstance(chosen, frame)
    assert (list(chosen.columns), chosen.to_numpy().tolist()) == (["a", "b"], [[2, "v"]])
    assert open_data(x, text_column="b").rows.take([1]) == ["v"]
    with pytest.raises(InputError, match="no column 'c'"):
        open_data(x, columns={"c": None})


def test_an_npz_gives_rows_labels_classes_and_extras(tmp_path):
    np.savez(tmp_path / "d.npz", x=IMAGES, y=[1, 0, 1], classes=["zebra", "ant"], patient=[5, 5, 6])
    data = open_data(tmp_path / "d.npz", extras=["patient"])
    assert (data.modality, data.labels.tolist(), data.classes) == ("image", [1, 0, 1], ("zebra", "ant"))
    assert data.extras["patient"].tolist() == [5, 5, 6]


@pytest.mark.parametrize("y", [np.array([1]), np.array([{}, {}, {}])])
def test_broken_labels_in_an_npz_count_as_absent(tmp_path, y):
    np.savez(tmp_path / "d.npz", x=IMAGES, y=y)
    assert open_data(tmp_path / "d.npz").labels is None


def test_an_npy_is_mapped_and_converted_as_it_is_taken(tmp_path):
    np.save(tmp_path / "d.npy", IMAGES[..., 0])
    rows = open_data(tmp_path / "d.npy").rows
    assert isinstance(rows.source.batch, np.memmap)
    np.testing.assert_array_equal(rows.take(np.array([2, 1])), IMAGES[[2, 1], ..., :1])


@pytest.mark.parametrize(("name", "save"), [("d.npy", np.save), ("d.npz", np.savez)])
def test_pickled_and_truncated_arrays_are_refused_by_name(tmp_path, name, save):
    path = tmp_path / name
    save(path, np.array(["a", "b"], dtype=object))
    with pytest.raises(InputError, match=f"{name}.*Python objects"):
        open_data(path)
    save(path, IMAGES)
    path.write_bytes(path.read_bytes()[:400])
    with pytest.raises(InputError, match=name):
        open_data(path)


def test_an_npz_is_limited_by_its_unpacked_size(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "NPZ_BYTES", 10_000)
    np.savez_compressed(tmp_path / "d.npz", x=np.zeros((1000, 10)))
    with pytest.raises(InputError, match="bytes when unpacked"):
        open_data(tmp_path / "d.npz")


def test_reading_an_npz_loads_no_other_reader(tmp_path):
    np.savez(tmp_path / "d.npz", x=IMAGES)
    script = "import sys; from shiftgauge.data import open_data; open_data('d.npz'); print(*sys.modules)"
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, check=True)
    assert not {"pandas", "duckdb", "PIL", "python_calamine", "torch"} & set(run.stdout.decode().split())
