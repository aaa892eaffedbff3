"""Whether the default's fewer stress tests, with no views, estimate as well as `budget=120`.

    python -m benchmarks.stress_budget

The cached leaflets have 120 tests. The default's are the first of those, less the statistic that views give,
so it is scored exactly with no further pass. Both use the coefficients learned without the family.
"""

import pandas as pd

from benchmarks.natural_shift import product, scores
from benchmarks.readings import readings, under_default_budget
from benchmarks.tables import show, with_error

if __name__ == "__main__":
    table = readings()
    table = table[(table.variant == "real") & table.tier.isin(["model", "pair"])]
    both = pd.concat([table.assign(budget="120"), under_default_budget(table).assign(budget="default")])
    found = {key: scores(rows) for key, rows in product(both).groupby(["benchmark", "tier", "budget"])}
    show("At a level of 0.9", {", ".join(key): each.mean() for key, each in found.items()})
    pairs = dict.fromkeys(key[:2] for key in found)
    gaps = {", ".join(key): with_error(found[*key, "default"] - found[*key, "120"]) for key in pairs}
    show("The default less 120 tests", gaps)
