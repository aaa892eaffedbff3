"""What it loses to choose among a family's source models by `sg.compare`, and how its differences cover.

    python -m benchmarks.model_choice [FAMILY ...]

The loss is the best candidate's accuracy less the chosen one's, in points, over the targets with at least
two candidates. Each family is scored with the coefficients learned from the others.
"""

import sys
from collections import defaultdict

import pandas as pd

import shiftgauge as sg
from benchmarks.cases import cases
from benchmarks.learn import left_out_coefficients
from benchmarks.readings import TITLES
from benchmarks.tables import show

_TIERS = ("pair", "model", "scores", "pair+shares")


def contests(families):
    """Each target that several of a family's models are scored on, with those models."""
    found = defaultdict(list)
    for case in cases(families):
        for domain in case.domains:
            found[case.family, domain.name].append((case, domain))
    return [(family, candidates) for (family, _), candidates in found.items() if len(candidates) > 1]


def compared(candidates, tier):
    base, known, _ = tier.partition("+")
    models = {
        case.source: (case.logged_leaflet if base == "scores" else case.leaflet, domain.given(base))
        for case, domain in candidates
    }
    return sg.compare(models, class_shares=candidates[0][1].shares if known else None)


def _scored(pair, truth):
    true = truth[pair.first] - truth[pair.second]
    return {
        "Coverage": pair.low - 1e-9 <= true <= pair.high + 1e-9,
        "Width": pair.high - pair.low,
        "Told apart": pair.told_apart,
        "Told apart wrongly": pair.told_apart and true <= 0,
    }


def main(families):
    losses, pairs = [], []
    for family, candidates in contests(families):
        truth = {case.source: domain.accuracy for case, domain in candidates}
        choices = {"Source accuracy": max(candidates, key=lambda c: c[0].leaflet.source_accuracy)[0].source}
        for tier in _TIERS:
            with left_out_coefficients(family):
                result = compared(candidates, tier)
            choices[TITLES[tier]] = result.best
            if tier == _TIERS[0]:
                choices["Separate estimates, with a second model"] = max(
                    result.ranking, key=lambda m: m.alone
                ).name
            pairs += [{"family": family, "by": TITLES[tier], **_scored(p, truth)} for p in result.differences]
        losses.append({"family": family} | {by: max(truth.values()) - truth[c] for by, c in choices.items()})
    means = 100 * pd.DataFrame(losses).groupby("family", sort=False).mean()
    show(
        f"Loss on {len(losses)} targets",
        {by: {**means[by], "Mean": f"{means[by].mean():.2f}"} for by in means},
    )
    scores = pd.DataFrame(pairs).groupby(["by", "family"], sort=False).mean().groupby("by", sort=False).mean()
    show(
        f"Differences of {len(pairs) // len(_TIERS)} pairs of models, at level 0.9", (100 * scores).iterrows()
    )


if __name__ == "__main__":
    main(sys.argv[1:])
