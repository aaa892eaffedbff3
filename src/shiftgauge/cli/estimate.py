"""shiftgauge estimate"""

from pathlib import Path
from typing import Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.cli.next_commands import flags, with_commands
from shiftgauge.core import limits

Labels = Annotated[
    list[str] | None,
    option(
        "A partly filled column of the data, or a sheet of `row` and `label`. Repeat it for more sheets.",
        metavar="COLUMN|SHEET",
    ),
]
LabelColumn = Annotated[str | None, option("The same as --labels COLUMN.", metavar="COLUMN")]
Audit = Annotated[Path | None, option("An audit of these rows, whose labels are used.")]


def estimate(
    leaflet_path: common.LeafletPath,
    new_data: Annotated[Path | None, typer.Argument(help="The new data.")] = None,
    model: common.Model = None,
    second_model: common.SecondModel = None,
    predictions: common.PredictionsPath = None,
    labels: Labels = None,
    label_column: LabelColumn = None,
    audit: Audit = None,
    require: common.Require = None,
    level: common.Level = 0.9,
    metric: common.AnyMetric = None,
    costs: Annotated[
        Path | None, option("A table of costs: a row for each true class, a column for each decided one.")
    ] = None,
    weights: Annotated[
        str | None, option("A column, such as an amount, that multiplies each row's costs.", metavar="COLUMN")
    ] = None,
    fixed_costs: Annotated[
        Path | None, option("A table of further costs, such as a review's, that --weights does not multiply.")
    ] = None,
    threshold: Annotated[
        str | None, option("Score as if a class were flagged from this probability: 0.2, or fraud=0.2.")
    ] = None,
    tradeoff: Annotated[bool, option("Also print what other thresholds would give.", "--tradeoff")] = False,
    by: Annotated[
        str | None, option("Also estimate for each value of this column.", metavar="COLUMN")
    ] = None,
    gate_segments: Annotated[
        bool, option("Exit as the worst segment's verdict does, if that is graver.", "--gate-segments")
    ] = False,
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
    verbose: common.Verbose = False,
    as_json: common.AsJson = False,
) -> None:
    """Estimate how good the model is on new data, with few labels or none, with an interval and a verdict."""
    from shiftgauge.estimation.printing import tradeoff_text
    from shiftgauge.estimation.verdicts import gravest

    if gate_segments and (by is None or require is None):
        raise sg.InputError("--gate-segments needs segments and a requirement. Add --by and --require.")
    leaflet, known = sg.load(leaflet_path), one_of(labels, label_column)
    shares = common.shares(class_shares)
    shared = common.given(
        level=level, require=require, metric=metric, class_shares=shares, groups=groups, max_rows=max_rows
    )
    shared |= common.given(costs=costs, segments=by, labels=known, audit=audit)
    shared |= common.given(weights=weights, fixed_costs=fixed_costs, threshold=_threshold(threshold))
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
            whole = by or known or audit or weights
            for_log |= whole_log(known, by, groups, weights) if whole else {"max_rows": max_rows}
            for_log |= {"skip_bad": skip_bad, **common.like(leaflet)}
            log = common.read_log(predictions, score_columns, groups, **for_log)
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
    data = ["--predictions", predictions] if predictions else [new_data, "--model", model]
    reading = common.given(
        text_column=text_column,
        prediction_column=prediction_column,
        score_columns=score_columns,
        score_kind=score_kind,
    )
    result = with_commands(result, [leaflet_path, *data, *flags(reading)], audit, labels or ())
    gating = [segment.verdict for segment in result.segments if gate_segments]
    if tradeoff and not result.tradeoff:
        raise sg.InputError(
            "--tradeoff needs a classifier's probabilities, and with over two classes the one to flag. "
            "Name it, as in --metric recall:CLASS, or leave --tradeoff out."
        )
    text = result.text(verbose) + (f"\n{tradeoff_text(result)}" if tradeoff else "")
    common.finish(text, result.to_dict(), as_json, gravest([result.verdict, *gating]))


def _threshold(text: str | None) -> object:
    found = common.list_or_mapping(text, float, "--threshold", "a probability such as 0.2, or fraud=0.2")
    return found[0] if isinstance(found, list) and len(found) == 1 else found


def one_of(labels: list[str] | None, label_column: str | None = None) -> Any:
    """A column's name, or the paths of one or several sheets."""
    from shiftgauge.data.sheets import Sheets

    if not labels:
        return label_column
    common.refuse_given("with --labels", label_column=label_column)
    return Sheets(labels) if labels[1:] else labels[0] or None


def whole_log(labels: Any, *columns: str | None) -> dict[str, Any]:
    """Every row is read, since a sample could lose a label or a rare segment."""
    from shiftgauge.leaflet.given_labels import column_named

    extras = list(dict.fromkeys(filter(None, columns)))
    return {"max_rows": limits.ROWS, "extras": extras, "label_column": column_named(labels)}
