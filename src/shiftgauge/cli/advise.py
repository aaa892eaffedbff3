"""shiftgauge advise"""

from pathlib import Path
from typing import Annotated

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.storage.files import check_output


def advise(
    model: Annotated[str, typer.Argument(help=common.MODEL_HELP)],
    data: Annotated[Path, typer.Argument(help="Labelled data that the model was not trained on.")],
    new_data: Annotated[Path, typer.Argument(help="The new data. Any labels in it are ignored.")],
    output: Annotated[
        Path | None, option("Save the advice, for `train` and `report`.", "-o", "--output")
    ] = None,
    shifts: Annotated[str | None, option("Choose only among these: rotate,fog.")] = None,
    modality: common.Modality = None,
    classes: common.Classes = None,
    label_column: common.LabelColumn = None,
    text_column: common.TextColumn = None,
    score_kind: common.ScoreKind = None,
    output_name: common.OutputName = None,
    resize: common.Resize = None,
    mean: common.Mean = None,
    std: common.Std = None,
    skip_bad: common.SkipBad = False,
    rows: Annotated[int, option("Labelled rows in each trial. Fewer is quicker and less sure.")] = 256,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    seed: common.Seed = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Say which shifts to train on, so that a model suits new, unlabelled data."""
    if output is not None:
        check_output(output, "advice", model, data, new_data)
    options = common.given(
        shifts=common.several(shifts, str, "--shifts"),
        modality=modality,
        classes=common.several(classes, str, "--classes"),
        label_column=label_column,
        text_column=text_column,
        score_kind=score_kind,
        output=output_name,
        batch_size=batch_size,
        device=device,
        **common.preprocessing(resize, mean, std),
    )
    with common.clean_output():
        advice = sg.advise(
            model,
            data,
            None,
            new_data,
            skip_bad=skip_bad,
            rows=rows,
            seed=seed,
            progress=not quiet,
            **options,
        )
    if output is not None:
        advice.save(output)
    common.finish(advice if output is None else f"{advice}\nWrote {output}", advice.to_dict(), as_json)
