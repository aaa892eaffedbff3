"""Keeping a change in class shares from being read as a shift of the rows."""

from dataclasses import replace

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import nnls

from shiftgauge.advice.gap import Cloud, Target, to_others
from shiftgauge.advice.views import Views
from shiftgauge.core.arrays import Ints

_MOST_GROUPS = 20
_SURE, _SURE_IN_ONE_VIEW = 4.0, 7.0


def class_groups(views: Views, labels: Ints) -> Ints:
    """Each row's class, from 0. Very many classes are merged by likeness, or their shares would fit noise."""
    classes, numbers = np.unique(labels, return_inverse=True)
    if len(classes) <= _MOST_GROUPS:
        return numbers
    points = np.hstack(views)
    means = [points[numbers == number].mean(axis=0) for number in range(len(classes))]
    return np.asarray(fcluster(linkage(means, "ward"), _MOST_GROUPS, "maxclust")[numbers] - 1)


def best_mix(cloud: Cloud, groups: Ints) -> Cloud:
    """The same rows under the class shares that bring them closest to the target."""
    members = groups[:, None] == np.unique(groups)
    means = members / members.sum(axis=0)
    reach = cloud.to_target @ means
    # For shares that sum to 1, the gap is the quadratic form of this matrix.
    form = (
        reach[:, None] + reach - means.T @ to_others(cloud.views, cloud.views) @ means - cloud.target.spread
    )
    values, vectors = np.linalg.eigh(form)
    root = np.sqrt(values.clip(min=0))[:, None] * vectors.T
    # The form is homogeneous, so a soft constraint on the sum gives the best shares up to their scale.
    shares = nnls(np.vstack([root, np.ones(len(reach))]), np.append(np.zeros(len(reach)), 1.0))[0]
    # A little of every row stays, so that one lone row never carries all the weight.
    return replace(cloud, weights=0.99 * means @ (shares / shares.sum()) + 0.01 / len(groups))


def differs(mixed: Cloud) -> bool:
    """Whether a gap is left under the best class shares that sampling does not explain."""
    return mixed.gap > _SURE * mixed.noise


def differs_anywhere(even: Cloud, groups: Ints) -> bool:
    """Each view is also asked alone, where the others' noise cannot drown it, but must be surer."""
    pairs = zip(even.views, even.target.views, strict=True)
    alone = (best_mix(Cloud.even([view], Target([new])), groups) for view, new in pairs)
    return differs(best_mix(even, groups)) or any(one.gap > _SURE_IN_ONE_VIEW * one.noise for one in alone)


def cautious_mix(even: Cloud, mixed: Cloud) -> Cloud:
    """Trust the best shares as far as they explain the gap.

    Thick strokes look like many eights, so under a real shift those shares would hide part of it.
    """
    explained = float(np.clip(1 - mixed.gap / max(even.gap, 1e-9), 0, 1))
    return replace(even, weights=explained * mixed.weights + (1 - explained) * even.weights)
