"""The ways in which a log holds a model's outputs. A new one is a module here, and a line in `LAYOUTS`."""

import re

from shiftgauge.core.errors import GRADE_IT
from shiftgauge.core.predictions import TaskName, class_of
from shiftgauge.data.columns import Header, loose
from shiftgauge.data.layouts.base import Layout
from shiftgauge.data.layouts.scores import ScoreLayout
from shiftgauge.data.layouts.tags import TagLayout
from shiftgauge.data.layouts.values import ValueLayout
from shiftgauge.data.log_columns import Naming

LAYOUTS: tuple[type[Layout], ...] = (ScoreLayout, TagLayout, ValueLayout)
"""In the order in which they are tried."""

_BOX = re.compile(r"(.*_)?(b?box|b?boxes|detections|segmentation|[xy]_?(min|max|center))")


def layouts_for(header: Header, naming: Naming, task: TaskName | None) -> list[type[Layout]]:
    """Those whose columns the table has. If there is none, the task's first, which will say what it lacks."""
    own = [each for each in LAYOUTS if task is None or each.task == class_of(task).task]
    return [each for each in own if each.fits(header, naming)] or own[:1]


def detector_advice(header: Header) -> str:
    """To follow a refusal."""
    return (
        f" It seems to hold boxes. {GRADE_IT}" if any(_BOX.fullmatch(loose(n)) for n in header.names) else ""
    )
