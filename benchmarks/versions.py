"""The processor seconds of a whole fit and a whole estimate, in several checkouts side by side.

python -m benchmarks.versions TREE [TREE ...]
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.scale import write_log
from benchmarks.tables import show

_REPEATS = 2
_LOGS = {"2,000 rows of 2 classes": (2000, 2), "20,000 rows of 10 classes": (20_000, 10)}
_COMMANDS = {
    "fit": "fit --predictions log.csv -o {}.leaflet --quiet",
    "estimate": "estimate {}.leaflet --predictions log.csv --json",
}


def seconds(tree, command, folder):
    settings = {"PYTHONPATH": str(Path(tree, "src").resolve()), "OMP_NUM_THREADS": "1"}
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    words = [sys.executable, "-m", "shiftgauge", *command.split()]
    subprocess.run(words, cwd=folder, env=os.environ | settings, check=True, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        for title, shape in _LOGS.items():
            write_log(Path(folder, "log.csv"), *shape)
            for name, command in _COMMANDS.items():
                found[f"{name}, {title}"] = {
                    tree: min(seconds(tree, command.format(number), folder) for _ in range(_REPEATS))
                    for number, tree in enumerate(sys.argv[1:])
                }
    show("Processor seconds", found)
