"""Pictures as a viewer shows them: upright, 8 bits deep, and on white where they are transparent."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shiftgauge.core.arrays import Batch, Ints
from shiftgauge.core.errors import InputError

Pixels: TypeAlias = NDArray[np.uint8]

DEEP_GREYS = ("I;16", "I;16L", "I;16B", "I;16N", "I", "F")
_BITS_TAG, _PHOTOMETRIC_TAG, _WHITE_IS_ZERO = 258, 262, 0


def is_grey(picture: Any) -> bool:
    if picture.mode in ("P", "PA"):
        palette = picture.getpalette()
        return bool(palette[0::3] == palette[1::3] == palette[2::3])
    return picture.mode in ("1", "L", "LA", *DEEP_GREYS)


def as_shown(picture: Any) -> Pixels:
    """A PIL image as (H, W, 1) or (H, W, 3)."""
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(picture)
    if picture.mode in DEEP_GREYS:
        # PIL's own conversion clips at 255, and only up to 8 bits does it heed WhiteIsZero.
        levels = np.nan_to_num(np.asarray(upright))
        shown = np.asarray(((levels / _white(picture, levels)).clip(0, 1) * 255).round(), dtype=np.uint8)
        negative = getattr(picture, "tag_v2", {}).get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO
        return (~shown if negative else shown)[..., None]
    mode = ("L" if is_grey(picture) else "RGB") + ("A" if picture.has_transparency_data else "")
    return on_white(np.atleast_3d(np.array(upright.convert(mode))))


def _white(picture: Any, levels: NDArray[Any]) -> int:
    """Floats and 32-bit integers state no range, so it is the usual one that keeps their levels apart."""
    if picture.mode not in ("I", "F") or (picture.format in ("PNG", "PPM") and picture.mode == "I"):
        return 4095 if getattr(picture, "tag_v2", {}).get(_BITS_TAG) == (12,) else 65535
    low, high = float(levels.min()), float(levels.max())
    # Resampling makes floats overshoot a little.
    whites, slack = ((1, 255, 65535), 0.2) if picture.mode == "F" else ((255, 65535), 0)
    for white in whites:
        kept_apart = white == 1 or high >= white / 8 or (white == 255 and not (levels % 1).any())
        if kept_apart and -slack * white <= low and high <= (1 + slack) * white:
            return white
    raise InputError(
        f"Expected an image's levels to span 0 to 1, 255 or 65,535, got {low:.6g} to {high:.6g}. "
        "Scale the images as the model expects, and save them with 8 or 16 bits."
    )


def on_white(pixels: Pixels) -> Pixels:
    """Blend away the alpha channel, which is the last of two or four."""
    if pixels.shape[-1] not in (2, 4):
        return pixels
    alpha = pixels[..., -1:].astype(np.uint16)
    return np.asarray((pixels[..., :-1] * alpha + 255 * (255 - alpha) + 127) // 255, dtype=np.uint8)


def by_size(images: Sequence[Pixels]) -> list[Ints]:
    """The rows of each shape."""
    groups: dict[tuple[int, ...], list[int]] = {}
    for row, image in enumerate(images):
        groups.setdefault(image.shape, []).append(row)
    return [np.array(rows) for rows in groups.values()]


def gathered(images: Sequence[Pixels], channels: int) -> Batch:
    """One array if the images have one size, or else a list. Grey ones are widened to `channels`."""
    widened = [image if image.shape[2] == channels else image.repeat(channels, axis=2) for image in images]
    return np.stack(widened) if len({image.shape for image in widened}) == 1 else widened
