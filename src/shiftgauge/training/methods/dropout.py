"""Monte Carlo dropout."""

from dataclasses import dataclass

from shiftgauge.core.checks import positive, whole
from shiftgauge.core.errors import InputError
from shiftgauge.training.averaging import DROPOUTS
from shiftgauge.training.method import Method, Run

_USUAL_RATE = 0.3


@dataclass(frozen=True)
class MCDropout(Method):
    """Train with dropout, and predict the mean probabilities of `samples` masks (Gal and Ghahramani 2016).

    `rate` sets every dropout layer's. By default they keep their own, or get 0.3 if all are 0. The masks are
    drawn once, after training, so that a row always gets the same answer and a leaflet can know the model.

    >>> MCDropout(rate=0.5, samples=20).samples
    20
    """

    rate: float | None = None
    samples: int = 10

    def __post_init__(self) -> None:
        whole(self.samples, "samples")
        if self.rate is not None:
            positive(self.rate, "rate", 0.95)

    def prepare(self, run: Run) -> None:
        layers = [part for part in run.network.modules() if isinstance(part, DROPOUTS)]
        if not layers:
            raise InputError("MC dropout needs a network with dropout layers. Add an nn.Dropout to it.")
        if self.rate is not None or not any(layer.p for layer in layers):
            for layer in layers:
                layer.p = self.rate or _USUAL_RATE
