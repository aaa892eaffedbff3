"""Derive the default estimate's coefficients from the real shifts, and write them into the package.

    python -m benchmarks.learn

Four numbers are learned for each tier of evidence. Two move the centre, by least absolute error, and two
size the interval, by least interval score. Every family has the same weight.
"""

import json
from itertools import pairwise

import numpy as np
from scipy.optimize import minimize

from benchmarks.cases import CHECKOUT
from benchmarks.readings import TIERS, accounts_in, readings
from shiftgauge.estimation import learned
from shiftgauge.estimation.learned import Coefficients
from shiftgauge.storage.files import write_atomically

# Most benchmark targets have nearly the source's class shares, and users' data need not.
_VARIANT_WEIGHTS = {"real": 1.0, "reshared": 0.03, "small": 0.0}
_START = Coefficients(stretch=0.2, trust=0.5, below=0.6, above=0.8)
# Corners are rounded off over about the pairs' own sampling noise, which keeps the optimum from one pair.
_ROUNDING = 0.01
# Eight families are too few to show that one side needs no reach at all.
_LEAST_REACH = 0.25


def _size(values):
    return np.hypot(values, _ROUNDING)


def _weights(table):
    pairs = table.groupby(["family", "variant"]).truth.transform("size")
    return (table.variant.map(_VARIANT_WEIGHTS) / pairs).to_numpy()


def _least(loss, start, bounds):
    return minimize(loss, start, bounds=bounds, method="L-BFGS-B").x.tolist()


def ends(accounts, coefficients, level=learned.LEARNED_LEVEL):
    centre, (below, above) = (
        learned.centre(accounts, coefficients),
        learned.reaches(accounts, coefficients, level),
    )
    return centre, np.clip(centre - below, 0, 1), np.clip(centre + above, 0, 1)


def learn_centre(table):
    accounts, truth, weights = accounts_in(table), table.truth.to_numpy(), _weights(table)

    def error(values):
        return weights @ _size(learned.centre(accounts, Coefficients(*values, 0, 0)) - truth)

    return _least(error, _START[:2], [(0, 1), (0, 1)])


def learn(table):
    """The coefficients for one tier's rows."""
    accounts, truth, weights = accounts_in(table), table.truth.to_numpy(), _weights(table)
    centre = learn_centre(table)

    def score(sides):
        _, low, high = ends(accounts, Coefficients(*centre, *sides))
        outside = sum((gap + _size(gap)) / 2 for gap in (low - truth, truth - high))
        return weights @ (high - low + 2 / (1 - learned.LEARNED_LEVEL) * outside)

    return Coefficients(*centre, *_least(score, _START[2:], [(_LEAST_REACH, 5)] * 2))


def learn_tiers(table):
    """Less evidence never gives less reach: where the benchmark says so, that is its noise."""
    found = {tier: learn(table[table.tier == tier]) for tier in TIERS}
    for richer, poorer in pairwise(TIERS):
        if richer.endswith("shares") == poorer.endswith("shares"):
            below, above = np.maximum(found[richer][2:], found[poorer][2:]).tolist()
            found[poorer] = found[poorer]._replace(below=below, above=above)
    return found


def left_out(table):
    """For each family, every tier's coefficients as learned from the other families."""
    return {family: learn_tiers(table[table.family != family]) for family in table.family.unique()}


if __name__ == "__main__":
    found = {
        tier: {name: round(value, 3) for name, value in coefficients._asdict().items()}
        for tier, coefficients in learn_tiers(readings()).items()
    }
    write_atomically(
        CHECKOUT / "src/shiftgauge/estimation/coefficients.json", json.dumps(found, indent=2) + "\n"
    )
    for tier, coefficients in found.items():
        print(tier, coefficients)
