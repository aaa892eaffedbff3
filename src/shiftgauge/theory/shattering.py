"""Which labellings of given points a linear or polynomial classifier can produce."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linprog
from sklearn.preprocessing import PolynomialFeatures

from shiftgauge.core.arrays import Floats
from shiftgauge.core.classes import distinct_names, encode
from shiftgauge.core.errors import InputError, listed
from shiftgauge.theory.checks import numbers, refuse_large_basis, same_length, whole
from shiftgauge.theory.vc import polynomial_dimension

_HIGHEST_DEGREE = 10  # Higher monomials are so alike that rounding, not geometry, would give the answer.
_SOLVED, _INFEASIBLE = 0, 2


def shatters(points: ArrayLike, degree: int = 1) -> bool:
    """Whether linear classifiers, or polynomial ones of this degree, give `points` all 2ⁿ labellings.

    That is definition 4 of Richard's slides. It holds exactly when the points' rows of monomials are linearly
    independent, so no labelling is tried. Points that are dependent up to rounding count as dependent.

    >>> shatters([[0, 0], [1, 0], [0, 1]])
    True
    >>> xor = [[0, 0], [1, 1], [1, 0], [0, 1]]
    >>> shatters(xor), shatters(xor, degree=2)
    (False, True)
    """
    x, degree = numbers(points, "points", 2), whole(degree, "degree", most=_HIGHEST_DEGREE)
    if len(x) > polynomial_dimension(x.shape[1], degree):
        return False
    monomials = _monomials(x, degree)
    # Centring points that lie far from the origin magnifies the rounding in their coordinates.
    spread = np.ptp(x, axis=0)
    magnified = (np.abs(x).max(axis=0)[spread > 0] / spread[spread > 0]).max(initial=1)
    tolerance = np.finfo(float).eps * max(monomials.shape) * magnified * np.linalg.norm(monomials)
    return bool(np.linalg.matrix_rank(monomials, tol=tolerance) == len(x))


def separable(points: ArrayLike, labels: ArrayLike, degree: int = 1) -> bool:
    """Whether some linear classifier, or polynomial one of this degree, gives `points` these two labels.

    It asks a linear program for weights with yᵢ·d(xᵢ) ≥ 1 on every row, where yᵢ is ±1. Classes that are
    closer than about a millionth of the points' spread may count as touching.

    >>> xor = [[0, 0], [1, 1], [1, 0], [0, 1]]
    >>> separable(xor, [0, 0, 1, 1]), separable(xor, [0, 1, 1, 1])
    (False, True)
    """
    x, degree = numbers(points, "points", 2), whole(degree, "degree", most=_HIGHEST_DEGREE)
    names = distinct_names(labels)[0]
    sides = encode(labels, names)[0]
    same_length(points=x, labels=sides)
    if len(names) > 2:
        raise InputError(f"Expected at most two classes, got {listed(names)}. Set one against the rest.")
    signed = _monomials(x, degree) * (2 * sides[:, None] - 1)
    found = linprog(np.zeros(signed.shape[1]), A_ub=-signed, b_ub=-np.ones(len(x)), bounds=(None, None))
    if found.status not in (_SOLVED, _INFEASIBLE):
        raise InputError(f"Rounding hides whether these points are separable at degree {degree}. Lower it.")
    return bool(found.status == _SOLVED)


def _monomials(x: Floats, degree: int) -> Floats:
    refuse_large_basis(len(x), polynomial_dimension(x.shape[1], degree), "Lower the degree.")
    spread = np.ptp(x, axis=0)
    centred = 2 * (x - x.min(axis=0)) / np.where(spread > 0, spread, 1) - 1
    return np.asarray(PolynomialFeatures(degree).fit_transform(centred))
