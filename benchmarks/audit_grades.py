"""How often the audit of a grade ever misses, and what judges of each kind do to its width.

python -m benchmarks.audit_grades [--runs 200]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.audit_coverage import LEVEL, at_once, disputes, right_first, skips_mistakes
from shiftgauge.audit import MeanAudit, PairedMeanAudit

# From each row's quality, which is normal.
GRADES = {
    "rating": (lambda quality: np.clip(np.round(3 + quality), 1, 5), (1, 5)),
    "loss": (lambda quality: np.minimum(0.03 * np.exp(1.2 * quality), 1), (0, 1)),
    "pass": (lambda quality: 1.0 * (quality > -1.6), (0, 1)),
}


def _untidy(quality, noise):
    """Gaps on the worst rows, a scale of its own, and words."""
    first, second, third = (quality[:, None] + noise[:, :3]).T
    words = np.array(["bad", "fair", "good"])[np.digitize(third, [-0.7, 0.7])]
    return {"gaps": np.where(quality > -0.5, first, np.nan), "percent": 50 + 20 * second, "words": words}


# From the quality, and 20 columns of noise.
JUDGES = {
    "no": lambda quality, noise: len(quality),
    "good": lambda quality, noise: quality[:, None] + noise[:, :3],
    "useless": lambda quality, noise: noise,
    "misleading": lambda quality, noise: -quality[:, None] + noise[:, :3],
    "mostly right": lambda quality, noise: np.where(quality < -1.5, 3, quality),
    "untidy": _untidy,
}


def corrects(audit, rows, grades, good):
    """Grades a batch as the best rows are graded, lets that steer the next stakes, and then puts it right."""
    audit.record(rows, grades[np.full(len(rows), good.argmax())])
    rows = np.concatenate([rows, audit.draw(len(rows))])
    audit.record(rows, grades[rows])
    yield


@dataclass(frozen=True)
class Scenario:
    grade: str = "rating"
    judges: str = "good"
    labeller: Callable = at_once
    rows: int = 1000
    batch: int = 20
    budget: int | None = None
    paired: bool = False
    sample: int = 0
    twice: float = 0.0

    def prepared(self):
        """A function from a seed to an audit, the grades, which rows are good, and the true mean."""
        random, (grade, bounds) = np.random.default_rng(0), GRADES[self.grade]
        first = random.normal(size=self.rows)
        qualities = [first, 0.7 * first + 0.7 * random.normal(size=self.rows)][: 1 + self.paired]
        guesses = [JUDGES[self.judges](each, random.normal(size=(self.rows, 20))) for each in qualities]
        grades = np.column_stack([grade(each) for each in qualities])
        values = grades[:, 0] - grades[:, 1:].sum(axis=1)

        def start(seed):
            kind = PairedMeanAudit if self.paired else MeanAudit
            return kind(*guesses, bounds, seed, level=LEVEL, budget=self.budget, twice=self.twice)

        return start, grades, values >= np.quantile(values, 0.1), values.mean()

    def run(self, runs, labels):
        """For each run, whether the interval ever missed, and its last width."""
        start, grades, good, truth = self.prepared()
        for seed in range(runs):
            audit, missed = start(seed), False
            if self.sample:
                rows = np.random.default_rng([1, seed]).choice(self.rows, self.sample, replace=False)
                rows = rows[np.argsort(good[rows], kind="stable")]
                audit.record_sample(rows, grades[rows])
            while len(audit.labels) + len(audit.skipped) + len(audit.conflicts) < min(labels, self.rows):
                for _ in self.labeller(audit, audit.draw(self.batch), grades, good):
                    missed |= not audit.low <= truth <= audit.high
            yield missed, audit.high - audit.low


SCENARIOS = {
    "ratings, no judges": Scenario(judges="no"),
    "ratings, 3 good judges": Scenario(),
    "ratings, 20 useless judges": Scenario(judges="useless"),
    "ratings, 3 judges that point the wrong way": Scenario(judges="misleading"),
    "ratings, a judge that praises the worst rows": Scenario(judges="mostly right"),
    "ratings, judges with gaps, other scales and words": Scenario(judges="untidy"),
    "a skewed loss, no judges": Scenario("loss", "no"),
    "a skewed loss, 3 good judges": Scenario("loss"),
    "a skewed loss, 3 judges that point the wrong way": Scenario("loss", "misleading"),
    "5% fail, no judges": Scenario("pass", "no"),
    "5% fail, a judge that praises the failures": Scenario("pass", "mostly right"),
    "5% fail, and failures return late": Scenario("pass", labeller=right_first),
    "ratings, and half of the worst are skipped": Scenario(labeller=skips_mistakes),
    "ratings that are wrong at first, then corrected": Scenario(labeller=corrects),
    "ratings, half graded twice, and the worst are disputed": Scenario(labeller=disputes, twice=0.5),
    "ratings, a pool of 80 graded to its end": Scenario(rows=80, batch=5),
    "ratings, a budget of 200": Scenario(budget=200),
    "ratings, a sample of 40, then draws": Scenario(sample=40),
    "ratings, all drawn at once, good judges": Scenario(batch=200),
    "ratings, all drawn at once, the wrong way": Scenario(judges="misleading", batch=200),
    "paired ratings, no judges": Scenario(judges="no", paired=True),
    "paired ratings, 3 good judges": Scenario(paired=True),
}


def scale(rows, judges):
    """Seconds to start, and to open, draw, grade and save; and the bytes on disk."""
    random = np.random.default_rng(0)
    guesses = random.normal(size=(rows, 1)) + random.normal(size=(rows, judges))
    with tempfile.TemporaryDirectory() as folder:
        began, path = time.process_time(), Path(folder, "audit")
        audit = MeanAudit(guesses, (1, 5))
        started = time.process_time() - began
        audit.record(audit.draw(200), random.integers(1, 6, 200))
        audit.save(path)
        began = time.process_time()
        with MeanAudit.editing(path) as audit:
            audit.record(audit.draw(1), [3])
        return (
            started,
            time.process_time() - began,
            sum(file.stat().st_size for file in path.parent.iterdir()),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    print(f"| Scenario | Ever missed, of {runs:,} runs | Width at 200 labels |\n|---|---|---|")
    for name, scenario in SCENARIOS.items():
        missed, width = np.mean(list(scenario.run(runs, 200)), axis=0)
        print(f"| {name} | {missed:.1%} | {width:.3f} |", flush=True)
    for rows in (10_000, 1_000_000):
        print(
            "{:,} rows, 10 judges: {:.2f} s to start, {:.3f} s a grade, {:,} bytes".format(
                rows, *scale(rows, 10)
            )
        )
