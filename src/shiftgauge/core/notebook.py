"""How a result comes to be shown in a notebook."""

from importlib import import_module


class ShownInNotebooks:
    def _repr_html_(self) -> str:
        # The report is a later layer, so it is looked up only when a notebook asks.
        return str(import_module("shiftgauge.reporting.notebook").html_of(self))
