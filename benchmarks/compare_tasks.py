"""How `sg.compare` fares on simulated pairs of close regressions and taggers, at a level of 0.9.

    python -m benchmarks.compare_tasks [regressions] [taggers]

Each pair meets a shift that its outputs do not show, and that may favour either model. "Apart" is the width
that two separate intervals would give the difference, as a multiple of the paired one's.
"""

import sys

import numpy as np
import pandas as pd

import shiftgauge as sg
from benchmarks.tables import show
from tests import rivals

_ROWS = 1000
_WORLDS = {"regressions": (rivals.regressions, 60, {"cap": 20}), "taggers": (rivals.taggers, 30, {})}


def _lines(world, repeats, auditing, rng):
    for repeat in range(repeats):
        if repeat % 10 == 0:
            leaflets = rivals.leaflets_of(world, rng)
        logs, truths, goodness = world(rng, _ROWS, shift=1.0)
        audit = sg.Audit(logs[0], seed=repeat, **auditing)
        drawn = audit.draw(100)
        audit.record(drawn, truths[drawn])
        given = {
            f"{count} labels": {"labels": dict(enumerate(truths[:count])) or None} for count in (0, 25, 100)
        }
        for name, options in (given | {"an audit of 100": {"audit": audit}}).items():
            result = rivals.compared(leaflets, logs, **options)
            [pair] = result.differences
            true = rivals.true_lead(pair, goodness)
            yield {
                "by": name,
                "Coverage": 100 * (pair.low <= true <= pair.high),
                "Told apart": 100 * pair.told_apart,
                "Wrongly": 100 * (pair.told_apart and true <= 0),
                "Apart": np.hypot(*(one.high - one.low for one in result.ranking)) / (pair.high - pair.low),
            }


if __name__ == "__main__":
    for name in sys.argv[1:] or _WORLDS:
        table = pd.DataFrame(_lines(*_WORLDS[name], np.random.default_rng(0)))
        show(f"{_WORLDS[name][1]} pairs of {name}", table.groupby("by", sort=False).mean().iterrows())
