"""The two audits that users start: of one model, and of the difference between two."""

from collections.abc import Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

from shiftgauge.audit.base import BaseAudit
from shiftgauge.audit.bounds.questions import DIFFERENCE, metric_of
from shiftgauge.audit.deployed import as_deployed, model_of, with_expectation
from shiftgauge.audit.judges.joining import for_classes
from shiftgauge.audit.planning import Exclusions, Guide, paired_pool, single_pool
from shiftgauge.audit.pool import Pool
from shiftgauge.audit.state import Settings
from shiftgauge.core.answers import beside
from shiftgauge.core.checks import between, whole
from shiftgauge.core.errors import InputError
from shiftgauge.core.predictions import Predictions
from shiftgauge.estimation.verdicts import check_level
from shiftgauge.storage.files import PathLike
from shiftgauge.tasks import HEADLINE

if TYPE_CHECKING:
    from shiftgauge.data.logged import Log


class Audit(BaseAudit):
    """A guaranteed interval for a metric on these rows, from a few labels. Stop whenever you like.

    The chance that the interval ever misses is at most 1 − level. It is a betting confidence sequence
    (Waudby-Smith and Ramdas 2024), with draws and stakes guided by the predictions; see docs/audit.md.

    Args:
        predictions: The model's outputs on the pool, or what `read_predictions` gave. Rows keep their
            numbers if `skip_bad` dropped some.
        seed: Fixes the draws.
        leaflet: Improves the guess at which rows are wrong, which cannot void the guarantee. It also gives
            its threshold to predictions without decisions, and an empirical estimate to `summary`.
        require: The worst acceptable value of the metric, which gives a verdict.
        metric: By default the task's own. For classes, "accuracy", "precision:<class>" or "recall:<class>".
            For numbers, "within:<tolerance>", or "mae" or "rmse" with a `cap`. For tags, "exact_match",
            "hamming_loss", "micro_f1", "micro_precision", "micro_recall", or a tag's precision, recall or F1.
        budget: Label exactly this many rows, for an interval that is narrower but comes only at the end.
        exclude: Rows that are neither drawn nor part of the metric.
        model: With `data`, the rows that it scored. Those that `shiftgauge.training` taught it are excluded.
        notes: For bare scores of such a model: the path of the note that was saved beside it, or a list.
        judges: Other models' answers on the same rows: a column of classes, or `Predictions`, for each. They
            improve the guess too; see docs/judges.md.
        twice: The share of the rows that are handed to a second labeller too.
        cap: The most that one error of a regression counts for. The guarantee is for the metric so capped.

    >>> audit = Audit(Predictions(probabilities=[[0.9, 0.1]] * 500, classes=["cat", "dog"]), require=0.8)
    >>> rows = audit.draw(30)
    >>> audit.record(rows, ["cat"] * 30)
    >>> audit.verdict
    'deploy'
    """

    _KIND = "Audit"

    def __init__(
        self,
        predictions: "Predictions | Log",
        seed: int = 0,
        *,
        leaflet: Guide | None = None,
        level: float = 0.9,
        require: float | None = None,
        metric: str = HEADLINE,
        budget: int | None = None,
        exclude: Any = None,
        model: Any = None,
        data: Any = None,
        notes: PathLike | Sequence[PathLike] | None = None,
        judges: Any = None,
        twice: float = 0,
        cap: float | None = None,
    ) -> None:
        check_level(level)
        audited = model_of(leaflet)
        predictions, about_decisions = as_deployed(predictions, leaflet)
        exclusions = Exclusions(exclude, [] if model is None else [model], data, notes)
        pool, notices = single_pool(predictions, metric, cap, leaflet, exclusions)
        asked = metric_of(metric, pool)
        asked.check_requirement(require)
        if cap and require is not None and require >= cap:
            raise InputError(
                f"Any model meets require={require:g} under cap={cap:g}. Raise the cap well above it."
            )
        # A class's name stays as it was spelt, since the audit's own name is made from it.
        metric = asked.kind if cap or metric is None or metric is HEADLINE else metric
        pool = with_expectation(pool, predictions, leaflet, level)
        pool, about_judges = for_classes(pool, asked, predictions, judges)
        settings = settings_for(pool, metric, level, require, budget, seed, twice)
        self._begin(pool, settings, [*about_decisions, *notices, *about_judges], [audited])


