"""Score the product and the baselines on the real shifts. Every learned number leaves its family out.

    python -m benchmarks.natural_shift            all 124 pairs
    python -m benchmarks.natural_shift --images   the three image families

Figures are in accuracy points, averaged within a family and then across families.
"""

import sys
from typing import get_args

import pandas as pd

from benchmarks import learn
from benchmarks.cases import IMAGE_FAMILIES, ROOT, cases
from benchmarks.readings import TIERS, TITLES, accounts_in, assess, readings
from benchmarks.tables import by_family, show, with_error
from shiftgauge.estimation import learned, linear, sites, thesis
from shiftgauge.estimation.evidence import StressTest

_UNFITTED = {
    "AC": "ac",
    "DoC": "doc",
    "ATC": "atc",
    "Calibrated confidence": "calibrated",
    "COT": "cot",
    "COTT": "cott",
}
_OTHER_JUDGES = (
    "ac",
    "atc",
    "cot",
    "cott",
    "matched",
    "anchored",
    "clustered",
    "clustered_features",
    "clustered_pair",
)
_MARGIN = 0.1


def product(table, coefficients, tier, variant="real", level=0.9):
    parts = []
    for family, rows in table[(table.tier == tier) & (table.variant == variant)].groupby(
        "family", sort=False
    ):
        value, low, high = learn.ends(accounts_in(rows), coefficients[family][tier], level)
        parts.append(rows.assign(value=value, low=low, high=high))
    return pd.concat(parts)


def _scored(assessed, estimate):
    rows = [
        {"family": case.family, "truth": domain.accuracy, **estimate(case, assessment)._asdict()}
        for case, domain, assessment in assessed
    ]
    return pd.DataFrame(rows)


def baselines(real, assessed):
    yield "Source accuracy", real.assign(value=real.source_accuracy)
    for title, signal in _UNFITTED.items():
        yield f"{title}, unfitted", real.assign(value=real[f"signal {signal}"])
    yield "Linear", _scored(assessed, lambda _, assessment: linear.estimate(assessment.evidence, 0.9))
    for distance in get_args(thesis.Distance):
        yield (
            f"Thesis, {distance}",
            _scored(assessed, lambda _, a, d=distance: thesis.estimate(a.evidence, 0.9, d, seed=0)),
        )


def method_chosen_blind(table):
    """For each family, the other seven choose what reads the drift, each of them left out in turn."""
    table = table[table.tier == "pair"]
    candidates = {"default": table, "default without stress tests": table.assign(correction=0.0)}
    for name in _OTHER_JUDGES:
        candidates[name] = table.assign(
            drift_change=table[f"signal {name}"] - table[f"source {name}"], correction=0.0
        )

    def scored(rows, family):
        test = rows[(rows.family == family) & (rows.variant == "real")]
        coefficients = learned.Coefficients(*learn.learn_centre(rows[rows.family != family]), 0, 0)
        return test.assign(value=learned.centre(accounts_in(test), coefficients))

    def inner_error(rows):
        return by_family(pd.concat(scored(rows, family) for family in rows.family.unique())).MAE.mean()

    parts, chosen = [], []
    for family in table.family.unique():
        chosen.append(min(candidates, key=lambda name: inner_error(candidates[name][table.family != family])))
        parts.append(scored(candidates[chosen[-1]], family))
    plain = candidates["default without stress tests"]
    return pd.concat(parts), chosen, pd.concat(scored(plain, family) for family in table.family.unique())


def with_own_sites(assessed, coefficients):
    """Each target estimated with the source's other targets given as labelled sites."""

    def estimate(case, assessment):
        others = [
            (
                StressTest(name=d.name, kind="site", rows=len(d.labels), accuracy=d.accuracy, signals={}),
                a.accounts,
            )
            for c, d, a in assessed
            if c is case and a is not assessment
        ]
        known = coefficients[case.family]["pair"]
        return learned.estimate(
            assessment.accounts, known, 0.9, *sites.correction(others, assessment.accounts, known)
        )

    return _scored(assessed, estimate)


def verdicts(rows):
    require = rows.source_accuracy - _MARGIN
    deserved, deploy, reject = rows.truth >= require, rows.low >= require, rows.high < require
    outcomes = {
        "Right verdict": (deploy & deserved) | (reject & ~deserved),
        "Wrong verdict": (deploy & ~deserved) | (reject & deserved),
        "Deserve deploy": deserved,
        "Deserve it and get it": deploy & deserved,
    }
    return 100 * pd.DataFrame(outcomes).groupby(rows.family).mean().mean()


def against_reference(real):
    """The largest difference from the benchmark's own values of the published signals, on the digit pairs."""
    reference = pd.read_csv(ROOT / "reference.csv").merge(
        real[real.family == "digits"], on=["source", "target"]
    )
    return {
        name: 100 * (reference[name] - reference[f"signal {name}"]).abs().max()
        for name in ("ac", "doc", "atc", "cot")
    }


def main(families):
    everything = readings()
    coefficients = learn.left_out(everything)
    table = everything[everything.family.isin(families)] if families else everything
    real = table[(table.tier == "pair") & (table.variant == "real")]
    assessed = [
        (case, domain, assess(case, domain, "pair")) for case in cases(families) for domain in case.domains
    ]

    ours = {TITLES[tier]: by_family(product(table, coefficients, tier)) for tier in TIERS}
    ours["Both models, and the other targets as labelled sites"] = by_family(
        with_own_sites(assessed, coefficients)
    )
    others = {title: by_family(rows) for title, rows in baselines(real, assessed)}
    show(
        "The default at a level of 0.9",
        {title: with_error(scores) for title, scores in ours.items()},
        "Given",
    )
    show(
        "Baselines at a level of 0.9",
        {title: with_error(scores) for title, scores in others.items()},
        "Method",
    )
    show("MAE by family", {title: scores.MAE for title, scores in (ours | others).items()})
    show("Coverage by family", {title: scores.Coverage for title, scores in ours.items()})
    show(
        "Verdicts, % of pairs, at the source accuracy less 10 points",
        {TITLES[tier]: verdicts(product(table, coefficients, tier)) for tier in TIERS[:4]},
    )
    levels = {
        level: by_family(product(table, coefficients, "pair", level=level), level).mean()
        for level in (0.5, 0.8, 0.95, 0.99)
    }
    show("Both models at other levels", levels, "Level")
    harder = {
        f"{title}, {TITLES[tier].lower()}": by_family(product(table, coefficients, tier, variant)).mean()
        for variant, title in (("reshared", "Other class shares"), ("small", "50 rows"))
        for tier in ("pair", "pair+shares")
    }
    show("Harder targets", harder)
    show("Largest difference from reference.csv on the digit pairs", {"Points": against_reference(real)})
    if not families:
        blind, chosen, plain = method_chosen_blind(table)
        show(
            "The choice of method",
            {
                "Chosen without the family": with_error(by_family(blind)),
                "Default, without the stress tests' correction": with_error(by_family(plain)),
            },
        )
        print("\nChosen:", ", ".join(f"{name} {chosen.count(name)} times" for name in dict.fromkeys(chosen)))


if __name__ == "__main__":
    main(IMAGE_FAMILIES if "--images" in sys.argv else None)
