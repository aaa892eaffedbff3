"""How often the audit's interval ever misses, how wide it is, and how it scales.

python -m benchmarks.audit_coverage [--runs 1000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from shiftgauge.audit import Audit, PairedAudit
from shiftgauge.core.predictions import Predictions

LEVEL = 0.9
CLASSES = 3


def simulated(rows, accuracy, signal, seed=0):
    """Predictions and true labels. Confidence rises with being right if `signal` is positive."""
    random = np.random.default_rng(seed)
    labels = random.integers(CLASSES, size=rows)
    right = random.permutation(rows) < round(accuracy * rows)
    decisions = np.where(right, labels, (labels + random.integers(1, CLASSES, size=rows)) % CLASSES)
    logits = np.zeros((rows, CLASSES))
    logits[np.arange(rows), decisions] = np.exp(0.5 * (random.normal(size=rows) + signal * right))
    return Predictions(logits=logits), labels


# A labeller works through one batch, and yields whenever the labels on record are all correct.


def prompt(audit, rows, labels, right):
    for row in rows:
        audit.record([row], [labels[row]])
        yield


def at_once(audit, rows, labels, right):
    audit.record(rows, labels[rows])
    yield


def right_first(audit, rows, labels, right):
    """Right answers come back at once, and wrong ones in later batches."""
    audit.record(rows[right[rows]], labels[rows[right[rows]]])
    yield
    late = audit.pending[~np.isin(audit.pending, rows)]
    overdue = late[: len(late) // 2 + 1]
    audit.record(overdue, labels[overdue])
    yield


def skips_mistakes(audit, rows, labels, right):
    hard = ~right[rows] & (rows % 2 == 0)
    audit.skip(rows[hard])
    audit.record(rows[~hard], labels[rows[~hard]])
    yield


def corrects(audit, rows, labels, right):
    """Mislabels a whole batch, lets that steer the next draws, and then puts it right."""
    audit.record(rows, (labels[rows] + 1) % CLASSES)
    rows = np.concatenate([rows, audit.draw(len(rows))])
    audit.record(rows, labels[rows])
    yield


def disputes(audit, rows, labels, right):
    """A second person differs on every mistake that they are handed, and few of those are ever settled."""
    audit.record(rows, labels[rows], labeller="ana")
    for row in audit.draw(audit.summary()["second_labels_due"], labeller="ben"):
        other = np.argmax((labels != labels[row]).reshape(len(labels), -1).any(axis=1))
        audit.record([row], labels[[row if right[row] else other]], labeller="ben")
    yield
    settled = audit.conflicts[audit.conflicts % 4 == 0]
    audit.settle(settled, labels[settled])
    yield


@dataclass(frozen=True)
class Scenario:
    accuracy: float = 0.8
    signal: float = 1.5
    labeller: Callable[..., Iterator[None]] = prompt
    rows: int = 1000
    batches: int = 10
    metric: str = "accuracy"
    budget: int | None = None
    paired: bool = False
    sample: int = 0
    """The size of the user's own sample, which comes first."""
    slips: float = 0.0
    """The share of that sample whose labels are wrong until the first draws are made."""
    twice: float = 0.0

    def prepared(self):
        """A function from a seed to an audit, the labels, which rows are right, and the true value."""
        predictions, labels = simulated(self.rows, self.accuracy, self.signal)
        right = predictions.decisions == labels
        if self.paired:
            rival = Predictions(logits=predictions.log_probabilities + _noise(self.rows))
            truth = (right.sum() - (rival.decisions == labels).sum()) / self.rows
            return (
                partial(PairedAudit, predictions, rival, level=LEVEL, twice=self.twice),
                labels,
                right,
                truth,
            )
        among = {"accuracy": labels >= 0, "precision:0": predictions.decisions == 0, "recall:0": labels == 0}
        truth = right[among[self.metric]].mean()
        options = {"level": LEVEL, "require": truth, "metric": self.metric, "budget": self.budget}
        return partial(Audit, predictions, twice=self.twice, **options), labels, right, truth


def _noise(rows):
    return np.random.default_rng(1).normal(scale=1.5, size=(rows, CLASSES))


