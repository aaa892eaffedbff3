"""Whether a window's labels show a fall. It is worked out when it is read, since labels come in any order."""

from itertools import takewhile

from shiftgauge.monitor.alarms import Measured, least_fall, pooled
from shiftgauge.monitor.settings import TOLERANCE
from shiftgauge.monitor.state import State, Tally

REACH = 8
"""A window's labels are pooled with those of the windows among this many, so that a weekend is no gap."""
# A sample is tested again whenever it grows, so each look risks less.
_LOOKS = 4


def fallen(state: State, place: int, at_random: bool | None = None) -> tuple[str, ...]:
    """The metrics in which the labels of a closed window show a fall beyond the tolerance."""
    window, source = state.closed[place], state.source
    if window.finding is None or not state.tally(window.key).labelled:
        return ()
    at_random = state.settings.random_labels if at_random is None else at_random
    recent = [one for one in reversed(state.closed[max(place + 1 - REACH, 0) : place + 1]) if one.finding]
    tallies = [state.tally(one.key) for one in recent]
    names = [name for name in source.measured if name in tallies[0].sure | tallies[0].sampled]
    risk = window.finding.risk / len(source.spans) / max(len(names), 1) / (_LOOKS if at_random else 1)
    return tuple(name for name in names if _has_fallen(state, name, tallies, at_random, risk))


def _has_fallen(state: State, name: str, tallies: list[Tally], at_random: bool, risk: float) -> bool:
    metric, source = state.metric(name), state.source.measured[name]
    tolerance = state.settings.tolerance if metric.is_share == state.metric().is_share else TOLERANCE

    def is_low(found: Measured | None) -> bool:
        return found is not None and metric.goodness(source.value) - metric.goodness(found.value) > tolerance

    each = ((tally.sure | tally.sampled if at_random else tally.sure).get(name) for tally in tallies)
    low = [found for found in takewhile(is_low, each) if found]
    pools = (pooled(low[:span]) for span in state.source.spans if span <= len(low))
    return any(least_fall(metric, source, pool, risk) > tolerance for pool in pools)
