"""Training a model of one letter."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from shiftgauge.applications.handwriting import model
from shiftgauge.applications.handwriting.strokes import END, Character
from shiftgauge.core import progress as bars
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError, listed, require_extra

if TYPE_CHECKING:
    from torch import Generator, Tensor

    from shiftgauge.applications.handwriting.network import Network

_LATENT, _COMPONENTS, _BATCH, _LEARNING_RATE = 4, 3, 64, 0.01


def train(
    characters: Iterable[Character],
    letter: str | None = None,
    *,
    stretch: float = 0.1,
    steps: int = 500,
    points: int = 24,
    hidden: int = 48,
    seed: int = 0,
    progress: bool | None = None,
) -> model.LetterModel:
    """Train the simplified Sketch-RNN (Ha and Eck 2018; Sarr 2023, section 7.2) on one letter.

    The loss is the negative ELBO, KL(q(z | x) ‖ N(0, I)) − E log p(x | z). The KL term's weight rises from
    0 to 1 over the first third of the steps. Unlike the paper, characters are brought to one size and
    resampled evenly, and the mixture's deviations have a floor.

    Args:
        letter: Which of the characters to learn. Not needed when they are all one letter.
        stretch: At each step, multiply each example's x and y by factors from U[1 − stretch, 1 + stretch].
            0 turns the augmentation off.
        points: About how many points a character is resampled to.
        hidden: The size of the decoder's state.

    >>> ticks = [Character("v", "me", [[[0, 0], [width, 9], [2 * width, 0]]]) for width in (3, 4, 5)]
    >>> [sample.letter for sample in train(ticks, steps=2).sample(2)]
    ['v', 'v']
    """
    between(stretch, "stretch", 0, 0.9)
    whole(steps, "steps", 1, 1_000_000)
    whole(points, "points", 2, model.MOST_POINTS)
    whole(hidden, "hidden", 2, model.MOST_HIDDEN)
    whole(seed, "seed", 0, 2**31 - 1)
    examples = examples_of(list(characters), letter)
    unscaled = model.sequences(examples, points)
    scale = float(unscaled[unscaled[..., END] == 0][:, :2].std())
    if len(examples) < 2 or scale == 0:
        raise InputError(f"Training needs at least two examples of {examples[0].letter!r} that are not dots.")
    require_extra("torch", "train", "Training a handwriting model")
    from shiftgauge.applications.handwriting.network import Network
    from shiftgauge.applications.weights import seeded, weights_of

    rows, sizes = model.scaled(unscaled, scale), (hidden, _LATENT, _COMPONENTS)
    network = seeded(lambda: Network(*sizes), seed)
    _optimise(network, rows, stretch, steps, seed, progress)
    codes = network.requires_grad_(False).encode(rows)
    contents = model.LetterRecord(
        letter=examples[0].letter,
        writers=tuple(dict.fromkeys(example.writer for example in examples)),
        stretch=stretch,
        points=points,
        longest=rows.shape[1] - 1,
        scale=scale,
        sizes=sizes,
        weights=weights_of(network),
        code_means=codes.mean.numpy(),
        code_deviations=codes.stddev.numpy(),
    )
    return model.LetterModel(contents)


def examples_of(characters: Sequence[Character], letter: str | None) -> list[Character]:
    letters = list(dict.fromkeys(character.letter for character in characters))
    if letter is None and len(letters) > 1:
        raise InputError(f"The characters are of {len(letters)} letters ({listed(letters)}). Name one.")
    examples = [character for character in characters if letter in (None, character.letter)]
    if not examples:
        raise InputError(f"There is no example of {letter or 'any letter'!r}. Found: {listed(letters, 100)}.")
    return examples


def stretched(rows: "Tensor", stretch: float, generator: "Generator") -> "Tensor":
    import torch

    factors = 1 + stretch * (2 * torch.rand(len(rows), 1, 2, generator=generator) - 1)
    return torch.cat([rows[..., :2] * factors, rows[..., 2:]], dim=2)


def _optimise(
    network: "Network", rows: "Tensor", stretch: float, steps: int, seed: int, progress: bool | None
) -> None:
    import torch

    generator = torch.Generator().manual_seed(seed)
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE, foreach=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for step in bars.steps(range(steps), steps, "Training", progress):
        batch = stretched(rows[torch.randperm(len(rows), generator=generator)[:_BATCH]], stretch, generator)
        optimiser.zero_grad()
        torch.autograd.backward(network.loss(batch, min(1, 3 * step / steps), generator))
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
