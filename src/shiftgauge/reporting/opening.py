"""Opening a leaflet and its results, and checking that they belong together."""

import json
import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from shiftgauge.advice import Advice
from shiftgauge.audit import reuse
from shiftgauge.audit.base import BaseAudit, metric_in, model_names, pool_in
from shiftgauge.audit.wording import subject_of
from shiftgauge.comparison import Comparison
from shiftgauge.core import limits
from shiftgauge.core.classes import UNKNOWN, class_numbers, numbered
from shiftgauge.core.errors import InputError, listed
from shiftgauge.data.paths import blamed_on
from shiftgauge.estimation.result import Estimate
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.leaflet.leaflet import Leaflet, contents_of, load
from shiftgauge.monitor import History, Monitor
from shiftgauge.reporting.words import quoted
from shiftgauge.storage.kinds import kind_of
from shiftgauge.storage.records import LARGEST_FILE, Record
from shiftgauge.tasks import Metric

_Result = TypeVar("_Result")
_ADVICE = "Give the leaflet that it was made with."


def leaflet_of(given: Any) -> LeafletContents:
    return contents_of(_expected(Leaflet, load(given) if _is_path(given) else given))


def estimate_of(given: Any, contents: LeafletContents) -> Estimate:
    estimate = _result(Estimate, given, "estimate")
    _check_task("estimate", estimate.task, contents)
    _check_classes("estimate", estimate.class_shares, contents)
    _check_source("estimate", [estimate.source_value], contents)
    if estimate.method != contents.method or not estimate.signals.keys() <= contents.source.signals.keys():
        raise InputError(f"The estimate has another method or other statistics than this leaflet. {_ADVICE}")
    if estimate.metric not in estimate.metrics:
        raise InputError(f"The estimate lacks its own metric {estimate.metric!r}, so it was edited.")
    return estimate


def is_audit(given: Any) -> bool:
    if _is_path(given):
        with suppress(OSError, ValueError), Path(given).expanduser().open("rb") as file:
            return kind_of(file) == "audit"
    return isinstance(given, BaseAudit)


def grades_of(given: Any) -> Mapping[str, Any]:
    """An audit of a grade, which needs no leaflet."""
    audit = reuse.opened(given, grades=True)
    if pool_in(audit).scale is None:
        raise InputError("Expected a leaflet, got a model's audit. Give its leaflet, and then audit=.")
    summary, metric = audit.summary(), metric_in(audit)
    if summary["models"]:
        metric = replace(
            metric, title=subject_of(summary | {"models": [*map(quoted, summary["models"])]}, metric)
        )
    return summary | {"place": None, "measure": metric}


def audit_of(given: Any, contents: LeafletContents) -> Mapping[str, Any]:
    audit = reuse.opened(given, grades=True)
    if pool_in(audit).scale:
        if model_names(audit):
            raise InputError(
                "An audit of two systems' grades has its own report. Give it in the leaflet's place."
            )
        return grades_of(audit)
    if pool_in(audit).task != contents.task_name:
        raise InputError(
            f"The audit is for {pool_in(audit).task}, and the leaflet for {contents.task_name}. Give this "
            "model's audit."
        )
    if audit.classes != numbered(len(contents.classes)):  # Unnamed columns are matched by their places.
        _check_classes("audit", audit.classes, contents)
    summary = audit.summary()
    return summary | {"place": reuse.place_of(audit, contents), "measure": _measure(audit, summary, contents)}


def _measure(audit: BaseAudit, summary: Mapping[str, Any], contents: LeafletContents) -> Metric:
    """The audit's metric, in the leaflet's class names."""
    task, theirs = contents.task, metric_in(audit)
    if summary["models"]:
        first, second = map(quoted, summary["models"])
        title = f"{task.headline.title} of {first} less that of {second}"
        return replace(theirs, title=title, meaning=f"above 0 when {first} is the better")
    if summary["cap"]:
        return theirs
    if theirs.place is None or _same_classes(audit.classes, contents):
        return task.metric(theirs.full_name, contents.classes)
    return task.metric(f"{theirs.kind}:{contents.classes[theirs.place]}", contents.classes)


def comparison_of(given: Any, contents: LeafletContents) -> Comparison:
    comparison = _result(Comparison, given, "compare")
    _check_task("comparison", comparison.task, contents)
    _check_source("comparison", [model.source_value for model in comparison.ranking], contents)
    return comparison


