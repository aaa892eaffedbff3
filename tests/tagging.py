"""A simulated tagger, whose tags grow rarer in turn and fail together."""

import numpy as np
from scipy.special import expit

import shiftgauge as sg


def names(count):
    return [f"t{place}" for place in range(count)]


def tagged(rng, rows, tags=5, *, together=1.0, lean=0.0, blur=0.0):
    """Log-odds and true tags.

    `together` is the size of what a row's tags share unseen. The scores show nothing of `lean`, which makes
    every tag more likely, or of `blur`, the share of their signal that is noise.
    """
    usual = -1 - 2 * np.log1p(np.arange(tags, dtype=np.float32))
    signal = 3 * rng.standard_normal((rows, tags), dtype=np.float32)
    unseen = lean + together * rng.standard_normal((rows, 1), dtype=np.float32)
    truths = rng.random((rows, tags), dtype=np.float32) < expit(usual + signal + unseen)
    if blur:
        signal = np.sqrt(1 - blur) * signal + np.sqrt(blur) * 3 * rng.standard_normal((rows, tags))
    return usual + signal, truths.astype(np.int8)


def log_of(odds, **given):
    return sg.Predictions(logits=odds, classes=names(odds.shape[1]), task="multilabel", **given)
