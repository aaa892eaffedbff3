"""shiftgauge report"""

from pathlib import Path
from typing import Annotated

import typer

import shiftgauge as sg
from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.storage.files import check_output, write_atomically


def report(
    leaflet_path: Annotated[Path, typer.Argument(metavar="LEAFLET", help="Or an audit of a grade, alone.")],
    output: Annotated[Path, option("The page to write.", "-o", "--output")] = Path("report.html"),
    estimate: Annotated[Path | None, option("What `estimate --json` printed.")] = None,
    audit: Annotated[Path | None, option("An audit's file.")] = None,
    comparison: Annotated[Path | None, option("What `compare --json` printed.")] = None,
    monitor: Annotated[Path | None, option("A monitor's file.")] = None,
    baseline: Annotated[
        Path | None, option("Another model's leaflet, to give the error relative to.")
    ] = None,
    advice: Annotated[Path | None, option("What `advise` wrote, or printed with --json.")] = None,
    examples: Annotated[Path | None, option("Data to show a few rows of. By default none are shown.")] = None,
    markdown: Annotated[Path | None, option("Also write a section for a model card to this file.")] = None,
    title: Annotated[str | None, option("What to call the model. By default, its leaflet's name.")] = None,
    mlflow: Annotated[bool, option("Also log to MLflow, at MLFLOW_TRACKING_URI.", "--mlflow")] = False,
) -> None:
    """Write one offline page for the person who signs the model off. Exits with 0 whatever the verdict."""
    results = common.given(
        estimate=estimate,
        audit=audit,
        comparison=comparison,
        history=monitor,
        baseline=baseline,
        advice=advice,
        examples=examples,
    )
    check_output(output, None, leaflet_path, *results.values())
    if markdown is not None:
        check_output(markdown, None, leaflet_path, *results.values())
        if markdown.resolve() == output.resolve():
            raise sg.InputError(f"The page and the Markdown would both be {output}. Choose another name.")
    written = sg.report(leaflet_path, **results, title=title or leaflet_path.name)
    if mlflow:
        print(f"Logged to the MLflow run {written.log_to_mlflow()}")
    written.save(output)
    print(f"The report is {output}")
    if markdown is not None:
        write_atomically(markdown, written.markdown)
        print(f"The model card's section is {markdown}")
