import numpy as np
import pytest
from PIL import Image

from shiftgauge.core import limits
from shiftgauge.core.errors import InputError
from shiftgauge.data import open_data

RED = Image.new("RGB", (6, 4), (200, 30, 30))
DEEP = Image.fromarray(np.full((4, 6), 100 * 257, dtype=np.uint16))


def save(picture, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, **options)


def everything(data):
    return data.rows.take(np.arange(len(data.rows)))


@pytest.mark.parametrize(
    ("name", "picture", "options", "colour"),
    [
        ("a.JPG", RED, {}, [200, 30, 30]),
        ("cmyk.jpg", RED.convert("CMYK"), {}, [200, 30, 30]),
        ("cmyk.tif", RED.convert("CMYK"), {}, [200, 30, 30]),
        ("palette.png", RED.quantize(), {}, [200, 30, 30]),
        ("palette.gif", RED.quantize(), {}, [200, 30, 30]),
        ("clear-palette.png", RED.quantize(), {"transparency": 0}, [255, 255, 255]),
        ("grey-palette.png", Image.new("RGB", (6, 4), (9, 9, 9)).quantize(), {}, [9]),
        ("rgba.png", Image.new("RGBA", (6, 4), (0, 0, 255, 51)), {}, [204, 204, 255]),
        ("la.png", Image.new("LA", (6, 4), (0, 0)), {}, [255]),
        ("bits.png", Image.new("1", (6, 4), 1), {}, [255]),
        ("deep.png", DEEP, {}, [100]),
        ("deep.tiff", DEEP, {}, [100]),
        ("deep.pgm", DEEP, {}, [100]),
        ("white-is-zero.tiff", DEEP, {"tiffinfo": {262: 0}}, [155]),
        ("int.tiff", Image.new("I", (6, 4), 100), {}, [100]),
        ("dark-int.tiff", Image.new("I", (6, 4), 9), {}, [9]),
        ("deep-int.tiff", Image.new("I", (6, 4), 25_700), {}, [100]),
        ("unit.tiff", Image.new("F", (6, 4), 0.4), {}, [102]),
        ("overshoot.tiff", Image.new("F", (6, 4), 1.04), {}, [255]),
        ("float.tiff", Image.new("F", (6, 4), 100.3), {}, [100]),
        ("deep-float.tiff", Image.new("F", (6, 4), 25_700), {}, [100]),
    ],
)
def test_an_image_is_read_as_a_viewer_shows_it(tmp_path, name, picture, options, colour):
    save(picture, tmp_path / name, **options)
    batch = everything(open_data(tmp_path))
    assert (batch.dtype, batch.shape) == (np.uint8, (1, 4, 6, len(colour)))
    np.testing.assert_allclose(batch[0, 0, 0], colour, atol=3)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied_once(tmp_path, name):
    upright = np.zeros((32, 16), dtype=np.uint8)
    upright[:8] = 255
    exif = Image.Exif()
    exif[0x0112] = 6
    save(Image.fromarray(np.rot90(upright)), tmp_path / name, exif=exif)
    np.testing.assert_allclose(everything(open_data(tmp_path))[0, ..., 0], upright, atol=3)


def test_class_folders_give_sorted_rows_with_one_channel_count_and_no_junk(tmp_path):
    save(Image.new("L", (3, 3), 1), tmp_path / "zebra" / "b.png")
    save(Image.new("L", (5, 2), 2), tmp_path / "zebra" / "2020" / "a.png")
    save(RED, tmp_path / "007" / "c.png")
    for junk in (".DS_Store", "Thumbs.db", "zebra/._b.jpg", "notes.txt"):
        (tmp_path / junk).write_bytes(b"\0junk")
    (tmp_path / "zebra" / "loop").symlink_to(tmp_path)
    data = open_data(tmp_path)
    assert (data.labels.tolist(), data.classes, data.skipped) == (["007", "zebra", "zebra"], None, ())
    assert [image.shape for image in everything(data)] == [(4, 6, 3), (2, 5, 3), (3, 3, 3)]
    assert data.rows.take(np.array([2])).shape == (1, 3, 3, 3)


@pytest.mark.parametrize("name", ["cut.jpg", "cut.png", "cut.bmp"])
def test_a_truncated_image_is_refused_or_skipped_by_name(tmp_path, name):
    path = tmp_path / "cat" / name
    save(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64), dtype=np.uint8)), path)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="None of the 1 files"):
        open_data(tmp_path, skip_bad=True)
    save(RED, tmp_path / "dog" / "whole.png")
    with pytest.raises(InputError, match=f"{name}.*skip_bad"):
        open_data(tmp_path)
    data = open_data(tmp_path, skip_bad=True)
    assert (data.skipped, data.labels.tolist()) == ((str(path),), ["dog"])


@pytest.mark.parametrize(
    ("mode", "level"), [("F", -0.8), ("F", 3.5), ("I", -1000), ("I", 4095), ("I", 10**6)]
)
def test_levels_in_no_usual_range_are_refused_or_skipped(tmp_path, mode, level):
    save(Image.new(mode, (6, 4), level), tmp_path / "odd.tif")
    save(DEEP, tmp_path / "sound.tif")
    with pytest.raises(InputError, match=r"odd\.tif.*levels"):
        open_data(tmp_path)
    assert len(open_data(tmp_path, skip_bad=True).rows) == 1


def test_an_image_past_the_pixel_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "PIXELS", 23)
    save(RED, tmp_path / "a.png")
    with pytest.raises(InputError, match="has 24 pixels"):
        open_data(tmp_path)


def test_a_flat_folder_of_texts_has_no_labels(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeffcafé 🙂\r\n猫".encode())
    (tmp_path / "b.TXT").touch()
    data = open_data(tmp_path)
    assert (data.modality, data.labels, everything(data)) == ("text", None, ["café 🙂\n猫", ""])
    (tmp_path / "c.txt").write_bytes("café".encode("latin-1"))
    with pytest.raises(InputError, match=r"c\.txt as UTF-8"):
        open_data(tmp_path)


def test_a_folder_with_nothing_to_read_says_what_it_holds(tmp_path):
    (tmp_path / "scan.dcm").touch()
    with pytest.raises(InputError, match=r"holds 'scan\.dcm'"):
        open_data(tmp_path)
