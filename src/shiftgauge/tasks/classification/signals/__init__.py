"""Label-free signals: numbers that move with accuracy and need no labels. docs/method.md lists them."""

import threading
from contextlib import ExitStack

from threadpoolctl import ThreadpoolController

from shiftgauge.tasks.classification.signals import confidence, corrected, distances
from shiftgauge.tasks.classification.signals.reading import Reading
from shiftgauge.tasks.classification.signals.reference import Reference, describe_source
from shiftgauge.tasks.classification.signals.registry import SIGNALS

__all__ = [
    "SIGNALS",
    "Reading",
    "Reference",
    "confidence",
    "corrected",
    "describe_source",
    "distances",
    "measure",
]

_POOLS, _POOLS_TURN = ThreadpoolController(), threading.Lock()
_SCORES_FOR_THREADS = 2_000_000


def measure(reading: Reading) -> dict[str, float]:
    """Every signal whose input is at hand."""
    usable = {None, *reading.inputs}
    with ExitStack() as limits:
        # BLAS wakes its threads even for small matrices, and on a busy machine waits long for them.
        if reading.predictions.log_probabilities.size < _SCORES_FOR_THREADS:
            limits.enter_context(_POOLS_TURN)
            limits.enter_context(_POOLS.limit(limits=1, user_api="blas"))
        return {name: signal.function(reading) for name, signal in SIGNALS.items() if signal.needs in usable}
