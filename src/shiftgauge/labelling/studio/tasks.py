"""Drawn rows as Label Studio's tasks, with the labelling configuration that shows them."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from shiftgauge.audit.base import BaseAudit, reader_in
from shiftgauge.core.errors import InputError
from shiftgauge.data.sheets import AUDIT, ROW
from shiftgauge.labelling.form import Form, form_of
from shiftgauge.labelling.items import Item, Items
from shiftgauge.storage.files import check_output

ITEM = "item"
_FIRST_LINE = "<!-- The labelling configuration of a shiftgauge audit. -->\n"
_MOST_TEXTS = 8


def configuration_path(path: Path) -> Path:
    return path.with_suffix(".xml")


def check_replaceable(path: Path) -> None:
    """Only tasks without annotations, and their configuration, are replaced."""
    beside = configuration_path(path)
    check_output(beside, None)
    if beside.exists() and not beside.read_bytes().startswith(_FIRST_LINE.encode()):
        raise InputError(
            f"{beside} exists, and the tasks' configuration would replace it. Choose another name."
        )
    try:
        earlier = json.loads(path.read_bytes() or "[]") if path.exists() else []
        if all(set(task) == {"data"} and AUDIT in task["data"] for task in earlier):
            return
    except (ValueError, TypeError, RecursionError):
        pass
    raise InputError(f"{path} exists, and may hold annotations. Choose another name.")


def files_for(path: Path, audit: BaseAudit, rows: Sequence[int]) -> dict[Path, str | bytes]:
    """Pictures travel inside the tasks, since a file's path may name its class."""
    items = Items(audit.origin, compact=True)
    shown = [items.item(row) for row in rows]
    tasks = [
        {"data": {ROW: row, AUDIT: audit.name, **_data(item, audit)}}
        for row, item in zip(rows, shown, strict=True)
    ]
    example = next((item for item in shown if item["kind"] != "unreadable"), None)
    view = _view(example or _stand_in(audit, ""), form_of(audit), reader_in(audit).columns)
    indent(view)
    lines = ",\n".join(map(json.dumps, tasks))
    return {path: f"[\n{lines}\n]\n", configuration_path(path): f"{_FIRST_LINE}{tostring(view, 'unicode')}\n"}


def _stand_in(audit: BaseAudit, text: str) -> Item:
    """For a file that cannot be read, which the labeller then skips."""
    if audit.origin and audit.origin.modality == "image":
        return {"kind": "image", "png": ""}
    return {"kind": "text", "text": text}


def _data(item: Item, audit: BaseAudit) -> dict[str, Any]:
    match item:
        case {"kind": "image"}:
            form = "jpeg" if "jpeg" in item else "png"
            return {ITEM: f"data:image/{form};base64,{item[form]}"}
        case {"kind": "signal", "traces": traces}:
            channels = {f"channel_{place + 1}": trace for place, trace in enumerate(traces)}
            return {ITEM: {"step": list(range(len(traces[0]))), **channels}}
        case {"kind": "table", "cells": cells} if len(cells) > _MOST_TEXTS:
            # Label Studio's own table would sort the columns, and show ten at a time.
            return {ITEM: "\n".join(f"{name}: {value}" for name, value in cells)}
        case {"kind": "table", "cells": cells}:
            return {_key(place): value for place, (_, value) in enumerate(cells)}
        case {"kind": "unreadable"}:
            return _data(_stand_in(audit, "This row cannot be shown. Skip it."), audit)
    return {ITEM: item["text"]}


def _key(place: int) -> str:
    return f"{ITEM}_{place + 1}" if place else ITEM


def _view(item: Item, form: Form, names: Sequence[str]) -> Element:
    view = Element("View")
    _show(view, item)
    for name, question in zip(names, form.questions, strict=True):
        SubElement(view, "Header", value=_plain(question))
        control = {"name": name, "toName": ITEM, "required": "true"}
        if form.asking.kind == "number":
            ends = dict(zip(("min", "max"), map(repr, form.asking.bounds or ()), strict=False))
            SubElement(view, "Number", control | ends, step="any")
            continue
        several = form.asking.kind == "tags"
        choices = SubElement(view, "Choices", control, choice="multiple" if several else "single-radio")
        for option in (*form.asking.options, form.none):
            alias = {} if _plain(option) == option else {"alias": option}
            SubElement(choices, "Choice", {"value": _plain(option), **alias})
    return view


def _show(view: Element, item: Item) -> None:
    whole = {"name": ITEM, "value": f"${ITEM}"}
    match item:
        case {"kind": "image"}:
            SubElement(view, "Image", whole, zoomControl="true")
        case {"kind": "signal", "traces": traces}:
            series = SubElement(view, "TimeSeries", whole, valueType="json", timeColumn="step")
            for place in range(len(traces)):
                SubElement(series, "Channel", column=f"channel_{place + 1}", legend=f"Channel {place + 1}")
        case {"kind": "table", "cells": cells} if len(cells) <= _MOST_TEXTS:
            for place, (name, _) in enumerate(cells):
                SubElement(view, "Header", value=_plain(name), size="5")
                SubElement(view, "Text", name=_key(place), value=f"${_key(place)}")
        case _:
            SubElement(view, "Text", whole)


def _plain(text: str) -> str:
    """Label Studio reads $name as a field of the task, and XML cannot hold control characters."""
    return "".join(letter if letter.isprintable() else " " for letter in text).replace("$", "＄")
