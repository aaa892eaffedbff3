"""shiftgauge monitor"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.storage.files import check_output

if TYPE_CHECKING:
    from shiftgauge.core.notices import Notice
    from shiftgauge.monitor import History, Update


def monitor(
    leaflet_path: common.LeafletPath,
    files: Annotated[
        list[Path] | None, typer.Argument(help="The batches: predictions tables or, with --model, new data.")
    ] = None,
    state: Annotated[Path | None, option("The monitor's file, to start or resume.")] = None,
    model: common.Model = None,
    second_model: common.SecondModel = None,
    predictions: Annotated[list[Path] | None, option("A predictions table; the same as naming it.")] = None,
    labels: Annotated[list[Path] | None, option("A table of late labels, by id or by `row`.")] = None,
    metric: Annotated[str | None, option("What the alarms, --tolerance and --require are about.")] = None,
    costs: Annotated[Path | None, option("A table of costs, as for estimate.")] = None,
    weights: Annotated[
        str | None, option("A column that multiplies each row's costs.", metavar="COLUMN")
    ] = None,
    mean_weight: Annotated[
        float | None, option("With --weights: the alarms price every row at this.")
    ] = None,
    fixed_costs: Annotated[Path | None, option("A table of costs that --weights does not multiply.")] = None,
    window: Annotated[
        str | None, option("A number of rows, hour, day, week, month, quarter, year, or batch (default).")
    ] = None,
    time_column: Annotated[str | None, option("Each row's time.", metavar="COLUMN")] = None,
    time_format: Annotated[str | None, option("Such as %d/%m/%Y, or unix, unix_ms or excel.")] = None,
    timezone: Annotated[str | None, option("Where days begin, such as Europe/Paris. UTC by default.")] = None,
    grace: Annotated[int | None, option("Keep this many earlier periods open for late rows.")] = None,
    id_column: Annotated[
        str | None, option("Each row's id, in batches and labels.", metavar="COLUMN")
    ] = None,
    batch_id: Annotated[str | None, option("Tells a new batch from one that is sent again.")] = None,
    close: Annotated[bool, option("Then close the open windows.", "--close")] = False,
    until: Annotated[str | None, option("Then close the windows that ended by this time.")] = None,
    level: Annotated[float | None, option("The intervals' two-sided level; 0.9 by default.")] = None,
    require: common.Require = None,
    false_alarm_rate: Annotated[float | None, option("Over the whole run; 0.05 by default.")] = None,
    tolerance: Annotated[float | None, option("A fall that deserves no alarm; 0.02 for a share.")] = None,
    min_rows: Annotated[int | None, option("A smaller window gets no estimate; 20 by default.")] = None,
    keep_rows: Annotated[
        int | None, option("The latest rows that labels can reach; 2000000 by default.")
    ] = None,
    steady_shares: Annotated[
        bool, option("The true class shares stay as in the source.", "--steady-shares")
    ] = False,
    random_labels: Annotated[
        bool, option("Rows get labels at random, so a sample can raise an alarm.", "--random-labels")
    ] = False,
    draw: Annotated[int | None, option("Then draw this many unflagged rows to label.")] = None,
    draw_to: Annotated[Path | None, option("Write them to this CSV file, for --labels.")] = None,
    draw_from: Annotated[str | None, option("The window to draw from; the latest by default.")] = None,
    jsonl: Annotated[Path | None, option("Write one JSON line a window here.")] = None,
    prometheus: Annotated[Path | None, option("Write the latest values here, for Prometheus.")] = None,
    label_column: common.LabelColumn = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    check_model: Annotated[bool, option("Refuse a model or class list that is not the leaflet's.")] = True,
    skip_bad: common.SkipBad = False,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Estimate a metric window by window, and raise an alarm when it falls.

    Exit status 3: this call raised an alarm, or the latest estimated window has one. Otherwise, with
    --require, that window's verdict sets the status.
    """
    from shiftgauge.data import spooled
    from shiftgauge.monitor.files import check_draw_file, in_order, in_turn, labels_from, write_draw

    batches = in_order([*(predictions or ()), *(files or ())])
    _check_files(
        batches,
        batch_id,
        [state, jsonl, prometheus, draw_to],
        [leaflet_path, model, costs, fixed_costs, *(labels or ())],
    )
    if draw is None:
        common.refuse_given("without --draw", draw_to=draw_to, draw_from=draw_from)
    elif draw_to is None or draw_to.suffix.lower() != ".csv":
        raise sg.InputError("--draw needs a CSV file to write, as in --draw-to sample.csv.")
    else:
        check_draw_file(draw_to)
    settings = common.given(window=window, level=level, require=require, timezone=timezone, grace=grace)
    settings |= common.given(
        false_alarm_rate=false_alarm_rate, tolerance=tolerance, min_rows=min_rows, keep_rows=keep_rows
    )
    settings |= common.given(steady_shares=steady_shares or None, random_labels=random_labels or None)
    settings |= common.given(metric=metric, costs=costs, fixed_costs=fixed_costs, mean_weight=mean_weight)
    for_model = common.given(
        second_model=second_model, text_column=text_column, batch_size=batch_size, device=device
    )
    for_log = common.given(
        score_columns=common.list_or_mapping(score_columns, str, "--score-columns"),
        score_kind=score_kind,
        prediction_column=prediction_column,
    )
    beside = common.given(times=time_column, ids=id_column, labels=None if labels else label_column)
    beside |= common.given(batch_id=batch_id, time_format=time_format, skip_bad=skip_bad, weights=weights)
    leaflet = sg.load(leaflet_path)
    batches, labels = list(map(spooled, batches)), list(map(spooled, labels or ()))
    with common.clean_output(), _opened(state, leaflet, settings) as watch:
        turns = in_turn(watch, batches, time_column, time_format)
        if model is None:
            common.refuse_given("without --model", **for_model)
            updates = [watch.add_predictions(path, **for_log, **beside) for path in turns]
        else:
            common.refuse_given("with a model", predictions=predictions or None, **for_log)
            for_model |= {"check_model": check_model, "progress": not quiet}
            updates = [watch.add(model, path, **for_model, **beside) for path in turns]
        updates += labels_from(watch, labels or (), id_column, label_column)
        updates += [watch.close(until)] if close or until else []
        drawn = None if draw is None else watch.draw(draw, window=draw_from)
        # The state goes first, and all under the lock, so that the other files are never ahead or stale.
        if state:
            watch.save(state)
        if jsonl:
            watch.write_jsonl(jsonl)
        if prometheus:
            watch.write_prometheus(prometheus, (state or leaflet_path).stem)
        notices = (
            [] if drawn is None or not draw_to else write_draw(watch, drawn, draw_to, batches, id_column)
        )
    _finish(watch.history, updates, notices, as_json)


