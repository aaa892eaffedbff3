"""Filling in the templates. Whatever a user named stays text, in HTML and in Markdown."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from shiftgauge.audit import wording
from shiftgauge.reporting import words

_LONGEST_TEXT = 3000
_LONG_RUN = re.compile(r"(\S{19,})")
_PIECE = re.compile(r"\w{1,10}\W?|\W{1,10}")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
# The last two would turn an address into a link.
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]|$~#{}@<>&]|:(?=//)|(?<=www)\.")


def html(template: str, **values: Any) -> str:
    return _environment(_bounded).get_template(template).render(values)


def markdown(template: str, **values: Any) -> str:
    return _environment(_as_markdown).get_template(template).render(values)


def _bounded(value: Any) -> Any:
    """No name or message can make a page large."""
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    line = words.clipped(value[: 2 * _LONGEST_TEXT], _LONGEST_TEXT)
    return " " * value.startswith(" ") + line + " " * value.endswith(" ")


def breakable(text: str) -> Markup:
    """A whole name for a table's cell. Only what is too long for a word, such as a path, may break."""
    parts = _LONG_RUN.split(words.shortened(text))
    parts[1::2] = (Markup("<wbr>").join(_PIECE.findall(run)) for run in parts[1::2])
    return Markup().join(parts)


def _as_markdown(value: Any) -> str:
    return _MARKDOWN_SYNTAX.sub(lambda mark: _ENTITIES.get(mark[0], "\\" + mark[0]), str(_bounded(value)))


@cache
def _environment(finalize: Callable[[Any], Any]) -> Environment:
    environment = Environment(
        loader=PackageLoader("shiftgauge.reporting"),
        autoescape=finalize is not _as_markdown,
        finalize=finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    filters = (
        *(wording.bias_text, wording.judge_text, wording.saving_text, words.agreement_text),
        *(words.capitalised, words.clipped, words.counted, words.exact_percent, words.metric_words),
        *(words.made_with, words.ranged, words.percent, words.quoted, words.required, words.series),
        *(words.rough, words.shortened, words.shift_words, words.spaced, breakable),
    )
    environment.filters.update({function.__name__: function for function in filters})
    environment.filters["thousands"] = "{:,.0f}".format
    return environment
