"""The ways in which a log holds a model's outputs. A new one is a module here, and a line in `LAYOUTS`."""

from shiftgauge.core.predictions import class_of
from shiftgauge.data.layouts.answers import AnswerLayout
from shiftgauge.data.layouts.base import Layout, Table
from shiftgauge.data.layouts.scores import ScoreLayout
from shiftgauge.data.layouts.tags import TagLayout
from shiftgauge.data.layouts.values import ValueLayout
from shiftgauge.data.log_columns import Naming

LAYOUTS: tuple[type[Layout], ...] = (ScoreLayout, TagLayout, ValueLayout, AnswerLayout)
"""In the order in which they are tried."""


def layouts_for(table: Table, naming: Naming) -> list[type[Layout]]:
    """Those whose columns the table has. If there is none, the task's first, which will say what it lacks."""
    own = [each for each in LAYOUTS if naming.task is None or each.task == class_of(naming.task).task]
    return [each for each in own if each.fits(table, naming)] or own[:1]
