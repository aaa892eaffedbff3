"""Bayesian search for a classifier's settings."""

from typing import Any

from sklearn.metrics import roc_auc_score

from shiftgauge.applications.echograms.blocks import folds
from shiftgauge.applications.echograms.classifiers import SETTINGS, Classifier, Kind, Setting, thesis_settings
from shiftgauge.applications.echograms.pings import Pings
from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.core.progress import steps

_RANDOM_TRIALS = 4


def tuned(kind: Kind, pings: Pings, trials: int, seed: int, progress: bool | None) -> dict[str, float]:
    """The settings with the best ROC AUC on held-out blocks, by Optuna's TPE. The thesis's go first."""
    require_extra("optuna", "echograms", "Tuning")
    import optuna

    # One fold keeps a trial to one training. That with the most of the rarer class is the least noisy.
    bad = pings.bad
    known, held_out = max(folds(len(pings)), key=lambda fold: bad[fold[1]].var())
    if not bad[held_out].var():
        raise InputError(
            "Tuning needs held-out blocks with both good and bad pings. Add labels, or do not tune."
        )
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        sampler = optuna.samplers.TPESampler(n_startup_trials=_RANDOM_TRIALS, seed=seed)
        study = optuna.create_study(direction="maximize", sampler=sampler)
        study.enqueue_trial(thesis_settings(kind))
        for _ in steps(range(trials), trials, "Tuning", progress):
            trial = study.ask()
            settings = {name: _suggested(trial, name, setting) for name, setting in SETTINGS[kind].items()}
            classifier = Classifier.fit(kind, settings, pings.windows[known], bad[known], seed)
            study.tell(trial, roc_auc_score(bad[held_out], classifier.score(pings.windows[held_out])))
        return dict(study.best_params)
    finally:
        optuna.logging.set_verbosity(verbosity)


def _suggested(trial: Any, name: str, setting: Setting) -> float:
    suggest = trial.suggest_int if isinstance(setting.least, int) else trial.suggest_float
    return float(suggest(name, setting.least, setting.most, log=setting.log))
