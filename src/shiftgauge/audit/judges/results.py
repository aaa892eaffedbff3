"""What an audit's labels show about its judges."""

from dataclasses import dataclass

from shiftgauge.audit.pool import Witness


@dataclass(frozen=True)
class Judge:
    name: str
    answered: int
    """How many of the audit's rows it answered."""
    value: float | None
    """The figure that its answers alone give. None if they are text, or are not on the grades' scale."""
    bias: float | None
    """That figure less the audit's best guess."""
    bias_low: float | None
    bias_high: float | None
    """These two hold whenever the audit's interval does, so for all the judges at once."""


def judge_of(witness: Witness, estimate: float | None, low: float, high: float) -> Judge:
    own = witness.value
    gaps = (None if own is None or truth is None else own - truth for truth in (estimate, high, low))
    return Judge(witness.name, witness.answered, own, *gaps)
