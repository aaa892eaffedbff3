"""Estimate how good a model is on new data, with few labels or none, and decide to deploy or label."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from shiftgauge.core.errors import InputError
from shiftgauge.version import __version__

if TYPE_CHECKING:
    from shiftgauge import metrics, shifts, theory, training
    from shiftgauge.advice import Advice, advise
    from shiftgauge.audit import Audit, MeanAudit, PairedAudit, PairedMeanAudit
    from shiftgauge.comparison import Comparison, compare
    from shiftgauge.core.predictions import Predictions
    from shiftgauge.data.logged import read_predictions
    from shiftgauge.estimation.result import Estimate
    from shiftgauge.leaflet.fit_logged import fit_predictions
    from shiftgauge.leaflet.fit_model import fit
    from shiftgauge.leaflet.leaflet import Leaflet, load
    from shiftgauge.monitor import Monitor
    from shiftgauge.reporting import Report, report

__all__ = [
    "Advice",
    "Audit",
    "Comparison",
    "Estimate",
    "InputError",
    "Leaflet",
    "MeanAudit",
    "Monitor",
    "PairedAudit",
    "PairedMeanAudit",
    "Predictions",
    "Report",
    "__version__",
    "advise",
    "compare",
    "fit",
    "fit_predictions",
    "load",
    "metrics",
    "read_predictions",
    "report",
    "shifts",
    "theory",
    "training",
]

# Each name is imported on first use, so that `import shiftgauge` and `--help` load nothing heavy.
_HOMES = {
    "Advice": "advice",
    "Audit": "audit",
    "Comparison": "comparison",
    "Estimate": "estimation.result",
    "Leaflet": "leaflet.leaflet",
    "MeanAudit": "audit",
    "Monitor": "monitor",
    "PairedAudit": "audit",
    "PairedMeanAudit": "audit",
    "Predictions": "core.predictions",
    "Report": "reporting",
    "advise": "advice",
    "compare": "comparison",
    "fit": "leaflet.fit_model",
    "fit_predictions": "leaflet.fit_logged",
    "load": "leaflet.leaflet",
    "read_predictions": "data.logged",
    "report": "reporting",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
