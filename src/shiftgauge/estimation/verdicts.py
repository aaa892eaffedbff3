"""The one function that turns evidence into a verdict. docs/verdicts.md states its rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple, TypeAlias

from shiftgauge.core.errors import InputError, listed
from shiftgauge.tasks.base import Metric

Verdict: TypeAlias = Literal["deploy", "reject", "label"]
Kind: TypeAlias = Literal["exact", "guaranteed", "empirical"]

_GRAVEST_FIRST: tuple[Verdict, ...] = ("reject", "label", "deploy")
_SUREST_FIRST: tuple[Kind, ...] = ("exact", "guaranteed", "empirical")


@dataclass(frozen=True)
class Claim:
    """Where one source of evidence puts a metric."""

    low: float
    high: float
    kind: Kind = "empirical"
    require: float | None = None
    """The requirement that came with it."""

    def excludes(self, other: "Claim") -> bool:
        return self.high < other.low or other.high < self.low


class Decision(NamedTuple):
    verdict: Verdict | None
    reservations: tuple[str, ...] = ()
    """Sentences that qualify a "deploy". Whatever prints the verdict prints these."""
    require: float | None = None
    """The strictest that was given."""
    basis: Claim | None = None
    rejected_segments: tuple[str, ...] = ()


def decide(
    metric: Metric,
    claims: Sequence[Claim],
    require: float | None = None,
    *,
    segments: Mapping[str, Claim] | None = None,
    objections: Iterable[str] = (),
) -> Decision:
    """The verdict of the surest claim that decides, or else "label". None if nothing is required.

    Args:
        claims: About the same rows. There are none if the metric has no value on them.
        segments: About parts of those rows, by name.
        objections: Whatever else speaks against deploying, such as a standing alarm, as sentences.
    """
    strictest = strictest_of(metric, require, *(claim.require for claim in claims))
    if strictest is None:
        return Decision(None)

    def alone(claim: Claim) -> Verdict:
        worst, best = metric.worst_and_best(claim.low, claim.high)
        needed = metric.goodness(strictest)
        return "deploy" if worst >= needed else "reject" if best < needed else "label"

    ranked = sorted(claims, key=lambda one: (_SUREST_FIRST.index(one.kind), _GRAVEST_FIRST.index(alone(one))))
    sure = [claim for claim in ranked if claim.kind != "empirical"]
    # An estimate that the labels rule out decides nothing.
    standing = sure + [claim for claim in ranked[len(sure) :] if not any(map(claim.excludes, sure))]
    basis = next((claim for claim in standing if alone(claim) != "label"), next(iter(standing), None))
    verdict = alone(basis) if basis else "label"
    rejected = tuple(name for name, claim in (segments or {}).items() if alone(claim) == "reject")
    if verdict != "deploy":
        return Decision(verdict, (), strictest, basis, rejected)
    reservations = [
        f"Other evidence misses the requirement: it puts the {metric.title} at "
        f"{' to '.join(dict.fromkeys(map(metric.shown, (claim.low, claim.high))))} ({claim.kind})."
        for claim in ranked
        if alone(claim) == "reject"
    ]
    if rejected:
        reservations.append(missed_in(rejected))
    return Decision(verdict, tuple(dict.fromkeys([*reservations, *objections])), strictest, basis, rejected)


def strictest_of(metric: Metric, *requirements: float | None) -> float | None:
    return max((value for value in requirements if value is not None), key=metric.goodness, default=None)


def missed_in(segments: Sequence[str]) -> str:
    return f"It misses the requirement in the segment{'s' * (len(segments) > 1)} {listed(segments)}."


def gravest(verdicts: Iterable[Verdict | None]) -> Verdict | None:
    return min(filter(None, verdicts), key=_GRAVEST_FIRST.index, default=None)


def worded(verdict: Verdict, reservations: Sequence[str]) -> str:
    """The verdict as it is printed, with the reservations to follow."""
    return f"{verdict} with reservations" if reservations else verdict


def check_level(level: float) -> None:
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"Expected a level between 0 and 1, such as 0.9, got {level!r}.")