def _opened(
    state: Path | None, leaflet: "sg.Leaflet", settings: dict[str, Any]
) -> "AbstractContextManager[sg.Monitor]":
    if state is None:
        return nullcontext(sg.Monitor(leaflet, **settings))
    return sg.Monitor.editing(state, leaflet, **settings)


def _check_files(
    batches: list[Path], batch_id: str | None, outputs: list[Path | None], inputs: list[object]
) -> None:
    state = outputs[0]
    if not batches and not (state and state.exists()):
        raise sg.InputError("Expected a batch to read, or the --state of a monitor that has been started.")
    if batch_id is not None and len(batches) != 1:
        raise sg.InputError(f"--batch-id names one batch, but {len(batches)} were given. Send one at a time.")
    for place, output in enumerate(outputs):
        if output is not None:
            check_output(output, None if place else "monitor", *batches, *inputs, *outputs[:place])


def _finish(history: "History", updates: "list[Update]", others: "list[Notice]", as_json: bool) -> None:
    warnings = list(dict.fromkeys(notice for update in updates for notice in update.warnings)) + others
    raised = {window.number for update in updates for window in update.alarms}
    new_alarms = [window.number for window in history.alarms if window.number in raised]
    fields = {**history.to_dict(), "new_alarms": new_alarms, "warnings": list(map(asdict, warnings))}
    text = str(history)
    text += "".join(f"\nWarning: {notice}" for notice in warnings if notice.message not in text)
    verdicts = [None, *(window.verdict for window in history.windows if window.verdict)]
    common.finish(text, fields, as_json, "reject" if new_alarms or history.alarming else verdicts[-1])
