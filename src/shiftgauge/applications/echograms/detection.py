"""What `shiftgauge seabed detect` reports and writes."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shiftgauge.applications.echograms.bottom import Detector
from shiftgauge.applications.echograms.echogram import Echogram
from shiftgauge.applications.echograms.lines import Line, write_evl
from shiftgauge.applications.echograms.pings import at_pings
from shiftgauge.core.arrays import Floats
from shiftgauge.storage.files import write_atomically


@dataclass(frozen=True, eq=False)
class Detection:
    echogram: Echogram
    line: Floats
    corrected: Floats | None

    @classmethod
    def of(cls, echogram: Echogram, detector: Detector, corrected: Any) -> "Detection":
        depths = None if corrected is None else at_pings(corrected, echogram, "the corrected line")
        return cls(echogram, detector.line(echogram), depths)

    def write(self, path: Path) -> None:
        if path.suffix.lower() == ".evl":
            write_evl(Line(self.echogram.time, self.line.round(6)), path)
            return
        import pandas as pd

        table = {"ping": self.echogram.number, "time": self.echogram.time, "depth": self.line.round(3)}
        write_atomically(path, pd.DataFrame(table).to_csv(index=False))

    def to_dict(self) -> dict[str, Any]:
        found = self.line[~np.isnan(self.line)]
        distances = np.zeros(0) if self.corrected is None else np.abs(self.line - self.corrected)
        distances = distances[~np.isnan(distances)]
        return {
            "pings": len(self.line),
            "found": len(found),
            "min_depth": round(float(found.min()), 3) if len(found) else None,
            "max_depth": round(float(found.max()), 3) if len(found) else None,
            "compared": len(distances),
            "median_distance": round(float(np.median(distances)), 3) if len(distances) else None,
        }

    def __str__(self) -> str:
        facts = self.to_dict()
        text = "Found the seabed in {found:,} of {pings:,} pings"
        text += ", from {min_depth:.1f} to {max_depth:.1f} m." if facts["found"] else "."
        if facts["compared"]:
            text += (
                "\nIt is a median of {median_distance:.2f} m from the corrected line, on {compared:,} pings."
            )
        return text.format(**facts)
