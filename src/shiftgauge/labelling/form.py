"""What a labeller is asked, on the page and in Label Studio."""

from typing import NamedTuple

from shiftgauge.audit.base import BaseAudit, guarantee_in, pool_in, reader_in
from shiftgauge.core.classes import OTHER
from shiftgauge.core.tags import NO_TAG
from shiftgauge.tasks.auditing import Asking

NONE_OF_THESE = "None of these" + OTHER
_QUESTIONS = {
    "class": "Which class is it?",
    "number": "What is the true value?",
    "tags": "Which tags does it have?",
}


class Form(NamedTuple):
    asking: Asking
    questions: list[str]
    """One for each system."""

    @property
    def none(self) -> str:
        """The label of a row that none of the options fits."""
        return NO_TAG if self.asking.kind == "tags" else NONE_OF_THESE


def form_of(audit: BaseAudit) -> Form:
    asking = reader_in(audit).asking()
    if pool_in(audit).scale is None:
        return Form(asking, [_QUESTIONS[asking.kind]])
    summary = guarantee_in(audit)
    asked = summary["metric"][0].upper() + summary["metric"][1:]
    return Form(asking, [f"{asked} of {name}" for name in summary["models"] or ()] or [asked])
