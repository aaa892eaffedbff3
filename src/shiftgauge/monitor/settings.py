"""The options that a monitor is started with, and keeps."""

from typing import Any, Literal, Self, TypeAlias, get_args
from zoneinfo import ZoneInfo

from pydantic import Field, ValidationError

from shiftgauge.core.errors import InputError, listed
from shiftgauge.storage.records import Record
from shiftgauge.tasks.assessment import FEWEST_NEW_ROWS

Period: TypeAlias = Literal["hour", "day", "week", "month", "quarter", "year"]


class _Usual(float):
    """Tells the default from the same number given on purpose."""


TOLERANCE: float = _Usual(0.02)
"""For a share. Any other metric has its own units, so its default is a part of the source's value."""
TOLERATED_PART = 0.05


class Settings(Record):
    window: int | Period | Literal["batch"]
    level: float = Field(gt=0, lt=1)
    require: float | None
    false_alarm_rate: float = Field(gt=0, le=0.5)
    tolerance: float = Field(ge=0)
    min_rows: int = Field(ge=FEWEST_NEW_ROWS)
    timezone: str
    grace: int = Field(ge=0, le=100)
    keep_rows: int = Field(ge=0, le=5_000_000)
    steady_shares: bool = False
    metric: str | None = None
    """None if it was left to the task."""
    costs: tuple[tuple[float, ...], ...] | None = None
    fixed_costs: tuple[tuple[float, ...], ...] | None = None
    mean_weight: float | None = Field(default=None, gt=0)
    """Set if the rows have weights. The leaflet's rows have none, so the alarms price every row at this."""
    random_labels: bool = False

    @classmethod
    def checked(cls, **options: Any) -> Self:
        try:
            settings = cls(**options)
        except ValidationError as error:
            name, problem = str(error.errors()[0]["loc"][0]), error.errors()[0]["msg"]
            if name == "window":
                problem = f"Expected a number of rows, 'batch', {listed(get_args(Period))}"
            raise InputError(f"Cannot use {name}={options[name]!r}. {problem}.") from None
        settings._check_windows()
        return settings

    @property
    def by_time(self) -> bool:
        return self.window in get_args(Period)

    def _check_windows(self) -> None:
        if isinstance(self.window, int) and self.window < self.min_rows:
            raise InputError(f"Expected windows of at least min_rows={self.min_rows}, got {self.window}.")
        if not self.by_time and (self.grace or self.timezone != "UTC"):
            raise InputError("A grace or a time zone needs windows by time, such as window='day'.")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise InputError(f"Expected a time zone such as 'Europe/Paris', got {self.timezone!r}.") from None