SCENARIOS = {
    "good predictions": Scenario(),
    "predictions that point the wrong way": Scenario(signal=-1.5),
    "right answers return first": Scenario(labeller=right_first, batches=15),
    "half of the mistakes are skipped": Scenario(labeller=skips_mistakes, batches=15),
    "wrong labels steer the draws, then are corrected": Scenario(labeller=corrects, batches=8),
    "every row is labelled twice, and mistakes are disputed": Scenario(labeller=disputes, twice=1, batches=5),
    "a fifth is labelled twice, and mistakes are disputed": Scenario(labeller=disputes, twice=0.2, batches=6),
    "accuracy 0": Scenario(accuracy=0, batches=3),
    "accuracy 1": Scenario(accuracy=1, batches=3),
    "a pool of 80 labelled to its end": Scenario(rows=80, batches=8),
    "a budget of 60": Scenario(budget=60, labeller=right_first, batches=12),
    "precision": Scenario(metric="precision:0", batches=6),
    "recall": Scenario(metric="recall:0", labeller=corrects, batches=8),
    "paired": Scenario(paired=True, batches=6),
    "paired, with disputes": Scenario(paired=True, labeller=disputes, twice=0.5, batches=6),
    "a sample of 100, with that budget": Scenario(sample=100, budget=100, batches=0),
    "a sample of 100, and no draw": Scenario(sample=100, batches=0),
    "a sample of 30, then draws": Scenario(sample=30, labeller=right_first, batches=15),
    "a sample of 30 that is corrected after the next draws": Scenario(sample=30, slips=0.5, batches=4),
    "a sample of 30 within a budget of 60": Scenario(sample=30, budget=60, batches=3),
    "precision, a sample of 90, then draws": Scenario(metric="precision:0", sample=90, batches=4),
    "recall, a sample of 60, then draws": Scenario(
        metric="recall:0", sample=60, labeller=corrects, batches=3
    ),
    "paired, a sample of 100, then draws": Scenario(paired=True, sample=100, batches=4),
}


def with_sample(audit, size, labels, right, seed, slips=0.0):
    """The sample comes sorted with its right answers first, which must not matter."""
    rows = np.random.default_rng([1, seed]).choice(len(labels), size, replace=False)
    rows = rows[np.argsort(~right[rows], kind="stable")]
    audit.record_sample(rows, (labels[rows] + (np.arange(size) < slips * size)) % CLASSES)
    if slips:
        rows = np.concatenate([rows, audit.draw(size)])
        audit.record(rows, labels[rows])
    return audit


def miss_rate(scenario, runs):
    """The share of runs in which the interval left out the truth at any moment."""
    start, labels, right, truth = scenario.prepared()

    def misses(seed):
        audit = start(seed=seed)
        if scenario.sample:
            with_sample(audit, scenario.sample, labels, right, seed, scenario.slips)
            if not audit.low <= truth <= audit.high:
                return True
        for _ in range(scenario.batches):
            for _ in scenario.labeller(audit, audit.draw(10), labels, right):
                if not audit.low <= truth <= audit.high:
                    return True
        return False

    return np.mean([misses(seed) for seed in range(runs)])


def widths(runs, signal=1.5, sample=0, **options):
    """Of 200 labels, drawn 20 at a time after any sample, from a pool of 1,500 with an accuracy of 85%."""
    predictions, labels = simulated(1500, 0.85, signal)

    def width(seed):
        audit = Audit(predictions, seed, level=LEVEL, **options)
        if sample:
            with_sample(audit, sample, labels, predictions.decisions == labels, seed)
        for _ in range((200 - sample) // 20):
            rows = audit.draw(20)
            audit.record(rows, labels[rows])
        return audit.high - audit.low

    return np.array([width(seed) for seed in range(runs)])


def print_widths(runs):
    print("| Audit | Mean width, points | Widest |\n|---|---|---|")
    for name, options in {
        "good predictions": {},
        "useless predictions": {"signal": 0},
        "predictions that point the wrong way": {"signal": -1.5},
        "good predictions, `require=0.8`": {"require": 0.8},
        "`budget=200`": {"budget": 200},
        "a sample of 200": {"sample": 200},
        "a sample of 200, `budget=200`": {"sample": 200, "budget": 200},
        "a sample of 40, then draws": {"sample": 40},
    }.items():
        found = 100 * widths(runs, **options)
        print(f"| {name} | {found.mean():.1f} | {found.max():.1f} |", flush=True)


def print_scale():
    predictions, labels = simulated(1_000_000, 0.85, 1.5)
    audit, seconds = _timed(Audit, predictions)
    print(f"A pool of 1,000,000 rows starts in {seconds:.1f} s.")

    def step():
        rows = audit.draw(1)
        audit.record(rows, labels[rows])
        return audit.low

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.audit"
        for count in (200, 5000):
            rows = audit.draw(count - 20 - len(audit.labels))
            audit.record(rows, labels[rows])
            audit.save(path)
            labelling = np.median([_timed(step)[1] for _ in range(20)])
            saving = np.median([_timed(audit.save, path)[1] for _ in range(5)])
            sizes = [file.stat().st_size / 1000 for file in (path, path.with_name("large.audit.pool"))]
            print(
                f"At {count:,} labels: draw, record and interval {1000 * labelling:.1f} ms, "
                f"save {1000 * saving:.0f} ms, load {1000 * _timed(Audit.load, path)[1]:.0f} ms, "
                f"file {sizes[0]:,.0f} kB, pool file {sizes[1]:,.0f} kB."
            )


def _timed(function, *arguments):
    start = time.process_time()
    return function(*arguments), time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    print(f"| Scenario | Ever missed, of {runs:,} runs |\n|---|---|")
    for name, scenario in SCENARIOS.items():
        print(f"| {name} | {miss_rate(scenario, runs):.1%} |", flush=True)
    print()
    print_widths(runs // 5)
    print()
    print_scale()


if __name__ == "__main__":
    main()
