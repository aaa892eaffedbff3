"""The monitor on real streams: the census log, electricity and gas.

    python -m benchmarks.monitor_streams

Each window's labels come after it has closed. The table has its estimate from just before.
"""

import numpy as np

import shiftgauge as sg
from benchmarks.cases import ROOT, cases

HEADER = "| Window | Rows | Estimate | Interval | Realised | Alarm from scores | From labels | What moved |"


def show(title, closed, history):
    print(f"\n{title}: source accuracy {history.source_accuracy:.1%}\n\n{HEADER}\n{'|---' * 8}|")
    for window in closed:
        labelled = history.windows[window.number]
        print(
            f"| {window.name} | {window.rows:,} | {100 * window.accuracy:.1f} | {100 * window.low:.1f} to "
            f"{100 * window.high:.1f} | {100 * labelled.realised:.1f} | "
            f"{', '.join(window.reasons) or 'no'} | "
            f"{'yes' if 'labels' in labelled.reasons else 'no'} | {moved(window)} |"
        )


def moved(window):
    kinds = list(dict.fromkeys(change.kind.replace("_", " ") for change in window.moved))
    columns = [change.name for change in window.moved if change.kind == "column"][:3]
    return "; ".join(", ".join(columns) if kind == "column" else kind for kind in kinds) or "nothing"


def watched(leaflet, batches, add=sg.Monitor.add_predictions):
    """Each window as it closed, and the history at the end."""
    monitor, closed = sg.Monitor(leaflet), []
    for name, rows, labels in batches:
        update = add(monitor, rows, batch_id=name)
        monitor.label(labels, rows=update.rows)
        closed += update.windows
    return closed, monitor.history


def logged():
    source, *years = sorted((ROOT / "logged").glob("*.parquet"))
    leaflet = sg.fit_predictions(source, progress=False)
    logs = {year.stem: sg.read_predictions(year, max_rows=None) for year in years}
    whole = [(name, log.predictions, np.asarray(log.labels)) for name, log in logs.items()]
    show(f"logged, from {source.stem}", *watched(leaflet, whole))
    closed, history = watched(
        leaflet,
        [
            (f"{name} {start}", predictions.take(rows), labels[rows])
            for name, predictions, labels in whole
            for start in range(0, len(labels) - 999, 1000)
            for rows in [np.arange(start, start + 1000)]
        ],
    )
    truths = np.array([window.realised for window in history.windows])
    values, lows, highs = np.array([(window.accuracy, window.low, window.high) for window in closed]).T
    print(
        f"\nIn {len(closed)} windows of 1,000 rows: error {np.abs(values - truths).mean():.1%}, coverage "
        f"{np.mean((lows <= truths) & (truths <= highs)):.0%}, width {np.mean(highs - lows):.1%}. Alarms:"
    )
    show("logged, in parts", [closed[window.number] for window in history.alarms], history)


def stream(case):
    def add(monitor, rows, batch_id):
        return monitor.add(
            case.models[0], rows, second_model=case.models[1], batch_id=batch_id, progress=False
        )

    batches = [(name, *case.rows(name)) for name in sorted(case.targets)]
    show(f"{case.family}, from {case.source}", *watched(case.leaflet, batches, add))


if __name__ == "__main__":
    logged()
    for case in cases(["electricity", "gas"]):
        if case.source in ("period1", "batch1"):
            stream(case)
