"""shiftgauge demo"""

from pathlib import Path
from typing import Annotated

import typer

from shiftgauge.cli import common


def demo(
    output: Annotated[Path, common.option("The folder for its files.", "-o", "--output")] = Path(
        "shiftgauge-demo"
    ),
    seed: Annotated[int, typer.Option(help="Fixes every random choice.", min=0, max=2**32 - 1)] = 0,
    quiet: common.Quiet = False,
    as_json: common.AsJson = False,
) -> None:
    """Train on handwritten digits, estimate on printed ones with no labels, then 25, and show the truth."""
    from shiftgauge.demo import run_demo

    story = run_demo(output, seed, progress=not quiet)
    fields = {**story.estimate.to_dict(), "true_accuracy": story.true_accuracy, "report": str(story.report)}
    common.finish(story, fields | {"with_labels": story.with_labels.to_dict()}, as_json)
