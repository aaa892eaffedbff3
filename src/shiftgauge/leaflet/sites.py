"""Adding labelled rows from another site or period to a leaflet."""

from collections.abc import Sequence

from shiftgauge.core.errors import InputError, listed
from shiftgauge.core.notices import Notice
from shiftgauge.estimation.assessment import Assessment
from shiftgauge.leaflet.contents import LeafletContents
from shiftgauge.stress.summaries import StressTest, summarise_site
from shiftgauge.tasks.belief import Belief
from shiftgauge.tasks.classification.labels import FEWEST_ROWS

# What the estimate itself believes of a site must not be taken for that site's truth.
_OPEN_MIND = 0.25
_ONE_DEVIATION = 0.683


def with_site(
    contents: LeafletContents, name: str, site: Assessment, notices: Sequence[Notice]
) -> LeafletContents:
    """The site comes last, since a monitor knows its leaflet by what comes before."""
    taken = [test.name for test in contents.tests if test.kind == "site"]
    if not isinstance(name, str) or not name.strip() or name in taken:
        have = f" The leaflet has {listed(taken)}." if taken else ""
        raise InputError(f"Expected a new name for the site, got {name!r}.{have}")
    if len(site.labelled.rows) < FEWEST_ROWS:
        raise InputError(
            f"The site {name!r} needs at least {FEWEST_ROWS} labels, got {len(site.labelled.rows)}."
        )
    warnings = (*contents.warnings, *at_site(name, notices))
    return contents.model_copy(update={"tests": (*contents.tests, _test(name, site)), "warnings": warnings})


def at_site(name: str, notices: Sequence[Notice]) -> list[Notice]:
    return [Notice(notice.code, f"At the site {name!r}: {notice.message}") for notice in notices]


def _test(name: str, site: Assessment) -> StressTest:
    belief = Belief(centre=site.belief().centre, below=_OPEN_MIND, above=_OPEN_MIND, noise=0)
    outcomes = site.row_model.outcomes(site.outlook.model_copy(update={"belief": belief}), site.worth)
    [[accuracy, low, high]] = outcomes.intervals([site.contents.task.headline], _ONE_DEVIATION).tolist()
    return summarise_site(
        site.contents.reference,
        site.sample,
        outcomes.actual[0],
        name=name,
        kind="site",
        accuracy=accuracy,
        doubt=(high - low) / 2,
    )
