"""From the search's trials to one finding for each shift, in order."""

from shiftgauge.advice.recipe import Step
from shiftgauge.advice.result import Effect, Evidence
from shiftgauge.advice.search import MIDDLE, Trial

_MOST_ADVISED = 8
_STAND_IN_GAIN = 0.6
_LATER = 0.8
_HARMFUL_WIDENING = 0.1
_NOTICED = 0.9


def findings(trials: list[Trial], chosen: list[Trial], clean_accuracy: float) -> tuple[Evidence, ...]:
    advised = _advised(trials, chosen)
    instead = "the advised shifts do better" if advised else "the rest closes only at the cost of the label"
    evidence = [_helpful(trial, chosen) for trial in advised]
    names = {trial.step.name for trial in trials} - {trial.step.name for trial in advised}
    others = [
        _other([one for one in trials if one.step.name == name], clean_accuracy, instead)
        for name in sorted(names)
    ]
    return (*evidence, *sorted(others, key=lambda found: (found.effect == "hurts", _harm(found))))


def recipe_of(trials: list[Trial], chosen: list[Trial]) -> tuple[Step, ...]:
    others = [trial for trial in _advised(trials, chosen) if trial not in chosen]
    return tuple(
        trial.step.model_copy(
            update={"stand_ins": tuple(one.step for one in others if one.after == trial.after)}
        )
        for trial in chosen
    )


def _advised(trials: list[Trial], chosen: list[Trial]) -> list[Trial]:
    """The recipe's steps, and the shifts that came close to taking their places."""
    worth = {trial.step.name: (_worth(trial), trial) for trial in reversed(chosen)}
    stand_ins = [
        trial
        for trial in trials
        if chosen and trial.helps and trial.gain.value >= _STAND_IN_GAIN * chosen[len(trial.after)].gain.value
    ]
    for trial in sorted(stand_ins, key=_worth, reverse=True):
        if len(worth) < _MOST_ADVISED:
            # A stand-in repeats what a step already does, so it counts for half.
            worth.setdefault(trial.step.name, (_worth(trial) / 2, trial))
    return [trial for _, trial in sorted(worth.values(), key=lambda pair: -pair[0])]


def _worth(trial: Trial) -> float:
    """A later step closes a share of a smaller gap, so it counts for a little less."""
    return trial.closer * _LATER ** len(trial.after)


def _helpful(trial: Trial, chosen: list[Trial]) -> Evidence:
    step = chosen[len(trial.after)].step
    role = "It is in the recipe." if step == trial.step else f"It can stand in for {step.name}."
    return _evidence(trial, "helps", f"{_closes(trial)}. {role}")


def _other(own: list[Trial], clean_accuracy: float, instead: str) -> Evidence:
    best = max(own, key=lambda trial: (trial.helps, trial.approaches, trial.closer))
    if best.helps:
        return _evidence(best, "neutral", f"{_closes(best)}, but {instead}.")
    if best.approaches:
        return _evidence(
            best, "hurts", f"{_closes(best)}, but keeps only {best.label_kept:.0%} of the label."
        )
    alone = next((one for one in own if not one.after and one.step.severity == MIDDLE), own[0])
    if not alone.recedes:
        return _evidence(alone, "neutral", "It makes no clear difference to the gap.")
    widens = f"It widens the gap by {-alone.closer:.0%}"
    if -alone.closer >= _HARMFUL_WIDENING and alone.accuracy < _NOTICED * clean_accuracy:
        return _evidence(alone, "hurts", f"{widens}, and training would spend effort on learning it.")
    return _evidence(alone, "neutral", f"{widens}, which should cost training little.")


def _harm(found: Evidence) -> float:
    """A harmful shift is the worse the more of the label it destroys."""
    return 1 - found.label_kept if found.effect == "hurts" else -found.closer


def _closes(trial: Trial) -> str:
    names = " and ".join(step.name for step in trial.after)
    return f"It closes {trial.closer:.0%} of the gap" + (f" left after {names}" if names else "")


def _evidence(trial: Trial, effect: Effect, reason: str) -> Evidence:
    return Evidence(
        name=trial.step.name,
        severity=trial.step.severity,
        times=trial.step.times,
        effect=effect,
        closer=trial.closer,
        error=trial.gain.error / trial.gap,
        after=tuple(step.name for step in trial.after),
        label_kept=trial.label_kept,
        accuracy=trial.accuracy,
        reason=reason,
    )
