"""shiftgauge estimate"""

from pathlib import Path
from typing import Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.core import limits


def estimate(
    leaflet_path: common.LeafletPath,
    new_data: Annotated[
        Path | None, typer.Argument(help="The new data. Any labels in it are ignored.")
    ] = None,
    model: common.Model = None,
    second_model: common.SecondModel = None,
    predictions: common.PredictionsPath = None,
    require: common.Require = None,
    level: common.Level = 0.9,
    metric: common.Metric = "accuracy",
    costs: Annotated[
        Path | None, option("A table of costs: a row for each true class, a column for each decided one.")
    ] = None,
    by: Annotated[
        str | None, option("Also estimate for each value of this column.", metavar="COLUMN")
    ] = None,
    class_shares: Annotated[
        str | None, option("The new data's class shares, if known: cat=0.3,dog=0.7.")
    ] = None,
    groups: common.Groups = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    resize: common.Resize = None,
    mean: common.Mean = None,
    std: common.Std = None,
    check_model: Annotated[bool, option("Refuse a model or class list that is not the leaflet's.")] = True,
    skip_bad: common.SkipBad = False,
    max_rows: common.MaxRows = None,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Estimate the accuracy on new, unlabelled data, with an interval and a verdict."""
    leaflet = sg.load(leaflet_path)
    shares = common.shares(class_shares)
    shared = common.given(
        level=level, require=require, metric=metric, class_shares=shares, groups=groups, max_rows=max_rows
    )
    shared |= common.given(costs=costs, segments=by)
    for_model = common.given(
        model=model,
        second_model=second_model,
        text_column=text_column,
        batch_size=batch_size,
        device=device,
        workers=workers,
        **common.preprocessing(resize, mean, std),
    )
    for_log = common.given(prediction_column=prediction_column, score_kind=score_kind)
    with common.clean_output():
        if predictions is not None and new_data is None:
            common.refuse_given("with --predictions", scheduler=scheduler, **for_model)
            for_log |= {"max_rows": max_rows} if by is None else _whole_log(by, groups)
            log = common.read_log(predictions, score_columns, groups, skip_bad=skip_bad, **for_log)
            result = leaflet.estimate_predictions(log, **shared)
        elif predictions is None and new_data is not None and model is not None:
            common.refuse_given("with a model", score_columns=score_columns, **for_log)
            for_model |= {"check_model": check_model, "skip_bad": skip_bad, "progress": not quiet}
            with common.dask_client(scheduler) as client:
                result = leaflet.estimate(x_new=new_data, client=client, **for_model, **shared)
        else:
            raise sg.InputError(
                "Expected either NEW_DATA and --model, or --predictions. See shiftgauge estimate --help."
            )
    common.finish(result, result.to_dict(), as_json, result.verdict)


def _whole_log(by: str, groups: str | None) -> dict[str, Any]:
    """Every row is read, since a sample could lose a rare segment."""
    return {"max_rows": limits.ROWS, "extras": list({by, groups or by})}
