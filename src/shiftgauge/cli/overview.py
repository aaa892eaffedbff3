"""shiftgauge overview"""

from pathlib import Path
from typing import Annotated

import typer

from shiftgauge.cli import common
from shiftgauge.cli.common import option
from shiftgauge.storage.files import check_output, write_atomically


def overview(
    monitors: Annotated[list[Path], typer.Argument(help="Monitors' files, or folders that hold them.")],
    output: Annotated[Path, option("The page to write.", "-o", "--output")] = Path("overview.html"),
    quiet_after: Annotated[
        float | None,
        option("Flag a monitor with no rows for this long; by default two of its windows.", metavar="DAYS"),
    ] = None,
    title: Annotated[str, option("What to call the page.")] = "Monitors",
    as_json: common.AsJson = False,
) -> None:
    """Write one offline page over many monitors, the worst first. Exits with 0 whatever they say."""
    from shiftgauge.reporting.monitors.finding import monitor_files
    from shiftgauge.reporting.monitors.overview import Overview

    files = monitor_files(monitors)
    check_output(output, None, *files)
    found = Overview.of(files, quiet_after)
    write_atomically(output, found.html(title))
    common.finish(f"{found}\nThe overview is {output}", {**found.to_dict(), "page": str(output)}, as_json)
