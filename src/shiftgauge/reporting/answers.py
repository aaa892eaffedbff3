"""The four plain answers of a medicine's leaflet: tested on, holds, breaks, and cannot know."""

from collections.abc import Iterator, Sequence

from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.reporting.claims import Statement
from shiftgauge.reporting.source import Source
from shiftgauge.reporting.stress import ShiftTable
from shiftgauge.reporting.words import counted, noun_for, percent, quoted, rough, series, shift_words

_FEWEST_CLASS_ROWS = 20
_NAMED = 4


def leaflet_text(
    contents: LeafletContents, source: Source, table: ShiftTable, claims: Sequence[Statement]
) -> dict[str, list[str]]:
    best, weakest = _extremes(contents, source)
    return {
        "What it was tested on": list(_tested_on(contents, source)),
        "Where it holds": [_holds(contents, table), *best],
        "Where it breaks": [_breaks(contents, table), *weakest, *_weakest_site(contents)],
        "What this page cannot know": list(_unknown(contents, source, claims)),
    }


def _tested_on(contents: LeafletContents, source: Source) -> Iterator[str]:
    noun, own = noun_for(contents.setup.probes.modality if contents.setup else None), contents.task.headline
    rows = counted(contents.source.rows, f"labelled {noun}")
    yield f"{rows}, on which the {own.title} is {own.shown(contents.source.value)}."
    if names := [quoted(name) for name in contents.classes]:
        yield f"{counted(len(names), *contents.task.output_nouns)}: {series(names, _NAMED)}."
    if not source.scored:
        yield "The model's bare answers, with no scores. Without labels, an estimate has little to go on."
    shifted = sum(test.kind == "shift" for test in contents.tests)
    tests = counted(shifted, "stress test")
    if shifted and contents.setup:
        yield f"{tests}. Each is a copy of that data, changed on purpose; such a change is called a shift."
    elif shifted and source.scored:
        yield f"{tests}. Each is a copy of the model's logged outputs, disturbed on purpose."
    if sites := sum(test.kind in ("site", "group") for test in contents.tests):
        yield f"{counted(sites, 'labelled site or group', 'labelled sites or groups')}, scored separately."


def _holds(contents: LeafletContents, table: ShiftTable) -> str:
    if not contents.setup:
        return "On data like the labelled data. No changed input was tried, since only a log was at hand."
    within, shifts = f"is worse by at most {table.limits[0]}", f"{len(table.rows)} shifts"
    if names := [shift_words(worst.shift) for worst in table.holding]:
        under = f"under {len(names)} of {shifts}, at the strengths tried"
        return f"The {table.metric.title} {within} {under}: {series(names)}."
    return f"Each of the {shifts} makes the {table.metric.title} worse by more than {table.limits[0]}."


def _breaks(contents: LeafletContents, table: ShiftTable) -> str:
    if not contents.setup:
        return "Not known. Fit the leaflet with the model itself to learn which changes of input harm it."
    beyond, shifts = f"worse by more than {table.limits[1]}", f"{len(table.rows)} shifts"
    if names := [f"{shift_words(one.shift)} (to {rough(one.value, table.metric)})" for one in table.breaking]:
        return (
            f"The {table.metric.title} is {beyond} under {len(names)} of {shifts}: {series(names, _NAMED)}."
        )
    return f"None of the {shifts} made the {table.metric.title} {beyond}."


def _extremes(contents: LeafletContents, source: Source) -> tuple[list[str], list[str]]:
    """Where it does best on the labelled data, and where worst if that differs."""
    noun, own = contents.task.output_nouns[0], contents.task.headline
    found = []
    for name, tally in source.tallies.items():
        if tally.actual >= _FEWEST_CLASS_ROWS:
            recall = tally.hits / tally.actual
            finds = f"it finds {percent(recall, 0)} of those labelled rows"
            found.append((recall, f"{noun} is {quoted(name)}: {finds}."))
    for band in source.bands:
        near, off = rough(band.prediction, own), rough(band.mae, own)
        found.append((-band.mae, f"predictions lie near {near}, and are off by {off} on average."))
    if not found:
        return [], []
    best, weakest = max(found), min(found)
    return [f"Its best {best[1]}"], [f"Its weakest {weakest[1]}"] * (weakest[0] < best[0])


def _weakest_site(contents: LeafletContents) -> Iterator[str]:
    if sites := [test for test in contents.tests if test.kind in ("site", "group")]:
        own = contents.task.headline
        worst = min(sites, key=lambda site: own.goodness(site.value))
        yield f"Its weakest site or group is {quoted(worst.name)}, at {own.shown(worst.value)}."


def _unknown(contents: LeafletContents, source: Source, claims: Sequence[Statement]) -> Iterator[str]:
    if any(claim.labels for claim in claims):
        yield "Whether the new rows' labels are right, or later data will be like those rows."
    else:
        yield "Whether the right answers have changed while the data looks the same. Only labels show that."
    if contents.setup:
        yield "How the model meets changes unlike those that were tried. Real ones are often harsher."
    else:
        yield "How the model meets changed inputs. It was never run here: only its log was at hand."
    if rare := [quoted(name) for name, tally in source.tallies.items() if tally.actual < _FEWEST_CLASS_ROWS]:
        few = f"under {_FEWEST_CLASS_ROWS} labelled rows"
        yield f"How well it finds {contents.task.output_nouns[1]} with {few}: {series(rare, _NAMED)}."
    yield "Whether the labelled data was kept out of training, or whether the model is fair or safe to use."
