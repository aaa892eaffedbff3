"""Ranking the shifts by how far they move the labelled data towards the new data."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from shiftgauge.advice.findings import findings, recipe_of
from shiftgauge.advice.opening import Scene, open_scene
from shiftgauge.advice.result import Advice
from shiftgauge.advice.search import Search, closed_by
from shiftgauge.core.arrays import Modality
from shiftgauge.core.checks import whole
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.core.scores import ScoreKind
from shiftgauge.inference.labelled import ModelOptions
from shiftgauge.inference.new_data import Run
from shiftgauge.models.preprocessing import preprocessing_of
from shiftgauge.shifts.registry import shift_named
from shiftgauge.stress.scheduling import acting_shifts

_FEWEST_ROWS, _MOST_ROWS = 32, 2000
_ROWS_READ = 4
_MOSTLY, _PATCHWORK = 0.5, 0.4


def advise(
    model: Any,
    x: Any,
    y: Any = None,
    x_new: Any = None,
    *,
    shifts: Iterable[str] | None = None,
    modality: Modality | None = None,
    classes: Iterable[object] | None = None,
    score_kind: ScoreKind | None = None,
    output: str | int | None = None,
    resize: int | Sequence[int] | None = None,
    mean: float | Sequence[float] | None = None,
    std: float | Sequence[float] | None = None,
    label_column: str | None = None,
    text_column: str | None = None,
    skip_bad: bool = False,
    rows: int = 256,
    batch_size: int | None = None,
    device: str | None = None,
    seed: int = 0,
    progress: bool | None = None,
) -> Advice:
    """Say which shifts to train on, so that the model suits the unlabelled `x_new`.

    A shift is worth training on when it moves the labelled rows towards the new ones and keeps their labels
    (Sarr's thesis, 2023, sections 7.8 and 9). The gap is the energy distance 2 E‖u − t‖ − E‖u − u′‖ −
    E‖t − t′‖ between labelled rows u and new rows t. The thesis proposes the model's view alone. Here half
    of each distance comes from plain traits of the raw rows, since a model that fails on the new data sees
    every failure alike. Shifts are added to a recipe one at a time. docs/advice.md has the details.

    Args:
        model: Anything that `fit` takes. Its features are used if it gives them, and else its scores.
        x: Labelled data that the model was not trained on, as for `fit`.
        y: The labels, unless the file or folder has them.
        x_new: The new data, in the same form or as a path. Any labels in it are ignored.
        shifts: The names to choose among. By default, every registered shift that keeps rows in place.
        modality: "image", "table", "text" or "signal", where `x` does not show it.
        classes: The names of the model's score columns, in order, if neither it nor the data gives them.
        score_kind: "logits" or "probabilities". By default the scores on `x` settle it.
        output: The output that holds the scores, as for `fit`.
        resize: The height and width that images get after the shift.
        mean: With `std`, normalises images after they are scaled to [0, 1].
        std: See `mean`.
        label_column: The table's column of labels; in a file, `label` by default.
        text_column: The table's column of texts to classify.
        skip_bad: Skip and count unreadable images and rows with NaN scores, instead of refusing them.
        rows: Labelled rows in each trial, which sets the cost. Four times as many are read from each side.
        batch_size: The most rows in one call of the model.
        device: Where to run a network, such as "cuda".
        seed: Fixes every random choice.
        progress: Show a bar on standard error. By default it shows in a terminal or notebook.

    >>> rng = np.random.default_rng(0)
    >>> y = np.arange(100) % 2
    >>> x, later = np.sin(np.arange(32) / 3) * (1.0 + y[:, None, None]) + rng.normal(0, 0.1, (2, 100, 1, 32))
    >>> def model(batch):
    ...     return 9 * (batch.std(axis=(1, 2)) - 1.06)
    >>> noisy = later + rng.normal(0, 0.5, later.shape)
    >>> advice = advise(model, x, y, noisy, shifts=["gaussian_noise", "low_pass", "spikes"])
    >>> advice.shifts[0]
    'gaussian_noise'
    >>> advice.transform(x, rng).shape
    (100, 1, 32)
    """
    rows, seed = whole(rows, "rows", _FEWEST_ROWS, _MOST_ROWS), whole(seed, "seed", 0)
    run = Run.among(locals() | {"progress": False})
    options = ModelOptions.of(classes, score_kind, output, preprocessing_of(resize, mean, std))
    scene = open_scene(model, x, y, x_new, options, run, _ROWS_READ * rows, seed)
    search = Search(scene, _candidates(scene, shifts), rows, seed, progress)
    if differs := search.differs():
        search.run()
    accuracy = float(np.mean(scene.clean.decisions == scene.labels))
    closed = closed_by(search.chosen)
    return Advice(
        modality=scene.modality,
        source_rows=len(scene.labels),
        new_rows=len(scene.new[0]),
        source_accuracy=accuracy,
        differs=differs,
        closed=closed,
        evidence=findings(search.trials, search.chosen, accuracy),
        recipe=recipe_of(search.trials, search.chosen),
        warnings=(*scene.notices, *_notices(search, closed)),
    )


def _candidates(scene: Scene, asked: Iterable[str] | None) -> list[str]:
    if asked is None:
        return sorted(one.name for one in acting_shifts(scene.modality, scene.sample)[0] if one.picks is None)
    named = [shift_named(name, scene.modality) for name in ([asked] if isinstance(asked, str) else asked)]
    if not named:
        raise InputError("Expected at least one shift's name. Leave out shifts= to try them all.")
    if moving := [one.name for one in named if one.picks is not None]:
        raise InputError(
            f"The shift {listed(moving)} parts rows from their labels in training. Leave it out."
        )
    return sorted({one.name for one in named})


def _notices(search: Search, closed: float) -> list[Notice]:
    notices = []
    if search.failed:
        message = f"The model could not take {listed(search.failed)}. {next(iter(search.failed.values()))}"
        notices.append(Notice("shifts_failed", message))
    if search.abandoned:
        message = (
            f"No shift is likely to help. Together, {listed(trial.step.name for trial in search.abandoned)} "
            f"would close {closed_by(search.abandoned):.0%} of the gap, but by wearing the label away, "
            "so training on them could do harm. Label some new rows and train on those."
        )
        notices.append(Notice("no_shift_helps", message))
    if search.chosen and closed < _MOSTLY:
        message = "Most of the gap is of a kind that no shift imitates, so expect little from training."
        notices.append(Notice("gap_mostly_open", message))
    elif len(search.chosen) > 2 and (first := search.chosen[0].closer) < _PATCHWORK:
        message = (
            f"No shift matches the new data: the first closes {first:.0%} of the gap. A patchwork of several "
            "may not help at all, so compare the trained model with the old one, or label some new rows."
        )
        notices.append(Notice("no_shift_matches", message))
    return notices
