"""The four plain answers of a medicine's leaflet: tested on, holds, breaks, and cannot know."""

from collections.abc import Iterator, Sequence

from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.stress import BREAKS_BEYOND, HOLDS_WITHIN, ShiftTable
from shiftgauge.reporting.words import counted, noun_for, percent, quoted, series, shift_words

_FEWEST_CLASS_ROWS = 20
_NAMED = 4


def leaflet_text(
    contents: LeafletContents, table: ShiftTable, claims: Sequence[Statement]
) -> dict[str, list[str]]:
    return {
        "What it was tested on": list(_tested_on(contents)),
        "Where it holds": list(_holds(contents, table)),
        "Where it breaks": list(_breaks(contents, table)),
        "What this page cannot know": list(_unknown(contents, claims)),
    }


def _tested_on(contents: LeafletContents) -> Iterator[str]:
    noun = noun_for(contents.setup.probes.modality if contents.setup else None)
    yield (
        f"{counted(contents.source.rows, f'labelled {noun}')}, of which the model got "
        f"{percent(contents.source.accuracy)} right."
    )
    yield f"{len(contents.classes):,} classes: {series([quoted(name) for name in contents.classes], _NAMED)}."
    tests = counted(sum(test.kind == "shift" for test in contents.tests), "stress test")
    if contents.setup:
        yield f"{tests}. Each is a copy of that data, changed on purpose; such a change is called a shift."
    else:
        yield f"{tests}. Each is a copy of the model's logged scores, disturbed on purpose."
    if sites := sum(test.kind in ("site", "group") for test in contents.tests):
        yield f"{counted(sites, 'labelled site or group', 'labelled sites or groups')}, scored separately."


def _holds(contents: LeafletContents, table: ShiftTable) -> Iterator[str]:
    names = [shift_words(worst.shift) for worst in table.holding]
    within = f"within {HOLDS_WITHIN * 100:g} points"
    if not contents.setup:
        yield "On data like the labelled data. No changed input was tried, since only scores were at hand."
    elif names:
        yield (
            f"Accuracy stays {within} under {len(names)} of {len(table.rows)} shifts, at the strengths "
            f"tried: {series(names)}."
        )
    else:
        yield f"Under none of the {len(table.rows)} shifts does accuracy stay {within}."
    if recalls := _recalls(contents):
        recall, name = recalls[-1]
        yield f"Its best class is {quoted(name)}: it finds {percent(recall, 0)} of those labelled rows."


def _breaks(contents: LeafletContents, table: ShiftTable) -> Iterator[str]:
    names = [f"{shift_words(worst.shift)} (to {percent(worst.accuracy, 0)})" for worst in table.breaking]
    falls = f"by more than {BREAKS_BEYOND * 100:g} points"
    if not contents.setup:
        yield "Not known. Fit the leaflet with the model itself to learn which changes of input harm it."
    elif names:
        harmful = f"{len(names)} of {len(table.rows)} shifts"
        yield f"Accuracy falls {falls} under {harmful}: {series(names, _NAMED)}."
    else:
        yield f"None of the {len(table.rows)} shifts lowered accuracy {falls}."
    recalls = _recalls(contents)
    if recalls and recalls[0][0] < recalls[-1][0]:
        recall, name = recalls[0]
        yield f"Its weakest class is {quoted(name)}: it finds {percent(recall, 0)} of those labelled rows."
    if sites := [test for test in contents.tests if test.kind in ("site", "group")]:
        worst = min(sites, key=lambda site: site.accuracy)
        yield f"Its weakest site or group is {quoted(worst.name)}, at {percent(worst.accuracy)}."


def _recalls(contents: LeafletContents) -> list[tuple[float, str]]:
    """The lowest first, of the classes with enough rows to judge."""
    counts = zip(
        contents.classes, contents.reference.class_hits, contents.reference.class_counts, strict=True
    )
    return sorted((hits / rows, name) for name, hits, rows in counts if rows >= _FEWEST_CLASS_ROWS)


def _unknown(contents: LeafletContents, claims: Sequence[Statement]) -> Iterator[str]:
    if any(claim.labels for claim in claims):
        yield "Whether the new rows' labels are right, or later data will be like those rows."
    else:
        yield "Whether the right answers have changed while the data looks the same. Only labels show that."
    if contents.setup:
        yield "How the model meets changes unlike those that were tried. Real ones are often harsher."
    else:
        yield "How the model meets changed inputs. It was never run here: only its scores were at hand."
    counts = zip(contents.classes, contents.reference.class_counts, strict=True)
    if rare := [quoted(name) for name, rows in counts if rows < _FEWEST_CLASS_ROWS]:
        few = f"under {_FEWEST_CLASS_ROWS} labelled rows"
        yield f"How well it finds classes with {few}: {series(rare, _NAMED)}."
    yield "Whether the labelled data was kept out of training, or whether the model is fair or safe to use."
