"""What every image shift promises on awkward sizes, and what some of them must look like."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_digits, load_sample_images
from sklearn.neighbors import KNeighborsClassifier
from torch.overrides import TorchFunctionMode

from shiftgauge.core.errors import InputError
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.image import run, run_tensor
from shiftgauge.shifts.image.ops.resampling import resize
from shiftgauge.shifts.registry import SEVERITIES, shifts_of

SHIFTS = {name: shift for name, shift in shifts_of("image").items() if not shift.takes_batch}
NEED_COLOUR = {"greyscale", "hue", "saturate"}
UNORDERED = {"elastic_transform", "saturate"}
# Their published constants hide more detail at each severity, but do not always move the pixels more.
VEILS = {"fog", "frost"}
ON_THE_HOST = {"fourier_mix", "jpeg_compression", "pixelate"}

every_shift = pytest.mark.parametrize("name", SHIFTS)


@cache
def sources():
    return [Image.fromarray(image) for image in load_sample_images().images]


@cache
def photos(count, height, width, channels):
    boxes = [(14 * number, 5 * number, 14 * number + 320, 5 * number + 320) for number in range(count)]
    crops = [sources()[number % 2].resize((width, height), box=box) for number, box in enumerate(boxes)]
    images = np.stack([np.atleast_3d(crop.convert("L" if channels == 1 else "RGB")) for crop in crops])
    images.flags.writeable = False
    return images


def shifted(name, images, severity=3, seed=0, rows=None):
    return run([(SHIFTS[name], severity)], images, seed, np.arange(len(images)) if rows is None else rows)


def as_tensor(images):
    return torch.tensor(images).permute(0, 3, 1, 2).contiguous()


def distance(images, others):
    return np.sqrt(np.square(images.astype(float) - others).mean())


def lost_correlation(images, others):
    return np.mean([1 - np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(images, others, strict=True)])


def lost_detail(images, others):
    return lost_correlation(*(np.diff(each.astype(float), axis=2) for each in (images, others)))


def test_the_catalogue():
    assert len(SHIFTS) >= 52
    assert {name for name in SHIFTS if SHIFTS[name].mild} == {"translate", "rotate", "zoom_out", "gamma"}


@every_shift
@pytest.mark.parametrize("channels", [1, 3])
def test_any_size_keeps_its_form_and_visibly_changes(name, channels):
    for count, height, width in [(2, 1, 1), (2, 1, 9), (2, 9, 1), (8, 8, 8), (4, 28, 28), (4, 17, 45)]:
        images = photos(count, height, width, channels)
        for severity in (1, 5):
            result = shifted(name, images, severity)
            assert (result.shape, result.dtype) == (images.shape, np.uint8)
            if channels == 1 and name in NEED_COLOUR:
                assert np.array_equal(result, images)
            elif min(height, width) > 1:
                assert distance(result, images) > 1, (height, width, severity)


@every_shift
def test_a_large_photograph_keeps_its_form_and_visibly_changes(name):
    images = np.asarray(sources()[0])[None]
    result = shifted(name, images, severity=1)
    assert (result.shape, result.dtype) == ((1, 427, 640, 3), np.uint8)
    assert distance(result, images) > 1


@every_shift
def test_flat_images_stay_finite_and_the_input_is_left_alone(name):
    for channels in (1, 3):
        images = torch.tensor([0, 0.5, 1]).view(3, 1, 1, 1).repeat(1, channels, 9, 12)
        before = images.clone()
        result = SHIFTS[name].function(images, 5, Draws(0, name, np.arange(3)))
        assert (result.shape, result.dtype) == (images.shape, torch.float32)
        assert result.isfinite().all()
        assert torch.equal(images, before)


@pytest.mark.parametrize("name", sorted(SHIFTS.keys() - UNORDERED))
def test_damage_grows_with_severity(name):
    images, damage = photos(16, 64, 64, 3), lost_detail if name in VEILS else distance
    damages = [damage(shifted(name, images, severity), images) for severity in SEVERITIES]
    assert all(milder < harsher for milder, harsher in pairwise(damages)), damages


class ValuesWritten(TorchFunctionMode):
    """A measure of work that needs no clock."""

    total = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and (result._base is None or function.__name__.endswith("_")):
            self.total += result.numel()
        return result


@every_shift
def test_work_is_linear_in_the_pixels(name):
    def work_for_a_pixel(side):
        with ValuesWritten() as written:
            shifted(name, photos(1, side, side, 1), severity=5)
        return written.total / side**2

    assert work_for_a_pixel(750) < 1.4 * work_for_a_pixel(250)


@pytest.mark.parametrize(
    "name",
    [
        *("gaussian_blur", "defocus_blur", "glass_blur", "motion_blur", "zoom_blur", "low_resolution"),
        *("elastic_transform", "translate", "rotate", "shear", "perspective", "dilate", "erode"),
    ],
)
def test_blurs_and_warps_scale_with_the_image(name):
    small = photos(4, 32, 32, 1)
    large = np.stack([np.asarray(Image.fromarray(image[..., 0]).resize((224, 224))) for image in small])
    large = large[..., None]
    ratio = distance(shifted(name, small, 4), small) / distance(shifted(name, large, 4), large)
    assert 0.5 < ratio < 2


@every_shift
@pytest.mark.parametrize("shape", [(19, 28, 28, 1), (7, 17, 45, 3)])
def test_a_row_does_not_depend_on_its_batch(name, shape):
    images, rows = photos(*shape), np.arange(shape[0]) * 1000
    whole = shifted(name, images, rows=rows)
    for part in (slice(0, 1), slice(5, 6), slice(1, 4), slice(None, None, -1)):
        assert np.array_equal(shifted(name, images[part], rows=rows[part]), whole[part])


def test_bytes_do_not_depend_on_the_thread_count():
    images, threads, results = photos(2, 97, 131, 3), torch.get_num_threads(), []
    try:
        for count in (1, 2):
            torch.set_num_threads(count)
            results.append({name: shifted(name, images).tobytes() for name in SHIFTS})
    finally:
        torch.set_num_threads(threads)
    assert [name for name in SHIFTS if results[0][name] != results[1][name]] == []


def test_rows_keep_their_draws_across_chunks(monkeypatch):
    images = photos(7, 17, 45, 3)
    whole = shifted("gaussian_noise", images)
    monkeypatch.setattr("shiftgauge.shifts.image.runner._CPU_CHUNK", 3 * images[0].size)
    assert np.array_equal(shifted("gaussian_noise", images), whole)


def test_noise_is_normal_and_independent():
    grey = np.full((2, 128, 128, 3), 128, np.uint8)
    noise, reseeded = ((shifted("gaussian_noise", grey, 1, seed) - 128.0) / 255 for seed in (0, 1))
    assert noise.mean() == pytest.approx(0, abs=0.001)
    assert noise.std() == pytest.approx(0.08, rel=0.02)
    others = [noise[1], reseeded[0], *(np.roll(noise[0], 1, axis) for axis in range(3))]
    assert all(lost_correlation([noise[0]], [other]) == pytest.approx(1, abs=0.02) for other in others)


@pytest.mark.parametrize("name", ["gamma", "white_balance", "stain", "hue", "random_convolution"])
def test_a_site_holds_its_look_constant(name):
    copies = photos(1, 28, 28, 3).repeat(4, axis=0)
    result = shifted(name, copies)
    assert (result == result[0]).all()
    assert any(not np.array_equal(shifted(name, copies, seed=seed), result) for seed in range(1, 9))


def test_mild_shifts_keep_the_labels_of_digits():
    digits = load_digits()
    pictures = [Image.fromarray(np.uint8(image * 15)).resize((20, 20)) for image in digits.images[:600]]
    images = np.pad(np.stack(pictures), ((0, 0), (4, 4), (4, 4)))[..., None]
    labels = digits.target[:600]
    reader = KNeighborsClassifier(1).fit(images.reshape(600, -1) / 255, labels)
    for name in ("translate", "rotate", "zoom_out", "gamma"):
        assert reader.score(shifted(name, images, severity=1).reshape(600, -1) / 255, labels) > 0.95, name


def test_bands_run_across():
    bands = shifted("banding", np.full((1, 224, 224, 1), 128, np.uint8))[0, :, :, 0]
    assert (bands == bands[:, :1]).all()
    assert bands.std() > 10


def test_shrinking_to_one_column_keeps_the_rows_apart():
    ramp = torch.arange(8.0).view(1, 1, 8, 1).repeat(1, 1, 1, 2)
    assert (resize(ramp, (4, 1)).flatten().diff() > 0).all()


def test_no_steps_change_nothing():
    images = photos(4, 17, 45, 3)
    assert np.array_equal(run([], images, 0, np.arange(4)), images)


def test_a_chain_equals_its_steps():
    names, images = ["rotate", "jpeg_compression", "fog"], photos(4, 17, 45, 3)
    chained = run([(SHIFTS[name], 3) for name in names], images, 0, np.arange(4))
    for name in names:
        images = shifted(name, images)
    assert np.array_equal(chained, images)


def test_mixed_sizes_keep_their_order_and_draws():
    images = [photos(4, 17, 45, 3)[0], photos(4, 28, 28, 1)[0], photos(4, 17, 45, 3)[1]]
    results = shifted("snow", images)
    assert isinstance(results, list)
    for row, (image, result) in enumerate(zip(images, results, strict=True)):
        assert np.array_equal(result, shifted("snow", image[None], rows=np.array([row]))[0])


@pytest.mark.parametrize("name", ["motion_blur", "pixelate"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float16, torch.float32, torch.float64])
def test_tensors_give_the_same_pictures_as_arrays(name, dtype):
    images, white = photos(4, 17, 45, 3), 1 if dtype.is_floating_point else 255
    tensor = (as_tensor(images) / (255 / white)).to(dtype)
    result = run_tensor([(SHIFTS[name], 3)], tensor, 0, np.arange(4))
    assert result.dtype == dtype
    assert torch.equal((result.float() * (255 / white)).round().byte(), as_tensor(shifted(name, images)))


def test_shifts_stay_on_the_device():
    steps = [(shift, 3) for name, shift in SHIFTS.items() if name not in ON_THE_HOST]
    assert run_tensor(steps, torch.empty(2, 3, 12, 16, device="meta"), 0, np.arange(2)).is_meta


@pytest.mark.parametrize(
    ("images", "cause"),
    [
        (np.zeros((2, 8, 8, 3), np.float32), "uint8"),
        (np.zeros((2, 8, 8), np.uint8), r"\(N, H, W, C\)"),
        (np.zeros((2, 8, 8, 4), np.uint8), "1 or 3 channels"),
    ],
)
def test_other_forms_are_refused(images, cause):
    with pytest.raises(InputError, match=cause):
        shifted("fog", images)
