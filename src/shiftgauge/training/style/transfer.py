"""An encoder, a decoder trained to undo it, and a bank of styles."""

import copy
import math
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from shiftgauge.core import progress as bars
from shiftgauge.core.arrays import Batch
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.data import as_batch, open_data
from shiftgauge.models.pytorch import device_named
from shiftgauge.shifts.image.ops.pixels import luminance, to_bytes
from shiftgauge.storage.files import PathLike
from shiftgauge.training.examples import Form
from shiftgauge.training.loop import check_finite
from shiftgauge.training.networks import Standardise
from shiftgauge.training.seeding import generator, seeded
from shiftgauge.training.style.encoder import DEFAULT, HALF_SIZE, load_encoder

_BATCH = 8
_WIDEST = 32
_RATE = 0.004
_STYLE_WEIGHT = 10.0
_PIXEL_WEIGHT = 100.0
_PIXELS_AT_ONCE = 2**17
_SMALLEST_SIDE = 8


def statistics(features: Tensor) -> Tensor:
    """Each image's channel means and deviations, of shape (N, 2, C, 1, 1)."""
    mean = features.mean((2, 3), keepdim=True)
    return torch.stack([mean, ((features - mean).square().mean((2, 3), keepdim=True) + 1e-5).sqrt()], dim=1)


def adain(content: Tensor, style: Tensor, strength: Tensor | float) -> Tensor:
    """Move features the share `strength` of the way to having the `statistics` in `style`."""
    mean, std = statistics(content).unbind(1)
    return content + strength * ((content - mean) / std * style[:, 1] + style[:, 0] - content)


def _decoder(styles: Tensor) -> nn.Module:
    """For features like those whose `statistics` are `styles`."""
    mean, std = styles.mean(0).flatten(1)
    # A channel that the styles barely excite must not be blown up.
    scale = Standardise(mean.tolist(), (std + 0.1 * std.mean()).tolist(), axes=3)
    wide = min(len(mean), _WIDEST)
    return nn.Sequential(
        scale,
        nn.Conv2d(len(mean), wide, 3, padding=1),
        nn.ReLU(),
        nn.Conv2d(wide, 2 * wide, 1),
        nn.ReLU(),
        nn.Conv2d(2 * wide, 12, 3, padding=1),
        nn.PixelShuffle(2),
    )


