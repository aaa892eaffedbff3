from typing import NamedTuple

LESSONS = 24


class Lesson(NamedTuple):
    key: int
    scored: object
    labels: object
    worth: float


def recalibrated(key, scored, lessons):
    return scored.outlook
