"""shiftgauge add-site"""

from pathlib import Path
from typing import Annotated, Any

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.cli.estimate import Audit, LabelColumn, Labels, one_of, whole_log
from shiftgauge.storage.files import check_output


def add_site(
    leaflet_path: common.LeafletPath,
    name: Annotated[str, option("What to call the site or period.")],
    output: Annotated[Path, option("The leaflet to write. It may be LEAFLET itself.", "-o", "--output")],
    data: Annotated[Path | None, typer.Argument(help="The site's rows.")] = None,
    model: common.Model = None,
    second_model: common.SecondModel = None,
    predictions: common.PredictionsPath = None,
    labels: Labels = None,
    label_column: LabelColumn = None,
    audit: Audit = None,
    text_column: common.TextColumn = None,
    prediction_column: common.PredictionColumn = None,
    score_columns: common.ScoreColumns = None,
    score_kind: common.ScoreKind = None,
    batch_size: common.BatchSize = None,
    device: common.Device = None,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Add a labelled site or a finished audit to a leaflet, with no refit. Its monitors go on."""
    check_output(output, "leaflet")
    leaflet, known = sg.load(leaflet_path), one_of(labels, label_column)
    for_model = common.given(
        model=model, second_model=second_model, text_column=text_column, batch_size=batch_size, device=device
    )
    for_log = common.given(prediction_column=prediction_column, score_kind=score_kind)
    rows: Any
    with common.clean_output():
        if predictions is not None and data is None:
            common.refuse_given("with --predictions", **for_model)
            rows = common.read_log(
                predictions, score_columns, **for_log | whole_log(known) | common.like(leaflet)
            )
        elif predictions is None and data is not None and model is not None:
            common.refuse_given("with a model", score_columns=score_columns, **for_log)
            rows, for_model["progress"] = data, not quiet
        else:
            raise sg.InputError(
                "Expected either DATA and --model, or --predictions. See shiftgauge add-site --help."
            )
        leaflet = leaflet.with_site(rows, known, name=name, audit=audit, **for_model)
    leaflet.save(output)
    common.finish(f"{leaflet}\nWrote {output}", {"leaflet": str(output), "site": name}, as_json)
