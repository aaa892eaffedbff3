"""What would narrow an interval that is too wide to decide."""

import math
from dataclasses import replace

from scipy.special import ndtri

from shiftgauge.estimation import learned
from shiftgauge.estimation.evidence import Interval, sampling_variance
from shiftgauge.estimation.explanations import Explanations
from shiftgauge.estimation.result import NextStep

_WORTH_NAMING = 0.005
_MORE = 10
_CLOSEST_GAP = 0.03
# An interval that stays valid whenever labelling stops needs about this many times the labels of a fixed one.
_ANYTIME_COST = 2.0


def next_steps(
    accounts: Explanations, tier: str, interval: Interval, level: float, require: float, rows: int
) -> list[NextStep]:
    """Each label-free option with the width that it would give, narrowest first, and then labelling."""

    def width(supposed: Explanations, supposed_tier: str) -> float:
        found = learned.estimate(supposed, learned.shipped()[supposed_tier], level)
        return found.high - found.low

    base, plus, shares = tier.partition("+")
    more_rows = replace(accounts, rows=_MORE * accounts.rows)
    more_source = replace(
        accounts, source_rows=_MORE * accounts.source_rows, recall_noise=accounts.recall_noise / _MORE**0.5
    )
    options = {
        "more_rows": (f"{_MORE} times the new rows", width(more_rows, tier)),
        "more_source_rows": (f"a fit on {_MORE} times the labelled rows", width(more_source, tier)),
    }
    if not shares:
        options["class_shares"] = ("the new data's class shares", width(accounts, f"{base}+shares"))
    if base == "scores":
        options["model"] = ("the model itself to stress", width(accounts, f"model{plus}{shares}"))
    if base == "model":
        options["second_model"] = ("a second model", width(accounts, f"pair{plus}{shares}"))
    now, supposed_now = interval.high - interval.low, width(accounts, tier)
    steps = [
        NextStep(
            code,
            f"With {what}, the interval would be about {now * new / supposed_now * 100:.0f} points wide.",
            now * new / supposed_now,
        )
        for code, (what, new) in options.items()
        if new < supposed_now - _WORTH_NAMING
    ]
    return [*sorted(steps, key=lambda step: step.width), labels_step(interval, level, require, rows)]


def labels_step(interval: Interval, level: float, require: float, rows: int) -> NextStep:
    # The truth is only known to lie in the interval, so plan for a typical distance from the requirement.
    gap = max(abs(interval.value - require), (interval.high - interval.low) / 4, _CLOSEST_GAP)
    needed = _ANYTIME_COST * ndtri((1 + level) / 2) ** 2 * 100 * sampling_variance(require, 100) / gap**2
    labels = min(rows, 10 * math.ceil(needed / (1 + needed / rows) / 10))
    message = (
        f"An audit would probably settle it with about {labels:,} labels, and its interval is guaranteed."
    )
    return NextStep("labels", message, 2 * gap, labels)
