"""How often the audit of a regression or a tagger ever misses, and how wide it is.

python -m benchmarks.audit_tasks [--runs 100]
"""

import argparse
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from shiftgauge.audit import Audit
from shiftgauge.core.predictions import Predictions

LEVEL = 0.9
ROWS, BATCH = 1000, 20


def values(rows=ROWS, seed=0):
    """Predictions and truths. The errors have heavy tails, and grow with the prediction."""
    random = np.random.default_rng(seed)
    predicted = random.uniform(10, 100, rows)
    return Predictions(values=predicted), predicted * (1 + 0.08 * random.standard_t(2.5, rows))


def tags(rows=ROWS, count=5, seed=0):
    """A row has one or two tags on average, and on a hard row they fail together."""
    random = np.random.default_rng(seed)
    truths = random.random((rows, count)) < 1.5 / count
    noise = random.normal(size=(rows, count)) * random.choice([1, 3], (rows, 1))
    logits = np.where(truths, 2, -1.5 - np.log(count)) + noise
    return Predictions(logits=logits, classes=[f"t{n}" for n in range(count)], task="multilabel"), truths * 1


_OF_ERRORS = {
    "within:5": lambda errors, truths, cap: np.mean(errors <= 5),
    "within:10%": lambda errors, truths, cap: np.mean(errors <= 0.1 * np.abs(truths)),
    "mae": lambda errors, truths, cap: errors.clip(max=cap).mean(),
    "rmse": lambda errors, truths, cap: np.sqrt(np.mean(errors.clip(max=cap) ** 2)),
}
_OF_TAGS = {
    "exact_match": metrics.accuracy_score,
    "hamming_loss": metrics.hamming_loss,
    "micro_f1": lambda *both: metrics.f1_score(*both, average="micro"),
    "micro_precision": lambda *both: metrics.precision_score(*both, average="micro"),
    "micro_recall": lambda *both: metrics.recall_score(*both, average="micro"),
    "precision:t1": lambda *both: metrics.precision_score(*both, average=None)[1],
    "recall:t1": lambda *both: metrics.recall_score(*both, average=None)[1],
    "f1:t1": lambda *both: metrics.f1_score(*both, average=None)[1],
}


@dataclass(frozen=True)
class Scenario:
    metric: str
    cap: float | None = None
    count: int = 5
    """Of tags."""
    late: bool = False
    """Whether the worst rows' labels come a batch later than the others."""

    def prepared(self, rows=ROWS):
        """The predictions, the truths, each row's loss, and the true value."""
        if self.metric in _OF_ERRORS:
            predictions, truths = values(rows)
            errors = np.abs(predictions.values - truths)
            return predictions, truths, errors, _OF_ERRORS[self.metric](errors, truths, self.cap)
        predictions, truths = tags(rows, self.count)
        given = predictions.decisions * 1
        return predictions, truths, (given != truths).sum(axis=1), _OF_TAGS[self.metric](truths, given)

    def run(self, runs, labels, level=LEVEL):
        """For each run, whether the interval ever missed, and its last width."""
        predictions, truths, losses, truth = self.prepared()
        held = (losses > np.quantile(losses, 0.7)) & self.late
        for seed in range(runs):
            audit, missed = Audit(predictions, seed, metric=self.metric, cap=self.cap, level=level), False
            for _ in range(labels // BATCH):
                earlier, rows = audit.pending, audit.draw(BATCH)
                rows = np.concatenate([earlier, rows[~held[rows]]])
                audit.record(rows, truths[rows])
                missed |= not audit.low <= truth <= audit.high
            yield missed, audit.high - audit.low


SCENARIOS = {
    "within:5": Scenario("within:5"),
    "within:10%": Scenario("within:10%"),
    "mae, cap 30": Scenario("mae", 30),
    "mae, cap 100": Scenario("mae", 100),
    "mae, cap 30, the worst late": Scenario("mae", 30, late=True),
    "rmse, cap 30": Scenario("rmse", 30),
    **{name: Scenario(name) for name in _OF_TAGS},
    "micro_f1, the worst late": Scenario("micro_f1", late=True),
    "micro_f1, 30 tags": Scenario("micro_f1", count=30),
    "hamming_loss, 30 tags": Scenario("hamming_loss", count=30),
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--runs", type=int, default=100)
    runs = parser.parse_args().runs
    print(f"| Metric | Truth | Ever missed, of {runs:,} runs | Width at 200 labels |\n|---|---|---|---|")
    for name, scenario in SCENARIOS.items():
        missed, width = np.mean(list(scenario.run(runs, 200)), axis=0)
        print(f"| {name} | {scenario.prepared()[3]:.3g} | {missed:.1%} | {width:.3g} |", flush=True)
