"""Numbering hours, days and longer periods in a time zone."""

from typing import Any

import numpy as np
import pandas as pd

from shiftgauge.core.arrays import Ints
from shiftgauge.core.errors import InputError
from shiftgauge.monitor.settings import Settings
from shiftgauge.monitor.times import Times, read_times

_FREQUENCIES = {"day": "D", "week": "W-SUN", "month": "M", "quarter": "Q", "year": "Y"}
_HOUR = pd.Timedelta(hours=1)


def period_numbers(times: Times, settings: Settings) -> Ints:
    if settings.window == "hour":
        return _hour_numbers(times, settings.timezone)
    converted = times.clock.dt.tz_localize("UTC").dt.tz_convert(settings.timezone).dt.tz_localize(None)
    local = converted.where(times.absolute, times.clock)
    return np.asarray(local.dt.to_period(_FREQUENCIES[str(settings.window)]).array.asi8)


def present_period(settings: Settings) -> int:
    return int(period_numbers(read_times([pd.Timestamp.now("UTC")], None, str), settings)[0])


def leaps_into_the_future(before: int, after: int, settings: Settings) -> bool:
    """The next period is allowed for, since clocks differ. So is a made-up log that is all in the future."""
    return after > before + 1 and before <= present_period(settings) < after - 1


def _hour_numbers(times: Times, zone: str) -> Ints:
    """Hours are counted as they pass, so a change of the clocks neither skips one nor doubles one."""
    placed = times.clock.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT")
    utc = times.clock.where(times.absolute, placed.dt.tz_convert(None))
    if utc.isna().any():
        row = int(utc.isna().to_numpy().argmax())
        raise InputError(
            f"{times.at(row)}: {times.clock[row]} happens twice or never in {zone}, where the clocks "
            "change then. Add its offset, as in 2024-10-27T02:30+01:00."
        )
    return np.asarray((utc - _first_hour(zone)) // _HOUR, dtype=np.int64)


def _first_hour(zone: str) -> Any:
    """In UTC. Some zones' hours begin at half past."""
    return pd.Timestamp("2020-01-01", tz=zone).tz_convert(None)


def start_of(number: int, settings: Settings) -> str:
    zone = settings.timezone
    if settings.window == "hour":
        return str((_first_hour(zone) + number * _HOUR).tz_localize("UTC").tz_convert(zone).isoformat())
    midnight = pd.Period(ordinal=number, freq=_FREQUENCIES[str(settings.window)]).start_time
    return str(midnight.tz_localize(zone, ambiguous=True, nonexistent="shift_forward").isoformat())


def period_name(number: int, settings: Settings) -> str:
    if settings.window == "hour":
        return start_of(number, settings)
    return str(pd.Period(ordinal=number, freq=_FREQUENCIES[str(settings.window)]))
