"""The Vapnik-Chervonenkis bound of Richard's slides, and the exact held-out bound to set beside it."""

import math
from bisect import bisect_left

from scipy import stats

from shiftgauge.core.checks import between, fraction
from shiftgauge.core.errors import InputError
from shiftgauge.theory.bound import Bound
from shiftgauge.theory.checks import MOST_ROWS, capacity, whole

_MOST_HELD_OUT = 10**12  # Beyond it, SciPy's beta quantile is no longer reliable.


def vc_confidence(h: float, n: int, epsilon: float = 0.05) -> float:
    """The root term √((h·ln(2en/h) − ln(ε/4))/n), for VC dimension `h` and `n` training rows.

    From Richard's slides, "Inégalité de Vapnik-Chervonenkis". Unlike their formula, the result is infinite
    for h > n: the root is above 1 at h = n, and its later fall towards 0 would promise something false.

    >>> round(vc_confidence(3, 1000, 0.05), 4)
    0.164
    >>> vc_confidence(math.inf, 1000)
    inf
    """
    h, n, epsilon = capacity(h, "the VC dimension h"), whole(n, "n"), fraction(epsilon, "epsilon")
    if h > n:
        return math.inf
    return math.sqrt((h * math.log(2 * math.e * n / h) + math.log(4) - math.log(epsilon)) / n)


def vc_bound(training_error: float, h: float, n: int, epsilon: float = 0.05) -> Bound:
    """True error ≤ training error + `vc_confidence(h, n, epsilon)`, with probability at least 1 − ε.

    It holds at once for all two-class classifiers in a class of VC dimension `h` that was chosen before
    seeing the rows (Richard's slides). If you can spare rows, `held_out_bound` is far tighter.

    >>> print(vc_bound(0.1, h=3, n=1000))
    risk ≤ 0.1000 + 0.1640 = 0.2640, except with probability 0.05
    >>> vc_bound(0.0, h=math.inf, n=1000).vacuous
    True
    """
    gap = vc_confidence(h, n, epsilon)
    return Bound(between(training_error, "training_error", 0, 1), gap, float(epsilon))


def vc_rows_needed(h: float, gap: float, epsilon: float = 0.05) -> float:
    """The least n with `vc_confidence(h, n, epsilon)` ≤ `gap`: an int, or infinity if `h` is infinite.

    >>> vc_rows_needed(h=3, gap=0.05)
    13916
    """
    h, gap, epsilon = capacity(h, "the VC dimension h"), fraction(gap, "gap"), fraction(epsilon, "epsilon")
    if h == math.inf:
        return math.inf
    if vc_confidence(h, MOST_ROWS, epsilon) > gap:
        raise InputError(f"A gap of {gap:g} at h = {h:g} needs over {MOST_ROWS:.0e} rows. Allow a wider gap.")
    return bisect_left(range(MOST_ROWS), True, lo=1, key=lambda n: vc_confidence(h, n, epsilon) <= gap)


def held_out_bound(mistakes: int, n: int, epsilon: float = 0.05) -> Bound:
    """The exact bound from `mistakes` on `n` rows that played no part in fitting or choosing the model.

    It is the error p at which P(Binomial(n, p) ≤ mistakes) = ε, the one-sided Clopper-Pearson limit.
    It holds for any model and any number of classes.

    >>> print(held_out_bound(mistakes=100, n=1000))
    risk ≤ 0.1000 + 0.0170 = 0.1170, except with probability 0.05
    """
    n, epsilon = whole(n, "n", most=_MOST_HELD_OUT), fraction(epsilon, "epsilon")
    mistakes = whole(mistakes, "mistakes (a count, not a rate)", least=0, most=n)
    limit = 1.0 if mistakes == n else float(stats.beta.isf(epsilon, mistakes + 1, n - mistakes))
    return Bound(mistakes / n, limit - mistakes / n, epsilon)


def linear_dimension(features: int) -> int:
    """The VC dimension of sign(w·x + b) on l features: l + 1 (Richard's slides, example 1).

    >>> linear_dimension(2)
    3
    """
    return polynomial_dimension(features, 1)


def polynomial_dimension(features: int, degree: int) -> int:
    """The VC dimension of the signs of polynomials of degree at most p on l features: C(l + p, p).

    They are the linear classifiers on the monomials, and this counts those, with the constant.

    >>> polynomial_dimension(2, degree=2)
    6
    """
    features, degree = whole(features, "features"), whole(degree, "degree", least=0, most=1000)
    return math.comb(features + degree, degree)
