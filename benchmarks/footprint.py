"""The size of the source, and how many of its files a fit and an estimate from a log go through.

python -m benchmarks.footprint [TREE ...], where each tree is a checkout of any version. By default this one.
"""

import os
import subprocess
import sys
import tempfile
from inspect import CO_OPTIMIZED
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression


def work(job, folder):
    """One job in a fresh process. Counts the files that it imports, and those that it calls."""
    x = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)), columns=["a", "b", "c"])
    y = np.where(x.a + x.b * x.c > 0, "yes", "no")
    model, called = LogisticRegression().fit(x, y), set()

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_flags & CO_OPTIMIZED:  # Not a module's or a class's body.
            called.add(frame.f_globals.get("__name__"))

    sys.setprofile(note)
    import shiftgauge as sg

    if job == "fit":
        sg.fit(model, x, y, budget=30).save(folder / "leaflet")
        pd.DataFrame(model.predict_proba(x), columns=["p_no", "p_yes"]).to_csv(
            folder / "log.csv", index=False
        )
    else:
        str(sg.load(folder / "leaflet").estimate_predictions(folder / "log.csv", require=0.7))
    sys.setprofile(None)
    imported = {name for name in sys.modules if name.partition(".")[0] == "shiftgauge"}
    print(f"  {job}: imports {len(imported)} files, and calls functions in {len(called & imported)}")


def measure(tree):
    files = [path for path in (tree / "src").rglob("*") if path.is_file() and path.suffix != ".pyc"]
    lines = {path: path.read_bytes().count(b"\n") for path in files}
    python = [count for path, count in lines.items() if path.suffix == ".py"]
    print(
        f"{tree}: {sum(lines.values()):,} lines, {sum(python):,} of them in {len(python)} modules", flush=True
    )
    with tempfile.TemporaryDirectory() as folder:
        for job in ("fit", "estimate"):
            command = [sys.executable, "-P", __file__, "--work", job, folder]
            subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(tree / "src")})


if __name__ == "__main__":
    if sys.argv[1:2] == ["--work"]:
        work(sys.argv[2], Path(sys.argv[3]))
    else:
        for tree in sys.argv[1:] or [Path(__file__).parents[1]]:
            measure(Path(tree).resolve())