def history_of(given: Any, contents: LeafletContents) -> History:
    if _is_path(given):
        given = History.load(given)
    history = _expected(History, given.history if isinstance(given, Monitor) else given)
    _check_task("monitor", history.task, contents)
    _check_classes("monitor", history.classes, contents)
    _check_source("monitor", [history.source_metrics.get(contents.task.headline.name, math.nan)], contents)
    return history


def baseline_of(given: Any, contents: LeafletContents) -> LeafletContents:
    baseline = leaflet_of(given)
    _check_task("baseline", baseline.task_name, contents)
    if not _same_classes(baseline.classes, contents):
        raise InputError(
            f"Expected a baseline with the {contents.task.output_nouns[1]} {listed(contents.classes)}, got "
            f"{listed(baseline.classes)}. Give the leaflet of another model for the same task."
        )
    return baseline


def advice_of(given: Any, contents: LeafletContents) -> Advice:
    fields = _read_json(Path(given), "advise") if _is_path(given) else given
    if _is_path(given) and isinstance(fields, Mapping) and "kind" in fields:
        advice = Advice.load(given)
    else:
        advice = _result(Advice, given, "advise")
    if contents.setup and advice.modality != contents.setup.probes.modality:
        kinds = f"{advice.modality} data, and the leaflet about {contents.setup.probes.modality} data"
        raise InputError(f"The advice is about {kinds}. Give the advice for this model.")
    return advice


def _is_path(given: Any) -> bool:
    return isinstance(given, str | PathLike)


def _expected(kind: type[_Result], given: Any) -> _Result:
    if not isinstance(given, kind):
        raise InputError(f"Expected {kind.__name__}, or its file's path, got {type(given).__name__}.")
    return given


def _result(kind: type[_Result], given: Any, command: str) -> _Result:
    """The result itself, or what its command printed with --json, as a file or parsed."""
    if not _is_path(given) and not isinstance(given, Mapping):
        return _expected(kind, given)
    fields = _read_json(Path(given), command) if _is_path(given) else given
    wanted = f"Expected what `shiftgauge {command} --json` prints" + f" in {given}" * _is_path(given)
    try:
        if issubclass(kind, Record) and isinstance(fields, Mapping):
            # The command also prints values that it derives from the fields.
            fields = {name: value for name, value in fields.items() if name in kind.model_fields}
        return TypeAdapter(kind).validate_json(json.dumps(fields, allow_nan=False))
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join(map(str, problem["loc"])) or "the top"
        raise InputError(f"{wanted}, but at {place!r}: {problem['msg']}.") from None
    except (ValueError, TypeError) as error:
        raise InputError(f"{wanted}, but: {error}.") from None


def _read_json(path: Path, command: str) -> Any:
    advice = f"Write it again with `shiftgauge {command} --json`, and check that the command succeeds."
    with blamed_on(path, OSError, ValueError, RecursionError, advice=advice):
        if path.stat().st_size == 0:
            raise InputError(f"{path} is empty. {advice}")
        limits.refuse_above(path.stat().st_size, LARGEST_FILE, "bytes", path)
        return json.loads(path.read_bytes())


def _same_classes(classes: Iterable[str], contents: LeafletContents) -> bool:
    if not contents.classes:
        return not list(classes)
    places = class_numbers(list(classes), contents.classes)
    return UNKNOWN not in places and len(set(places)) == len(contents.classes)


def _check_task(what: str, task: str, contents: LeafletContents) -> None:
    if task != contents.task_name:
        raise InputError(
            f"Expected the {what} to be for {contents.task_name}, as the leaflet is, got {task}."
        )


def _check_classes(what: str, classes: Iterable[str], contents: LeafletContents) -> None:
    if not _same_classes(classes, contents):
        raise InputError(
            f"The {what} belongs to another leaflet: its {contents.task.output_nouns[1]} are "
            f"{listed(classes)}, and this one's are {listed(contents.classes)}. {_ADVICE}"
        )


def _check_source(what: str, values: list[float], contents: LeafletContents) -> None:
    if not any(math.isclose(value, contents.source.value) for value in values):
        found = " or ".join(f"{value:.6g}" for value in values[:8])
        raise InputError(
            f"The {what} belongs to another leaflet: one whose {contents.task.headline.title} on its "
            f"labelled data is {found}, not {contents.source.value:.6g}. {_ADVICE}"
        )
