"""Logging a report to MLflow, at whatever tracking address the user has set."""

import os
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

from shiftgauge.core.errors import InputError, require_extra
from shiftgauge.reporting.findings import Findings
from shiftgauge.reporting.words import clipped
from shiftgauge.version import __version__

_LONGEST_TAG = 5000


def log(findings: Findings, view: Mapping[str, Any], html: str, markdown: str, run_id: str | None) -> str:
    require_extra("mlflow", "mlflow", "Logging to MLflow")
    # MLflow reports its use to its makers unless it is told not to before it is imported.
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    from mlflow.exceptions import MlflowException

    try:
        return _log(findings, view, {"report.html": html, "model-card.md": markdown}, run_id)
    except (MlflowException, OSError) as error:
        raise InputError(f"Cannot log to MLflow. Check MLFLOW_TRACKING_URI and the run: {error}") from error


def _log(findings: Findings, view: Mapping[str, Any], files: Mapping[str, str], run_id: str | None) -> str:
    import mlflow

    if run_id is None and (active := mlflow.active_run()):
        run_id = active.info.run_id
    with mlflow.start_run() if run_id is None else nullcontext():
        run_id = run_id or str(mlflow.active_run().info.run_id)
        client = mlflow.MlflowClient()
        for name, value in numbers_of(findings, view):
            client.log_metric(run_id, f"shiftgauge.{name}", value)
        for name, text in tags_of(findings, view):
            client.set_tag(run_id, f"shiftgauge.{name}", clipped(text, _LONGEST_TAG))
        for name, text in files.items():
            client.log_text(run_id, text, f"shiftgauge/{name}")
    return run_id


def numbers_of(findings: Findings, view: Mapping[str, Any]) -> Iterator[tuple[str, float]]:
    """No key holds a class's name, since MLflow allows few characters in one."""
    if audit := findings.audit:
        yield from ((f"audit.{name}", audit[name]) for name in ("low", "high", "labelled"))
        if audit["agreement"]:
            yield "audit.agreement", audit["agreement"]["share"]
    if findings.contents is None:
        return
    own = findings.task.headline.name
    yield f"source.{own}", findings.contents.source.value
    if card := view["card"]:
        yield from {
            "source.ece": card.ece,
            "source.brier": card.brier,
            "source.log_loss": card.log_loss,
        }.items()
    if view["table"].rows:
        yield "stress.mean_error", view["table"].mean_error
        yield "stress.worst_error", view["table"].worst_error
    if view["relative"]:
        yield "stress.relative_error", view["relative"].error
    if estimate := findings.estimate:
        yield f"estimate.{own}", estimate.value
        for name in ("low", "high", "rows", "labels_used"):
            yield f"estimate.{name}", getattr(estimate, name)
        if estimate.metric != own and (asked := estimate.metrics[estimate.metric].interval):
            yield from ((f"estimate.metric.{name}", value) for name, value in asked._asdict().items())
    if findings.history:
        yield "monitor.alarms", len(findings.history.alarms)


def tags_of(findings: Findings, view: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    yield "version", __version__
    yield "verdict", view["headline"].tone
    yield "headline", view["headline"].title
    yield "evidence", " ".join(claim.sentence for claim in view["headline"].claims)
    yield "reservations", " ".join(view["headline"].reservations)
    yield "warnings", " ".join(view["headline"].warnings)
    if findings.estimate:
        yield "estimate.metric", findings.estimate.metric
    if findings.contents:
        yield "task", findings.contents.task_name
    if findings.audit:
        yield "audit.metric", findings.audit["metric"]
