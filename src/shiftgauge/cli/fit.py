"""shiftgauge fit"""

import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.cli.next_commands import flags
from shiftgauge.storage.files import check_output


def fit(
    output: Annotated[Path, option("The leaflet to write.", "-o", "--output")],
    model: Annotated[str | None, typer.Argument(help=common.MODEL_HELP)] = None,
    data: Annotated[
        Path | None, typer.Argument(help="Labelled data that the model was not trained on.")
    ] = None,
    predictions: common.PredictionsPath = None,
    task: Annotated[
        str | None,
        option("classification, regression or multilabel, where the model and labels leave doubt."),
    ] = None,
    thresholds: Annotated[
        str | None,
        option("The probability from which a model gives a tag: 0.4, 0.4,0.6 or news=0.4.", metavar="P"),
    ] = None,
    second_model: common.SecondModel = None,
    site: Annotated[
        list[Path] | None, option("Labelled data from another site or period. Repeatable.")
    ] = None,
    groups: common.Groups = None,
    inputs: Annotated[
        str | None,
        option(
            "The log's columns that the model reads, or '' for none. They may be named as causes.",
            metavar="A,B",
        ),
    ] = None,
    modality: common.Modality = None,
    classes: common.Classes = None,
    label_column: common.LabelColumn = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    output_name: common.OutputName = None,
    resize: common.Resize = None,
    mean: common.Mean = None,
    std: common.Std = None,
    skip_bad: common.SkipBad = False,
    method: Annotated[str, option("default, linear or thesis.")] = "default",
    distance: Annotated[str | None, option("For the thesis's method: gde, atc, h_distance or otdd.")] = None,
    budget: Annotated[str, option("quick, default, thorough, or a number of stress tests.")] = "default",
    precision: Annotated[
        float | None, option("The standard error that each stress test's accuracy may have, such as 0.02.")
    ] = None,
    time_limit: Annotated[
        float | None, option("Run no more stress tests after this long.", metavar="SECONDS")
    ] = None,
    max_rows: common.MaxRows = None,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    workers: common.Workers = None,
    scheduler: common.Scheduler = None,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    verbose: common.Verbose = False,
    as_json: common.AsJson = False,
) -> None:
    """Stress-test a model on labelled data, and write its leaflet.

    If it is interrupted, the same command resumes from OUTPUT.partial.
    """
    check_output(output, "leaflet", model, data, predictions, second_model, *(site or ()))
    shared = common.given(method=method, distance=distance, groups=groups, max_rows=max_rows, seed=seed)
    shared |= {"budget": int(budget) if budget.isdecimal() else budget, "progress": not quiet}
    shared["thresholds"] = common.list_or_mapping(
        thresholds, float, "--thresholds", "numbers, or tag=number pairs"
    )
    reading: dict[str, Any] = {"label_column": label_column, "score_kind": score_kind, "skip_bad": skip_bad}
    reading |= {"task": task, "classes": common.several(classes, str, "--classes")}
    for_model = common.given(
        second_model=second_model,
        modality=modality,
        text_column=text_column,
        batch_size=batch_size,
        device=device,
        workers=workers,
        precision=precision,
        time_limit=time_limit,
        **common.preprocessing(resize, mean, std),
    )
    with common.clean_output():
        if predictions is not None and model is None:
            common.refuse_given(
                "with --predictions", scheduler=scheduler, output_name=output_name, **for_model
            )
            reading |= {"prediction_column": prediction_column, "max_rows": max_rows, "seed": seed}
            sites = {str(path): common.read_log(path, score_columns, **reading) for path in site or ()}
            log = common.read_log(predictions, score_columns, groups, **reading)
            names = [] if inputs == "" else common.several(inputs, str, "--inputs")
            leaflet = sg.fit_predictions(log, inputs=names, sites=sites, **shared)
        elif predictions is None and data is not None:
            common.refuse_given(
                "with a model",
                score_columns=score_columns,
                prediction_column=prediction_column,
                inputs=inputs,
            )
            paths = {str(path): path for path in site or ()}
            with common.dask_client(scheduler) as client:
                for_model |= {"sites": paths, "client": client, "checkpoint": f"{output}.partial"}
                leaflet = sg.fit(model, data, output=output_name, **reading, **for_model, **shared)
        else:
            raise sg.InputError(
                "Expected either MODEL and DATA, or --predictions. See shiftgauge fit --help."
            )
    leaflet.save(output)
    fields = {"leaflet": str(output), "classes": leaflet.classes, "source_accuracy": leaflet.source_accuracy}
    fields |= {"task": leaflet.task, "source_value": leaflet.source_value}
    fields["warnings"] = [asdict(notice) for notice in leaflet.warnings]
    new = ["--predictions", "NEW"] if predictions else ["NEW", "--model", str(model)]
    new += flags({"score_columns": score_columns, "prediction_column": prediction_column})
    new += flags({"score_kind": score_kind} if predictions else {"text_column": text_column})
    then = shlex.join(["shiftgauge", "estimate", str(output), *new, "--require", "VALUE"])
    common.finish(f"{leaflet.text(verbose)}\nWrote {output}. Next: {then}", fields, as_json)
