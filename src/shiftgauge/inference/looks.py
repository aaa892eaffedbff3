"""A few plain measures of how raw rows look. Scores fall alike under any damage, but these tell which."""

import numpy as np

from shiftgauge.core.arrays import Batch, Floats, Ints, Modality, is_tensor
from shiftgauge.core.predictions import Inputs

_ROWS_COMPARED = 24
_SIDE, _LETTERS, _STEPS = 32, 2000, 512
_FAINT = 0.004  # One grey level: it keeps the ratios of flat images finite.
_LOOKED_AT_ONCE = 50


def looks_of(modality: Modality, batch: Batch) -> Floats:
    """A row for each row. Only a part of a large one is read."""
    if modality == "text":
        return np.array([_text(text[:_LETTERS]) for text in batch])
    if modality == "signal":
        return _signals(np.nan_to_num(batch[..., :_STEPS].astype(float)).clip(-1e30, 1e30))
    if isinstance(batch, list):
        return np.vstack([_images(image[None]) for image in batch])
    return _images(batch.cpu().numpy() if is_tensor(batch) else batch)


def change_in_looks(modality: Modality, clean: Batch, shifted: Batch) -> tuple[float, ...]:
    """The mean change in a few rows. Tables have none, since their columns say more."""
    if modality == "table":
        return ()
    before, after = (looks_of(modality, batch[:_ROWS_COMPARED]).mean(axis=0) for batch in (clean, shifted))
    return tuple((after - before).round(4).tolist())


def _size(values: Floats) -> Floats:
    return np.asarray(
        np.abs(values).reshape(len(values), -1).mean(axis=1) if values.size else 0 * values.sum()
    )


def _planes(images: Batch) -> Floats:
    """With the channels first, since a mean over a short last axis is slow."""
    return np.ascontiguousarray(images.transpose(0, 3, 1, 2), dtype=np.float32)


def _images(images: Batch) -> Floats:
    """Tone and colour from all over the image, and texture from neighbouring pixels in its middle."""
    height, width = images.shape[1:3]
    top, left = max(height - _SIDE, 0) // 2, max(width - _SIDE, 0) // 2
    coarse = _planes(images[:, :: -(-height // _SIDE), :: -(-width // _SIDE)]) / 255
    middle, grey = (
        _planes(images[:, top : top + _SIDE, left : left + _SIDE]).mean(axis=1) / 255,
        coarse.mean(axis=1),
    )
    colour, contrast = coarse - grey[:, None], grey.std(axis=(1, 2)) + _FAINT
    down, across = np.diff(middle, axis=1), np.diff(middle, axis=2)
    slopes = _size(down) + _FAINT, _size(across) + _FAINT
    bends = _size(np.diff(down, axis=1)) + _size(np.diff(across, axis=2)) + _FAINT
    parts = [
        *(
            _size(grey),
            _size(grey < 0.03),
            _size(grey > 0.97),
            _size(grey[:, [0, -1]]),
            _size(grey[..., [0, -1]]),
        ),
        *(_size(colour), colour[:, 0].mean(axis=(1, 2)), colour[:, -1].mean(axis=(1, 2))),
        *(np.log(contrast), np.log(sum(slopes) / contrast), np.log(slopes[0] / slopes[1])),
        *(
            np.log(bends / sum(slopes)),
            np.log(np.sqrt(_size(across**2) + _FAINT**2) / slopes[1]),
            _size(across == 0),
        ),
    ]
    return np.column_stack(np.broadcast_arrays(*parts)).astype(float)


def _signals(signals: Floats) -> Floats:
    """Each channel's level, size, roughness, peaks and wander: their means and spreads over the channels."""
    centred = signals - signals.mean(axis=2, keepdims=True)
    sizes = centred.std(axis=2)
    faint = 0.01 * sizes.mean(axis=1, keepdims=True) + 1e-12
    slopes = np.diff(centred, axis=2, prepend=centred[..., :1])
    rough, bends = slopes.std(axis=2) + faint, np.diff(slopes, axis=2, prepend=0).std(axis=2) + faint
    halves = np.abs(centred[..., : signals.shape[2] // 2 + 1].mean(axis=2))
    level, sizes = np.abs(signals.mean(axis=2)) + faint, sizes + faint
    ratios = level, sizes, rough / sizes, bends / rough, (np.abs(centred).max(axis=2) + faint) / sizes
    parts = np.stack([*np.log(ratios), halves / sizes, (slopes == 0).mean(axis=2)], axis=1)
    return np.hstack([parts.mean(axis=2), parts[:, :2].std(axis=2)])


def _text(text: str) -> list[float]:
    """Lengths, the kinds of character, and the letters that typing and reading errors change most."""
    words, letters, small = text.split(), max(len(text), 1), text.lower()
    kinds = [sum(map(test, text)) for test in (str.isupper, str.isdigit, str.isalpha, str.isascii)]
    groups = [sum(map(small.count, group)) for group in ("aeiou", "tnsrh", "qzxjkv", ".,;:!?", "<>&#@/")]
    shares = [(count / letters) ** 0.5 for count in (*kinds[:2], *groups, len(text) - kinds[3])]
    repeated = sum(map(str.__eq__, words, words[1:])) / (len(words) + 1)
    return [np.log(letters), np.log(letters / (len(words) + 1)), kinds[2] / letters, repeated**0.5, *shares]


def read_looks(inputs: Inputs, rows: Ints) -> Floats:
    """A few rows at a time, since images may be large."""
    parts = np.array_split(inputs.rows[rows], -(-len(rows) // _LOOKED_AT_ONCE))
    return np.vstack([looks_of(inputs.modality, inputs.table.take(part)) for part in parts])
