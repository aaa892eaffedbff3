"""What a count of right answers says of a share: the accuracy, or the precision among the flagged rows."""

from shiftgauge.monitor.alarms import Measured, exact_low
from shiftgauge.monitor.state import Tally
from shiftgauge.tasks.belief import Interval


def with_share(tally: Tally, name: str, of: Tally, rows: int, level: float, worth: float) -> Tally:
    """`of` counts the labels among the share's `rows`, and each row is `worth` an independent one."""
    ends, trials = realised_ends(of, rows, level), of.labelled * of.worth * worth
    # Rows without a label count as right, so neither the labels' order nor looking often can mislead.
    at_best = Measured(1 - (of.labelled - of.right) / rows, rows * worth, rows * worth)
    tally = tally.but(sure=tally.sure | {name: at_best})
    if not of.even:
        return tally
    value = of.right / of.labelled
    return tally.but(
        shown=tally.shown | {name: Interval(value, *ends)},
        sampled=tally.sampled | {name: Measured(value, trials, trials)},
    )


def with_accuracy(tally: Tally, rows: int, level: float, worth: float) -> Tally:
    limits = None if tally.even else realised_ends(tally, rows, level)
    return with_share(
        tally.but(shown={}, sure={}, sampled={}, limits=limits), "accuracy", tally, rows, level, worth
    )


def beside_labels(believed: Interval, tally: Tally, rows: int, level: float) -> Interval:
    """For labels that cannot be joined in. Where they and the belief disagree, either may be right."""
    value, low, high = believed
    least, most = realised_ends(tally, rows, level)
    if most < low or high < least:
        low, high = min(low, least), max(high, most)
    return possible(Interval(value, low, high), tally, rows)


def realised_ends(tally: Tally, rows: int, level: float) -> tuple[float, float]:
    """Clopper and Pearson's interval if the labels look random, or else all that they leave possible."""
    value, trials = tally.right / tally.labelled, tally.labelled * tally.worth * tally.even
    low, short = (exact_low(share, trials, (1 - level) / 2) for share in (value, 1 - value))
    return possible(Interval(low, low, 1 - short), tally, rows)[1:]


def possible(interval: Interval, tally: Tally, rows: int) -> Interval:
    least, most = tally.right / rows, (tally.right + rows - tally.labelled) / rows
    return Interval(*(min(max(end, least), most) for end in interval))
