"""The leaflet: what the stress test learned about a model, and the way to read new data against it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shiftgauge.causes import explained
from shiftgauge.core.arrays import Floats
from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notebook import ShownInNotebooks
from shiftgauge.core.notices import Notice
from shiftgauge.core.predictions import Predictions, TaskName
from shiftgauge.estimation.estimating import answer
from shiftgauge.estimation.printing import laid_out
from shiftgauge.estimation.question import Question
from shiftgauge.estimation.result import Estimate, OfClassifier
from shiftgauge.inference.logs import MAX_LOGGED_ROWS, Logged, open_logged
from shiftgauge.inference.new_data import Run, run_model
from shiftgauge.inference.running import setup_of
from shiftgauge.inference.selection import Selection
from shiftgauge.inference.splits import Split
from shiftgauge.leaflet import sites
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.leaflet.given_labels import GivenLabels
from shiftgauge.models.preprocessing import preprocessing_of
from shiftgauge.storage import records
from shiftgauge.storage.files import PathLike
from shiftgauge.tasks import HEADLINE
from shiftgauge.tasks.assessment import Assessment, Weighing

MAX_ROWS = 20_000
_ABOUT_THE_FIT_ALONE: tuple[str, ...] = ("shifts_skipped", "rows_skipped", "rows_sampled", "images_converted")
_ABOUT_THE_FIT_ALONE += ("answers_without_class", "batch_order", "confidence_missing")


@dataclass(frozen=True, eq=False, repr=False)
class Leaflet(ShownInNotebooks):
    """Made by `fit`, `fit_predictions` or `load`. It holds summaries, and no rows of the labelled data."""

    _contents: LeafletContents

    @property
    def classes(self) -> tuple[str, ...]:
        return self._contents.classes

    @property
    def task(self) -> TaskName:
        return self._contents.task_name

    @property
    def source_value(self) -> float:
        """On the labelled data: the accuracy, the mean absolute error or the micro F1, by task."""
        return self._contents.source.value

    @property
    def source_accuracy(self) -> OfClassifier:
        return self.source_value if self._contents.task.headline.kind == "accuracy" else None

    @property
    def warnings(self) -> tuple[Notice, ...]:
        return self._contents.warnings

    def save(self, path: PathLike) -> None:
        records.save(self._contents, path, "leaflet")

    def estimate(
        self,
        model: Any,
        x_new: Any,
        *,
        labels: Any = None,
        audit: Any = None,
        second_model: Any = None,
        level: float = 0.9,
        require: float | None = None,
        metric: str = HEADLINE,
        costs: Any = None,
        weights: Any = None,
        fixed_costs: Any = None,
        threshold: float | Mapping[Any, float] | None = None,
        class_shares: Any = None,
        groups: Any = None,
        segments: Any = None,
        check_model: bool = True,
        resize: int | Sequence[int] | None = None,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        text_column: str | None = None,
        skip_bad: bool = False,
        max_rows: int = MAX_ROWS,
        batch_size: int | None = None,
        device: str | None = None,
        workers: int | None = None,
        client: Any = None,
        progress: bool | None = None,
    ) -> Estimate:
        """Estimate the model's accuracy on new data, with whatever labels there are.

        Args:
            labels: Of some or all rows: a mapping from row number to label, a column with blanks, the name
                of such a column in the data, or a sheet's path. The rows may be random, or chosen by their
                scores, but not by their true class.
            audit: An audit of these rows, or its path. Its labels are used, and its guarantee comes first.
            level: The interval's two-sided level.
            require: The least acceptable value of `metric`. Without it there is no verdict.
                For "cost", lower is better, and this is the most acceptable mean cost of a row.
            metric: What the verdict is about: a key of the result's `metrics`, such as "macro_f1".
            costs: What each decision costs: a matrix in class order with a row for each true class,
                a mapping from true to decided class to cost, or a table file.
            weights: For each row, a number such as its amount that multiplies `costs`; or a column's name.
            fixed_costs: Further costs that no weight multiplies, such as a review's, in the same forms.
            threshold: Score the model as if it flagged a class from this probability: 0.2, or {"fraud": 0.2}.
                The result's `flagged_class` says which class a bare number was taken to mean.
            class_shares: The new data's true class shares, by name or in class order.
            groups: For each row, what it belongs with; or the name of such a column.
            segments: For each row, its site, device or the like; or a column's name. Each gets an estimate.
            check_model: Refuse a model or class list that is not the leaflet's.
            resize: The leaflet stores this, `mean` and `std`. Give them only to have them checked.

        The other arguments are those of `fit`.
        """
        question = Question.of(self._contents, level, require, metric, costs, weights, fixed_costs, threshold)
        shares, given = (
            self._contents.task.shares(class_shares, self.classes),
            GivenLabels.of(labels, audit, x_new, self._contents),
        )
        self._check_preprocessing(resize=resize, mean=mean, std=std)
        run = replace(Run.among(locals()), keep=given.rows, label_column=given.column)
        new, notices = run_model(self._contents, model, x_new, groups, run, segments)
        return self._answer(new, given, question, shares, notices)

    def estimate_predictions(
        self,
        logged: Any,
        *,
        labels: Any = None,
        audit: Any = None,
        level: float = 0.9,
        require: float | None = None,
        metric: str = HEADLINE,
        costs: Any = None,
        weights: Any = None,
        fixed_costs: Any = None,
        threshold: float | Mapping[Any, float] | None = None,
        class_shares: Any = None,
        groups: Any = None,
        segments: Any = None,
        max_rows: int = MAX_LOGGED_ROWS,
    ) -> Estimate:
        """As `estimate`, from `Predictions`, a predictions table, or what `read_predictions` gave."""
        question = Question.of(self._contents, level, require, metric, costs, weights, fixed_costs, threshold)
        shares, given = (
            self._contents.task.shares(class_shares, self.classes),
            GivenLabels.of(labels, audit, logged, self._contents),
        )
        new = self._opened(logged, given, groups, max_rows, segments, weights)
        return self._answer(new, given, question, shares)

    def with_site(
        self,
        predictions: Any,
        y: Any = None,
        *,
        name: str,
        audit: Any = None,
        model: Any = None,
        second_model: Any = None,
        text_column: str | None = None,
        batch_size: int | None = None,
        device: str | None = None,
        progress: bool | None = None,
    ) -> "Leaflet":
        """A new leaflet that also knows how the estimate fared at another site or period. Monitors go on.

        Args:
            predictions: For that site's rows, as `estimate_predictions` takes them. With `model`, the rows.
            y: Their labels, of all or some rows, in any form that `labels=` takes. By default, their own.
            audit: An audit of those rows, or its path, in place of `y`.

        The other arguments are those of `estimate`.
        """
        run = Run.among(locals())
        given = GivenLabels.of(y, audit, predictions, self._contents, own=y is None and audit is None)
        if model is None:
            new = self._opened(predictions, given, None, MAX_LOGGED_ROWS)
        else:
            run = replace(run, keep=given.rows, label_column=given.column)
            new = run_model(self._contents, model, predictions, None, run)[0]
        return Leaflet(sites.with_site(self._contents, name, *self._assessed(new, given)))

    def predict(
        self,
        model: Any,
        x: Any,
        *,
        second_model: Any = None,
        check_model: bool = True,
        text_column: str | None = None,
        batch_size: int | None = None,
        device: str | None = None,
        workers: int | None = None,
        client: Any = None,
        progress: bool | None = None,
    ) -> Predictions:
        """The model's predictions for every row of `x`, run as the leaflet ran it."""
        run = Run.among(locals())
        return self._contents.decided(run_model(self._contents, model, x, None, run)[0].predictions)

    def posterior(self, predictions: Predictions, *, class_shares: Any = None, labels: Any = None) -> Floats:
        """The probability of each row's true class, with the columns in the order of `classes`.

        These agree with the estimate: the mean probability of the decisions is its accuracy.
        """
        given = GivenLabels.of(labels, None, predictions, self._contents)
        selection = Selection.whole(len(predictions) + predictions.skipped).after(predictions)
        new = Logged(predictions, selection, None, None)
        assessment = self._assessed(new, given, self._contents.task.shares(class_shares, self.classes))[0]
        return assessment.posterior()

    def _opened(
        self,
        logged: Any,
        given: GivenLabels,
        groups: Any,
        max_rows: int,
        segments: Any = None,
        weights: Any = None,
    ) -> Logged:
        return open_logged(
            logged,
            None,
            groups,
            max_rows,
            self._contents.seed,
            self.classes,
            given.rows,
            given.column,
            segments,
            task=self.task,
            weights=weights,
        )

    def _assessed(
        self, new: Logged, given: GivenLabels, shares: Floats | None = None, split: Split | None = None
    ) -> tuple[Assessment, list[Notice]]:
        predictions, selection = self._contents.decided(new.predictions), new.selection
        labelled, notices = given.joined(new, predictions)
        groups = selection.groups(new.groups)
        assessment = self._contents.task.assessment(
            self._contents,
            predictions,
            shares,
            groups=None if groups is None else groups[1],
            total=selection.total,
            uniform=selection.uniform,
            labelled=labelled,
            segments=None if split is None else split.numbers,
        )
        return assessment, notices + self._contents.deciding.notices(predictions)

    def _answer(
        self,
        new: Logged,
        given: GivenLabels,
        question: Question,
        shares: Floats | None,
        notices: Sequence[Notice] = (),
    ) -> Estimate:
        split = None if new.segments is None else Split.of(new.segments, new.selection)
        assessment, found = self._assessed(new, given, shares, split)
        if new.weights is not None:
            assessment = replace(assessment, weighing=Weighing(new.weights, question.fixed_costs))
        of_fit = [notice for notice in self.warnings if notice.code not in _ABOUT_THE_FIT_ALONE]
        notices = [*notices, *found, *new.selection.notices, *(split.notices if split else ()), *of_fit]
        audited = given.guarantees(question, assessment.rows)
        result = deployed = answer(assessment, question, notices, split, audited)
        if question.flagging:
            result = answer(replace(assessment, flagging=question.flagging), question, notices, split)
        return explained(result, assessment, self._contents.known_inputs, split, deployed)

    def _check_preprocessing(self, **options: Any) -> None:
        stored, given = setup_of(self._contents).preprocessing, preprocessing_of(**options)
        for name in options:
            if getattr(given, name) not in (None, getattr(stored, name)):
                raise InputError(
                    f"The leaflet was fitted with other preprocessing: {name} is {getattr(stored, name)}, "
                    f"not {getattr(given, name)}. Leave the option out, or fit a new leaflet."
                )

    def __repr__(self) -> str:
        metric, classes = (
            self._contents.task.headline,
            f"classes {listed(self.classes)}; " * bool(self.classes),
        )
        return f"Leaflet({classes}source {metric.title} {metric.shown(self.source_value)})"

    def text(self, verbose: bool = False) -> str:
        """What `print` shows. `verbose` adds the stress tests that hurt most, and the statistics."""
        contents, metric = self._contents, self._contents.task.headline
        tests = [test for test in contents.tests if test.kind == "shift"]
        tests.sort(key=lambda test: metric.goodness(test.value))
        worst = [f"{test.name} ({metric.shown(test.value)})" for test in tests if len(test.steps) == 1][:3]
        lines = {
            metric.heading: f"{metric.shown(self.source_value)} on {contents.source.rows:,} labelled rows",
            "Stress tests": f"{len(tests)}, the worst at {metric.shown(tests[0].value)}" if tests else "",
            "Sites": listed([test.name for test in contents.tests if test.kind == "site"]),
            **contents.reference.facts(self.classes),
        }
        if verbose:
            lines |= {"Worst shifts": "; ".join(worst), "Statistics": ", ".join(contents.source.signals)}
        return laid_out([line for line in lines.items() if line[1]], self.warnings, verbose)

    def __str__(self) -> str:
        return self.text()


def load(path: PathLike) -> Leaflet:
    """Open a leaflet that `Leaflet.save` wrote."""
    return Leaflet(records.load(LeafletContents, path, "leaflet"))


def contents_of(leaflet: Leaflet) -> LeafletContents:
    """For the later layers. Users' programs get no such access, so that the contents are free to change."""
    return leaflet._contents
