"""Many monitors on one page, the worst first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, Self, get_args

from shiftgauge.core.checks import between
from shiftgauge.reporting import rendering, words
from shiftgauge.reporting.monitors import trend
from shiftgauge.reporting.monitors.standing import Standing, Status, Unreadable, standing_of

# Each status's words, and its tone on the page.
_SHOWN: dict[Status, tuple[str, str]] = {
    "alarm": ("alarm", "alarm"),
    "reject": ("misses its requirement", "reject"),
    "bad labels": ("labels show a fault", "reject"),
    "unreadable": ("unreadable", "partly"),
    "quiet": ("quiet", "partly"),
    "no estimate": ("no estimate yet", "none"),
    "label": ("cannot tell", "label"),
    "warning": ("no alarm, with warnings", "partly"),
    "no alarm": ("no alarm", "deploy"),
}


@dataclass(frozen=True)
class Overview:
    monitors: list[Standing | Unreadable]
    now: datetime

    @classmethod
    def of(cls, files: Mapping[Path, str], quiet_days: float | None, now: datetime | None = None) -> Self:
        now = now or datetime.now(UTC)
        if quiet_days is not None:
            between(quiet_days, "--quiet-after, in days,", 0.01, 36_500)
        allowed = None if quiet_days is None else timedelta(days=quiet_days)
        found = [standing_of(path, name, now, allowed) for path, name in files.items()]
        return cls(
            sorted(found, key=lambda one: (get_args(Status).index(one.status), -one.loss, one.name)), now
        )

    @property
    def counts(self) -> Counter[Status]:
        """A quiet monitor counts as quiet even where it has a worse status too."""
        counts = Counter(one.status for one in self.monitors)
        counts["quiet"] = sum(one.quiet is not None for one in self.monitors)
        return Counter({status: counts[status] for status in get_args(Status) if counts[status]})

    def html(self, title: str) -> str:
        return rendering.html("overview.html", overview=self, title=title, shown=_SHOWN, trend=trend)

    def to_dict(self) -> dict[str, Any]:
        monitors = [one.to_dict() for one in self.monitors]
        return {"time": self.now.isoformat(timespec="seconds"), "counts": self.counts, "monitors": monitors}

    def __str__(self) -> str:
        lines = [tuple(_cells(one)) for one in self.monitors]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _cells(one: Standing | Unreadable) -> Iterator[str]:
    yield words.shortened(one.name, 40)
    yield _SHOWN[one.status][0] + ", quiet" * (one.quiet is not None and one.status != "quiet")
    if isinstance(one, Unreadable):
        yield words.clipped(one.error, 300)
        return
    said = []
    if one.latest:
        value, source = map(one.metric.shown, (one.latest[1].value, one.on_source))
        source += " at the mean weight" * (one.history.settings.mean_weight is not None)
        said.append(f"{words.capitalised(words.metric_words(one.metric))} {value}, from {source}.")
    if one.fall:
        said.append(f"Last alarm in {words.quoted(one.fall.alarms[-1].name)}.")
    yield " ".join(filter(None, [*said, one.quiet]))
