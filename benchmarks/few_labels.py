"""What a few labels add, beside the same labels alone and beside PPI++. From logs, with each family left out.

    python -m benchmarks.few_labels

It also draws its chart in docs/images. `benchmarks/peers.py` says how to include PPI++, whose guess is
the calibrated confidence. The labels alone get Wilson's interval, narrowed for the finite number of rows.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import ndtri

from benchmarks import peers
from benchmarks.cases import CHECKOUT
from benchmarks.learn import left_out_coefficients
from benchmarks.readings import assess, cases
from benchmarks.tables import by_family, show, with_error
from shiftgauge.tasks.classification.cells import Known

_LEVEL = 0.9
# How many samples of each size are drawn from each target.
_SAMPLES = {0: 1, 5: 1, 10: 1, 25: 3, 50: 1, 100: 1, 400: 1}
_SPOILED_SHARES = (0.15, 0.4)
_OURS, _ALONE, _PEER = "shiftgauge", "The labels alone", "PPI++ (ppi-python)"


def wilson(right, rows):
    count, share = len(right), right.mean()
    z2 = ndtri((1 + _LEVEL) / 2) ** 2 * (rows - count) / (rows - 1) / count
    half = np.sqrt(z2 * share * (1 - share) + z2**2 / 4)
    return share, (share + z2 / 2 - half) / (1 + z2), (share + z2 / 2 + half) / (1 + z2)


def _samples(domain, confidences, rng):
    """Each as its setting, the truth of all the rows, and the rows that are labelled."""
    labels, decisions, rows = domain.labels, domain.predictions.decisions, len(domain.labels)
    for count, repeats in _SAMPLES.items():
        for _ in range(repeats * (count < rows)):
            yield count, labels, rng.choice(rows, count, replace=False)
    if rows <= 100:
        return
    share = rng.choice(_SPOILED_SHARES)
    spoiled = np.where(rng.random(rows) < share, (decisions + 1) % len(domain.predictions.classes), labels)
    yield (
        f"100, and {share:.0%} of the rows made wrong behind the scores",
        spoiled,
        rng.choice(rows, 100, replace=False),
    )
    yield (
        "50 of the least confident quarter",
        labels,
        rng.permutation(np.argsort(confidences)[: rows // 4])[:50],
    )


def scored():
    rows, for_peer, rng = [], [], np.random.default_rng(0)
    for case in cases():
        for domain in case.domains:
            with left_out_coefficients(case.family):
                found = assess(case, domain, "scores")
                outlook = found.outlook
            for setting, labels, known in _samples(domain, found.confidences, rng):
                right = labels == domain.predictions.decisions
                row = case.benchmark, case.family, setting, right.mean()
                if not len(known):
                    rows.append((_OURS, *row, *outlook.belief.interval(_LEVEL)))
                    continue
                outcomes = outlook.given(Known(found.places[known], labels[known]))
                rows.append((_OURS, *row, *outcomes.intervals([found.contents.task.headline], _LEVEL)[0]))
                rows.append((_ALONE, *row, *wilson(right[known], len(right))))
                if setting in _SAMPLES:
                    for_peer.append(
                        (row, (right[known].astype(float), found.confidences.astype("f4"), known))
                    )
    if (ends := peers.ppi([sample for _, sample in for_peer], _LEVEL)) is not None:
        rows += [(_PEER, *row, np.mean(both), *both) for (row, _), both in zip(for_peer, ends, strict=True)]
    columns = ["method", "benchmark", "family", "labels", "truth", "value", "low", "high"]
    return pd.DataFrame(rows, columns=columns).round(9)


def draw(table, path):
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "curve"})
    figure, axes = plt.subplots(1, 2, figsize=(8, 2.7), sharey=True, layout="constrained")
    for axis, (benchmark, rows) in zip(axes, table.groupby("benchmark"), strict=True):
        for method, style in ((_OURS, "o-"), (_ALONE, "s--"), (_PEER, "^:")):
            parts = [rows[(rows.method == method) & (rows.labels == count)] for count in _SAMPLES]
            axis.plot(
                [by_family(part)["Interval score"].mean() if len(part) else np.nan for part in parts],
                style,
                label=method,
            )
        axis.set(title=f"{benchmark.capitalize()} shifts", xlabel="Labels", yscale="log")
        axis.set_xticks(range(len(_SAMPLES)), map(str, _SAMPLES))
        axis.set_yticks([5, 10, 20, 50, 100], ["5", "10", "20", "50", "100"])
        axis.minorticks_off()
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("Interval score (lower is better)")
    axes[0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    table = scored()
    for benchmark, rows in table.groupby("benchmark"):
        groups = rows.groupby(["labels", "method"], sort=False)
        show(
            benchmark.capitalize(),
            {f"{n}: {method}": with_error(by_family(part)) for (n, method), part in groups},
        )
    draw(table, CHECKOUT / "docs/images/labels.svg")
