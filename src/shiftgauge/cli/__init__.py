"""The command line. Each command's module imports heavy things only when it runs, so `--help` is quick."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from shiftgauge.cli import (
    advise,
    audit,
    compare,
    demo,
    estimate,
    fit,
    handwriting,
    label,
    monitor,
    overview,
    report,
    seabed,
    site,
    train,
)
from shiftgauge.cli.common import BAD_INPUT
from shiftgauge.core.errors import InputError, MissingExtraError
from shiftgauge.version import __version__

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)
for _command in (
    *(demo.demo, fit.fit, estimate.estimate, label.label, compare.compare),
    *(monitor.monitor, overview.overview, report.report, advise.advise, train.train),
):
    app.command()(_command)
app.command("add-site")(site.add_site)
app.add_typer(audit.app, name="audit")
app.add_typer(seabed.app, name="seabed")
app.add_typer(handwriting.app, name="handwriting")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"shiftgauge {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Estimate how good a model is on new data, with few labels or none, and decide to deploy or label.

    Exit status: 0 done or deploy, 2 bad input, 3 reject, 4 label.
    """


def main(arguments: list[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. Searching the libraries' objects for garbage would take much of a short run.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    # Redirected on Windows, output is in a code page that lacks most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="shiftgauge")
    except (InputError, MissingExtraError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
