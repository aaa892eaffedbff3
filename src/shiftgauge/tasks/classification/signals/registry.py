"""The list of signals. Each is one function from a reading to a number."""

from collections.abc import Callable
from dataclasses import dataclass

from shiftgauge.tasks.classification.signals.reading import Reading

SignalFunction = Callable[[Reading], float]


@dataclass(frozen=True)
class Signal:
    function: SignalFunction
    needs: str | None
    """The optional input that it cannot do without: "features", "second" or "views"."""


SIGNALS: dict[str, Signal] = {}


def signal(needs: str | None = None) -> Callable[[SignalFunction], SignalFunction]:
    def add(function: SignalFunction) -> SignalFunction:
        SIGNALS[function.__name__] = Signal(function, needs)
        return function

    return add
