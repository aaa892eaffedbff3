"""Training on repainted images."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from shiftgauge.core.arrays import Batch
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.storage.files import PathLike
from shiftgauge.training.method import Method, Run
from shiftgauge.training.methods.augment import Augment
from shiftgauge.training.style.encoder import DEFAULT
from shiftgauge.training.style.transfer import StyleTransfer, strength_range


@dataclass(frozen=True)
class AdaIN(Method):
    """Train a `StyleTransfer`'s decoder on the training images, then repaint a `share` of each batch.

    The other arguments are those of `StyleTransfer`. Checkpoints keep the decoder.

    >>> AdaIN("paintings/", strength=0.1).encoder
    'timm/resnet18.a1_in1k'
    """

    styles: Any
    strength: float | tuple[float, float] = (0.1, 0.5)
    share: float = 0.5
    encoder: PathLike = DEFAULT
    steps: int = 1000

    def __post_init__(self) -> None:
        strength_range(self.strength)
        between(self.share, "share", 0, 1)
        whole(self.steps, "steps")

    def prepare(self, run: Run) -> None:
        if run.form.modality != "image":
            raise InputError(f"AdaIN repaints images, but this is a {run.form.modality}. Use another method.")
        transfer = StyleTransfer(
            run.examples.rows,
            self.styles,
            strength=self.strength,
            encoder=self.encoder,
            steps=0 if run.resuming else self.steps,
            device=run.device,
            seed=run.seed,
            progress=run.progress,
        )
        run.state |= transfer.decoder.state_dict(prefix="decoder.")
        run.helpers[id(self)] = Augment(transfer, share=self.share)

    def shift(self, rows: Batch, run: Run, rng: np.random.Generator) -> Batch:
        return run.helpers[id(self)].shift(rows, run, rng)
