"""Progress bars, on standard error."""

import sys
from collections.abc import Iterable
from typing import TypeVar

_Item = TypeVar("_Item")


def steps(items: Iterable[_Item], total: int, description: str, show: bool | None) -> Iterable[_Item]:
    """`items`, with a bar if `show` or, when that is None, if someone is watching."""
    if show is None:
        show = sys.stderr.isatty() or "ipykernel" in sys.modules
    if not show:
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, description, total, console=Console(stderr=True))
