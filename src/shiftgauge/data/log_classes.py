"""The two classes of a log that has one column of scores, which is for the positive one."""

from collections.abc import Collection

from shiftgauge.core.classes import ANSWERS, UNKNOWN, LabelReader, class_numbers
from shiftgauge.core.errors import InputError, listed


def lone_reader(positive: str | None, seen: Collection[str], column: str, where: object) -> LabelReader:
    """The reader for the names `seen` among the labels and decisions. `positive` is the column's class."""
    names = sorted(seen)
    if positive is None:
        pair = next((pair for pair in ANSWERS if UNKNOWN not in class_numbers(names, pair)), None)
        mixed = UNKNOWN not in map(LabelReader(ANSWERS[0]).number, names)
        if pair is None and mixed and class_numbers(["-1"], names) == [UNKNOWN]:
            pair = ANSWERS[0]
        if pair is None:
            raise InputError(
                f"{where} has one column of scores, {column!r}, and it is not clear which of "
                f"{listed(names)} it is for. Rename it p_<class>, with one such column for each class "
                "if there are more than two."
            )
        return LabelReader(pair)
    reader = LabelReader((f"not {positive}", positive))
    try:
        reader.check(dict.fromkeys(names, 1))
    except InputError:
        raise InputError(
            f"{where} has one column of scores, for {positive!r}, but its classes are {listed(names)}. "
            f"Rename {column!r} after the class that it is for."
        ) from None
    return reader


def two_classes(reader: LabelReader, seen: Collection[str]) -> tuple[str, str]:
    """The negative class takes the log's own name for it, if there is just one."""
    rest = reader.rest_names(seen)
    return rest[0] if len(rest) == 1 else reader.classes[0], reader.classes[1]
