"""Label a few rows, and get a guaranteed interval."""

from shiftgauge.audit.audits import Audit, PairedAudit
from shiftgauge.audit.means import MeanAudit, PairedMeanAudit

__all__ = ["Audit", "MeanAudit", "PairedAudit", "PairedMeanAudit"]
