"""The columns that moved, in the order of how much of the change in the scores they explain."""

from dataclasses import dataclass, replace

import numpy as np

from shiftgauge.causes.columns import COMMON
from shiftgauge.causes.diagnosis import Finding, finding_for
from shiftgauge.causes.moves import Move
from shiftgauge.causes.sample import InputSample
from shiftgauge.causes.summary import InputSummary, distance
from shiftgauge.core.arrays import Floats, Ints
from shiftgauge.estimation.result import Cause

# These two are shares of the scores' spread.
_MATTERS, _NEGLIGIBLE = 0.05, 0.01
# A column that the scores do not follow is named only if this share of its rows has moved.
_GLARING = 0.25
# The additive model fits new rows less well than its own, even when nothing has moved.
_WORSE_ON_NEW_ROWS = 1.5
# What may be a broken feed counts this many times its effect.
_SUSPICION = 3
_ALL = 0.995
_DOUBTS = {
    "blank": "That is a broken feed, or a population that more often lacks it.",
    "stuck": "That is a broken feed, or a population that all has this value.",
    "units": "That is a broken feed, or a very different population.",
}


@dataclass(frozen=True)
class Suspect:
    move: Move
    finding: Finding
    effect: float | None
    """How far it moves a row's scores, as a share of their spread. An older leaflet cannot tell."""

    @property
    def rank(self) -> tuple[bool, float, str]:
        """Scores still hold for a new population, so a broken feed that matters comes before any."""
        fault, size = self.finding.rows is not None, self.move.size if self.effect is None else self.effect
        sure = fault and not self.finding.doubtful and size > _MATTERS
        return not sure, -round(size * (_SUSPICION if fault else 1), 9), self.move.name


@dataclass(frozen=True)
class Suspects:
    summary: InputSummary
    moves: dict[str, Move]
    ranked: list[Suspect]
    unexplained: float
    """How much further the scores lie from the additive model than they did, as a share of their spread."""

    @classmethod
    def of(cls, summary: InputSummary, sample: InputSample, groups: Ints | None) -> "Suspects":
        moves = {
            name: Move(name, summary.columns[name], codes, sample.named(name), groups, len(sample.codes))
            for name, codes in sample.codes.items()
        }
        found = {name: finding for name, move in moves.items() if (finding := finding_for(move))}
        suspects = [
            Suspect(moves[name], one, _effect(summary, moves[name], one)) for name, one in found.items()
        ]
        unexplained = _unexplained(summary, sample, moves)
        named = [
            one
            for one in _with_unexplained(suspects, unexplained)
            if one.finding.rows is not None
            or one.effect is None
            or one.effect > _NEGLIGIBLE
            or one.move.size > _GLARING
        ]
        return cls(summary, moves, sorted(named, key=lambda one: one.rank), unexplained)

    @property
    def broken(self) -> bool:
        return bool(self.ranked) and self.ranked[0].finding.rows is not None and self.ranked[0].effect != 0

    def follow(self, ratios: Floats) -> bool:
        """Whether the columns are as they would be, had only each class's share changed by its ratio."""
        if not self.summary.centre:
            return not self.ranked
        followed = ratios[list(self.summary.classes)]
        others = np.delete(ratios, self.summary.classes)
        weights = np.append(followed, others.mean() if len(others) else 1.0)
        for name, influence in self.summary.influences.items():
            if move := self.moves.get(name):
                expected = move.before * (influence.classes @ weights).clip(1e-9)
                if move.departs_from(expected / expected.sum()):
                    return False
        return not self.broken

    def offset(self, sample: InputSample) -> float:
        """How far the mean scores lie from the additive model's. A rare class's fall shows only here."""
        left = _residuals(self.summary, sample, self.moves).mean(axis=0, keepdims=True)
        return distance(left) / (self.summary.spread + 1e-9)

    def causes(self, places: dict[str, str]) -> list[Cause]:
        """`places` says for some columns where their broken rows are."""
        total = sum(one.effect or 0.0 for one in self.ranked)
        return [_cause(one, total, places.get(one.move.name, "")) for one in self.ranked]


def _effect(summary: InputSummary, move: Move, finding: Finding) -> float | None:
    if not summary.centre:
        return None
    if move.name not in summary.influences:
        return 0.0
    effects = summary.influences[move.name].effects / (summary.spread + 1e-9)
    if finding.rows is None:  # The least that the rows' scores must move: Wasserstein's distance.
        order = np.argsort(effects, axis=0)
        carried = np.cumsum((move.now - move.before)[order], axis=0)[:-1]
        return float((np.abs(carried) * np.diff(np.sort(effects, axis=0), axis=0)).sum())
    # A broken cell could have held any value.
    broken = np.bincount(move.cells[finding.rows], minlength=len(effects)) / len(move.cells)
    return float(broken @ np.abs(effects[:, None] - effects).sum(axis=2) @ move.before)


def _residuals(summary: InputSummary, sample: InputSample, moves: dict[str, Move]) -> Floats:
    """Of the additive model. They are 0 where it cannot be applied."""
    if not summary.centre or not summary.influences.keys() <= moves.keys():
        return np.zeros((1, 1))
    fitted = sum(one.effects[moves[name].cells] for name, one in summary.influences.items())
    return np.asarray(sample.values - summary.centre - fitted)


def _unexplained(summary: InputSummary, sample: InputSample, moves: dict[str, Move]) -> float:
    left = distance(_residuals(summary, sample, moves)) - _WORSE_ON_NEW_ROWS * summary.residual
    return max(left, 0.0) / (summary.spread + 1e-9)


def _with_unexplained(suspects: list[Suspect], unexplained: float) -> list[Suspect]:
    """The labelled rows cannot show what values unlike theirs do, so such values take what is unexplained."""
    blames = [_strange(one) * ((one.effect or 0.0) + _NEGLIGIBLE) for one in suspects]
    if not unexplained or not any(blames):
        return suspects
    return [
        replace(one, effect=(one.effect or 0.0) + unexplained * blame / sum(blames))
        for one, blame in zip(suspects, blames, strict=True)
    ]


def _strange(suspect: Suspect) -> float:
    """The share of rows whose values are unlike any labelled row's."""
    move = suspect.move
    if suspect.finding.kind in ("units", "respelt") and suspect.finding.rows is not None:
        return float(suspect.finding.rows.mean())
    unseen = np.array(move.column.counts) < COMMON
    return float((unseen[move.cells] | move.column.far_out(move.codes)).mean())


def _cause(suspect: Suspect, total: float, place: str) -> Cause:
    finding, name, effect = suspect.finding, suspect.move.name, suspect.effect
    share = None if effect is None else round(effect / total, 4) if effect > _NEGLIGIBLE else 0.0
    sentences = [f"Column {name!r} {finding.words}{place}."]
    if finding.rows is not None:
        sentences.append(_DOUBTS[finding.kind] if finding.doubtful else "That looks like a broken feed.")
    if share == 0:
        sentences.append("The scores hardly follow it.")
    elif share is not None and share < _ALL:
        sentences.append(f"It explains about {max(share, 0.01):.0%} of the columns' effect on the scores.")
    broken = finding.rows is not None and not finding.doubtful
    return Cause(name, " ".join(sentences), finding.kind, broken, share)
