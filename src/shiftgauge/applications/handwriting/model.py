"""A trained model of one letter, and its file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

import numpy as np
from pydantic import Field

from shiftgauge.applications.handwriting.strokes import END, Character, boxed, resampled
from shiftgauge.core.arrays import Floats
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.storage import records
from shiftgauge.storage.arrays import Array
from shiftgauge.storage.files import PathLike

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from shiftgauge.applications.handwriting.network import Network

TEMPERATURE = 0.25
MOST_POINTS, MOST_HIDDEN = 500, 1024
_KIND = "handwriting model"
_Size = Annotated[int, Field(ge=1, le=MOST_HIDDEN)]


class LetterRecord(records.Record):
    letter: str
    writers: tuple[str, ...]
    stretch: float
    points: _Size
    longest: Annotated[int, Field(ge=1, le=100_000)]
    """The most points in a training sequence. No sample runs on past it."""
    scale: Annotated[float, Field(gt=0)]
    """The deviation of the training offsets, by which the network's offsets are divided."""
    sizes: tuple[_Size, _Size, _Size]
    weights: dict[str, Array]
    code_means: Array
    code_deviations: Array
    """The posterior of each training example's code."""


def sequences(characters: Sequence[Character], points: int) -> Floats:
    """Stroke-5 sequences of the characters at one size and spacing, padded with end rows."""
    if not len(characters):
        raise InputError("There are no characters. Give at least one.")
    each = [resampled(boxed(character), points).stroke5() for character in characters]
    longest = max(map(len, each))
    return np.stack([np.pad(rows, ((0, longest - len(rows)), (0, 0)), "edge") for rows in each])


def scaled(rows: Floats, scale: float) -> "Tensor":
    import torch

    return torch.tensor(rows / [scale, scale, 1, 1, 1], dtype=torch.float32)


@dataclass(frozen=True, eq=False, repr=False)
class LetterModel:
    """Made by `train` or `load`. The characters that it gives have a longer side of about 1."""

    _contents: LetterRecord

    @property
    def letter(self) -> str:
        return self._contents.letter

    @property
    def writers(self) -> tuple[str, ...]:
        """Whose characters it was trained on."""
        return self._contents.writers

    def save(self, path: PathLike) -> None:
        records.save(self._contents, path, _KIND)

    def sample(
        self, count: int = 10, *, temperature: float = TEMPERATURE, prior: bool = False, seed: int = 0
    ) -> list[Character]:
        """Write new characters.

        Args:
            temperature: 0 takes the likeliest path for each code, and 1 is the model's own distribution.
            prior: Draw the codes from N(0, I), as Ha and Eck do. By default each comes from the posterior
                of a random training example, since few examples leave much of the prior unlearned.
        """
        whole(count, "count", 1, 10_000)
        generator, stored = _generator(seed), self._contents
        import torch

        codes = torch.randn(count, stored.code_means.shape[1], generator=generator)
        if not prior:
            examples = torch.randint(len(stored.code_means), (count,), generator=generator).numpy()
            codes = torch.tensor(
                stored.code_means[examples] + stored.code_deviations[examples] * codes.numpy()
            )
        return self._write(codes.float(), temperature, generator)

    def reconstruct(
        self, characters: Sequence[Character], *, temperature: float = 0.0, seed: int = 0
    ) -> list[Character]:
        """Encode each character, and write it again from the mean of its code."""
        generator = _generator(seed)
        return self._write(self._network.encode(self._rows(characters)).mean, temperature, generator)

    def log_likelihood(self, characters: Sequence[Character], *, draws: int = 200, seed: int = 0) -> Floats:
        """Each character's log-likelihood in nats a point, with lengths in units of its longer side.

        It is the importance-weighted bound log mean_k p(x | z_k) p(z_k) / q(z_k | x), with `draws` codes
        from the encoder. In expectation that lies below the true value, and nears it as `draws` grows.
        """
        whole(draws, "draws", 1, 10_000)
        generator = _generator(seed)
        rows = self._rows(characters)
        bounds = np.array([self._network.evidence(one, draws, generator) for one in rows])
        points = (1 - rows[..., END]).sum(1).numpy()
        return np.asarray(bounds / points - 2 * math.log(self._contents.scale))

    @cached_property
    def _network(self) -> "Network":
        from shiftgauge.applications.handwriting.network import Network
        from shiftgauge.applications.weights import restored

        return restored(lambda: Network(*self._contents.sizes), self._contents.weights).requires_grad_(False)

    def _rows(self, characters: Sequence[Character]) -> "Tensor":
        return scaled(sequences(characters, self._contents.points), self._contents.scale)

    def _write(self, codes: "Tensor", temperature: float, generator: "Generator") -> list[Character]:
        between(temperature, "temperature", 0, 5)
        written = self._network.write(codes, self._contents.longest, temperature, generator).numpy()
        written[..., :2] *= self._contents.scale
        return [Character.from_stroke5(rows, self.letter, "model") for rows in written]


def _generator(seed: int) -> "Generator":
    whole(seed, "seed", 0, 2**31 - 1)
    require_extra("torch", "train", "A handwriting model")
    import torch

    return torch.Generator().manual_seed(seed)


def load(path: PathLike) -> LetterModel:
    """Read what `LetterModel.save` wrote. The file is JSON, and nothing in it is unpickled."""
    return LetterModel(records.load(LetterRecord, path, _KIND))
