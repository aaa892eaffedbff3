"""Running image shifts on arrays and tensors, a chunk at a time."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.errors import InputError
from shiftgauge.data.pictures import by_size
from shiftgauge.shifts.draws import Draws
from shiftgauge.shifts.driver import Step
from shiftgauge.shifts.image.ops.pictures import PictureShift
from shiftgauge.shifts.image.ops.pixels import to_bytes, to_floats

# Values in a chunk. A CPU wants them in its cache, and a GPU wants few, large kernels.
_CPU_CHUNK = 2**19
_GPU_CHUNK = 2**25
# Padding and per-row draws outweigh the pixels of tiny images, so none counts for less than this.
_FEWEST_VALUES = 256


def run(steps: Sequence[Step], batch: Batch, seed: int, rows: Ints) -> Batch:
    """Shift uint8 images (N, H, W, C), or a list of (H, W, C) arrays, and return the same form."""
    if isinstance(batch, Tensor):
        return run_tensor(steps, batch.permute(0, 3, 1, 2), seed, rows).permute(0, 2, 3, 1)
    if isinstance(batch, np.ndarray):
        return _run_array(steps, batch, seed, rows)
    shifted = list(batch)
    for places in by_size(batch):
        group = _run_array(steps, np.stack([batch[place] for place in places]), seed, rows[places])
        for place, image in zip(places, group, strict=True):
            shifted[place] = image
    return shifted


def run_tensor(steps: Sequence[Step], images: Tensor, seed: int, rows: Ints) -> Tensor:
    """Shift a tensor (N, C, H, W), uint8 or float in [0, 1], and keep its dtype and device.

    Floats are rounded to 8 bits like bytes, so both give the pictures that `run` gives.
    """
    _check(images, rows)
    if not steps or images.numel() == 0:
        return images
    shifted = torch.empty_like(images)
    size = max(1, (_CPU_CHUNK if images.is_cpu else _GPU_CHUNK) // max(images[0].numel(), _FEWEST_VALUES))
    with torch.no_grad():
        for start in range(0, len(images), size):
            chunk = slice(start, start + size)
            if images.is_floating_point():
                shifted[chunk] = to_floats(
                    _run_chunk(steps, to_bytes(images[chunk].float()), seed, rows[chunk])
                )
            else:
                _store(_run_chunk(steps, images[chunk], seed, rows[chunk]), shifted[chunk])
    return shifted


def _run_array(steps: Sequence[Step], batch: NDArray[np.uint8], seed: int, rows: Ints) -> NDArray[np.uint8]:
    if batch.dtype != np.uint8 or batch.ndim != 4:
        raise InputError(
            f"Expected uint8 images of shape (N, H, W, C), got {batch.dtype} of shape {batch.shape}. "
            "Convert them to values from 0 to 255, with the channels last."
        )
    shifted: NDArray[np.uint8] = run(steps, on_device(batch, "cpu"), seed, rows).numpy()
    return shifted


def on_device(images: NDArray[np.uint8], device: str | torch.device) -> Tensor:
    # PyTorch takes neither read-only arrays nor negative strides.
    return torch.from_numpy(np.require(images, requirements=["C", "W"])).to(device)


def _run_chunk(steps: Sequence[Step], images: Tensor, seed: int, rows: Ints) -> Tensor:
    """From bytes to bytes. Rounding after each step makes a chain equal to its steps applied one by one."""
    for shift, severity in steps:
        if isinstance(shift.function, PictureShift):
            images = shift.function.on_bytes(images, severity)
        else:
            images = to_bytes(shift.function(to_floats(images), severity, Draws(seed, shift.name, rows)))
    return images


def _store(images: Tensor, target: Tensor) -> None:
    if images.stride(1) == target.stride(1):
        target.copy_(images)
        return
    # Interleaving is faster plane by plane, where the innermost loop is long.
    for channel in range(images.shape[1]):
        target[:, channel] = images[:, channel]


def _check(images: Tensor, rows: Ints) -> None:
    if images.ndim != 4 or images.shape[1] not in (1, 3):
        raise InputError(
            f"Expected images with 1 or 3 channels, got (N, C, H, W) = {tuple(images.shape)}. "
            "Convert them to grey or RGB, and check the order of the axes."
        )
    if images.dtype != torch.uint8 and not images.is_floating_point():
        raise InputError(f"Expected uint8 images, or floats in [0, 1], got {images.dtype}. Convert them.")
    if len(rows) != len(images):
        raise InputError(f"Expected one row number for each of {len(images)} images, got {len(rows)}.")
