"""Choosing what a shift holds constant over a site: which way the colours lean, which columns drift."""

import numpy as np

from shiftgauge.advice.gap import Cloud, Target
from shiftgauge.advice.recipe import Step, shifted
from shiftgauge.advice.trial_rows import Recipe, TrialRows

# A table or a signal can drift in many directions, and costs little to shift.
_SITES = {"image": 8, "text": 1, "table": 16, "signal": 16}


def best_site(name: str, recipe: Recipe, trial_rows: TrialRows, target: Target) -> int:
    """The seed under which the shift comes closest to the target. The model is not run."""
    count = _SITES[trial_rows.scene.modality]
    first = 1000 * trial_rows.seed + count * len(recipe)
    steps = [Step(name=name, severity=3, site=site) for site in range(first, first + count)]
    if count == 1 or (trial_rows.scene.modality == "image" and not _set_by_site(steps, trial_rows)):
        return steps[0].site
    traits = Target(target.views[1:])
    return min(steps, key=lambda step: Cloud.even(trial_rows.glance((*recipe, step)), traits).gap).site


def _set_by_site(steps: list[Step], trial_rows: TrialRows) -> bool:
    """Whether an image's result changes with the site, and not with its own random draws."""
    rows = np.arange(2)
    batch = trial_rows.scene.sample.take(rows)

    def result(step: Step, offset: int) -> bytes:
        return b"".join(image.tobytes() for image in shifted(step, "image", batch, rows + offset, rows))

    first = result(steps[0], 0)
    own_draws = any(result(steps[0], offset) != first for offset in (2, 4, 6, 8))
    return not own_draws and any(result(step, 0) != first for step in steps[1:])
