"""What to review in one survey."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from shiftgauge.applications.echograms import drawing, lines
from shiftgauge.applications.echograms.echogram import Echogram
from shiftgauge.applications.echograms.stretches import Stretch
from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.storage.files import PathLike, write_atomically

if TYPE_CHECKING:
    from shiftgauge import Estimate

_COLUMNS = (
    *("priority", "reason", "first_ping", "last_ping", "pings"),
    *("start_time", "end_time", "min_depth", "max_depth", "chance"),
)
_SHOWN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Review:
    """Made by `Reviewer.review`. Its arrays have one value for each ping of the echogram."""

    echogram: Echogram
    line: Floats
    chances: Floats
    """That the line needs correction. NaN where there is no line, or no echo above -32 dB."""
    flagged: Bools
    stretches: tuple[Stretch, ...]
    """In order of priority."""
    estimate: "Estimate | None"
    """The leaflet's, of the flags on the pings that have a chance. None if those are too few."""
    warnings: tuple[str, ...]

    def rows(self) -> list[dict[str, Any]]:
        """The table of stretches. Pings go by the echogram's `number`, and both ends are included."""
        return [self._row(priority, stretch) for priority, stretch in enumerate(self.stretches, 1)]

    def _row(self, priority: int, stretch: Stretch) -> dict[str, Any]:
        ends, depths = [stretch.start, stretch.stop - 1], self.line[stretch.start : stretch.stop]
        times = self.echogram.time
        values = (
            *(priority, stretch.reason, *self.echogram.number[ends].tolist(), len(stretch)),
            *([None] * 2 if times is None else np.datetime_as_string(times[ends], "ms").tolist()),
            *(None if np.isnan(depth) else round(float(depth), 2) for depth in (depths.min(), depths.max())),
            None if stretch.chance is None else round(stretch.chance, 4),
        )
        return dict(zip(_COLUMNS, values, strict=True))

    def write_table(self, path: PathLike) -> None:
        """Write `rows` as CSV."""
        import pandas as pd

        write_atomically(path, pd.DataFrame(self.rows(), columns=_COLUMNS).to_csv(index=False))

    def draw(self, path: PathLike) -> None:
        drawing.draw(self.echogram, path, line=self.line, stretches=self.stretches)

    def marked_line(self) -> lines.Line:
        """The automatic line for Echoview, with the status bad at the flagged pings."""
        status = np.select([np.isnan(self.line), self.flagged], [lines.NONE, lines.BAD], lines.UNVERIFIED)
        return lines.Line(self.echogram.time, self.line, status)

    def __str__(self) -> str:
        scored = int(np.isfinite(self.chances).sum())
        text = [f"Scored {scored:,} of {len(self.echogram):,} pings, and flagged {self.flagged.sum():,}."]
        for reason in dict.fromkeys(stretch.reason for stretch in self.stretches):
            lengths = [len(stretch) for stretch in self.stretches if stretch.reason == reason]
            text.append(f"  {reason:<13} {sum(lengths):>9,} pings in {len(lengths):,} stretches")
        if first := [self._row(0, stretch) for stretch in self.stretches[:_SHOWN]]:
            text.append("Start with pings " + ", ".join(f"{r['first_ping']}-{r['last_ping']}" for r in first))
        notices = list(self.warnings)
        if estimate := self.estimate:
            text += [
                f"The leaflet's estimate, without labels, with empirical {estimate.level:.0%} intervals:",
                f"  accuracy of the flags       {estimate.metrics['accuracy'].text('accuracy')}",
                f"  bad pings that are flagged  {estimate.metrics['recall'].text('recall')}",
                f"  flagged pings that are bad  {estimate.metrics['precision'].text('precision')}",
            ]
            notices += [notice.message for notice in estimate.warnings]
        return "\n".join(text + [f"Warning: {notice}" for notice in notices])
