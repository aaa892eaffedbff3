"""Training a reviewer, and how it gains from more labels."""

from collections.abc import Mapping, Sequence

import numpy as np

from shiftgauge.applications.echograms.blocks import FOLDS, blocks_of, folds, learnable
from shiftgauge.applications.echograms.classifiers import Classifier, Kind, thesis_settings
from shiftgauge.applications.echograms.pings import Pings, joined
from shiftgauge.applications.echograms.reviewer import Reviewer, ReviewerRecord, calibrated
from shiftgauge.applications.echograms.scoring import Scores
from shiftgauge.core.arrays import Bools, Floats
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.core.progress import steps


def train(
    pings: Pings | Sequence[Pings],
    model: Kind = "cnn",
    *,
    trials: int = 0,
    seed: int = 0,
    progress: bool | None = None,
) -> Reviewer:
    """Learn which pings need their line corrected (Sarr 2023, chapter 6).

    The labelled pings are cut into 20 blocks of time, and each is scored by a model that did not see it.
    Those scores calibrate the probabilities and make the leaflet. The model that is kept sees every block.

    Args:
        pings: What `prepare` gave, for one echogram or several. For cross-domain training, add the new
            survey with a corrected line for some of its pings.
        model: "cnn", "mlp", "forest" or "svm". The last two need no extra.
        trials: Of Bayesian tuning. With 0, the settings are the thesis's.
    """
    settings = thesis_settings(model)
    whole(trials, "trials", 0, 10_000)
    whole(seed, "seed", 0, 2**31 - 1)
    known = learnable(joined(pings))
    if trials:
        from shiftgauge.applications.echograms.tuning import tuned

        settings = tuned(model, known, trials, seed, progress)
    scores = np.empty(len(known))
    for rows, held_out in steps(folds(len(known)), FOLDS, "Testing on held-out blocks", progress):
        scores[held_out] = _fitted(model, settings, known, rows, seed).score(known.windows[held_out])
    calibration = _platt(scores, known.bad)
    contents = ReviewerRecord(
        preparation=known.preparation,
        classifier=Classifier.fit(model, settings, known.windows, known.bad, seed),
        calibration=calibration,
        held_out_chances=calibrated(scores, calibration),
        held_out_bad=known.bad.astype(float),
        depths=(known.line.min(), known.line.max()),
        offset=float(np.median(known.line - known.corrected)),
        trials=trials,
        seed=seed,
    )
    return Reviewer(contents)


def _fitted(model: Kind, settings: Mapping[str, float], pings: Pings, rows: Bools, seed: int) -> Classifier:
    return Classifier.fit(model, settings, pings.windows[rows], pings.bad[rows], seed)


def _platt(scores: Floats, bad: Bools) -> tuple[float, float]:
    from sklearn.linear_model import LogisticRegression

    spread = scores.std() or 1.0
    fitted = LogisticRegression().fit(scores[:, None] / spread, bad)
    # A model that ranks backwards on held-out blocks has learned nothing, and is not turned around.
    if fitted.coef_[0, 0] <= 0:
        return 0.0, float(np.log(bad.mean() / (1 - bad.mean())))
    return float(fitted.coef_[0, 0] / spread), float(fitted.intercept_[0])


def learning_curve(
    pings: Pings | Sequence[Pings],
    model: Kind = "cnn",
    *,
    shares: Sequence[float] = (0.2, 0.4, 0.7, 1.0),
    seed: int = 0,
    progress: bool | None = None,
) -> dict[float, Scores]:
    """Scores on held-out blocks, for models with the thesis's settings that see a share of the other blocks.

    A smaller share's blocks are among a larger one's. The models are not calibrated.
    """
    settings = thesis_settings(model)
    whole(seed, "seed", 0, 2**31 - 1)
    for share in shares:
        between(share, "each share", 0.01, 1)
    known = learnable(joined(pings))
    blocks, curve = blocks_of(len(known)), {}
    for share in steps(shares, len(shares), f"Learning curve of {model}", progress):
        scores = np.empty(len(known))
        for fold, (rows, held_out) in enumerate(folds(len(known))):
            offered = np.random.default_rng([seed, fold]).permutation(np.unique(blocks[rows]))
            chosen = rows & np.isin(blocks, offered[: max(1, round(share * len(offered)))])
            if len(np.unique(known.bad[chosen])) < 2:
                raise InputError(
                    f"A share of {share:g} has no good or no bad pings. Start from a larger one."
                )
            scores[held_out] = _fitted(model, settings, known, chosen, seed).score(known.windows[held_out])
        curve[share] = Scores.of(calibrated(scores, (1.0, 0.0)), known.bad)
    return curve
