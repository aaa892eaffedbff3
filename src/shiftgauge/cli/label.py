"""shiftgauge label"""

import sys
from typing import Annotated

import typer

from shiftgauge.cli import common
from shiftgauge.cli.audit import AuditPath, MovedData, ShownColumns
from shiftgauge.cli.common import option


def label(
    path: AuditPath,
    data: MovedData = None,
    show: ShownColumns = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 0,
    labeller: Annotated[str | None, option("The name that the page starts with.")] = None,
    as_json: common.AsJson = False,
) -> None:
    """Label an audit's rows in a browser on this machine. After Ctrl+C, the exit status is the verdict's."""
    from shiftgauge.audit.base import BaseAudit
    from shiftgauge.audit.team.book import spelt
    from shiftgauge.labelling.controller import PageController
    from shiftgauge.labelling.server import listen

    server = listen(
        PageController(path, data, common.several(show, str, "--show") or ()), port, spelt(labeller, ())
    )
    print(
        f"Open {server.address}\nEach label is saved at once. Press Ctrl+C to stop.",
        file=sys.stderr if as_json else sys.stdout,
        flush=True,
    )
    server.run()
    audit = BaseAudit.load(path)
    common.finish(f"\n{audit}", audit.summary(), as_json, audit.verdict)