class PairedAudit(BaseAudit):
    """A guaranteed interval for the accuracy of model A less that of model B, on the same rows.

    Only rows on which the two disagree are drawn, since no other row changes the difference.

    Args:
        require: The least acceptable difference. "deploy" says that A reaches it, and "reject" that it
            does not. With -0.01, A may be up to one point worse than B.
        models: With `data`, as `model` is for `Audit`. A row that either learned from is excluded.
        notes: As for `Audit`, of either model.
        names: What to call the two models.
        leaflets: The two models' leaflets, with None for one that has none. Each gives its threshold to
            predictions without decisions, and lets a report tell which model is its own.
        judges: As for `Audit`.
        twice: As for `Audit`.

    >>> a, b = Predictions(probabilities=[0.9] * 90), Predictions(probabilities=[0.9] * 60 + [0.2] * 30)
    >>> audit = PairedAudit(a, b)
    >>> audit.record(audit.draw(12), [1] * 12)
    >>> audit.better
    'a'
    """

    _KIND = "PairedAudit"

    def __init__(
        self,
        predictions_a: "Predictions | Log",
        predictions_b: "Predictions | Log",
        seed: int = 0,
        *,
        level: float = 0.9,
        require: float = 0.0,
        exclude: Any = None,
        models: Sequence[Any] = (),
        data: Any = None,
        notes: PathLike | Sequence[PathLike] | None = None,
        names: Sequence[str] | None = None,
        leaflets: Sequence[Guide | None] = (None, None),
        judges: Any = None,
        twice: float = 0,
    ) -> None:
        check_level(level)
        if not isinstance(require, Real) or not -1 <= require <= 1:
            raise InputError(f"Expected require to be a difference from -1 to 1, such as 0, got {require!r}.")
        models = models if isinstance(models, list | tuple) else [models]
        if not isinstance(leaflets, list | tuple) or len(leaflets) != 2:
            raise InputError(f"Expected two leaflets, with None for a model that has none, got {leaflets!r}.")
        audited = list(map(model_of, leaflets, two_names(names)))
        first, about_first = as_deployed(predictions_a, leaflets[0])
        second, about_second = as_deployed(predictions_b, leaflets[1], first.classes if first.named else None)
        first = beside(first, second)
        pool, notices = paired_pool(first, second, Exclusions(exclude, models, data, notes))
        pool, about_judges = for_classes(pool, metric_of(DIFFERENCE, pool), first, judges)
        notices = list(dict.fromkeys([*about_first, *about_second, *notices, *about_judges]))
        self._begin(pool, settings_for(pool, DIFFERENCE, level, require, None, seed, twice), notices, audited)

    @property
    def better(self) -> Literal["a", "b", "tie"] | None:
        """The more accurate model, or None while the interval leaves that open."""
        return better_of(self.low, self.high)


def better_of(low: float, high: float) -> Literal["a", "b", "tie"] | None:
    """From the bounds on how much better A is."""
    return "a" if low > 0 else "b" if high < 0 else "tie" if low == high else None


def two_names(names: Any) -> Sequence[str | None]:
    if names is None:
        return None, None
    texts = isinstance(names, list | tuple) and all(isinstance(name, str) and name.strip() for name in names)
    if not texts or len(names) != 2 or names[0] == names[1]:
        raise InputError(
            f"Expected two different names for the models, such as ('new', 'old'), got {names!r}."
        )
    return tuple(names)


def settings_for(
    pool: Pool, metric: str, level: float, require: float | None, budget: int | None, seed: int, twice: float
) -> Settings:
    seed, budget = whole(seed, "the seed", 0), None if budget is None else whole(budget, "the budget", 1)
    twice = between(twice, "twice, the share of rows that two people label,", 0, 1)
    return Settings(
        pool=pool.digest(), metric=metric, level=level, require=require, budget=budget, seed=seed, twice=twice
    )