class StyleTransfer:
    """A transform that repaints each image in a random style: decode((1 − α)f + α(σₛ(f − μ)/σ + μₛ)).

    f is the image's features under a pretrained encoder, μ and σ their channel means and deviations, and
    μₛ and σₛ those of a style image (Huang and Belongie 2017). The decoder is trained here on the paper's
    content and style losses. Unlike the paper's, the features have half the image's size, not an eighth,
    and the decoder also learns to restore unstyled pixels, so that a minute of training serves small images.

        paint = StyleTransfer(photos, "paintings/", strength=0.3)
        paint(photos[:8], np.random.default_rng(0))

    Args:
        content: Images, or their path, like those that will be repainted.
        styles: Images, or their path. They are resized to the content's size.
        strength: α, or a range from which each image draws it.
        encoder: A ResNet or VGG, as a hub name or a folder that holds model.safetensors.
        steps: The decoder's training steps.
    """

    def __init__(
        self,
        content: Any,
        styles: Any,
        *,
        strength: float | tuple[float, float] = (0.1, 0.5),
        encoder: PathLike = DEFAULT,
        steps: int = 1000,
        device: str | torch.device = "cpu",
        seed: int = 0,
        progress: bool | None = None,
    ):
        whole(steps, "steps", 0)
        whole(seed, "seed", 0)
        self._strength, self._device = strength_range(strength), device_named(device)
        data = open_data(content, modality="image")
        height, width = data.rows.take(np.arange(1))[0].shape[:2]
        if min(height, width) < _SMALLEST_SIDE:
            raise InputError(f"Style transfer needs {_SMALLEST_SIDE} pixels a side, got {height}×{width}.")
        self._form = Form(modality="image", shape=(3, height, width))
        self._encoder = load_encoder(encoder).to(self._device)
        self._styles = self._statistics_of(styles)
        with seeded(generator(seed, "decoder")):
            self.decoder = _decoder(self._styles[HALF_SIZE]).to(self._device)
        optimiser = torch.optim.Adam(self.decoder.parameters(), fused=True)
        for number in bars.steps(range(steps), steps, "Training the decoder", progress if steps else False):
            rng = generator(seed, "decoder step", number)
            images = self._form.conformed(data.rows.take(rng.integers(len(data.rows), size=_BATCH)))
            with torch.enable_grad():
                loss = self._loss(self._form.tensor(images, self._device), rng)
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
            check_finite(loss, self.decoder.parameters(), f"step {number + 1:,} of the decoder")
            optimiser.param_groups[0]["lr"] = _RATE * min(1, (number + 1) / 20, 2 * (1 - number / steps))
            optimiser.step()

    def using(self, styles: Any = None, strength: float | tuple[float, float] | None = None) -> Self:
        """The same decoder with other styles, such as unseen ones for a test, or another strength."""
        other = copy.copy(self)
        other._styles = self._styles if styles is None else self._statistics_of(styles)
        other._strength = self._strength if strength is None else strength_range(strength)
        return other

    def __call__(self, batch: Batch, rng: np.random.Generator) -> Batch:
        images = as_batch(batch, "image")[1]
        if isinstance(images, list):
            return [self(image[None], rng)[0] for image in images]
        styles = self._styles[HALF_SIZE][rng.integers(len(self._styles[HALF_SIZE]), size=len(images))]
        strengths = styles.new_tensor(rng.uniform(*self._strength, (len(images), 1, 1, 1)))
        result = np.empty_like(images)
        with torch.no_grad():
            for part in _chunks(len(images), images.shape[1] * images.shape[2]):
                rgb = self._form.tensor(images[part], self._device).expand(-1, 3, -1, -1)
                painted = self._decoded(
                    adain(self._encoder.restyled(rgb), styles[part], strengths[part]), rgb
                )
                painted = painted if images.shape[3] == 3 else luminance(painted)
                result[part] = to_bytes(painted).permute(0, 2, 3, 1).cpu().numpy()
        return result

    def _statistics_of(self, styles: Any) -> list[Tensor]:
        """For each stage of the encoder, every style's statistics."""
        rows, found = open_data(styles, modality="image").rows, []
        for part in _chunks(len(rows), math.prod(self._form.shape[1:])):
            images = self._form.conformed(rows.take(np.arange(len(rows))[part]))
            found.append(
                [statistics(each) for each in self._encoder(self._form.tensor(images, self._device))]
            )
        return [torch.cat(stage) for stage in zip(*found, strict=True)]

    def _decoded(self, features: Tensor, like: Tensor) -> Tensor:
        images: Tensor = self.decoder(features)[:, :, : like.shape[2], : like.shape[3]] + 0.5
        return images

    def _loss(self, images: Tensor, rng: np.random.Generator) -> Tensor:
        features, chosen = (
            self._encoder.restyled(images),
            rng.integers(len(self._styles[HALF_SIZE]), size=len(images)),
        )
        wanted = adain(features, self._styles[HALF_SIZE][chosen], 1.0)
        found = self._encoder(self._decoded(wanted, images))
        style = sum(
            2 * functional.mse_loss(statistics(stage), styles[chosen]) / styles.square().mean()
            for stage, styles in zip(found, self._styles, strict=True)
        )
        # Relative to the features' size, so that one set of weights suits every encoder.
        content = functional.mse_loss(found[HALF_SIZE], wanted) / wanted.square().mean()
        pixels = functional.mse_loss(self._decoded(features, images), images)
        return content + _STYLE_WEIGHT * style + _PIXEL_WEIGHT * pixels


def strength_range(strength: Any) -> tuple[float, float]:
    ends = list(strength) if isinstance(strength, tuple | list) and len(strength) == 2 else [strength] * 2
    for end in ends:
        between(end, "strength", 0, 1)
    return min(ends), max(ends)


def _chunks(count: int, pixels: int) -> list[slice]:
    size = max(1, _PIXELS_AT_ONCE // pixels)
    return [slice(start, start + size) for start in range(0, count, size)]
