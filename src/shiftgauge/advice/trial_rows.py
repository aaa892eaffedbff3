"""Trying recipes on a fixed set of labelled rows."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from shiftgauge.advice.opening import Scene
from shiftgauge.advice.recipe import Step, shifted
from shiftgauge.advice.views import Seen, Views, joined
from shiftgauge.core.arrays import Batch, Ints

Recipe = tuple[Step, ...]

_BLOCKS_KEPT = 16
_VIEWS_KEPT = 128


class TrialRows:
    """The same rows under any recipe, with the same random draws, so that recipes are compared in pairs."""

    def __init__(self, scene: Scene, rows: Ints, seed: int) -> None:
        self.scene, self.rows, self.seed = scene, rows, seed
        self.labels = scene.labels[rows]
        self._blocks = list(scene.sample.blocks(rows))
        # Recipes share their first steps, which then run once.
        self._block = lru_cache(_BLOCKS_KEPT)(self._shifted_block)
        self.see = lru_cache(_VIEWS_KEPT)(self._see)

    def _see(self, recipe: Recipe) -> Seen:
        if not recipe:
            return self.scene.clean.take(self.rows)
        return joined([self.scene.lens.see(batch) for batch in self._batches(recipe)])

    def glance(self, recipe: Recipe) -> Views:
        parts = [self.scene.lens.glance(batch) for batch in self._batches(recipe)]
        return [np.concatenate(blocks) for blocks in zip(*parts, strict=True)]

    def _batches(self, recipe: Recipe) -> Iterator[Batch]:
        return (self._block(recipe, number) for number in range(len(self._blocks)))

    def _shifted_block(self, recipe: Recipe, number: int) -> Batch:
        rows = self._blocks[number]
        if not recipe:
            return self.scene.sample.take(rows)
        step = recipe[-1]
        # A shift that comes twice must not repeat its draws.
        numbers = rows + len(recipe) * len(self.scene.sample)
        lots = np.random.default_rng([self.seed, len(recipe), number]).permutation(len(rows))
        chosen = np.flatnonzero(lots < step.share * len(rows))
        return shifted(step, self.scene.modality, self._block(recipe[:-1], number), numbers, chosen)
